"""NSGA-III (Deb and Jain 2014): NSGA-II, spread out along reference directions for many goals."""

import itertools
import math
from functools import cache

import numpy as np

from mpiga.operators.ranking import places
from mpiga.strategies.nsga2 import Nsga2
from mpiga.streams import stream
from mpiga.table import Array, Table


class Nsga3(Nsga2):
    def spread(
        self, objectives: Array, chosen: Array, border: Array, room: int, generation: int
    ) -> Array:
        """The rows of `border` that survive: the nearest to the emptiest directions first."""
        if len(border) == room:
            return border
        directions = reference_directions(objectives.shape[1], self.population)
        points = _normalised(objectives[np.concatenate((border, chosen.nonzero()[0]))])
        niche, distance = _nearest(points, directions)
        members = np.bincount(niche[len(border) :], minlength=len(directions))
        order = np.lexsort((distance[: len(border)], niche[: len(border)]))
        niche = niche[order]
        turn = members[niche] + np.arange(len(border)) - niche.searchsorted(niche)
        lots = stream(self.seed, generation, "niches").random(len(directions))
        return border[order[(turn + lots[niche]).argsort()[:room]]]

    def mating_rank(self, survivors: Table, level: Array) -> Array:
        """Within the limits, parents are picked at random."""
        return places(survivors["violation"])


@cache
def reference_directions(goals: int, most: int) -> Array:
    """Das and Dennis's even points on the simplex, and an inner layer if all are on its edge."""

    def layer(room: int) -> tuple[int, Array]:
        parts = 1
        while math.comb(parts + goals, goals - 1) <= room:
            parts += 1
        dividers = np.array(list(itertools.combinations(range(parts + goals - 1), goals - 1)))
        return parts, (np.diff(dividers, prepend=-1, append=parts + goals - 1) - 1) / parts

    parts, points = layer(most)
    if parts < goals <= most - len(points):
        points = np.vstack((points, (layer(most - len(points))[1] + 1 / goals) / 2))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def _normalised(objectives: Array) -> Array:
    """Distances from the ideal point, scaled so that the extremes' plane meets each axis at 1."""
    points = objectives / 2 - objectives.min(axis=0) / 2
    points /= np.where(points.max(axis=0) > 0, points.max(axis=0), 1)
    goals = points.shape[1]
    weights = np.where(np.eye(goals), 1, 1e6)
    near = np.where(points < 1e-3, 0, points)
    extremes = points[[(near * weight).max(axis=1).argmin() for weight in weights]]
    if np.linalg.matrix_rank(extremes) == goals:
        slopes = np.linalg.solve(extremes, np.ones(goals))
        if (slopes > 0).all():
            return points * np.maximum(slopes, 1)
    return points


def _nearest(points: Array, directions: Array) -> tuple[Array, Array]:
    """Each point's direction, and its distance from that line."""
    from scipy.spatial import KDTree

    lengths = np.linalg.norm(points, axis=1, keepdims=True)
    niche = KDTree(directions).query(points / np.where(lengths > 0, lengths, 1))[1]
    along = (points * directions[niche]).sum(axis=1, keepdims=True)
    return niche, np.linalg.norm(points - along * directions[niche], axis=1)
