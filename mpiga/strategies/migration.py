"""Designs that move between populations: which leave, and how they arrive."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from mpiga.operators.breeding import MOVED, Breeder
from mpiga.operators.operator import Operator
from mpiga.operators.pareto import first_of_each
from mpiga.operators.ranking import merits, ranks
from mpiga.strategies.strategy import Asking, Strategy
from mpiga.table import Array, Table, concat, size, take


@dataclass(frozen=True)
class Edge:
    sources: list[int]  # a migrant is made of one design from each
    target: Breeder
    every: int | None  # generations; with none, its sources' end begins the target
    count: int
    pick: Operator | None  # with none, the best distinct designs
    replace: str
    translate: Callable[[list[Array], Generator], Array]
    mutation: Operator | None
    chance: float  # of the mutation
    at_random: bool = False  # only one of the sources sends each time

    def drawn_sources(self, rng: Generator) -> list[int]:
        return [self.sources[rng.integers(len(self.sources))]] if self.at_random else self.sources

    def migrants(self, populations: list[Table], rng: Generator) -> Table:
        """In the target's genome, without those that its `feasible` rejects."""
        picks = [take(own, self._picked(own, rng)) for own in populations]
        genomes = self.translate([own["genome"] for own in picks], rng)
        if self.mutation:
            mutants, hit = genomes.copy(), rng.random(self.count) < self.chance
            self.mutation.mutate(mutants, rng, {"pool": genomes})
            hit[0] &= bool(self.every)
            genomes = np.where(hit[:, None], mutants, genomes)
        ids = [own["id"] for own in picks] + [np.full(self.count, -1)]
        moved = {"genome": genomes, "parents": np.column_stack(ids[:2])}
        moved["operation"] = np.full(self.count, MOVED, np.int16)
        feasible = self.target.feasible
        return take(moved, np.flatnonzero(feasible(genomes))) if feasible else moved

    def _picked(self, population: Table, rng: Generator) -> Array:
        """A phase always hands on its best design, first and unchanged."""
        rank = ranks(population)
        if not self.pick:
            order = np.lexsort((rank, ~first_of_each(population["id"])))
            return np.resize(order, self.count)
        known = {"pool": population["genome"], "merit": merits(population)}
        rows = self.pick(rank, self.count, rng, known=known)
        return rows if self.every else np.r_[rank.argmin(), rows[1:]]


def seeded(strategy: Strategy, given: Array, moved: Table) -> Asking:
    """A first generation of the user's designs, then the moved ones, and then random ones."""
    moved = take(moved, slice(strategy.population - len(given)))
    asking = strategy.start(np.concatenate((given, moved["genome"])))
    designs = next(asking)
    for name in ("parents", "operation"):
        designs[name][len(given) : len(given) + size(moved)] = moved[name]
    return (yield from _continued(asking, (yield designs)))


def hosting(
    strategy: Strategy, asking: Asking, arrivals: list[tuple[Edge, Table]], rng: Generator
) -> Asking:
    """Migrants are scored with the generation's children, and go in among its survivors."""
    designs = next(asking)
    own = {name: designs[name] for name in ("genome", "parents", "operation")}
    scored = yield concat([own, *(moved for _, moved in arrivals)])
    survivors = yield from _continued(asking, take(scored, slice(end := size(own))))
    for edge, moved in arrivals:
        guests = take(scored, slice(end, end := end + size(moved)))
        survivors = (
            strategy.host(survivors, guests, edge.replace, rng) if size(guests) else survivors
        )
    return survivors


def _continued(asking: Asking, scored: Table) -> Asking:
    try:
        while True:
            scored = yield asking.send(scored)
    except StopIteration as end:
        return end.value
