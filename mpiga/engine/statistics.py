"""The leaders and the history of the run, and of each of its populations."""

from typing import Any

import numpy as np

from mpiga.engine.best import BestSoFar
from mpiga.engine.history import History
from mpiga.engine.ledger import Ledger
from mpiga.store.saved import Saved, population_table
from mpiga.strategies.graph import Graph
from mpiga.strategies.search import Search
from mpiga.table import Array, Table, concat, size

_SHARED = ("id", "genome", "objectives", "violation", "means", "samples")  # by all strategies


class Statistics:
    """The run's own are those of its final fitness. Scores of two fitnesses never meet here."""

    def __init__(self, graph: Graph, ledger: Ledger) -> None:
        self.graph = graph
        self.by_fitness = [BestSoFar(search, ledger) for search in graph.searches]
        self.leaders, self.history = self.by_fitness[graph.final.fitness], History(graph.final.goal)
        self._named = {"": (self.leaders, self.history)} | {
            own.name: (BestSoFar(own.search, ledger), History(own.search.goal))
            for own in graph.populations
            if own.name
        }

    def consider(self, search: Search, designs: Table, entries: Array) -> None:
        """The search has used these designs, all of one fitness."""
        self.by_fitness[search.fitness].consider(designs["genome"], entries)
        for number in np.unique(designs["population"]).tolist() if self.graph.named else ():
            own = designs["population"] == number
            leaders, _ = self._named[self.graph.populations[number].name]
            leaders.consider(designs["genome"][own], entries[own])

    def close(self, populations: list[Table], evaluations: int, members: int) -> None:
        """A generation is complete, and the table of members has so many rows."""
        generation = len(self.history)
        self._follow(populations, generation)
        active = {"": self._members(populations, generation, self.graph.final.fitness)}
        for number in self.graph.active(generation) if self.graph.named else ():
            active[self.graph.populations[number].name] = populations[number]
        counts = {"generation": generation, "evaluations": evaluations, "members": members}
        for name, population in active.items():
            leaders, history = self._named[name]
            history.add(counts, population, leaders.row(population) if population else 0)

    def restore(self, saved: Saved, populations: list[Table]) -> None:
        for name, (_, history) in self._named.items():
            history.restore(
                saved.head.read(population_table(name, "history")), saved.state.references[name]
            )
        latest = {min(own.ends, len(self.history)) - 1 for own in self.graph.populations}
        for generation in sorted(latest):
            self._follow(populations, int(generation))

    def tables(self) -> dict[str, Table]:
        return {
            population_table(name, table): columns
            for name, (leaders, history) in self._named.items()
            for table, columns in (("best", leaders.stored()), ("history", history.table()))
        }

    def in_words(self) -> str:
        """The best fitness or the hypervolume, of the latest phase if the final one is to come."""
        leaders, name = self.leaders, ""
        if not leaders.table and (active := self.graph.active(len(self.history))):
            population = self.graph.populations[active[-1]]
            leaders = self.by_fitness[population.search.fitness]
            name = f"{population.name}: " * (leaders is not self.leaders)
        goal, lines = leaders.search.goal, self.history.lines
        if goal.several and name:
            return f"{name}front of {size(leaders.table)}"
        if goal.several:
            return f"hypervolume {lines[-1]['hypervolume'] if lines else 0:.6g}"
        if not (best := leaders.table) or best["violation"][0]:
            return f"{name}best none"
        return f"{name}best {goal.fitness(best['objectives'])[0]:.6g}"

    def references(self) -> dict[str, Any]:
        return {name: history.stored_reference for name, (_, history) in self._named.items()}

    def _follow(self, populations: list[Table], generation: int) -> None:
        for fitness, leaders in enumerate(self.by_fitness):
            leaders.follow(self._members(populations, generation, fitness))
        for number in self.graph.active(generation) if self.graph.named else ():
            self._named[self.graph.populations[number].name][0].follow(populations[number])

    def _members(self, populations: list[Table], generation: int, fitness: int) -> Table:
        """Of all active populations with this fitness."""
        own = [
            {name: populations[number][name] for name in _SHARED if name in populations[number]}
            for number in self.graph.active(generation)
            if self.graph.populations[number].search.fitness == fitness and populations[number]
        ]
        return concat(own) if own else {}
