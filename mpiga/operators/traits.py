"""Extra columns that children take from their own parent, and that evolve beside the genome.

An operator gets one by having a parameter of its name, and may change it in place.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from mpiga.genomes.genome import Genome
from mpiga.table import Array, Table

RETAGGED = 0.05  # of children

# Each trait's first values.
TRAITS: dict[str, Callable[[int, Genome, Generator], Array]] = {
    "own_rate": lambda count, genome, rng: np.full(count, min(0.5, 1 / genome.length)),
    "spots": lambda count, genome, rng: rng.lognormal(size=(count, genome.length)).astype("f4"),
    "tag": lambda count, genome, rng: rng.random(count),
}


def inherit(children: Table, rng: Generator) -> None:
    """Now and then give a child a new tag, since no operator changes one."""
    if "tag" in children:
        chance, new = rng.random((2, len(children["tag"])))
        children["tag"][:] = np.where(chance < RETAGGED, new, children["tag"])
