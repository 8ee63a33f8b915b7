"""The generational GA: children replace their parents, all but the elites."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from mpiga.errors import BadInput
from mpiga.operators.breeding import Breeder, unchanged
from mpiga.operators.ranking import ranks
from mpiga.strategies.strategy import Asking
from mpiga.streams import stream
from mpiga.table import Array, Table, put, take


@dataclass(frozen=True)
class Generational:
    breeder: Breeder
    population: int
    _: KW_ONLY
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
        """Score the designs, and give each empty slot to a random scored one, if there is any."""
        slots = np.arange(self.population)
        if self.precalculate:
            slots = np.union1d(always, self.breeder.entrants(self.population, generation + 1))
            designs = take(designs, slots)
        scored = yield designs
        good = np.isfinite(scored["violation"]).nonzero()[0]
        if len(good) == self.population:
            return scored
        if not len(good):
            return {}
        draws = stream(self.breeder.seed, generation, "repair").random(self.population)
        rows = good[(draws * len(good)).astype(int)]
        rows[slots[good]] = good
        return take(scored, rows)
