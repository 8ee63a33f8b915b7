"""The populations of a run, and the edges along which designs move. A plain run has one, unnamed.

Islands, and pyramidal, multiscale, hierarchical and multi-grid GAs, differ only in this graph.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mpiga.strategies.migration import Edge, hosting, seeded
from mpiga.strategies.search import Search
from mpiga.strategies.strategy import Asking
from mpiga.streams import stream
from mpiga.table import Table, concat


class Population(NamedTuple):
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
        """One for each fitness."""
        each = {own.search.fitness: own.search for own in self.populations}
        return [each[number] for number in sorted(each)]

    @cached_property
    def ends(self) -> float:
        """The generations after which no final population is left."""
        return max(own.ends for own in self.populations if own.search.fitness == self.final.fitness)

    def active(self, generation: int) -> list[int]:
        return [n for n, own in enumerate(self.populations) if own.begins <= generation < own.ends]

    def slots(self, generation: int) -> int:
        return sum(self.populations[n].search.strategy.population for n in self.active(generation))

    def asking(self, number: int, generation: int, parents: list[Table]) -> Asking:
        """One population's generation, with the designs that move to it."""
        own = self.populations[number]
        strategy, age = own.search.strategy, generation - own.begins
        seed = strategy.breeder.seed
        arrivals = []
        for place, edge in enumerate(own.edges):
            if age % edge.every == 0 and age if edge.every else not age:
                sources = edge.drawn_sources(stream(seed, age, place, "sources"))
                running = all(self.populations[n].ends >= generation for n in sources)
                if all(parents[n] for n in sources) and (running or not edge.every):
                    rng = stream(seed, age, place, "migrants")
                    arrivals.append((edge, edge.migrants([parents[n] for n in sources], rng)))
        if not age:
            if not arrivals:
                return strategy.start(own.search.start)
            return seeded(strategy, own.search.start, concat([moved for _, moved in arrivals]))
        if not parents[number]:  # all of its designs have failed so far, so it draws new ones
            none = np.empty((0, own.search.genome.length))
            return seeded(
                strategy, none, strategy.breeder.first_generation(strategy.population, none, age)
            )
        asking = strategy.advance(parents[number], age)
        return (
            hosting(strategy, asking, arrivals, stream(seed, age, "arrival"))
            if arrivals
            else asking
        )
