"""All that a run has done so far: in memory as far as the search needs it, and on disk."""

import platform
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np

import mpiga
from mpiga.engine.causes import Causes, failure_rows
from mpiga.engine.ledger import FAILED, SCORED, STOPPED, Ledger
from mpiga.engine.statistics import Statistics
from mpiga.engine.usage import Usage
from mpiga.fitness.calls import Failure, Task
from mpiga.settings.read import Settings
from mpiga.store.checkpoint import Checkpoint, Head
from mpiga.store.journal import records
from mpiga.store.paths import RunPaths
from mpiga.store.saved import Saved, population_table, strategy_tables
from mpiga.store.shared_columns import SharedColumns
from mpiga.store.state import JobSpan, RunState
from mpiga.strategies.search import Search
from mpiga.strategies.step import SearchState, Step
from mpiga.strategies.strategy import State
from mpiga.table import Array, Table, byte_rows, concat, nested, row_bytes, size, take, under


class _Adopted(NamedTuple):
    search: Search
    designs: Table
    entries: Array
    failures: list[Failure]


class Record:
    """Designs of the generation in hand are unsettled: only its close makes them final."""

    def __init__(self, settings: Settings, paths: RunPaths) -> None:
        self.settings, self.graph = settings, settings.graph
        self.checkpoint, self._columns = (
            Checkpoint(paths),
            SharedColumns(settings.resolved, settings.fitnesses),
        )
        self.ledger = Ledger([search.goal for search in self.graph.searches])
        self.standings, self.usage, self.causes = (
            Statistics(self.graph, self.ledger),
            Usage(),
            Causes([]),
        )
        self.leaders, self.history = self.standings.leaders, self.standings.history
        self.search = SearchState(self.graph)
        self.skipped = 0  # slots that pre-calculation left unscored
        self.failed_ids: list[int] = []
        self.proven: dict[
            int, Task
        ] = {}  # for each fitness, a design that an earlier job has scored
        self.failed_before: dict[int, int] = {}  # calls, by ledger entry
        self.waited = 0.0  # seconds that score jobs have taken since the checkpoint
        self.has_scores = False  # whether any design that the search has used has one
        # For each fitness, the length of each result: 1 for a number.
        self._results: list[dict[str, int]] = [{} for _ in settings.fitnesses]
        self._unsettled: list[_Adopted] = []

    @property
    def asked(self) -> Mapping[str, Table]:
        return self.search.asked

    def resume(self, saved: Saved) -> None:
        self.causes, usage = Causes(saved.state.causes), saved.state.usage
        self.usage.jobs, self.usage.slow = (
            [JobSpan(job.ranks, job.start, job.end) for job in usage.jobs],
            usage.slow,
        )
        states = [State(*saved.strategy_state(node.name)) for node in self.graph.populations]
        asked = {name: saved.head.read(f"state/asked/{name}") for name in saved.state.asked}
        self.search = SearchState(self.graph, saved.state.generations, states, asked)
        self.standings.restore(saved, self.search.populations)
        call_entries: list[Array] = []
        for table, block in self.checkpoint.resume(saved):
            if table in ("calls", "journal"):
                call_entries.append(self._recall(block, latest_job=table == "journal"))
            elif table == "failures":
                self._note_failures(block, None)
            elif table == "designs" and size(block):
                if len(call_entries) > 1:
                    call_entries = [np.concatenate(call_entries)]
                self._restore(block, call_entries[0][block["call"]])
        self._take_in_score_jobs()
        self.failed_before = {
            entry: call for entry, call in self.failed_before.items() if self.ledger.call[entry] < 0
        }
        self.skipped, self._results = saved.state.skipped, saved.state.results
        if not self.ledger.successes:  # until then any edit is free, and may change what is bred
            self.search.forget_asked()

    def _recall(self, calls: Table, latest_job: bool) -> Array:
        """Give their entries."""
        entries = self.ledger.entries(row_bytes(calls["key"]))
        first, failed = (
            self.ledger.record(calls, entries),
            np.flatnonzero(calls["outcome"] == FAILED),
        )
        self.usage.recall(calls, latest_job)
        self.failed_before.update(
            zip(entries[failed].tolist(), (first + failed).tolist(), strict=True)
        )
        return entries

    def score_journals(self, job: str = "") -> list[Path]:
        """Of the generation in hand alone, so that a late result alters none that is closed."""
        return self.checkpoint.paths.score_journals(self.checkpoint.id, len(self.history), job)

    def _take_in_score_jobs(self) -> None:
        """Their journals stay until the generation closes, so some calls may be known already."""
        if not (blocks := list(records(self.score_journals(), "outcome"))):
            return
        calls = concat(blocks)
        entries = self.ledger.entries(row_bytes(calls["key"]))
        known = np.isin(entries, list(self.failed_before)) & (calls["outcome"] != SCORED)
        new = (self.ledger.call[entries] < 0) & ~known & (calls["outcome"] != STOPPED)
        if size(calls := take(calls, np.flatnonzero(new))):
            self.usage.begin_job(len(np.unique(calls["rank"])))
            self.checkpoint.add("calls", calls)
            self._recall(calls, latest_job=True)
            self.waited = float(calls["end"].max() - calls["start"].min())

    def _restore(self, block: Table, all_entries: Array) -> None:
        self.ledger.call[all_entries] = block["call"]
        self.ledger.adopt(all_entries)
        for fitness, rows, designs in self._columns.by_fitness(block):
            search, entries = self.graph.searches[fitness], all_entries[rows]
            self._consider(search, designs, entries)
            values = self.ledger.values(entries, search.goal)
            self.search.recall(search, designs, self.ledger.id[entries], values)
            if len(scored := np.flatnonzero(~np.isnan(values[:, 0]))):
                self.has_scores = True
                # A test of the fitness is best made on the design that the user will pick.
                best = self.standings.by_fitness[fitness].table.get("id", ())
                leading = scored[np.isin(self.ledger.id[entries[scored]], best)]
                if len(leading) or fitness not in self.proven:
                    design = take(designs, (leading if len(leading) else scored)[-1:])
                    self.proven[fitness] = search.task(byte_rows(search.keys(design)), design)

    def next_step(self) -> Step:
        return self.search.step()

    def save_notes(self) -> None:
        """Put in the journal what the watch has learnt."""
        if self.settings.library.watch.news:
            self.checkpoint.add_watched(self.settings.library.notes(only_new=True))

    def end_job(self) -> None:
        self.settings.library.callables.end_job()
        self.checkpoint.add_watched(self.settings.library.notes(only_new=True))

    def add_calls(self, calls: Table) -> None:
        self.checkpoint.add_calls(calls)
        self.usage.add(calls)

    def adopt(
        self, search: Search, designs: Table, entries: Array, pending: dict[int, Failure]
    ) -> None:
        """The search uses these new designs, which are scored, penalised or `pending` failures."""
        self.ledger.adopt(entries)
        results = self.ledger.named_results(entries, search.goal)
        rows = designs | nested("results", results)
        rows["generation"] = np.full(len(entries), len(self.history), np.int32)
        rows["call"] = self.ledger.call[entries]
        values = search.goal.values(results, len(entries))
        failures = []
        for row in np.flatnonzero(~np.isfinite(values).all(axis=1)):
            entry = int(entries[row])
            failures.append(
                pending.pop(entry) if entry in pending else Failure(search.goal.fault(values[row]))
            )
        self.has_scores |= len(failures) < len(entries)
        self._unsettled.append(_Adopted(search, rows, entries, failures))

    def close(self, step: Step) -> None:
        """The step's generation is complete."""
        for table, block in self._settle():
            self.checkpoint.add(table, block)
        self.search.close(step)
        populations = self.search.populations
        for number in self.graph.active(step.generation):
            if population := populations[number]:
                self.skipped += int(np.sum(population.get("unscored", 0)))
                self.checkpoint.add("members", self._columns.members(population, number))
        self.standings.close(populations, self.ledger.evaluations, self.checkpoint.rows("members"))

    def _settle(self) -> list[tuple[str, Table]]:
        blocks = []
        for search, designs, entries, failures in self._unsettled:
            self._consider(search, designs, entries)
            lengths = self._results[search.fitness]
            for name, column in under("results", designs).items():
                lengths[name] = max(lengths.get(name, 1), column[:1].size)
            blocks.append(("designs", self._columns.designs(designs)))
            if failures:
                failed = entries[np.isnan(self.ledger.values(entries, search.goal)[:, 0])]
                blocks.append(("failures", failure_rows(self.ledger.id[failed], failures)))
                self._note_failures(blocks[-1][1], [failure.detail for failure in failures])
        self._unsettled = []
        return blocks

    def _note_failures(self, rows: Table, details: list[str] | None) -> None:
        self.causes.add(rows, details)
        self.failed_ids += rows["id"].tolist()

    def _consider(self, search: Search, designs: Table, entries: Array) -> None:
        self.usage.guesses_used += int(np.count_nonzero(self.ledger.guessed[entries]))
        self.standings.consider(search, designs, entries)

    def head(self, elapsed: float, ended_by: str | None = None) -> Head:
        """What a checkpoint holds beside its rows."""
        unsettled: dict[str, list[Table]] = {}
        for table, block in self._settle() if ended_by else ():
            unsettled.setdefault(table, []).append(block)
        tables = self.standings.tables()
        tables |= {f"state/asked/{name}": designs for name, designs in self.asked.items()}
        for own, (members, memory) in zip(self.graph.populations, self.search.states, strict=True):
            tables |= strategy_tables(own.name, members, memory)
            tables[population_table(own.name, "state/start")] = {"genome": own.search.start}
        state = RunState(
            ended_by=ended_by,
            generations=len(self.history),
            asked=list(self.asked),
            references=self.standings.references(),
            skipped=self.skipped,
            results=[dict(sorted(lengths.items())) for lengths in self._results],
            elapsed=elapsed,
            usage=self.usage.summary(),
            causes=self.causes.summary(),
            written=self.settings.written,
            digests=self.settings.library.digests,
            watched=self.settings.library.notes(),
            successes=self.ledger.successes,
        )
        return Head(self.settings.resolved, _VERSIONS, state, tables, unsettled)


_VERSIONS = {
    "mpiga": mpiga.__version__,
    "python": platform.python_version(),
    "numpy": np.__version__,
    "h5py": h5py.__version__,
    "machine": platform.machine(),
}
