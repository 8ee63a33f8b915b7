"""All that a run has done so far: in memory as far as the search needs it, and on disk."""

import platform

import h5py
import numpy as np

import mpiga
from mpiga.engine.causes import Causes, failure_rows
from mpiga.engine.history import History
from mpiga.engine.leaders import Leaders
from mpiga.engine.usage import Usage
from mpiga.fitness.calls import Failure, Job
from mpiga.scoring.ledger import FAILED, Ledger
from mpiga.settings.read import Settings
from mpiga.store.checkpoint import Checkpoint, Head
from mpiga.store.paths import RunPaths
from mpiga.store.saved import Saved
from mpiga.strategies import noise
from mpiga.strategies.step import Step
from mpiga.table import Array, Table, byte_rows, nested, row_bytes, size, take


class Record:
    """Designs of the generation in hand are unsettled: only its close makes them final."""

    def __init__(self, settings: Settings, paths: RunPaths) -> None:
        self.settings, self.search = settings, settings.search
        self.checkpoint = Checkpoint(paths)
        self.ledger = Ledger(self.search.goal)
        self.history, self.usage, self.causes = History(self.search.goal), Usage(), Causes([])
        self.population: Table = {}
        self.skipped = 0  # slots that pre-calculation left unscored
        self.failed_ids: list[int] = []
        self.proven: Job | None = None  # a design that an earlier job has scored
        self.failed_before: set[int] = set()  # ledger entries
        self._tally: noise.Tally = {}
        self.leaders = Leaders(self.search, self.ledger)
        self.asked: list[Table] = []  # the designs of the generation in hand, round by round
        self._unsettled: list[tuple[Table, Array, list[Failure]]] = []

    def resume(self, saved: Saved) -> None:
        self.causes, usage = Causes(saved.state["causes"]), saved.state["usage"]
        self.usage.jobs, self.usage.slow = [job.copy() for job in usage["jobs"]], usage["slow"]
        self.population = saved.head.read("state/population")
        self.leaders.follow(self.population)
        call_entries: list[Array] = []
        for table, block in self.checkpoint.resume(saved):
            if table in ("calls", "journal"):
                call_entries.append(self.ledger.entries(row_bytes(block["key"])))
                self.ledger.record(block, call_entries[-1])
                self.usage.recall(block, latest_job=table == "journal")
                self.failed_before.update(call_entries[-1][block["outcome"] == FAILED].tolist())
            elif table == "failures":
                self._note_failures(block, None)
            elif table == "designs" and size(block):
                if len(call_entries) > 1:
                    call_entries = [np.concatenate(call_entries)]
                self._restore(block, call_entries[0][block["call"]])
        self.failed_before = {entry for entry in self.failed_before if self.ledger.call[entry] < 0}
        self.skipped = saved.state["skipped"]
        self.history.restore(saved.head.read("history"), saved.state["reference"])
        self.asked = [saved.head.read(f"state/asked/{n}") for n in range(saved.state["asked"])]

    def _restore(self, designs: Table, entries: Array) -> None:
        self.ledger.call[entries] = designs["call"]
        self.ledger.adopt(entries)
        self._consider(designs, entries)
        values = self.ledger.values(entries)
        if self.search.sampling.noisy:
            noise.add_samples(self.search.keys(designs), values, self._tally)
        if len(scored := np.flatnonzero(~np.isnan(values[:, 0]))):
            latest = take(designs, scored[-1:])
            self.proven = self.search.job(byte_rows(self.search.keys(latest)), latest)

    def next_step(self) -> Step:
        step = Step(self.search, len(self.history), self.population, self._tally, self.asked)
        self.asked = step.asked
        return step

    def add_calls(self, calls: Table) -> None:
        self.checkpoint.add_calls(calls)
        self.usage.add(calls)

    def adopt(self, designs: Table, entries: Array, pending: dict[int, Failure]) -> None:
        """The search uses these new designs, which are scored or among the `pending` failures."""
        self.ledger.adopt(entries)
        rows = designs | nested("results", self.ledger.named_results(entries))
        rows["generation"] = np.full(len(entries), len(self.history), np.int32)
        rows["call"] = self.ledger.call[entries]
        failed = [entry for entry in entries.tolist() if entry in pending] if pending else []
        self._unsettled.append((rows, entries, [pending.pop(entry) for entry in failed]))

    def close(self, step: Step) -> None:
        """The step's generation is complete."""
        for table, block in self._settle():
            self.checkpoint.add(table, block)
        self.population = population = step.survivors
        self.skipped += int(np.sum(population.get("unscored", 0)))
        self.asked = []
        step.commit()
        self.leaders.follow(population)
        self.history.add(population, self.leaders.row(population), self.ledger.evaluations)
        fitness = self.search.goal.fitness(population["objectives"])
        members = {"id": population["id"], "fitness": fitness, "violation": population["violation"]}
        self.checkpoint.add("members", members)

    def _settle(self) -> list[tuple[str, Table]]:
        blocks, first = [], self.ledger.evaluations - sum(len(each[1]) for each in self._unsettled)
        for designs, entries, failures in self._unsettled:
            self._consider(designs, entries)
            blocks.append(("designs", designs))
            if failures:
                failed = np.isnan(self.ledger.values(entries)[:, 0]).nonzero()[0]
                blocks.append(("failures", failure_rows(first + failed, failures)))
                self._note_failures(blocks[-1][1], [failure.detail for failure in failures])
            first += len(entries)
        self._unsettled = []
        return blocks

    def _note_failures(self, rows: Table, details: list[str] | None) -> None:
        self.causes.add(rows, details)
        self.failed_ids += rows["id"].tolist()

    def _consider(self, designs: Table, entries: Array) -> None:
        self.usage.guesses_used += int(np.count_nonzero(self.ledger.guessed[entries]))
        self.leaders.consider(designs["genome"], entries)

    def head(self, elapsed: float, ended_by: str | None = None) -> Head:
        """What a checkpoint holds beside its rows."""
        unsettled: dict[str, list[Table]] = {}
        for table, block in self._settle() if ended_by else ():
            unsettled.setdefault(table, []).append(block)
        reference = self.history.reference
        tables = {
            "best": self.leaders.stored(),
            "history": self.history.table(),
            "state/population": self.population,
            "state/start": {"genome": self.search.start},
        } | {f"state/asked/{number}": designs for number, designs in enumerate(self.asked)}
        state = {
            "ended_by": ended_by,
            "generations": len(self.history),
            "asked": len(self.asked),
            "reference": None
            if reference is None
            else (reference * self.search.goal.signs).tolist(),
            "skipped": self.skipped,
            "elapsed": elapsed,
            "usage": self.usage.summary(),
            "causes": self.causes.summary(),
            "written": self.settings.written,
            "digests": self.settings.library.digests,
            "successes": self.ledger.successes,
        }
        return Head(self.settings.resolved, _VERSIONS, state, tables, unsettled)


_VERSIONS = {
    "mpiga": mpiga.__version__,
    "python": platform.python_version(),
    "numpy": np.__version__,
    "h5py": h5py.__version__,
    "machine": platform.machine(),
}
