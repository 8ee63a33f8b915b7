"""A method with its options, and the parts of a genome that it works on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from mpiga.genomes.genome import Columns
from mpiga.options import Options
from mpiga.table import Array, Table

# What an operator is told if it has a parameter of the name, beside `genome` and the traits.
KNOWN = (
    "merit",  # each design's weight, for selection
    "pool",  # the population's genomes
    "surprise",  # of each parent's fitness
)


@dataclass(frozen=True)
class Operator:
    """A selection, crossover, mutation, scaling or mating rule, ready to call."""

    kind: str
    options: Options
    function: Callable[..., Any]
    wants: tuple[str, ...]  # the names of what it is told
    segments: list[tuple[Columns, Any]]  # columns, and the genome or structure that they make

    def __call__(self, *arguments: Any, known: Table | None = None, segment: int = 0) -> Any:
        columns, genome = self.segments[segment]
        told = {}
        for name in self.wants:
            if name == "genome":
                told[name] = genome
            elif known:
                told[name] = known[name][:, columns] if name == "pool" else known[name]
        return self.function(*arguments, **told, **self.options)

    def cross(self, rows: Array, rng: Generator, known: Table) -> None:
        """Cross the first half of the rows with the second, in place."""
        half = len(rows) // 2
        for segment, (columns, genome) in enumerate(self.segments):
            genes = np.ascontiguousarray(rows[:, columns], genome.dtype)  # often no copy
            pair = self(genes[:half], genes[half:], rng, known=known, segment=segment)
            rows[:half, columns], rows[half:, columns] = pair

    def mutate(self, rows: Array, rng: Generator, known: Table) -> None:
        for segment, (columns, genome) in enumerate(self.segments):
            genes = np.ascontiguousarray(rows[:, columns], genome.dtype)
            rows[:, columns] = self(genes, rng, known=known, segment=segment)

    @property
    def resolved(self) -> Options:
        return {"kind": self.kind, **self.options}
