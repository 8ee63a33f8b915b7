"""How unlike two designs are, from 0 to 1: the mean over their genes.

A number counts for the share of its range that lies between them, and any other gene for 1 if it
differs.
"""

from collections.abc import Iterator

import numpy as np

from mpiga.genomes.genome import Genome
from mpiga.table import Array

MOST_LANDMARKS = 500


def distances(genome: Genome, these: Array, those: Array) -> Array:
    """The distance from each row of `these` to the same row of `those`."""
    numbers = abs(_scaled(genome, these) - _scaled(genome, those)).sum(axis=1)
    return (numbers + (these != those)[:, ~genome.ordered].sum(axis=1)) / genome.length


def all_distances(genome: Genome, these: Array, those: Array) -> Array:
    """The distances from each of `these`, one a row, to each of `those`."""
    from scipy.spatial.distance import cdist

    total = np.zeros((len(these), len(those)))
    if genome.ordered.any():
        total += cdist(_scaled(genome, these), _scaled(genome, those), "cityblock")
    if not genome.all_ordered:
        others = ~genome.ordered
        total += cdist(these[:, others], those[:, others], "hamming") * others.sum()
    return total / genome.length


def landmarks(count: int) -> Array:
    """The slots that stand for a population, so that comparing all with them takes linear time."""
    return np.arange(0, count, -(-count // MOST_LANDMARKS))


def blocks_of_distances(genome: Genome, rows: Array) -> Iterator[Array]:
    """The distances from all rows to their landmarks, a few megabytes at a time."""
    marks = rows[landmarks(len(rows))]
    for start in range(0, len(rows), 1000):
        yield all_distances(genome, rows[start : start + 1000], marks)


def diversity(genome: Genome, rows: Array) -> float:
    """The mean distance between designs, from each one's to the next few."""
    shifts = range(1, min(len(rows), 5))
    means = [distances(genome, rows, np.roll(rows, shift, axis=0)).mean() for shift in shifts]
    return float(np.mean(means)) if means else 0.0


def _scaled(genome: Genome, rows: Array) -> Array:
    return (genome.to_axis(rows) / np.where(genome.span > 0, genome.span, 1))[:, genome.ordered]
