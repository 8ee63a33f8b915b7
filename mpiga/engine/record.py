"""The record: turns adopted designs and closed generations into rows and statistics."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from mpiga.engine.failures import FailedDesigns
from mpiga.engine.ledger import LedgerView
from mpiga.engine.round import NewDesigns, ScoredDesign
from mpiga.engine.statistics import ClosedGeneration, Statistics
from mpiga.fitness.calls import Failure
from mpiga.settings.read import Settings
from mpiga.store.checkpoint import Checkpoint
from mpiga.store.saved import Saved
from mpiga.store.shared_columns import SharedColumns
from mpiga.strategies.noise import sample_key
from mpiga.strategies.search import Search
from mpiga.table import Array, Table, byte_rows, concat, nested, size, take

_MOST_UNWRITTEN = 2**19  # bytes of genomes; many small generations are written as quickly as one


class _Adopted(NamedTuple):
    new: NewDesigns
    generation: int
    failures: dict[int, Failure]  # by entry


class Record:
    """Writes a run's rows and statistics, for many small generations at once.

    The designs of the open generation are kept back, since only its close makes them final.
    """

    def __init__(
        self, settings: Settings, ledger: LedgerView, checkpoint: Checkpoint, saved: Saved | None
    ) -> None:
        self._graph = settings.graph
        self._ledger = ledger
        self._checkpoint = checkpoint
        self._columns = SharedColumns(settings.resolved, settings.fitnesses)
        self.statistics = Statistics(self._graph, ledger)
        self.failed = FailedDesigns(saved.state.causes if saved else [])
        self.skipped = saved.state.skipped if saved else 0
        self.result_lengths = saved.state.results if saved else [{} for _ in settings.fitnesses]
        self.guesses_used = 0
        self.scored_designs: dict[int, ScoredDesign] = {}  # one of each fitness that has any
        self._open: list[_Adopted] = []
        self._unwritten: list[_Adopted] = []
        self._unwritten_generations: list[ClosedGeneration] = []
        self._unwritten_bytes = 0

    def note_scores(self, designs: list[NewDesigns]) -> None:
        """Look among these for a scored design of a fitness that has none so far."""
        for new in designs:
            if new.search.fitness not in self.scored_designs:
                self._note_scored(new.search, new.designs, new.entries)

    def adopt(self, new: NewDesigns, generation: int, failures: dict[int, Failure]) -> None:
        """Take in designs that the search has used: scored, penalised, or with these `failures`."""
        self._open.append(_Adopted(new, generation, failures))

    def close(self, generation: int, populations: list[Table]) -> None:
        """Make a complete generation final. It is written by the next `catch_up` at the latest."""
        earlier = self._unwritten_generations
        members = earlier[-1].members if earlier else self._checkpoint.rows("members")
        genomes = [adopted.new.designs["genome"] for adopted in self._open]
        for number in self._graph.active(generation):
            if populations[number]:
                members += size(populations[number])
                genomes.append(populations[number]["genome"])
        self._unwritten += self._open
        self._open = []
        self._unwritten_generations.append(
            ClosedGeneration(generation, populations, self._ledger.evaluations, members)
        )
        self._unwritten_bytes += sum(matrix.nbytes + 100 for matrix in genomes) + 100
        if self._unwritten_bytes >= _MOST_UNWRITTEN:
            self.catch_up()

    def catch_up(self) -> None:
        """Bring the checkpoint's rows and the statistics up to the latest closed generation."""
        if not self._unwritten_generations:
            return
        for table, rows in self._rows(self._unwritten):
            self._checkpoint.add(table, rows)
        members = [
            (number, generation.populations[number])
            for generation in self._unwritten_generations
            for number in self._graph.active(generation.number)
            if generation.populations[number]
        ]
        for number, same_population in groupby(members, key=lambda pair: pair[0]):
            populations = [population for _, population in same_population]
            self._checkpoint.add("members", self._columns.members(populations, number))
            self.skipped += sum(int(p["unscored"].sum()) for p in populations if "unscored" in p)
        self.statistics.close(self._unwritten_generations)
        self._unwritten, self._unwritten_generations, self._unwritten_bytes = [], [], 0

    def cut_short(self) -> list[tuple[str, Table]]:
        """The rows of a generation that a limit leaves open, each block with its table's name."""
        self.catch_up()
        rows, self._open = list(self._rows(self._open)), []
        return rows

    def restore(self, block: Table, entries: Array) -> Iterator[tuple[Search, Table, Array]]:
        """Take in stored designs that the ledger has again, and give them fitness by fitness."""
        for fitness, rows, designs in self._columns.by_fitness(block):
            search = self._graph.searches[fitness]
            self._consider(search, designs, entries[rows])
            self._note_scored(search, designs, entries[rows])
            yield search, designs, entries[rows]

    def _note_scored(self, search: Search, designs: Table, entries: Array) -> None:
        """Keep one that leads, since the user will pick it, or for want of any, the last scored."""
        values = self._ledger.values(entries, search.goal)
        rows = np.flatnonzero(~np.isnan(values[:, 0]))
        best_ids = self.statistics.best_by_fitness[search.fitness].table.get("id", ())
        leading = rows[np.isin(self._ledger.ids(entries[rows]), best_ids)]
        if len(leading) or search.fitness in self.scored_designs:
            rows = leading
        if len(rows):
            design = take(designs, rows[-1:])
            (key,) = search.keys(design)
            if search.sampling.noisy:
                key = sample_key(key, int(design["sample"][0]))
            task = search.task(byte_rows([key]), design)
            self.scored_designs[search.fitness] = ScoredDesign(task, values[rows[-1]].copy())

    def _rows(self, adopted: list[_Adopted]) -> Iterator[tuple[str, Table]]:
        for _, same_fitness in groupby(adopted, key=lambda part: part.new.search.fitness):
            parts = list(same_fitness)
            search = parts[0].new.search
            entries = np.concatenate([part.new.entries for part in parts])
            designs = concat([part.new.designs for part in parts])
            self._consider(search, designs, entries)
            results = self._ledger.named_results(entries, search.goal)
            lengths = self.result_lengths[search.fitness]
            for name, column in results.items():
                lengths[name] = max(lengths.get(name, 1), column[:1].size)
            rows = designs | nested("results", results)
            generations = np.array([part.generation for part in parts], np.int32)
            rows["generation"] = generations.repeat([len(part.new.entries) for part in parts])
            rows["call"] = self._ledger.settling_calls(entries)
            yield "designs", self._columns.designs(rows)

            values = search.goal.values(results, len(entries))
            failed = np.flatnonzero(~np.isfinite(values).all(axis=1))
            if len(failed):
                known = {entry: why for part in parts for entry, why in part.failures.items()}
                failures = [
                    known.get(int(entries[row])) or Failure(search.goal.fault(values[row]))
                    for row in failed
                ]
                yield "failures", self.failed.add(self._ledger.ids(entries[failed]), failures)

    def _consider(self, search: Search, designs: Table, entries: Array) -> None:
        self.guesses_used += self._ledger.count_guessed(entries)
        self.statistics.consider(search, designs, entries)
