"""Where the search is looking: an ellipsoid around its best designs, which follows them."""

from typing import NamedTuple

import numpy as np

from mpiga.models.space import Space
from mpiga.table import Array

KEPT_SHAPE = 0.5  # the share of the last region in the next, after each 32 evaluations
PATH_WEIGHT = 0.3  # of the centre's latest move in the new shape
BRISK_MOVE = 0.4  # of the region's radius; after a longer move it grows
MOST_GROWTH = 1.3
FIRST_SPREAD = 0.05  # at the least, since designs from an earlier phase are much alike
LEAST_SPREAD = 1e-12
LEAST_SHARE = 0.03  # of the usual spread, for any one gene
ROUNDNESS = 1e-4  # keeps the ellipsoid from going flat


class Region(NamedTuple):
    """An ellipsoid in the space of points."""

    centre: Array
    steps: Array  # rows, whose sums with normal weights have its shape

    @property
    def spread(self) -> Array:
        """Its radius along each column."""
        return np.linalg.norm(self.steps, axis=0)

    @property
    def axes(self) -> Array:
        """Multiplied by this, points lie so that the region is a ball of radius 1."""
        return np.linalg.inv(self.steps)

    def steps_of(self, free: Array) -> Array:
        """The steps of the slice through the region in which only the `free` columns change."""
        steps = np.zeros((len(free), len(self.centre)))
        steps[:, free] = np.linalg.inv(np.linalg.qr(self.axes[free].T, mode="r")).T
        return steps

    def flattened(self, steepness: Array, directions: Array, power: float) -> Region:
        """The region made thinner along steep directions and longer along level ones."""
        factors = steepness**-power
        factors /= np.exp(np.log(factors).mean())
        return Region(self.centre, (directions * factors.clip(max=2.5)).T @ self.steps)


def region_around(
    space: Space, elite: Array, centre: Array, last: Region | None, children: int
) -> Region:
    """The next region, which learns from the points of the elite as CMA-ES does (Hansen 2016)."""
    deviations = elite - elite.mean(axis=0)
    covariance = deviations.T @ deviations / len(elite)
    least = FIRST_SPREAD
    if last:
        move = centre - last.centre
        covariance += PATH_WEIGHT * np.outer(move, move)
        kept = max(0.05, KEPT_SHAPE ** (children / 32))
        covariance = (1 - kept) * covariance + kept * last.steps.T @ last.steps
        length = np.linalg.norm(move @ last.axes) / len(move) ** 0.5
        covariance *= np.clip(length / BRISK_MOVE, 1, MOST_GROWTH) ** 2
        variances = covariance.diagonal()[space.step == 0].clip(max=0.25)
        least = max(LEAST_SPREAD, LEAST_SHARE * np.sqrt(variances.sum() / max(1, len(variances))))
    spread = np.sqrt(covariance.diagonal()).clip(np.maximum(least, space.step / 2))
    correlation = covariance / np.outer(spread, spread)
    np.fill_diagonal(correlation, 1)
    variances, directions = np.linalg.eigh(correlation)
    lengths = np.sqrt(variances.clip(0) + ROUNDNESS)
    return Region(centre, (directions * lengths).T * spread.clip(max=0.5))
