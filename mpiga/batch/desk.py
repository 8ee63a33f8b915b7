"""The ordinary run loop, with a back end that makes no calls: it leaves them to score jobs."""

import contextlib
import time
from collections.abc import Callable, Iterator

import numpy as np

from mpiga.drivers.job import evolving
from mpiga.drivers.opening import Flags, open_run
from mpiga.drivers.progress import Notes
from mpiga.engine.evolution import Evolution
from mpiga.engine.ledger import STOPPED
from mpiga.execution.assignment import Assignment
from mpiga.execution.dispatch import Dispatcher, Guesser, Waiting
from mpiga.execution.report import Report
from mpiga.fitness.calls import Failure, Task
from mpiga.settings.file import RunFile
from mpiga.store.lock import Lock
from mpiga.store.paths import RunPaths
from mpiga.table import row_bytes

LOST = Failure("no score job finished it in time")


class Unscored(Exception):
    """The search can go no further without these."""

    def __init__(self, jobs: list[Task]) -> None:
        self.jobs = jobs


class _NoRanks:
    in_rank, crowding, restart = True, 0.0, 0.0

    def __init__(self) -> None:
        self.ranks = [0]

    def now(self) -> float:
        return time.time()

    def send(self, rank: int, job: Task) -> None:
        raise AssertionError("the desk hands out no work")

    def cancel(self, rank: int) -> None:
        pass

    def poll(self, wait: float, promptness: float) -> list[Report]:
        return []


class Desk(Dispatcher):
    """Scores are in the ledger already, from the score jobs' journals."""

    verdicts: dict[bytes, Failure]  # designs that failed for good in a score job
    repairing = False  # whether what is still missing is given up, this once
    lost = 0

    def vet(self) -> Waiting[None]:
        """Score jobs clear up the doubts."""
        yield from ()

    def _drain(self, guesser: Guesser | None) -> Waiting[None]:
        yield from ()
        tasks = [task for task in self.queue if not task.check]  # score jobs make their own
        self.queue.clear()
        missing = [
            task.job.part(
                np.flatnonzero([key not in self.verdicts for key in row_bytes(task.job.keys)])
            )
            for task in tasks
        ]
        if (count := sum(len(job.keys) for job in missing)) and not self.repairing:
            raise Unscored([job for job in missing if len(job.keys)])
        self.lost, self.missing, self.repairing = self.lost + count, 0, False
        for task in tasks:
            for row, key in enumerate(row_bytes(task.job.keys)):
                self._give_up(task.part(slice(row, row + 1)), self.verdicts.get(key, LOST))
        for failures in self.failures:  # each generation is saved, so it cannot wait for the next
            if failures.pending and not failures.proven:
                raise failures.nothing_works()

    def _give_up(self, task: Assignment, failure: Failure) -> None:
        """A design goes by a call, so one that never had any gets one of no length."""
        entry = int(task.entries[0])
        if (call := self.failed_before.get(entry)) is None:
            now = np.array([self.pool.now()])
            calls = self.call_rows(task, 0, np.array([STOPPED], np.uint8)) | {
                "start": now,
                "end": now,
            }
            self._journal(calls)
            call = self.ledger.record(calls, task.entries)
        self.ledger.call[entry] = call
        self.failures[task.job.fitness].give_up(entry, failure)


@contextlib.contextmanager
def at_the_desk(run_file: RunFile, flags: Flags, check: Callable[[], None]) -> Iterator[Evolution]:
    """Hold the run. `check` may raise once it is locked, before anything is changed."""
    with Lock(RunPaths(run_file.output)) as lock:
        check()
        with evolving(open_run(run_file, flags), lock, _NoRanks(), Notes(), Desk) as evolution:
            yield evolution
