"""Rank 0's view of all ranks that make calls, itself included."""

import time
from typing import Protocol

from mpiga.errors import MpigaError
from mpiga.execution import messages
from mpiga.execution.clashes import Clashes
from mpiga.execution.messages import Order, Reply, Sealed
from mpiga.execution.placement import share_out
from mpiga.execution.report import Report, no_calls
from mpiga.execution.runner import make_runner, make_setup
from mpiga.execution.world import World, pause
from mpiga.fitness.calls import Fitness, Task
from mpiga.fitness.read import Policy
from mpiga.signals import SIGNALS

_FAREWELL = 15.0  # seconds to wait for ranks to stop


class Pool(Protocol):
    """Ranks as the scheduler needs them. The tests have some whose time is simulated."""

    ranks: list[int]
    in_rank: bool  # calls run in the ranks themselves, so they cannot be cancelled
    crowding: float  # the most calls for each core, on any node
    restart: float  # the seconds that a rank loses when its call is cancelled

    def now(self) -> float: ...

    def send(self, rank: int, task: Task) -> None: ...

    def cancel(self, rank: int) -> None:
        """Ask for the rank's task to end. Its report follows as usual."""

    def poll(self, wait: float, promptness: float) -> list[Report]:
        """The reports that arrive within `wait` seconds, noticed within `promptness`."""

    def stopping(self) -> bool:
        """End all calls. Poll on, while this is true, for what they had finished."""


class Ranks:
    """The pool of a real job. `beside_others`: other jobs make calls in the same folder."""

    def __init__(
        self, world: World, fitnesses: list[Fitness], policy: Policy, beside_others: bool = False
    ) -> None:
        self._world = world
        shares = share_out(world.locations, policy.cores)
        setup = make_setup(fitnesses, shares[0])
        self.in_rank = setup.in_rank
        self.ranks = list(shares)
        if policy.max_calls:  # the others need not load the fitness, which may take a licence
            most = policy.max_calls + 1 if self.in_rank else policy.max_calls  # rank 0 stands aside
            self.ranks = self.ranks[:most]
        self.crowding = max(shares[rank].crowding for rank in self.ranks)
        self.restart = 0.0
        self._clashes = Clashes(len(self.ranks), beside_others)
        self._loading = set(self.ranks)
        self._at_work = set(self.ranks)
        self._stop_deadline: float | None = None
        for rank in self.ranks[1:]:
            world.send(rank, setup._replace(rank=rank, cores=shares[rank]))
        world.flush()
        self._runner = make_runner(setup)

    def load(self) -> None:
        """Wait until every rank is ready for calls."""
        while self._loading:
            SIGNALS.check()
            for report in self.poll(0.1, 0.005):
                if report.error:
                    raise report.error

    def now(self) -> float:
        return time.time()

    def send(self, rank: int, task: Task) -> None:
        self._clashes.note_sent(rank)
        self._order(rank, messages.Start(Sealed(task)))

    def cancel(self, rank: int) -> None:
        self._order(rank, messages.Cancel())

    def poll(self, wait: float, promptness: float) -> list[Report]:
        began = time.monotonic()
        nap = 0.0
        while True:
            replies = self._replies(nap)
            waited = time.monotonic() - began
            if replies or waited >= wait or (SIGNALS.received and not self._stop_deadline):
                return self._clashes.safe_reports(self._take(replies))
            nap = pause(waited, promptness) if len(self.ranks) > 1 else wait - waited

    def stopping(self) -> bool:
        """End all calls. Poll on, while this is true, for what they had finished."""
        if not self._stop_deadline:
            self._stop_deadline = time.monotonic() + (1 if self.in_rank else _FAREWELL)
            for rank in self.ranks:
                self._order(rank, messages.Quit())
        return bool(self._at_work) and time.monotonic() < self._stop_deadline

    def close(self) -> None:
        while self.stopping():
            self.poll(0.01, 0.005)
        if self._at_work - {0}:
            self._world.give_up_waiting()

    def _order(self, rank: int, order: Order) -> None:
        if rank:
            self._world.send(rank, order)
        else:
            self._runner.send(order)

    def _replies(self, nap: float) -> list[tuple[int, Reply]]:
        """What has arrived after a nap, with the senders. A reply on rank 0 ends the nap."""
        replies = []
        if reply := self._runner.receive(nap):
            replies.append((0, reply))
        while len(replies) < len(self.ranks) and (received := self._world.receive()):
            replies.append(received)
        return replies

    def _take(self, replies: list[tuple[int, Reply]]) -> list[Report]:
        """Note which ranks have loaded or stopped, and give the other replies as reports."""
        reports = []
        for rank, reply in replies:
            match reply:
                case messages.Finished():
                    reports.append(reply.report.open())
                case MpigaError():
                    reports.append(no_calls(rank, reply))
                case messages.Loaded():
                    self._loading.discard(rank)
                    if rank == 0:
                        self.restart = reply.seconds
                case messages.Stopped():
                    self._at_work.discard(rank)
        return reports
