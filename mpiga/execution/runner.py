"""Run one job at a time for a rank: in the rank itself, or in a child that can be killed."""

import contextlib
import select
import socket
import subprocess
import sys
import time
from multiprocessing.connection import Connection
from typing import Protocol

from mpiga.errors import MpigaError, RunFailed
from mpiga.execution.placement import CoreShare
from mpiga.execution.report import Report, report
from mpiga.fitness.calls import UNFINISHED, Failure, Fitness, Outcome, Task
from mpiga.signals import SIGNALS, death_cause

_LAST_WORDS = 2.0  # seconds in which an idle child may run its exit handlers
_LONGEST_GAP = 0.25  # seconds between two looks at a call; in any more, the job was suspended


class Runner(Protocol):
    def load(self) -> float:
        """Get ready for calls, and give the seconds that it would take to do so again."""

    def start(self, task: Task) -> None: ...

    def poll(self, wait: float) -> Report | None:
        """The job's report, if it is over within `wait` seconds."""

    def cancel(self) -> Report | None:
        """End the job now, if there is one, keeping what it has finished."""

    def close(self) -> None: ...


def runs_in_rank(fitnesses: list[Fitness]) -> bool:
    if not all(fitness.can_be_sent for fitness in fitnesses):
        return True
    return all(fitness.in_rank and not fitness.may_use_mpi for fitness in fitnesses)


def make_runner(rank: int, fitnesses: list[Fitness], place: CoreShare) -> Runner:
    return (
        InRank(rank, fitnesses) if runs_in_rank(fitnesses) else Supervised(rank, fitnesses, place)
    )


class InRank:
    def __init__(self, rank: int, fitnesses: list[Fitness]) -> None:
        self.rank, self.fitnesses = rank, fitnesses
        self._report: Report | None = None

    def load(self) -> float:
        with SIGNALS.at_once():
            for fitness in self.fitnesses:
                fitness.load()
        return 0.0

    def start(self, task: Task) -> None:
        outcomes: list[Outcome] = []
        fitness, error = self.fitnesses[task.fitness], None
        try:
            with SIGNALS.at_once():
                outcomes.extend(fitness.outcomes(task))
        except MpigaError as raised:
            error = raised
        self._report = report(self.rank, outcomes, fitness.goal, error)

    def poll(self, wait: float) -> Report | None:
        if wait and not self._report:
            time.sleep(wait)
        return self.cancel()

    def cancel(self) -> Report | None:
        finished, self._report = self._report, None
        return finished

    def close(self) -> None:
        pass


