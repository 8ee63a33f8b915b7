"""The run's answer so far: its best design, or with several goals its front."""

import numpy as np

from mpiga.engine.ledger import LedgerView
from mpiga.operators import pareto
from mpiga.operators.ranking import best_row
from mpiga.strategies import noise
from mpiga.strategies.search import Search
from mpiga.table import Array, Table, concat, nested, take

_COLUMNS = ("id", "genome", "objectives", "violation", "means")


class BestSoFar:
    """Keeps the best design or the front, or else the design that is nearest to the limits.

    `table` has their id, genome (packed), objectives and violation.
    """

    def __init__(self, search: Search, ledger: LedgerView) -> None:
        self.search, self._ledger = search, ledger
        # Otherwise it is the best design ever scored, which no later generation can take back.
        self.of_population = search.sampling.rescore or search.goal.several
        self._table: Table = {}
        self.population: Table = {}  # the latest
        self._stale = False  # whether its leaders are still to be found

    @property
    def table(self) -> Table:
        if self._stale:
            self._table, self._stale = self._leaders_of(self.population), False
        return self._table

    def _leaders_of(self, population: Table) -> Table:
        rows = pareto.leaders(population) if self.search.goal.several else [self.row(population)]
        table = take(
            {name: population[name] for name in _COLUMNS if name in population}, np.array(rows)
        )
        return table | {"genome": self.search.genome.pack(table["genome"])}

    def row(self, population: Table) -> int:
        """The member that stands for a population in the history."""
        several = self.search.goal.several
        return (
            noise.leader_row(population)
            if self.search.sampling.noisy and not several
            else best_row(population)
        )

    def follow(self, population: Table) -> None:
        """Take in the members of a generation that has closed."""
        if population:
            self.population, self._stale = population, self.of_population

    def consider(self, genomes: Array, entries: Array) -> None:
        """Take in designs that the search has used. Until there is a population, any may lead."""
        if (self.of_population and self.population) or not len(entries):
            return
        goal = self.search.goal
        candidates = goal.judge(self._ledger.values(entries, goal)) | {
            "id": self._ledger.ids(entries),
            "genome": genomes,
        }
        if not goal.several:
            candidates = take(candidates, np.array([best_row(candidates)]))
        candidates = concat([self._table, candidates]) if self._table else candidates
        best = take(
            candidates,
            pareto.leaders(candidates) if goal.several else np.array([best_row(candidates)]),
        )
        self._table = best if np.isfinite(best["violation"][0]) else {}

    def stored(self) -> Table:
        """The table for a checkpoint, with fitness and named results: means, if several."""
        table, goal = self.table.copy(), self.search.goal
        if self.population and not self.of_population:  # it may hold what another has scored
            both = concat([rival for rival in (table, self._leaders_of(self.population)) if rival])
            table = take(both, np.array([best_row(both)]))
        if not table:
            return table
        results = self._ledger.named_results(self._ledger.entries_of(table["id"]), goal)
        if "means" in table:
            results = dict(zip(goal.needed, table.pop("means").T, strict=True))
        table["fitness"] = goal.fitness(table.pop("objectives"))
        return table | nested("results", results)
