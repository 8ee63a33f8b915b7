"""Rank 0's view of all ranks that make calls, itself included."""

import time
from typing import Protocol

from mpiga.errors import MpigaError
from mpiga.execution.clashes import Clashes
from mpiga.execution.placement import share_out
from mpiga.execution.report import Report, no_calls
from mpiga.execution.runner import make_runner, runs_in_rank
from mpiga.execution.worker import CANCEL, STOP, Setup
from mpiga.execution.world import World, pause
from mpiga.fitness.calls import Fitness, Task
from mpiga.fitness.read import Policy
from mpiga.signals import SIGNALS

_FAREWELL = 15.0  # seconds to wait for ranks to stop


class Pool(Protocol):
    """What the dispatcher needs. The benchmarks have one that runs on a simulated clock."""

    ranks: list[int]
    in_rank: bool  # calls run in the ranks themselves, so they cannot be cancelled
    crowding: float  # the most calls for each core, on any node
    restart: float  # the seconds that a rank loses when its call is cancelled

    def now(self) -> float: ...

    def send(self, rank: int, task: Task) -> None: ...

    def cancel(self, rank: int) -> None:
        """Ask for the rank's job to end. Its report follows as usual."""

    def poll(self, wait: float, promptness: float) -> list[Report]:
        """The reports that arrive within `wait` seconds, noticed within `promptness`."""

    def stopping(self) -> bool:
        """End all calls. Poll on, while this is true, for what they had finished."""


class Ranks:
    def __init__(
        self, world: World, fitnesses: list[Fitness], policy: Policy, beside_others: bool = False
    ) -> None:
        self._world = world
        places = share_out(world.seats, policy.cores)
        self.in_rank = runs_in_rank(fitnesses)
        self.ranks = list(places)
        if policy.max_calls:  # the others need not load the fitness, which may take a licence
            self.ranks = self.ranks[: policy.max_calls + self.in_rank]
        self.crowding = max(places[rank].crowding for rank in self.ranks)
        self.restart = self._deadline = 0.0
        self._clashes = Clashes(len(self.ranks), beside_others)
        self._early: list[Report] = []
        self._at_work = set(self.ranks[1:])
        self._loading = set(self._at_work)
        for rank in self._at_work:
            world.send(rank, Setup(fitnesses, places[rank]))
        self._own = make_runner(0, fitnesses, places[0])

    def load(self) -> None:
        """Wait until every rank is ready for calls."""
        self._world.flush()
        self.restart = self._own.load()
        while self._loading:
            SIGNALS.check()
            for early in self.poll(0.02, 0.005):
                if early.error:
                    raise early.error

    def now(self) -> float:
        return time.time()

    def send(self, rank: int, task: Task) -> None:
        self._clashes.sent(rank)
        if rank:
            self._world.send(rank, task)
        else:
            self._own.start(task)

    def cancel(self, rank: int) -> None:
        if rank:
            self._world.send(rank, CANCEL)
        elif ended := self._own.cancel():
            self._early.append(ended)

    def poll(self, wait: float, promptness: float) -> list[Report]:
        began, nap = time.monotonic(), 0.0
        reports, self._early = self._early, []
        while True:
            if own := self._own.poll(nap):
                reports.append(own)
            while len(reports) < len(self.ranks) and (received := self._world.receive()):
                reports += self._sort(*received)
            waited = time.monotonic() - began
            if reports or waited >= wait or (SIGNALS.received and not self._deadline):
                return self._clashes.passed(reports)
            nap = pause(waited, promptness) if self._at_work else wait - waited

    def _sort(self, rank: int, message: Report | MpigaError | float | str) -> list[Report]:
        if isinstance(message, Report):
            return [message]
        if isinstance(message, MpigaError):
            return [no_calls(rank, message)]
        (self._at_work if message == STOP else self._loading).discard(rank)
        return []

    def stopping(self) -> bool:
        """End all calls. Poll on, while this is true, for what they had finished."""
        if not self._deadline:
            self._deadline = time.monotonic() + (1 if self.in_rank else _FAREWELL)
            for rank in self._at_work:
                self._world.send(rank, STOP)
            self.cancel(0)
        return bool(self._early or (self._at_work and time.monotonic() < self._deadline))

    def close(self) -> None:
        while self.stopping():
            self.poll(0.01, 0.005)
        self._own.close()
        self._world.stuck = bool(self._at_work)
