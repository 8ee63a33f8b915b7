"""The default for one goal: each child against its own parent, with its crossover screened."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from msgspec import Meta

from mpiga.operators import screening
from mpiga.operators.breeding import Screen
from mpiga.options import Options
from mpiga.strategies.competing import ChildAgainstParent
from mpiga.strategies.strategy import Asking, Offspring
from mpiga.table import Table, nested, size, under

REMEMBERED = 25  # designs for each gene
LONGEST = 12  # generations that are remembered, at the most


@dataclass(frozen=True, kw_only=True)
class Screened(ChildAgainstParent):
    """Each slot remembers its latest children, winners and losers alike, in the columns `past/`."""

    tries: Annotated[int, Meta(ge=1, le=100)]

    @classmethod
    def defaults(cls, general: Options) -> Options:
        return general["tuned"]

    def advance(self, population: Table, generation: int) -> Asking:
        if self.tries == 1 or not len(screening.modelled(self.breeder.genome)):
            return super().advance(population, generation)
        scored = {name: own.reshape(-1, *own.shape[2:]) for name, own in _past(population).items()}
        screen = Screen(screening.fit(self.breeder.genome, scored), self.tries)
        return replace(self, tries=1, breeder=replace(self.breeder, screen=screen)).advance(
            population, generation
        )

    def survivors(self, offspring: Offspring, generation: int) -> Table:
        survivors = super().survivors(offspring, generation)
        if not self.breeder.screen:
            return survivors
        depth = min(LONGEST, -(-REMEMBERED * self.breeder.genome.length // size(survivors)))
        past = {
            name: np.concatenate((own, offspring.children[name][:, None]), axis=1)[:, -depth:]
            for name, own in _past(offspring.population).items()
        }
        return survivors | nested("past", past)


def _past(population: Table) -> Table:
    present = {name: population[name][:, None] for name in ("genome", "objectives", "violation")}
    return under("past", population) or present
