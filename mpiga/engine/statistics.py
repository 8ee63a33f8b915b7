"""The best designs and the history of the run, and of each of its populations."""

from typing import NamedTuple

import numpy as np

from mpiga.engine.best import BestSoFar
from mpiga.engine.history import History
from mpiga.engine.ledger import LedgerView
from mpiga.store.saved import Saved, population_table
from mpiga.strategies.graph import Graph
from mpiga.strategies.search import Search
from mpiga.table import Array, Table, concat, size

_COMMON_COLUMNS = ("id", "genome", "objectives", "violation", "means", "samples")


class ClosedGeneration(NamedTuple):
    """A closed generation, with the run's evaluations and rows of members by its end."""

    number: int
    populations: list[Table]
    evaluations: int
    members: int


class Statistics:
    """Follows what a run has found. Its `best` and `history` are those of its final fitness."""

    def __init__(self, graph: Graph, ledger: LedgerView) -> None:
        self._graph = graph
        self.best_by_fitness = [BestSoFar(search, ledger) for search in graph.searches]
        self.best = self.best_by_fitness[graph.final.fitness]
        self.history = History(graph.final.goal)
        self._by_name = {"": (self.best, self.history)}
        for population in graph.populations:
            if population.name:
                search = population.search
                self._by_name[population.name] = BestSoFar(search, ledger), History(search.goal)

    def consider(self, search: Search, designs: Table, entries: Array) -> None:
        """Take in designs of one fitness that the search has used."""
        self.best_by_fitness[search.fitness].consider(designs["genome"], entries)
        if self._graph.named:
            for number in np.unique(designs["population"]).tolist():
                rows = designs["population"] == number
                best, _ = self._by_name[self._graph.populations[number].name]
                best.consider(designs["genome"][rows], entries[rows])

    def close(self, generations: list[ClosedGeneration]) -> None:
        """Take in complete generations, in their order."""
        for number, populations, evaluations, members in generations:
            counts = {"generation": number, "evaluations": evaluations, "members": members}
            for name, population in self._follow(populations, number).items():
                best, history = self._by_name[name]
                history.add(counts, population, best.row(population) if population else 0)

    def restore(self, saved: Saved, populations: list[Table]) -> None:
        for name, (_, history) in self._by_name.items():
            table = saved.head.read(population_table(name, "history"))
            history.restore(table, saved.state.references[name])
        ends = {min(population.ends, len(self.history)) for population in self._graph.populations}
        for end in sorted(ends):
            self._follow(populations, int(end) - 1)

    def tables(self) -> dict[str, Table]:
        """What a checkpoint holds of them."""
        tables = {}
        for name, (best, history) in self._by_name.items():
            tables[population_table(name, "best")] = best.stored()
            tables[population_table(name, "history")] = history.table()
        return tables

    def references(self) -> dict[str, list[float] | None]:
        return {name: history.stored_reference for name, (_, history) in self._by_name.items()}

    def in_words(self) -> str:
        """The best fitness or the hypervolume, of the latest phase if the final one is to come."""
        best, phase = self.best, ""
        if not best.table and (active := self._graph.active(len(self.history))):
            population = self._graph.populations[active[-1]]
            best = self.best_by_fitness[population.search.fitness]
            if best is not self.best:
                phase = f"{population.name}: "
        goal, lines = best.search.goal, self.history.lines
        if goal.several and phase:
            return f"{phase}front of {size(best.table)}"
        if goal.several:
            return f"hypervolume {lines[-1]['hypervolume'] if lines else 0:.6g}"
        if not best.table or best.table["violation"][0]:
            return f"{phase}best none"
        return f"{phase}best {goal.fitness(best.table['objectives'])[0]:.6g}"

    def _follow(self, populations: list[Table], generation: int) -> dict[str, Table]:
        """Note a generation's members, and give them by name: the run's, and each population's."""
        by_name = {}
        by_fitness: list[list[Table]] = [[] for _ in self.best_by_fitness]
        for number in self._graph.active(generation):
            population, members = self._graph.populations[number], populations[number]
            if members:
                common = {name: members[name] for name in _COMMON_COLUMNS if name in members}
                by_fitness[population.search.fitness].append(common)
            if population.name:
                self._by_name[population.name][0].follow(members)
                by_name[population.name] = members
        for best, tables in zip(self.best_by_fitness, by_fitness, strict=True):
            best.follow(members := concat(tables))
            if best is self.best:
                by_name[""] = members
        return by_name
