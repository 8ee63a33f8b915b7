"""Searches with no crossover or selection, to see whether a GA earns its keep."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from mpiga.options import Options, Positive
from mpiga.strategies.competing import ChildAgainstParent
from mpiga.strategies.strategy import Asking, Offspring, Strategy
from mpiga.streams import stream
from mpiga.table import Table, take


@dataclass(frozen=True)
class RandomSearch(Strategy):
    goals, breeds = "any", False

    def step(self, population: Table, generation: int) -> Asking:
        scored = yield self.breeder.first_generation(
            self.population, population["genome"][:0], generation
        )
        return self.repaired(scored, generation)


@dataclass(frozen=True)
class HillClimbing(ChildAgainstParent):
    """Each slot is a climber of its own, which also crosses plateaus."""

    @classmethod
    def defaults(cls, general: Options) -> Options:
        return {"population": 1, "operations": general["mutations"]}


@dataclass(frozen=True, kw_only=True)
class SimulatedAnnealing(HillClimbing):
    """A climber takes a step that is worse by d with the chance exp(−d / temperature)."""

    temperature: Positive | None = None  # at first; by default, the mean of its worse steps so far
    cooling: Annotated[float, Meta(gt=0, le=1)] = 0.998  # a factor for each generation

    def survivors(self, offspring: Offspring, generation: int) -> Table:
        old, new = offspring.population, offspring.children
        level = (new["violation"] == old["violation"]) & np.isfinite(new["violation"])
        worse_by = np.zeros(len(level))
        with np.errstate(over="ignore"):
            worse_by[level] = new["objectives"][level, 0] - old["objectives"][level, 0]
            total = np.nan_to_num(old.get("worse_total", 0) + np.maximum(worse_by, 0))
        steps = old.get("worse_steps", 0) + (worse_by > 0)
        heat = (self.temperature or total / np.maximum(steps, 1)) * self.cooling**generation
        allowed = heat * stream(self.breeder.seed, generation, "anneal").exponential(
            size=len(level)
        )
        moves = np.where(level, worse_by <= allowed, new["violation"] < old["violation"])
        survivors = take(offspring.both, np.arange(self.population) + self.population * moves)
        return survivors | {"worse_steps": steps, "worse_total": total}
