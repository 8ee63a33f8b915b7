"""Hand out designs to ranks as they come free, and gather the results."""

import contextlib
import math
from collections import deque
from collections.abc import Callable, Generator
from itertools import pairwise
from typing import Protocol, TypeVar

import numpy as np

from mpiga.engine.ledger import CHECKED, FAILED, SCORED, STOPPED, Ledger
from mpiga.errors import Interrupted, MpigaError
from mpiga.execution.assignment import Assignment
from mpiga.execution.failures import Failures, no_longer_works
from mpiga.execution.pace import Pace
from mpiga.execution.pool import Pool
from mpiga.execution.report import Report
from mpiga.execution.vetting import Vetting
from mpiga.fitness.calls import UNFINISHED, Failure, Task
from mpiga.fitness.read import Policy
from mpiga.operators.ranking import best_row
from mpiga.table import Array, Table, size

CHEAP = 0.001  # seconds a call, below which designs travel in chunks
CHUNK = 0.02  # seconds of work in a chunk
TICK = 0.1

T = TypeVar("T")
Waiting = Generator[float, None, T]  # yields the seconds for which it can wait for reports


class Guesser(Protocol):
    def attend(self) -> float:
        """Give idle ranks guesses, cancel bad ones, and say how soon to come back."""


class Dispatcher:
    """`journal` gets every call that ends, and `tick` is called often; it may raise to stop."""

    def __init__(
        self,
        pool: Pool,
        ledger: Ledger,
        policy: Policy,
        vetting: Vetting,
        journal: Callable[[Table], None],
        tick: Callable[[], None],
    ) -> None:
        self.pool, self.ledger, self._vetting = pool, ledger, vetting
        self.fitnesses = fitnesses = vetting.fitnesses
        self._journal, self._tick = journal, tick
        self.paces = [Pace() for _ in fitnesses]
        self.failures = [Failures(policy.retries) for _ in fitnesses]
        self.failed_before: dict[int, int] = {}  # calls by entry: of an earlier job, or guesses
        self.bars: dict[int, Table | None] = {}
        self.unsaved: set[str] = set()  # results that calls have given, but that are no numbers
        self._in_hand = [0]  # the fitnesses that are being scored
        # A call inside rank 0 would keep it from its workers, so it takes only trifles.
        self._aside = pool.in_rank and len(pool.ranks) > 1
        self.idle = deque(pool.ranks[1:] + ([] if self._aside else [0]))
        self.capacity = len(self.idle)
        self.running: dict[int, Assignment] = {}
        self.queue: deque[Assignment] = deque()
        self.missing = self.reports = 0
        self.asked_at = 0.0
        self.time_limit = self.deadline = math.inf  # of this job
        self._numbered = 0
        self._shares: dict[int, int] = {}

    @property
    def pace(self) -> Pace:
        """Of the slowest fitness that is being scored."""
        if len(self._in_hand) == 1:
            return self.paces[self._in_hand[0]]
        return max((self.paces[number] for number in self._in_hand), key=lambda pace: pace.mean)

    def proven(self) -> list[Task]:
        """A design with which to test each fitness that has one.

        It is the best at hand, as a poor one may be turned away before the simulator starts.
        """
        found = []
        for failures, fitness in zip(self.failures, self.fitnesses, strict=True):
            if jobs := failures.proven:
                keys = np.concatenate([job.keys for job in jobs])
                judged = fitness.goal.judge(self.ledger.values_by_key(keys, fitness.goal))
                found.append(jobs[best_row(judged)])
        return found

    def score(self, tasks: list[Assignment], guesser: Guesser | None = None) -> Waiting[None]:
        """End once each of these distinct designs has a result, or has failed for good."""
        self.missing, self._in_hand = 0, [task.job.fitness for task in tasks]
        for task in sorted(tasks, key=lambda task: -self.paces[task.job.fitness].mean):
            self._enqueue(task)
        yield from self._drain(guesser)
        for task in tasks:
            failures = self.failures[task.job.fitness]
            if failures.hopeless or (failures.proven and failures.suspect(len(task.entries))):
                yield from self.confirm(task.job.fitness, guesser)

    def confirm(self, fitness: int, guesser: Guesser | None = None) -> Waiting[None]:
        """Raise unless the fitness still works, so that its latest failures are the designs'."""
        failures = self.failures[fitness]
        if not failures.in_doubt:
            return
        if not failures.proven:
            raise failures.nothing_works()
        self.missing = 1
        (design,) = (job for job in self.proven() if job.fitness == fitness)
        self.queue.append(Assignment(self._spare_entry(), design, check=True))
        yield from self._drain(guesser)

    def vet(self) -> Waiting[None]:
        """Clear up the watch's doubts, or raise."""
        while self._queue_reruns():
            yield from self._drain(None)

    def drop_round(self) -> None:
        """The search no longer waits for the designs that it has asked for."""
        self.queue, self.missing = deque(task for task in self.queue if task.vetting), 0
        for rank, task in self.running.items():
            if not task.vetting:
                task.wanted = False
                self.cancel(rank)

    def _spare_entry(self) -> Array:
        """One that no design has, for a rerun and its retries."""
        return np.array([-1 - self._numbered])

    def _queue_reruns(self) -> bool:
        """True while the vetting waits for any."""
        for job in self._vetting.reruns(self.proven):
            rerun = Assignment(self._spare_entry(), job, wanted=False, check=True, vetting=True)
            self.queue.appendleft(rerun)
        return self._vetting.busy

    def _enqueue(self, task: Assignment) -> None:
        entries, failures = task.entries, self.failures[task.job.fitness]
        todo = self.ledger.call[entries] < 0
        self.missing += int(np.count_nonzero(todo))
        if not failures.proven and not todo.all():  # some were scored by an earlier job
            self._note_scored(task, None)
        if self.running:
            guesses = {int(each.entries[0]): each for each in self.running.values()}
            for row, entry in enumerate(entries.tolist()):
                if entry in guesses:
                    guesses[entry].wanted, todo[row] = True, False
        rows = todo.nonzero()[0]
        if self.failed_before:  # last, so that a restart gets further than the job before
            failed = [entry in self.failed_before for entry in entries[rows].tolist()]
            rows = rows[np.argsort(failed, kind="stable")]
        if len(rows):
            self.queue.append(task if todo.all() and not self.failed_before else task.part(rows))
        self._shares[task.job.fitness] = -(-len(rows) // self.capacity)

    def _hopeless(self) -> Failures | None:
        return next((own for own in self.failures if own.hopeless), None)

    def _drain(self, guesser: Guesser | None) -> Waiting[None]:
        self.asked_at = self.pool.now()
        while self.missing or self._vetting.busy:
            vetting = self._queue_reruns()
            self._hand_out()
            wait = min(TICK, guesser.attend()) if guesser and not vetting else TICK
            if not any(task.wanted or task.vetting for task in self.running.values()):
                if broken := self._hopeless():
                    raise broken.nothing_works()
                if not self.has_time():
                    raise Interrupted("stopped, as no more calls fit in this job's time limit.")
            yield wait
            self._tick()

    def drive(self, waiting: Waiting[T]) -> T:
        """See it through, with all the ranks to itself."""
        try:
            while True:
                self.collect(next(waiting))
        except StopIteration as end:
            return end.value

    def limit_time(self, began: float, seconds: float | None) -> None:
        if seconds:
            self.time_limit, self.deadline = seconds, began + seconds

    def has_time(self) -> bool:
        """Whether a call begun now is likely to end within the job."""
        fits = 2 * self.pace.long < self.time_limit  # or so short a job would begin almost none
        return self.pool.now() + (self.pace.long if fits else self.pace.median) < self.deadline

    def _hand_out(self) -> None:
        while self.queue and not self._hopeless() and self.has_time():
            task = self.queue[0]
            left, pace = len(task.entries), self.paces[task.job.fitness]
            if self._aside and not self.running and 0 < pace.mean * self.missing < CHEAP * 5:
                rank, count = 0, left
            elif self.idle:
                rank, count = self.idle.popleft(), self._chunk(task.job.fitness, left)
            else:
                return
            if count < left:
                task, self.queue[0] = task.part(slice(count)), task.part(slice(count, None))
            else:
                self.queue.popleft()
            self.start(rank, task)

    def _chunk(self, fitness: int, left: int) -> int:
        if self.fitnesses[fitness].vectorized:
            return max(1, self._shares[fitness])
        if not 0 < (seconds := self.paces[fitness].mean) < CHEAP:
            return 1
        return min(int(CHUNK / (seconds + 2e-5)), -(-left // self.capacity))

    def start(self, rank: int, task: Assignment) -> None:
        task.number, task.sent = self._numbered + 1, self.pool.now()
        self._numbered += len(task.entries)
        self.running[rank] = task
        self.pool.send(
            rank,
            task.job._replace(
                folder_threshold=self.bars.get(task.job.fitness), keeps_folder=not task.check
            ),
        )

    def cancel(self, rank: int) -> None:
        self.running[rank].cancelled = True
        self.pool.cancel(rank)

    @property
    def promptness(self) -> float:
        """How soon a report is to be noticed."""
        length = self.pace.mean or self.pool.now() - self.asked_at  # of a call, as far as we know
        return min(max(length / 200, 2e-4), 0.01)

    def collect(self, wait: float) -> None:
        self.take(self.pool.poll(wait, self.promptness))

    def take(self, reports: list[Report]) -> None:
        """One that ends the job is raised after them all."""
        errors = [report.error for report in reports if report.error]
        arrivals = []
        for report in reports:
            if report.rank in self.running and (size(report.calls) or not report.error):
                arrivals.append((report, self.running.pop(report.rank)))
                if report.rank or not self._aside:
                    self.idle.append(report.rank)
        for report, task in self._vetting.passed(arrivals, self.proven) if arrivals else ():
            try:
                self._take(report, task)
            except MpigaError as error:
                errors.append(error)
        if errors:
            raise errors[0]

    def gather(self, stopping: Callable[[], bool]) -> None:
        """Take in what the ranks had finished when they were told to stop."""
        while stopping():
            with contextlib.suppress(MpigaError):  # the first reason to stop is the one to tell
                self.collect(0.01)

    def _take(self, report: Report, task: Assignment) -> None:
        self.reports += 1
        self.unsaved.update(report.unsaved)
        count, total = size(report.calls), len(task.entries)
        if task.wanted and count < total:
            cuts = [0, total // 2, total] if report.spoilt else [count, total]
            halves = [task.part(slice(*ends)) for ends in pairwise(cuts)]
            self.queue.extendleft(reversed(halves))
        if not count:
            return
        outcome = np.full(count, CHECKED if task.check else SCORED, np.uint8)
        for row, failure in report.failures.items():
            outcome[row] = STOPPED if failure == UNFINISHED else FAILED
        calls = report.calls | self.call_rows(task, report.rank, outcome)
        self._journal(calls)
        first = self.ledger.record(calls, task.entries[:count])
        if scored := count - len(report.failures):
            self.missing -= scored * task.wanted
            self._learn(report, task, scored)
        again = [
            row
            for row, failure in report.failures.items()
            if self._goes_again(task, row, first + row, failure)
        ]
        if again:
            self.queue.appendleft(task.part(np.array(again)))

    @staticmethod
    def call_rows(task: Assignment, rank: int, outcome: Array) -> Table:
        """What the journal is told of a task's first calls, beside their times and results."""
        return {
            "key": task.job.keys[: len(outcome)],
            "rank": np.full(len(outcome), rank, np.int32),
            "guess": np.full(len(outcome), task.guess, np.uint8),
            "outcome": outcome,
        }

    def _learn(self, report: Report, task: Assignment, scored: int) -> None:
        took = report.calls["end"] - report.calls["start"]
        took[list(report.failures)] = 0
        seconds = float(took.sum())
        self.paces[task.job.fitness].add(seconds, scored, report.cpu)
        self._note_scored(task, task.number)

    def _note_scored(self, task: Assignment, number: int | None) -> None:
        """Note the last of its designs that has a score. One of an earlier job has no `number`."""
        entries = self.ledger.entries([task.job.keys.tobytes()]) if task.check else task.entries
        values = self.ledger.values(entries, self.fitnesses[task.job.fitness].goal)
        scored = np.isfinite(values[:, 0]).nonzero()[0]
        if len(scored):
            row = int(scored[-1])
            design = task.job.part(np.array([row]))
            self.failures[design.fitness].succeeded(number + row if number else 0, design)

    def _goes_again(self, task: Assignment, row: int, call: int, failure: Failure) -> bool:
        entry = int(task.entries[row])
        if failure == UNFINISHED:
            return task.wanted
        if not task.wanted:
            if not task.vetting:
                self.failed_before[entry] = call
            return False
        new = entry not in self.failed_before
        if self.failures[task.job.fitness].try_again(task.number + row, entry, failure, new):
            return True
        if task.check:
            raise no_longer_works(failure)
        self.ledger.call[entry], self.ledger.guessed[entry] = call, task.guess
        self.missing -= 1
        return False
