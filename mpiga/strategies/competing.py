"""Population models in which parents and children compete. They differ in who meets whom."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Annotated

import numpy as np
from msgspec import Meta
from numpy.random import Generator

from mpiga.errors import BadInput
from mpiga.operators.pareto import first_of_each
from mpiga.operators.ranking import ranks
from mpiga.operators.selection import winners
from mpiga.operators.survival import best_mask, keep_slots
from mpiga.options import Count, Options
from mpiga.strategies.strategy import Asking, Offspring, Strategy
from mpiga.table import Array, Table, take


@dataclass(frozen=True, kw_only=True)
class BestSurvive(Strategy):
    """The best of parents and children. A second copy of a design ranks below all others."""

    children: Count

    @classmethod
    def defaults(cls, general: Options) -> Options:
        return {"children": general["population"], "selection": {"kind": "tournament", "size": 2}}

    def step(self, population: Table, generation: int) -> Asking:
        standing = self.breeder.standing(population)
        both = (yield from self.offspring(population, standing, self.children, generation)).both
        rank = self.breeder.standing(both)["rank"]
        penalty = ~first_of_each(both["id"]) + 2 * np.isinf(both["violation"])
        chosen = best_mask(rank + len(rank) * penalty, self.population)
        return take(both, keep_slots(chosen, self.population))


@dataclass(frozen=True)
class ChildAgainstParent(Strategy):
    """Each slot breeds one child with a mate, and the child takes the slot unless it is worse."""

    @classmethod
    def defaults(cls, general: Options) -> Options:
        return {"selection": {"kind": "tournament", "size": 2}}

    def step(self, population: Table, generation: int) -> Asking:
        standing = self.breeder.standing(population)

        def mates(slots: Array, rng: Generator) -> Array:
            return self.mates(standing, slots, rng)

        offspring = yield from self.offspring(
            population, standing, self.population, generation, mates
        )
        return self.survivors(offspring, generation)

    def mates(self, standing: Table, slots: Array, rng: Generator) -> Array:
        return self.breeder.select(standing, len(slots), rng)

    def survivors(self, offspring: Offspring, generation: int) -> Table:
        both = offspring.both
        parents, children = ranks(both).reshape(2, -1)
        return take(both, np.arange(self.population) + self.population * (children <= parents))


@dataclass(frozen=True, kw_only=True)
class Cellular(ChildAgainstParent):
    """Slots are cells of a grid that wraps round, and a mate comes from the neighbourhood."""

    grid: Annotated[list[Count], Meta(min_length=1, max_length=4)]
    radius: Annotated[int, Meta(ge=1, le=10)] = 1  # in steps along the axes

    def __post_init__(self) -> None:
        if math.prod(self.grid) != self.population:
            cells = math.prod(self.grid)
            raise BadInput(
                f"algorithm.grid has {cells:,} cells, but the population is {self.population:,}."
            )
        if self.breeder.selection.kind != "tournament":
            raise BadInput("algorithm.selection must be a tournament on a cellular grid.")

    @classmethod
    def defaults(cls, general: Options) -> Options:
        cells, grid = general["population"], general.get("grid")
        if isinstance(grid, list) and all(isinstance(side, int) for side in grid):
            return super().defaults(general) | {"population": math.prod(grid)}
        rows = max(side for side in range(1, math.isqrt(cells) + 1) if not cells % side)
        return super().defaults(general) | {"grid": [rows, cells // rows]}

    @cached_property
    def _steps(self) -> Array:
        reach = [range(-self.radius, self.radius + 1) if side > 1 else (0,) for side in self.grid]
        steps = [step for step in product(*reach) if 0 < sum(map(abs, step)) <= self.radius]
        return np.array(steps or [(0,) * len(self.grid)]).T

    def mates(self, standing: Table, slots: Array, rng: Generator) -> Array:
        settings = self.breeder.selection.options
        ways = rng.integers(self._steps.shape[1], size=(settings["size"], len(slots)))
        cells = np.array(np.unravel_index(slots, self.grid))[:, None] + self._steps[:, ways]
        entrants = np.ravel_multi_index(tuple(cells), self.grid, mode="wrap")
        return winners(standing["rank"], entrants, rng, settings["worst_wins"])
