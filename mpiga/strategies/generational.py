"""The generational GA: children replace their parents, all but the elites."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from mpiga.errors import BadInput
from mpiga.operators.breeding import unchanged
from mpiga.operators.ranking import ranks
from mpiga.options import Options
from mpiga.strategies.breeding import BreedingStrategy
from mpiga.strategies.strategy import Hints, Rounds
from mpiga.table import Array, Table, put, take


@dataclass(frozen=True, kw_only=True)
class Generational(BreedingStrategy):
    """The classic GA. With `precalculate`, it scores only what the next tournaments include."""

    elites: Annotated[int, Meta(ge=0)]
    precalculate: bool = False

    def __post_init__(self) -> None:
        if self.elites >= self.population:
            raise BadInput(
                f"algorithm.elites is {self.elites}, which leaves no room for children in a "
                f"population of {self.population}."
            )
        by_tournament = self.breeder.selection.kind == "tournament"
        if self.precalculate and (self.feasible or self.breeder.mating or not by_tournament):
            raise BadInput(
                "algorithm.precalculate needs to know the draws in advance, so it needs tournament "
                "selection, no mating rule and no fitness.feasible."
            )

    @classmethod
    def defaults(cls, hints: Hints) -> Options:
        return {"elites": min(2, hints.population // 2)}

    def start(self, genomes: Array) -> Rounds[Table]:
        designs = self.random_designs(self.population, 0, genomes)
        slots = self._to_score(np.arange(len(genomes)), 0)
        scored = yield designs if slots is None else take(designs, slots)
        return self._filled(scored, 0, slots)

    def step(self, population: Table, generation: int) -> Rounds[Table]:
        standing = self.breeder.standing(population)
        litters = self.litters(population, standing, self.population, generation, None)
        elites = np.empty(0, int)
        if self.elites:  # they keep their slots: a change among them then touches no other child
            rank = ranks(population) if self.breeder.sharing else standing["rank"]
            elites = rank.argsort(kind="stable")[: self.elites]
            kept = take(population, elites) | unchanged(population, elites)
            for children in litters:
                put(children, elites, kept | {"parent": elites, "family": -1 - elites})
        if (slots := self._to_score(elites, generation)) is not None:
            litters = [take(children, slots) for children in litters]
        rescore = self.rescore and self.refinement.elite_crossover
        offspring = yield from self.refined(population, litters, generation, rescore)
        return self._filled(offspring.children, generation, slots)

    def _to_score(self, always: Array, generation: int) -> Array | None:
        """The slots to score: `always`, and the next tournaments' entrants. None stands for all."""
        if not self.precalculate:
            return None
        return np.union1d(always, self.breeder.entrants(self.population, generation + 1))

    def _filled(self, scored: Table, generation: int, slots: Array | None) -> Table:
        survivors = self.repaired(scored, generation, slots)
        if survivors and slots is not None:
            survivors["unscored"] = ~np.isin(np.arange(self.population), slots)
        return survivors
