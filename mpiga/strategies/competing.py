"""Population models in which parents and children compete. They differ in who meets whom."""

import math
from dataclasses import dataclass
from functools import cache, partial
from itertools import product
from typing import Annotated

import numpy as np
from msgspec import Meta
from numpy.random import Generator

from mpiga.errors import BadInput
from mpiga.operators.selection import winners
from mpiga.operators.survival import best_mask, child_or_parent, keep_slots, lateness
from mpiga.options import Count, Options
from mpiga.strategies.breeding import BreedingStrategy, Offspring
from mpiga.strategies.strategy import Hints, Rounds
from mpiga.table import Array, Table, take


@dataclass(frozen=True, kw_only=True)
class BestSurvive(BreedingStrategy):
    """The best of parents and children survive. A second copy of a design ranks below others."""

    children: Count

    @classmethod
    def defaults(cls, hints: Hints) -> Options:
        return {"children": hints.population, "selection": {"kind": "tournament", "size": 2}}

    def step(self, population: Table, generation: int) -> Rounds[Table]:
        standing = self.breeder.standing(population)
        both = (yield from self.offspring(population, standing, self.children, generation)).both
        rank = self.breeder.standing(both)["rank"]
        chosen = best_mask(rank + len(rank) * lateness(both), self.population)
        return take(both, keep_slots(chosen, self.population))


class ChildAgainstParent(BreedingStrategy):
    """Each slot breeds one child with a mate, and the child takes the slot unless it is worse."""

    @classmethod
    def defaults(cls, hints: Hints) -> Options:
        return {"selection": {"kind": "tournament", "size": 2}}

    def step(self, population: Table, generation: int) -> Rounds[Table]:
        return self.survivors((yield from self.child_of_each(population, generation)))

    def child_of_each(self, population: Table, generation: int) -> Rounds[Offspring]:
        standing = self.breeder.standing(population)
        mates = partial(self.mates, standing)
        return self.offspring(population, standing, self.population, generation, mates)

    def mates(self, standing: Table, slots: Array, rng: Generator) -> Array:
        return self.breeder.select(standing, len(slots), rng)

    def survivors(self, offspring: Offspring) -> Table:
        both = offspring.both
        return take(both, child_or_parent(both))


@dataclass(frozen=True, kw_only=True)
class Cellular(ChildAgainstParent):
    """Slots are cells of a grid that wraps round, and a mate comes from the neighbourhood."""

    grid: Annotated[list[Count], Meta(min_length=1, max_length=4)]
    radius: Annotated[int, Meta(ge=1, le=10)] = 1  # in steps along the axes

    def __post_init__(self) -> None:
        if (cells := math.prod(self.grid)) != self.population:
            rule = f"the population is {self.population:,}"
            raise BadInput(f"algorithm.grid has {cells:,} cells, but {rule}.")
        if self.breeder.selection.kind != "tournament":
            raise BadInput("algorithm.selection must be a tournament on a cellular grid.")

    @classmethod
    def defaults(cls, hints: Hints) -> Options:
        cells, grid = hints.population, hints.table.get("grid")
        if isinstance(grid, list) and all(isinstance(side, int) for side in grid):
            return super().defaults(hints) | {"population": math.prod(grid)}
        rows = max(side for side in range(1, math.isqrt(cells) + 1) if not cells % side)
        return super().defaults(hints) | {"grid": [rows, cells // rows]}

    def mates(self, standing: Table, slots: Array, rng: Generator) -> Array:
        tournament = self.breeder.selection.options
        return grid_mates(self.grid, self.radius, tournament, standing["rank"], slots, rng)


def grid_mates(
    grid: list[int], radius: int, tournament: Options, rank: Array, slots: Array, rng: Generator
) -> Array:
    """For each slot, the winner of a tournament among its neighbours."""
    offsets = _neighbour_offsets(tuple(grid), radius)
    drawn = rng.integers(offsets.shape[1], size=(tournament["size"], len(slots)))
    cells = np.array(np.unravel_index(slots, grid))[:, None] + offsets[:, drawn]
    entrants = np.ravel_multi_index(tuple(cells), grid, mode="wrap")
    return winners(rank, entrants, rng, tournament["worst_wins"])


@cache
def _neighbour_offsets(grid: tuple[int, ...], radius: int) -> Array:
    reach = [range(-radius, radius + 1) if side > 1 else (0,) for side in grid]
    offsets = [offset for offset in product(*reach) if 0 < sum(map(abs, offset)) <= radius]
    return np.array(offsets or [(0,) * len(grid)]).T