class Supervised:
    def __init__(self, rank: int, fitnesses: list[Fitness], place: CoreShare) -> None:
        self.rank, self.fitnesses = rank, fitnesses
        self.fitness = fitnesses[0]  # of the latest job
        self._task: Task | None = None
        self._outcomes: list[Outcome] = []
        self._since = 0.0  # when the present call began
        self._ran = self._looked_at = 0.0  # the call's time that counts, and when that was
        self._place = place
        self._early: Report | None = None  # bad news from before the job began
        self._new_keeper()

    def _new_keeper(self) -> None:
        place = self._place
        self._control, theirs = socket.socketpair()
        program = (
            f"import sys; sys.path[:] = {sys.path!r}; from mpiga.execution.keeper import main; "
            f"main({theirs.fileno()}, {place.cpus!r})"
        )
        with theirs:  # in a group of its own, the keeper outlives the rank and tidies up
            self._keeper = subprocess.Popen(
                [sys.executable, "-c", program],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=place.environment(),
                process_group=0,
            )
        self._new_child()

    def _new_child(self) -> None:
        ours, theirs = socket.socketpair()
        self._child = Connection(ours.detach())
        self._watched = select.poll()
        for end in (self._child, self._control):
            self._watched.register(end, select.POLLIN)
        self._loading_time: float | None = None
        with theirs, contextlib.suppress(ConnectionError):
            socket.send_fds(self._control, [b"+"], [theirs.fileno()])
        self._send(self.fitnesses)

    def _send(self, message: list[Fitness] | Task) -> None:
        with contextlib.suppress(ConnectionError):  # the keeper will say how it died
            self._child.send(message)

    def load(self) -> float:
        while self._loading_time is None:
            SIGNALS.check()
            if (early := self.poll(0.1)) and early.error:
                raise early.error
        return self._loading_time

    def start(self, task: Task) -> None:
        if self._loading_time is not None:
            self._early = self.poll(0)  # a child that died while idle is no fault of this design
        if task.afresh and not self._early:
            self._early = self._replace_child(UNFINISHED)
        self._task, self.fitness = task, self.fitnesses[task.fitness]
        self._begin_call()
        self._send(task)

    def _begin_call(self) -> None:
        self._since, self._ran, self._looked_at = time.time(), 0.0, time.monotonic()

    def _running_time(self) -> float:
        now = time.monotonic()
        self._ran += min(now - self._looked_at, _LONGEST_GAP)
        self._looked_at = now
        return self._ran

    def poll(self, wait: float) -> Report | None:
        if early := self._early:
            self._early = self._task = None
            return early
        timeout = self.fitness.timeout if self._task and self._loading_time is not None else None
        left = timeout - self._running_time() if timeout else wait + 1
        if 0 < wait < 0.001:  # poll() counts in whole milliseconds
            time.sleep(wait)
        ready = [
            descriptor for descriptor, _ in self._watched.poll(int(1000 * max(0, min(wait, left))))
        ]
        try:
            if ready and (finished := self._read()):
                return finished
        except (EOFError, OSError):
            return self._replace_child(None)
        if self._control.fileno() in ready:
            return self._replace_child(None)
        if not ready and left <= 0:
            cause = f"the call ran past its timeout of {timeout:g} s"
            return self._replace_child(Failure(cause, timed_out=True))
        return None

    def cancel(self) -> Report | None:
        return self._task and (self.poll(0) or self._replace_child(UNFINISHED))

    def _read(self) -> Report | None:
        """Take what the child has sent."""
        while self._child.fileno() in dict(self._watched.poll(0)):
            message = self._child.recv()
            self._begin_call()
            if isinstance(message, Outcome):
                self._outcomes.append(message)
            elif isinstance(message, float):
                self._loading_time = message
            else:
                return self._finish(message)
        return None

    def _finish(self, error: MpigaError | None = None) -> Report:
        outcomes, self._outcomes, self._task = self._outcomes, [], None
        return report(self.rank, outcomes, self.fitness.goal, error)

    def _replace_child(self, failure: Failure | None) -> Report | None:
        """Kill the child for this reason or, given none, find out why it died."""
        end, status = time.time(), b""
        with contextlib.suppress(ConnectionError):
            self._control.send(b"-")
            status = self._control.recv(2, socket.MSG_WAITALL)
        with contextlib.suppress(EOFError, OSError):
            if finished := self._read():  # in its last instant
                self._new_child()
                return finished
        if not (status or self._task or SIGNALS.received) and self._loading_time is not None:
            self._control.close()  # the keeper has died, but no call with it
            self._keeper.wait()
            self._new_keeper()
            return None
        if not failure or not status:
            cause = death_cause(
                int.from_bytes(status, signed=True) if status else self._keeper.wait()
            )
            if not status or self._loading_time is None:
                what = "loading the fitness" if status else "supervising the calls"
                self._watched = select.poll()  # there is no child now, and nothing to wait for
                error = RunFailed(f"the process that was {what} {cause}.")
                return self._finish(SIGNALS.interruption or error)
            failure = UNFINISHED if SIGNALS.received else Failure(f"the function's process {cause}")
        row = sum(outcome.designs for outcome in self._outcomes)
        if self._task and row < len(self._task.keys):
            printed = self.fitness.abandon(self._task.keys[row].tobytes(), failure != UNFINISHED)
            designs = len(self._task.keys) if self.fitness.vectorized else 1
            failure = failure._replace(detail=printed if failure != UNFINISHED else "")
            self._outcomes.append(Outcome(designs, self._since, end, 0.0, {}, failure, killed=True))
        self._new_child()
        return self._finish() if self._task else None

    def close(self) -> None:
        self._child.close()
        if self._loading_time is not None:
            self._control.settimeout(_LAST_WORDS)
            with contextlib.suppress(OSError):
                self._control.recv(2)
        self._control.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._keeper.wait(10)
        for fitness in self.fitnesses:
            fitness.close()
