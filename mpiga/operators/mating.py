"""Who may mate with whom. A rule gives the cost of each couple: 0 if it is allowed."""

from collections.abc import Callable

import numpy as np

from mpiga.genomes.genome import Genome
from mpiga.operators.distance import distances
from mpiga.options import Chance, Count
from mpiga.table import Array

SUITORS = 12  # selected for each first parent, which takes the first that is allowed


def distance(
    first: Array,
    second: Array,
    pool: Array,
    genome: Genome,
    *,
    min: Chance = 0.1,
    max: Chance = 1.0,
) -> Array:
    """Mates must be so far apart. If no suitor is, the one that comes nearest to it will do."""
    apart = distances(genome, pool[first], pool[second])
    return np.maximum(np.maximum(min - apart, apart - max), 0)


def tags(first: Array, second: Array, tag: Array, *, count: Count = 4) -> Array:
    """Mates must have the same of `count` tags. With no such suitor, a design stays alone."""
    label = (tag * count).astype(int)
    return np.where(label[first] == label[second], 0, np.inf)


MATINGS: dict[str, Callable[..., Array]] = {"distance": distance, "tags": tags}
