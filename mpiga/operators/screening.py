"""Screening: a rough model of the latest scores picks the likeliest of several crossovers.

The model is a bowl with a slope and a curvature for each gene, fitted to ranks. It sees the large
shape of a rugged fitness, and one more score seldom changes its pick, as look-ahead needs.
"""

from collections.abc import Callable

import numpy as np

from mpiga.genomes.genome import Genome
from mpiga.operators.ranking import ranks
from mpiga.table import Array, Table

RIDGE = 1.0
ITERATIONS = 12  # of conjugate gradients


def modelled(genome: Genome) -> Array:
    """The columns that are numbers or bits, and can vary."""
    return np.flatnonzero((genome.ordered | genome.is_bit) & (genome.span > 0))


def fit(genome: Genome, scored: Table) -> Callable[[Array], Array]:
    """Fit the model, as a function that says what it expects of genomes: the lower the better."""
    columns = modelled(genome)
    unit = genome.span[columns]

    def places(rows: Array) -> Array:
        return genome.to_axis(rows)[:, columns] / unit

    points = places(scored["genome"])
    centre, spread = points.mean(axis=0), np.maximum(points.std(axis=0), 1e-14)

    def features(rows: Array) -> Array:
        deviations = ((rows - centre) / spread).clip(-10, 10).astype(np.float32)
        squares = deviations * deviations - 1
        return np.hstack((deviations, squares / 2, squares.sum(axis=1, keepdims=True)))

    rank = ranks(scored)
    weights = _ridge(features(points), ((rank - rank.mean()) / len(rank)).astype(np.float32))
    return lambda rows: np.einsum("ij,j->i", features(places(rows)), weights)


def _ridge(features: Array, targets: Array) -> Array:
    """The weights of a ridge regression, found without BLAS, whose threads can change digits."""
    direction = residual = np.einsum("ij,i->j", features, targets)
    weights = np.zeros_like(residual)
    error = (residual * residual).sum()
    for _ in range(ITERATIONS):
        if error < 1e-9:
            break
        fitted = np.einsum("ij,j->i", features, direction)
        pushed = np.einsum("ij,i->j", features, fitted) + RIDGE * direction
        step = error / (direction * pushed).sum()
        weights += step * direction
        residual = residual - step * pushed
        last_error, error = error, (residual * residual).sum()
        direction = residual + error / last_error * direction
    return weights
