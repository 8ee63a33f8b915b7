"""Radial basis functions with a polynomial tail, and their leave-one-out errors (Rippa 1999)."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import linalg

from mpiga.table import Array

SMOOTHINGS = (1e-12, 1e-2, 1)  # from passing through every point, to nearly the tail alone
CACHED = 15_000  # numbers that are worked on at once, so that they stay in the processor's cache
SPARE_POINTS = 3  # beyond the terms of a tail


class Kernel:
    """The cube of the distance to each known point, along axes that stretch and turn the space."""

    def __init__(self, points: Array, axes: Array) -> None:
        self._origin, self._axes = points[0], axes
        self._known = self._placed(points).T.copy()  # a row for each axis
        self._known_squares = (self._known**2).sum(axis=0)

    def _placed(self, points: Array) -> Array:
        return (points - self._origin) @ self._axes

    def __call__(self, points: Array) -> Array:
        places = self._placed(points)
        squares = (-2 * places) @ self._known
        squares += self._known_squares
        squares += (places**2).sum(axis=1, keepdims=True)
        np.abs(squares, out=squares)  # rounding may have taken one below 0
        squares *= np.sqrt(squares)
        return squares


class AdditiveKernel(Kernel):
    """The sum of that cube along each axis alone, which suits genes that do not interact."""

    def __call__(self, points: Array) -> Array:
        places, blocks = self._placed(points), []
        rows = max(1, CACHED // self._known.size)
        for start in range(0, len(places), rows):
            distance = places[start : start + rows, :, None] - self._known
            np.abs(distance, out=distance)
            blocks.append(np.einsum("ijk,ijk->ik", distance * distance, distance))
        return np.concatenate(blocks)


class Tail:
    """The polynomials that the points can determine: linear, with squares, and fully quadratic.

    Each has the terms of the one before, and `sizes` counts them. A term that the earlier ones
    already give, such as the square of a bit, is left out.
    """

    def __init__(self, points: Array) -> None:
        count, width = points.shape
        self._centre, spread = points.mean(axis=0), points.std(axis=0)
        self._unit = np.where(spread > 1e-14, spread, np.inf)
        columns = np.arange(width + 1)  # of the factors: a 1, and then the point
        groups = [np.array([0 * columns, columns]), np.array([columns[1:], columns[1:]])]
        if width * (width + 3) // 2 < count:
            groups.append(np.array(np.triu_indices(width, 1)) + 1)
        self._factors = np.hstack(groups)[:, :count]
        triangle = linalg.qr(self(points), mode="r", check_finite=False)[0]
        is_new = np.abs(triangle.diagonal()) > 1e-7 * count**0.5
        ends = np.cumsum([group.shape[1] for group in groups])
        sizes = {int(is_new[:end].sum()) for end in ends if end <= count}
        self.sizes = sorted(size for size in sizes if size <= count - SPARE_POINTS)
        self._factors = self._factors[:, is_new][:, : self.sizes[-1]]
        self.basis, self._triangle = linalg.qr(self(points), check_finite=False)

    def __call__(self, points: Array) -> Array:
        scaled = np.hstack((np.ones((len(points), 1)), (points - self._centre) / self._unit))
        return scaled[:, self._factors[0]] * scaled[:, self._factors[1]]

    def coefficients(self, targets: Array, terms: int) -> Array:
        """Those that fit the targets best with only the first `terms`."""
        coefficients = np.zeros((self.sizes[-1], targets.shape[1]))
        coefficients[:terms] = linalg.solve_triangular(
            self._triangle[:terms, :terms], self.basis[:, :terms].T @ targets, check_finite=False
        )
        return coefficients


class Fit(NamedTuple):
    """One way to fit several columns of targets. The tail fits what the kernel leaves."""

    terms: int  # of the tail
    weights: Array  # of the kernel's columns
    errors: Array  # each target less its prediction from all the other points


def fits(kernel_matrix: Array, tail: Tail, targets: Array) -> Iterator[Fit]:
    """Fit with each smoothing and each size of tail.

    The weights lie in the part of the tail's basis that no term spans. That part grows as the tail
    shrinks, so one Cholesky factor serves all sizes.
    """
    free = np.ascontiguousarray(tail.basis[:, : tail.sizes[0] - 1 : -1])
    projected = free.T @ kernel_matrix @ free
    typical = max(projected.diagonal().mean(), 1e-3 * kernel_matrix.mean(), 1e-100)
    for smoothing in SMOOTHINGS:
        smoothed = projected.T.copy(order="F")
        np.fill_diagonal(smoothed, projected.diagonal() + smoothing * typical)
        lower, is_singular = linalg.lapack.dpotrf(smoothed, lower=True, overwrite_a=True)
        if is_singular:
            continue
        inverse, _ = linalg.lapack.dtrtri(lower, lower=True, overwrite_c=True)
        root = linalg.blas.dtrmm(1, inverse, free.T, lower=True)
        reduced = root @ targets
        for terms in tail.sizes:
            rows = root[: len(targets) - terms]
            weights = rows.T @ reduced[: len(rows)]
            diagonal = np.einsum("ij,ij->j", rows, rows)
            errors = weights / np.maximum(diagonal, 1e-12 * diagonal.max())[:, None]
            yield Fit(terms, weights, errors)
