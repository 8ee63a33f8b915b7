"""The base of the strategies that breed children with the run file's selection and operations."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mpiga.operators.breeding import LOCAL, Breeder, Mates, unchanged
from mpiga.operators.ranking import ranks
from mpiga.strategies.strategy import Rounds, Strategy, followed_by
from mpiga.table import Array, Table, concat, size, take

_OF_A_CHILD = ("parents", "operation", "parent", "family")  # and not of a member


class Refinement(NamedTuple):
    """Ways to spend more scores on each child."""

    brood: int = 1
    elite_crossover: bool = False
    local: Breeder | None = None  # makes the neighbours for a local search
    tries: int = 1
    rounds: int = 0


class Offspring(NamedTuple):
    """Scored children, and the population that they are to compete with."""

    population: Table  # scored afresh, if scores go out of date
    children: Table
    parent: Array  # of each child, as a row of the population

    @property
    def both(self) -> Table:
        return followed_by(self.population, self.children)


@dataclass(frozen=True)
class BreedingStrategy(Strategy):
    """A strategy whose `step` gets scored children from `offspring`, and says who survives."""

    breeder: Breeder
    refinement: Refinement
    rescore: bool  # whether a survivor's score goes out of date, as a noisy one does

    @property
    def designs_at_a_time(self) -> int:
        children = getattr(self, "children", self.population)
        return max(self.population, children * max(self.refinement.brood, self.refinement.tries))

    def equipped(self, population: Table, generation: int) -> Table:
        return self.breeder.equipped(population, generation)

    def offspring(
        self,
        population: Table,
        standing: Table,
        count: int,
        generation: int,
        mates: Mates | None = None,
    ) -> Rounds[Offspring]:
        """Breed and score `count` children."""
        litters = self.litters(population, standing, count, generation, mates)
        return self.refined(population, litters, generation, self.rescore)

    def litters(
        self, population: Table, standing: Table, count: int, generation: int, mates: Mates | None
    ) -> list[Table]:
        """The unscored children: `count` for each of a brood's tries, from the same parents."""
        return [
            self.breeder.children(population, standing, count, generation, mates, litter)
            for litter in range(self.refinement.brood)
        ]

    def refined(
        self, population: Table, litters: list[Table], generation: int, rescore: bool
    ) -> Rounds[Offspring]:
        """Score the litters, keep each family's best, and search around those."""
        designs, first = concat(litters), litters[0]
        if rescore:
            count = size(population)
            members = unchanged(population, np.arange(count))
            scored = yield followed_by(members, {name: designs[name] for name in members})
            population = population | take(scored, slice(count))
            children = _as_members(designs, take(scored, slice(count, None)))
        else:
            children = _as_members(designs, (yield designs))
        if self.refinement.elite_crossover:
            parents = take({name: population[name] for name in children}, first["parent"])
            children = concat([children, parents])
        if size(children) > size(first):
            children = _best_of_families(children, first["family"])
        for number in range(self.refinement.rounds):
            children = yield from self._search_locally(children, generation, number)
        return Offspring(population, children, first["parent"])

    def _search_locally(self, children: Table, generation: int, number: int) -> Rounds[Table]:
        """One round, in which a child gives way to its best neighbour unless that is worse."""
        assert self.refinement.local
        slots = np.arange(size(children))
        copies = take(children, np.tile(slots, self.refinement.tries))
        neighbours = self.refinement.local.children(
            copies, {}, size(copies), generation, _mate_with_itself, number
        )
        neighbours["operation"][:] = LOCAL
        scored = yield neighbours
        return _best_of_families(concat([_as_members(neighbours, scored), children]), slots)


def _mate_with_itself(slots: Array, rng: np.random.Generator) -> Array:
    return slots


def _as_members(designs: Table, scored: Table) -> Table:
    return {name: column for name, column in designs.items() if name not in _OF_A_CHILD} | scored


def _best_of_families(candidates: Table, family: Array) -> Table:
    """Fill each family's slots with its best, in order. `candidates` has several for each slot."""
    families = np.resize(family, size(candidates))
    order = np.lexsort((ranks(candidates), families))
    slots = family.argsort(kind="stable")
    seat = np.arange(len(family)) - family[slots].searchsorted(family[slots])
    rows = np.empty(len(family), int)
    rows[slots] = order[families[order].searchsorted(family[slots]) + seat]
    return take(candidates, rows)
