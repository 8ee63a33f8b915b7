"""The space in which models see designs: each number from 0 to 1, and a column for each option."""

import numpy as np

from mpiga.genomes.genome import Genome
from mpiga.table import Array


def can_be_modelled(genome: Genome) -> bool:
    """Whether it has only numbers, bits and choices, and some of them can vary."""
    return genome.kinds <= {"real", "integer", "bit", "choice"} and width_of(genome) > 0


def width_of(genome: Genome) -> int:
    """The columns of a genome's points."""
    return int(np.where(genome.ordered, genome.span > 0, genome.steps).sum())


class Space:
    """Turns genomes into *points*, whose first `numbers` columns are the genes that have an order.

    A bit or a choice then has a column for each of its values but the first. Fixed genes have none.
    """

    def __init__(self, genome: Genome) -> None:
        self.genome = genome
        self.width = width_of(genome)
        self.number_genes = np.flatnonzero(genome.ordered & (genome.span > 0))
        self.numbers = len(self.number_genes)
        self._start = genome.to_axis(genome.low)[self.number_genes]
        self._span = genome.span[self.number_genes]
        unordered = np.flatnonzero(~genome.ordered)
        options = genome.steps[unordered].astype(int)
        self._choice_genes = unordered.repeat(options)
        self._options = np.arange(options.sum()) - (options.cumsum() - options).repeat(options) + 1
        # Of each column: the least difference between two designs, or 0 if there is no least.
        self.step = np.ones(self.width)
        self.step[: self.numbers] = genome.step[self.number_genes] / self._span

    def points(self, genomes: Array) -> Array:
        numbers = (self.genome.to_axis(genomes)[:, self.number_genes] - self._start) / self._span
        return np.hstack((numbers, genomes[:, self._choice_genes] == self._options))

    def moved(self, genomes: Array, points: Array) -> Array:
        """The genomes, with the valid numbers that are nearest to those of the points."""
        places = self._start + points[:, : self.numbers].clip(0, 1) * self._span
        moved = genomes.copy()
        moved[:, self.number_genes] = self.genome.from_axis(places, self.number_genes)
        return moved
