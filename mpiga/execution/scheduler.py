"""The scheduler: it owns a job's ranks, and knows which calls they are making."""

import contextlib
import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

from mpiga.errors import Interrupted, MpigaError
from mpiga.execution.assignment import Arrival, Assignment, Running
from mpiga.execution.pace import Pace
from mpiga.execution.pool import Pool
from mpiga.execution.report import Report
from mpiga.fitness.calls import Fitness
from mpiga.table import size

CHEAP = 0.001  # seconds a call, below which designs travel in chunks
CHUNK = 0.02  # seconds of work in a chunk
TRIFLE = 0.005  # seconds of work that rank 0 does sooner than it could send it
TICK = 0.1  # seconds that a driver waits for reports before it sees to its chores


class TimeLimit(NamedTuple):
    """So many `seconds` from when the job `began`."""

    began: float = 0.0
    seconds: float | None = None


class Scheduler:
    """Starts assignments on idle ranks, cancels them, and collects their reports.

    It serves all runs of a job. A task's `fitness` is its place among `fitnesses`.
    """

    def __init__(self, pool: Pool, fitnesses: list[Fitness], time_limit: TimeLimit) -> None:
        self.fitnesses = fitnesses
        self.paces = [Pace() for _ in fitnesses]
        self.now = pool.now
        self.can_cancel = not pool.in_rank
        self.crowding, self.restart = pool.crowding, pool.restart
        self.reports = 0  # that have arrived
        self._pool = pool
        self._seconds = time_limit.seconds or math.inf
        self._deadline = time_limit.began + self._seconds
        # A call inside rank 0 would keep it from its workers, so it then takes only trifles.
        self._spares_rank_0 = pool.in_rank and len(pool.ranks) > 1
        ranks = pool.ranks[1:] if self._spares_rank_0 else [*pool.ranks[1:], 0]
        self._idle = ranks[::-1]  # the last is next: one that has just reported is wide awake
        self.capacity = len(self._idle)
        self._running: dict[int, Running] = {}
        self._latest: Running | None = None
        self._handed_out = 0  # designs

    @property
    def idle(self) -> int:
        return len(self._idle)

    @property
    def running(self) -> Mapping[int, Running]:
        """By rank."""
        return self._running

    def start(self, assignment: Assignment) -> Assignment | None:
        """Start as much of it as there are idle ranks and time for, and give back the rest."""
        while self.has_time(assignment.task.fitness):
            if self._is_trifle(assignment):
                rank, count = 0, assignment.size
            elif self._idle:
                rank, count = self._idle.pop(), self._chunk_size(assignment)
            else:
                break
            if count >= assignment.size:
                self._send(rank, assignment)
                return None
            self._send(rank, assignment.part(slice(count)))
            assignment = assignment.part(slice(count, None))
        return assignment

    def reassign(self, rank: int, assignment: Assignment) -> None:
        """Let a running call serve another purpose."""
        self._running[rank] = self._running[rank]._replace(assignment=assignment)

    def cancel(self, rank: int) -> None:
        """End a rank's call. Its report follows as usual."""
        self._running[rank] = self._running[rank]._replace(cancelled=True)
        self._pool.cancel(rank)

    def collect(self, wait: float, take: Callable[[list[Arrival]], None]) -> None:
        """Let `take` have what arrives within `wait` seconds, and then raise any rank's error."""
        reports = self._pool.poll(wait, self._promptness())
        arrivals = [
            self._arrival(report)
            for report in reports
            if report.rank in self._running and (size(report.calls) or not report.error)
        ]
        if arrivals:
            take(arrivals)
        for report in reports:
            if report.error:
                raise report.error

    def wind_down(self, take: Callable[[list[Arrival]], None]) -> None:
        """End all calls, and let `take` have those that had finished."""
        while self._pool.stopping():
            with contextlib.suppress(MpigaError):  # the first reason to stop is the one to tell
                self.collect(0.01, take)

    def has_time(self, fitness: int) -> bool:
        """Whether a call begun now is likely to end within the job."""
        pace = self.paces[fitness]
        # A job that is short for its calls would begin almost none if it allowed for a long one.
        expected = pace.long if 2 * pace.long < self._seconds else pace.median
        return self.now() + expected < self._deadline

    def check_time_limit(self) -> None:
        if self.now() >= self._deadline:
            raise Interrupted("stopped at this job's time limit.")

    def _is_trifle(self, assignment: Assignment) -> bool:
        fitness = assignment.task.fitness
        if not self._spares_rank_0 or 0 in self._running:
            return False
        if not 0 < self.paces[fitness].mean * assignment.size < TRIFLE:
            return False
        return all(call.assignment.task.fitness != fitness for call in self._running.values())

    def _chunk_size(self, assignment: Assignment) -> int:
        if self.fitnesses[assignment.task.fitness].vectorized:
            return math.ceil(assignment.together / self.capacity)
        seconds = self.paces[assignment.task.fitness].mean
        if not 0 < seconds < CHEAP:
            return 1
        return min(int(CHUNK / (seconds + 2e-5)), math.ceil(assignment.size / self.capacity))

    def _send(self, rank: int, assignment: Assignment) -> None:
        self._latest = self._running[rank] = Running(assignment, self._handed_out + 1, self.now())
        self._handed_out += assignment.size
        self._pool.send(rank, assignment.task)

    def _arrival(self, report: Report) -> Arrival:
        assignment, number, sent, _ = self._running.pop(report.rank)
        if report.rank or not self._spares_rank_0:
            self._idle.append(report.rank)
        self.reports += 1
        if scored := size(report.calls) - len(report.failures):
            seconds = report.calls["end"] - report.calls["start"]
            if report.failures:
                seconds[list(report.failures)] = 0
            self.paces[assignment.task.fitness].add(float(seconds.sum()), scored, report.cpu)
        return Arrival(report, assignment, number, sent)

    def _promptness(self) -> float:
        """How soon a report is to be noticed: within a small share of a call's length."""
        length = 0.0
        if latest := self._latest:
            length = self.paces[latest.assignment.task.fitness].mean or self.now() - latest.sent
        return min(max(length / 200, 2e-4), 0.01)
