"""A model of each of several results: whichever fit best predicts the points that it leaves out."""

import numpy as np

from mpiga.models.radial import Fit, Kernel, Tail, fits
from mpiga.table import Array

LARGEST = 1e100  # in units: no product of two such numbers overflows
KNEES = (LARGEST, 1, 6, 40)  # in units from the origin: where a scale turns logarithmic
CLEARLY_BETTER = 0.98  # of the misfit so far, below which another fit takes over


class Scales:
    """The scales on which a result may be smoothest: plain, tamed far from its origin, or log.

    `targets` has every result on each scale in turn.
    """

    def __init__(self, values: Array, origin: Array, unit: Array) -> None:
        self.origin, self.unit = origin, unit
        has_one_sign = (values > 0).all(axis=0) | (values < 0).all(axis=0)
        log_zero = np.where(has_one_sign, 0, origin)
        sizes = np.abs(values - log_zero)
        log_knee = (
            np.where(has_one_sign, 1e-3, 1) * sizes.min(0, where=sizes > 0, initial=LARGEST) / unit
        )
        self._knee = np.r_[np.repeat(KNEES, len(unit)), log_knee].clip(1 / LARGEST, LARGEST)
        self._zero = np.r_[np.zeros(len(KNEES) * len(unit)), (log_zero - origin) / unit]
        self.in_units = np.tile(((values - origin) / unit).clip(-LARGEST, LARGEST), len(KNEES) + 1)
        self.targets = np.arcsinh((self.in_units - self._zero) / self._knee) * self._knee
        self._most = np.abs(self.targets).max(axis=0) / self._knee + 5

    def to_units(self, targets: Array, columns: Array | slice = slice(None)) -> Array:
        knee, most = self._knee[columns], self._most[columns]
        return np.sinh((targets / knee).clip(-most, most)) * knee + self._zero[columns]


class Model:
    """Predicts results from points, once it has been given a kernel to `consider`.

    A result's errors count most within a `unit` of its `origin`, and by each point's `weight`.
    """

    def __init__(
        self, points: Array, values: Array, origin: Array, unit: Array, weight: Array
    ) -> None:
        self.points = points
        self.misfit = np.full(len(unit), np.inf)  # each result's mean error, tamed and in units
        self.errors = np.zeros(values.shape)  # at each point, when it is left out
        self._tail, self._scales = Tail(points), Scales(values, origin, unit)
        self._weight = weight / weight.sum()
        self._tamed = np.arcsinh(self._scales.in_units)
        self._kernels: list[Kernel] = []
        self._kernel_of = np.zeros(len(unit), int)
        self._target_of = np.arange(len(unit))
        self._weights = np.zeros(values.shape)
        self._coefficients = np.zeros((self._tail.sizes[-1], len(unit)))
        self._results_by_kernel: list[tuple[Kernel, Array]] = []

    def consider(self, kernel: Kernel) -> None:
        """Fit with this kernel too, and keep it for the results that it predicts better."""
        self._kernels.append(kernel)
        kernel_matrix = kernel(self.points)
        for fit in fits(kernel_matrix, self._tail, self._scales.targets):
            self._keep_if_better(fit, kernel_matrix)
        self._results_by_kernel = [
            (self._kernels[number], np.flatnonzero(self._kernel_of == number))
            for number in np.unique(self._kernel_of)
        ]

    def _keep_if_better(self, fit: Fit, kernel_matrix: Array) -> None:
        scales, count = self._scales, len(self.misfit)
        left_out = scales.to_units(scales.targets - fit.errors)
        misfits = self._weight @ np.abs(np.arcsinh(left_out) - self._tamed)
        best_targets = misfits.reshape(-1, count).argmin(axis=0) * count + np.arange(count)
        results = np.flatnonzero(misfits[best_targets] < CLEARLY_BETTER * self.misfit)
        if not len(results):
            return
        targets = best_targets[results]
        rest = scales.targets[:, targets] - kernel_matrix @ fit.weights[:, targets]
        self.misfit[results] = misfits[targets]
        self.errors[:, results] = (scales.in_units - left_out)[:, targets] * scales.unit[results]
        self._kernel_of[results] = len(self._kernels) - 1
        self._target_of[results] = targets
        self._weights[:, results] = fit.weights[:, targets]
        self._coefficients[:, results] = self._tail.coefficients(rest, fit.terms)

    def __call__(self, points: Array) -> Array:
        targets = self._tail(points) @ self._coefficients
        for kernel, results in self._results_by_kernel:
            targets[:, results] += kernel(points) @ self._weights[:, results]
        scales = self._scales
        return scales.origin + scales.unit * scales.to_units(targets, self._target_of)

    def steep_directions(self, points: Array, steps: Array) -> tuple[Array, Array]:
        """How steep the results are along each of their main directions, and those as columns.

        Both are in terms of `steps`, and the mean steepness is 1. They come from the mean outer
        product of the slopes (Constantine 2015), in which the worst fitted results count most.
        """
        moved = (points[:, None] + 1e-3 * steps).reshape(-1, points.shape[1])
        slopes = self(moved).reshape(len(points), len(steps), -1) - self(points)[:, None]
        slopes = np.nan_to_num(slopes / np.abs(slopes).max(axis=(0, 1)))
        weight = self.misfit.clip(1e-30, 1) / (slopes**2).sum(axis=(0, 1)).clip(1)
        steepness, directions = np.linalg.eigh(np.tensordot(slopes * weight, slopes, ([0, 2],) * 2))
        return steepness.clip(0) / (steepness.mean() or 1) + 1e-5, directions
