"""Designs that move between populations: which leave, and how they arrive."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from mpiga.operators.breeding import MOVED
from mpiga.operators.operator import Operator
from mpiga.operators.pareto import first_of_each
from mpiga.operators.ranking import merits, ranks
from mpiga.strategies.strategy import DESIGN_COLUMNS, Rounds, State, Strategy, new_designs
from mpiga.table import Array, Table, concat, size, take


@dataclass(frozen=True)
class Edge:
    """A route into a population, for migrants or for the designs that begin a later phase."""

    sources: list[int]  # a migrant is made of one design from each
    feasible: Callable[[Array], Array] | None  # the target's
    every: int | None  # generations; with none, its sources' end begins the target
    count: int
    pick: Operator | None  # with none, the best distinct designs
    replace: str
    translate: Callable[[list[Array], Generator], Array]
    mutation: Operator | None
    chance: float  # of the mutation
    at_random: bool = False  # only one of the sources sends each time

    def is_due(self, target_age: int) -> bool:
        if not self.every:
            return target_age == 0
        return target_age > 0 and target_age % self.every == 0

    def drawn_sources(self, rng: Generator) -> list[int]:
        return [self.sources[rng.integers(len(self.sources))]] if self.at_random else self.sources

    def migrants(self, senders: list[Table], rng: Generator) -> Table:
        """The designs that move, in the target's genome, without those that it rejects."""
        picks = [take(sender, self._picked(sender, rng)) for sender in senders]
        genomes = self.translate([pick["genome"] for pick in picks], rng)
        if self.mutation:
            mutated = rng.random(self.count) < self.chance
            if not self.every:
                mutated[0] = False
            mutants = genomes.copy()
            self.mutation.mutate(mutants, rng, {"pool": genomes})
            genomes = np.where(mutated[:, None], mutants, genomes)
        migrants = new_designs(genomes, MOVED)
        for column, pick in enumerate(picks[:2]):
            migrants["parents"][:, column] = pick["id"]
        return take(migrants, np.flatnonzero(self.feasible(genomes))) if self.feasible else migrants

    def _picked(self, population: Table, rng: Generator) -> Array:
        """The rows that leave. A phase always hands on its best design, first and unchanged."""
        rank = ranks(population)
        if not self.pick:
            order = np.lexsort((rank, ~first_of_each(population["id"])))
            return np.resize(order, self.count)
        known = {"pool": population["genome"], "merit": merits(population)}
        rows = self.pick(rank, self.count, rng, known=known)
        return rows if self.every else np.r_[rank.argmin(), rows[1:]]


Arrivals = list[tuple[Edge, Table]]  # the migrants that come along each edge


def seeded(strategy: Strategy, start: Array, migrants: Table) -> Rounds[Table]:
    """Run a first generation of the user's genomes, then the migrants, and then random designs."""
    migrants = take(migrants, slice(strategy.population - len(start)))
    rounds = strategy.start(np.concatenate((start, migrants["genome"])))
    designs = next(rounds)
    for name in ("parents", "operation"):
        designs[name][len(start) : len(start) + size(migrants)] = migrants[name]
    return (yield from _continued(rounds, (yield designs)))


def hosting(
    strategy: Strategy, rounds: Rounds[State], arrivals: Arrivals, rng: Generator
) -> Rounds[State]:
    """Score migrants with a generation's first round, and put them among its survivors."""
    designs = next(rounds)
    designs = {name: designs[name] for name in DESIGN_COLUMNS}
    scored = yield concat([designs, *(migrants for _, migrants in arrivals)])
    row = size(designs)
    survivors, memory = yield from _continued(rounds, take(scored, slice(row)))
    for edge, migrants in arrivals:
        if count := size(migrants):
            guests = take(scored, slice(row, row + count))
            survivors = strategy.host(survivors, guests, edge.replace, rng)
            row += count
    return State(survivors, memory)


def _continued[Returned](rounds: Rounds[Returned], scored: Table) -> Rounds[Returned]:
    """Run the rest of a generation, from the answer to the round that it has asked for."""
    try:
        while True:
            scored = yield rounds.send(scored)
    except StopIteration as end:
        return end.value
