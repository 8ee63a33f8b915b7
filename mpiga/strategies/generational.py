"""The generational GA: children replace their parents, all but the elites."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from mpiga.errors import BadInput
from mpiga.genomes.genome import Genome
from mpiga.operators.breeding import unchanged
from mpiga.operators.ranking import ranks
from mpiga.options import Options
from mpiga.strategies.strategy import Asking, Strategy
from mpiga.table import Array, Table, put, take


@dataclass(frozen=True, kw_only=True)
class Generational(Strategy):
    elites: Annotated[int, Meta(ge=0)]
    precalculate: bool = False

    def __post_init__(self) -> None:
        if self.elites >= self.population:
            raise BadInput(
                f"algorithm.elites is {self.elites}, which leaves no room for children in a "
                f"population of {self.population}."
            )
        if self.precalculate and (
            self.breeder.selection.kind != "tournament" or self.breeder.feasible
        ):
            raise BadInput(
                "algorithm.precalculate needs to know the draws in advance, so it needs tournament "
                "selection and no fitness.feasible."
            )

    @classmethod
    def defaults(cls, genome: Genome, table: Options) -> Options:
        return {"elites": min(2, table["population"] // 2)}

    def start(self, given: Array) -> Asking:
        designs = self.breeder.first_generation(self.population, given)
        return (yield from self._score(designs, 0, np.arange(len(given))))

    def step(self, population: Table, generation: int) -> Asking:
        rank = ranks(population)
        children = self.breeder.children(population, rank, self.population, generation)
        elites = np.empty(0, int)
        if self.elites:
            # Elites keep their slots: a change among them then touches no other child.
            elites = rank.argsort(kind="stable")[: self.elites]
            put(children, elites, unchanged(population, elites))
        survivors = yield from self._score(children, generation, elites)
        return survivors or population

    def _score(self, designs: Table, generation: int, always: Array) -> Asking:
        """Pre-calculation scores only what a tournament will include, and the slots of `always`."""
        slots = np.arange(self.population)
        if self.precalculate:
            slots = np.union1d(always, self.breeder.entrants(self.population, generation + 1))
            designs = take(designs, slots)
        return self.repaired((yield designs), generation, slots)
