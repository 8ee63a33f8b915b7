"""Searches with no crossover or selection, to see whether a GA earns its keep."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from mpiga.options import Options, Positive
from mpiga.strategies.competing import ChildAgainstParent
from mpiga.strategies.defaults import default_mutations
from mpiga.strategies.strategy import Adopted, Hints, Rounds, State, Strategy
from mpiga.streams import stream
from mpiga.table import Table, take


class RandomSearch(Strategy):
    goals = "any"

    def step(self, population: Table, generation: int) -> Rounds[Table]:
        scored = yield self.random_designs(self.population, generation)
        return self.repaired(scored, generation)


class HillClimbing(ChildAgainstParent):
    """Each slot is a climber of its own, which also crosses plateaus."""

    @classmethod
    def defaults(cls, hints: Hints) -> Options:
        return {"population": 1, "operations": default_mutations(hints.genome, hints.goal)}


@dataclass(frozen=True, kw_only=True)
class SimulatedAnnealing(HillClimbing):
    """A climber takes a step that is worse by d with the chance exp(−d / temperature)."""

    temperature: Positive | None = None  # at first; by default, the mean of its worse steps so far
    cooling: Annotated[float, Meta(gt=0, le=1)] = 0.998  # a factor for each generation

    def step_with_memory(self, state: State, generation: int, adopted: Adopted) -> Rounds[State]:
        offspring = yield from self.child_of_each(state.population, generation)
        old, new = offspring.population, offspring.children
        comparable = (new["violation"] == old["violation"]) & np.isfinite(new["violation"])
        worse_by = np.zeros(self.population)
        with np.errstate(over="ignore"):
            before, after = old["objectives"][comparable, 0], new["objectives"][comparable, 0]
            worse_by[comparable] = after - before
            total = np.nan_to_num(state.memory.get("worse_total", 0) + np.maximum(worse_by, 0))
        steps = state.memory.get("worse_steps", 0) + (worse_by > 0)
        heat = (self.temperature or total / np.maximum(steps, 1)) * self.cooling**generation
        allowed = heat * stream(self.seed, generation, "anneal").exponential(size=self.population)
        moves = np.where(comparable, worse_by <= allowed, new["violation"] < old["violation"])
        survivors = take(offspring.both, np.arange(self.population) + self.population * moves)
        return State(survivors, {"worse_steps": steps, "worse_total": total})
