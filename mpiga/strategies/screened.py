"""The default for one goal: each child against its own parent, with its crossover screened."""

import math
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from msgspec import Meta

from mpiga.operators import screening
from mpiga.operators.breeding import Screen
from mpiga.options import Options
from mpiga.strategies.competing import ChildAgainstParent
from mpiga.strategies.defaults import tuned_defaults
from mpiga.strategies.strategy import Adopted, Hints, Rounds, State
from mpiga.table import Table, nested, under

REMEMBERED = 25  # designs for each gene
LONGEST = 12  # generations that are remembered, at the most


@dataclass(frozen=True, kw_only=True)
class Screened(ChildAgainstParent):
    """Each child is the likeliest of `tries`, by a model of every slot's latest children.

    Its memory holds those, winners and losers alike, as `past/...` by slot and generation.
    """

    tries: Annotated[int, Meta(ge=1, le=100)]

    @classmethod
    def defaults(cls, hints: Hints) -> Options:
        population = hints.population if "population" in hints.table else None
        return tuned_defaults(hints.genome, population)

    def step_with_memory(self, state: State, generation: int, adopted: Adopted) -> Rounds[State]:
        if self.tries == 1 or not len(screening.modelled(self.genome)):
            return (yield from super().step_with_memory(state, generation, adopted))
        past = _past(state.memory, state.population)
        scored = {name: array.reshape(-1, *array.shape[2:]) for name, array in past.items()}
        screen = Screen(screening.fit(self.genome, scored), self.tries)
        screened = replace(self, breeder=replace(self.breeder, screen=screen))
        offspring = yield from screened.child_of_each(state.population, generation)
        depth = min(LONGEST, math.ceil(REMEMBERED * self.genome.length / self.population))
        past = {
            name: np.concatenate((array, offspring.children[name][:, None]), axis=1)[:, -depth:]
            for name, array in _past(state.memory, offspring.population).items()
        }
        return State(self.survivors(offspring), nested("past", past))


def _past(memory: Table, population: Table) -> Table:
    """The remembered children or, while there are none, the population."""
    columns = ("genome", "objectives", "violation")
    return under("past", memory) or {name: population[name][:, None] for name in columns}
