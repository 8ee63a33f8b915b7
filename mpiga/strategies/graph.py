"""The populations of a run, and the edges along which designs move. A plain run has one, unnamed.

Islands, and pyramidal, multiscale, hierarchical and multi-grid GAs, differ only in this graph.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from mpiga.strategies.migration import Arrivals, Edge, hosting, seeded
from mpiga.strategies.search import Search
from mpiga.strategies.strategy import Adopted, Rounds, State
from mpiga.streams import stream
from mpiga.table import concat


class Population(NamedTuple):
    """A node of the graph: how one population searches, when, and where its migrants come from."""

    name: str
    search: Search
    begins: int  # the run's generation that is its first
    ends: float  # the first after its last, or infinity
    edges: list[Edge]  # that lead to it


@dataclass(frozen=True)
class Graph:
    populations: list[Population]
    final: Search  # the run's answer is the best that any population with this one's fitness finds

    @property
    def named(self) -> bool:
        return bool(self.populations[0].name)

    @cached_property
    def searches(self) -> list[Search]:
        """One search for each fitness."""
        by_fitness = {node.search.fitness: node.search for node in self.populations}
        return [by_fitness[number] for number in sorted(by_fitness)]

    @cached_property
    def ends(self) -> float:
        """The generations after which no final population is left."""
        fitness = self.final.fitness
        return max(node.ends for node in self.populations if node.search.fitness == fitness)

    def active(self, generation: int) -> list[int]:
        nodes = enumerate(self.populations)
        return [number for number, node in nodes if node.begins <= generation < node.ends]

    def can_be_guessed(self, generation: int) -> bool:
        """Whether look-ahead can foresee the children of all active populations."""
        active = (self.populations[number] for number in self.active(generation))
        return all(node.search.strategy.can_be_guessed for node in active)

    @cached_property
    def is_ever_guessed(self) -> bool:
        changes = [at for node in self.populations for at in (node.begins, node.ends)]
        return any(self.can_be_guessed(int(at)) for at in changes if at < self.ends)

    def idle_advice(self, ranks: int) -> str | None:
        """How to give work to the ranks that the first generation leaves idle, if it leaves any."""
        active = self.active(0)
        if (slots := self.slots(0)) >= ranks:
            return None
        population = f"algorithm.population = {math.ceil(ranks / len(active))}"
        return f"{slots} designs at a time leave {ranks - slots} idle; {population} would use all"

    def slots(self, generation: int) -> int:
        return sum(self.populations[n].search.strategy.population for n in self.active(generation))

    def rounds(
        self, number: int, generation: int, states: list[State], adopted: Adopted
    ) -> Rounds[State]:
        """Run one population's generation, with the designs that move to it."""
        node = self.populations[number]
        strategy, start = node.search.strategy, node.search.start
        age = generation - node.begins
        arrivals = self._arrivals(node, generation, states)
        if states[number].population:
            rounds = strategy.advance(states[number], age, adopted)
            if arrivals:
                rounds = hosting(strategy, rounds, arrivals, stream(strategy.seed, age, "arrival"))
            return (yield from rounds)
        if age:  # all of its designs have failed so far, so it draws new ones
            first = seeded(strategy, start[:0], strategy.random_designs(strategy.population, age))
        elif arrivals:
            first = seeded(strategy, start, concat([migrants for _, migrants in arrivals]))
        else:
            first = strategy.start(start)
        return State((yield from first), {})

    def _arrivals(self, node: Population, generation: int, states: list[State]) -> Arrivals:
        seed, age = node.search.strategy.seed, generation - node.begins
        arrivals = []
        for number, edge in enumerate(node.edges):
            if not edge.is_due(age):
                continue
            sources = edge.drawn_sources(stream(seed, age, number, "sources"))
            if edge.every and any(self.populations[n].ends < generation for n in sources):
                continue
            senders = [states[n].population for n in sources]
            if all(senders):
                rng = stream(seed, age, number, "migrants")
                arrivals.append((edge, edge.migrants(senders, rng)))
        return arrivals
