"""The keeper: the process between a rank and the child that makes its calls.

It times the calls, and reports each task. Forking a new child is far quicker than starting Python
again, and safe because the keeper has run neither MPI nor the user's code. When the child dies, a
call times out or is cancelled, or the rank itself dies, it kills all that the child has started.
"""

import contextlib
import gc
import math
import os
import pickle
import signal
import socket
import time
from collections.abc import Iterator

from mpiga.errors import MpigaError, RunFailed
from mpiga.execution.channel import Channel
from mpiga.execution.child import Child, adopt_orphans, kill_descendants
from mpiga.execution.messages import Blame, Crashed, Finished, Loaded, Quit, Sealed, Setup, Start
from mpiga.execution.report import Report, no_calls, report
from mpiga.fitness.calls import UNFINISHED, Failure, Fitness, Outcome, Task
from mpiga.signals import JOB_SIGNALS, death_cause


def main(descriptor: int) -> None:
    """Serve the rank at the other end of this socket, until it says stop or dies."""
    for number in JOB_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    adopt_orphans()
    rank = Channel(socket.socket(fileno=descriptor))
    keeper_pid = os.getpid()
    try:
        with contextlib.suppress(EOFError):
            Keeper(rank).serve()
    finally:
        if os.getpid() == keeper_pid:  # a child comes this way too, as it exits
            kill_descendants()
    os._exit(0)  # Python's own shutdown takes long, and has nothing to do here


class Keeper:
    """Carries out one order at a time. Any message from the rank cuts a task short."""

    def __init__(self, rank: Channel) -> None:
        setup = rank.receive(None)
        assert isinstance(setup, Setup)
        self._rank = rank
        self._setup = setup
        self._fitnesses: list[Fitness] = pickle.loads(setup.keepers_copy)
        gc.freeze()  # or each child's collector would touch, and so copy, all of our memory
        gc.enable()
        self._child = Child(setup.fitnesses, rank)

    def serve(self) -> None:
        began = time.monotonic()
        with self._errors_to_rank():
            if self._await_loading():
                self._rank.send(Loaded(time.monotonic() - began))
        while not isinstance(order := self._rank.receive(None), Quit):
            if isinstance(order, Start):
                with self._errors_to_rank():
                    self._rank.send(Finished(Sealed(self._run(order.task.open()))))
            if self._child.is_lost and not self._rank.peek(0):
                self._replace_child()  # now, so that it loads while the rank is idle
        self._child.dismiss()
        for fitness in self._fitnesses:
            fitness.close()

    @contextlib.contextmanager
    def _errors_to_rank(self) -> Iterator[None]:
        try:
            yield
        except MpigaError as error:
            self._rank.send(error)

    def _replace_child(self) -> None:
        self._child.kill()
        self._child = Child(self._setup.fitnesses, self._rank)

    def _await_loading(self) -> bool:
        """Wait for the child to load the fitnesses. False if the rank speaks first."""
        child = self._child
        self._follow_child(timeout=None)
        if child.has_loaded:
            return True
        if child.error:
            raise child.error
        if child.status is not None:
            cause = death_cause(child.status)
            raise RunFailed(f"the process that was loading the fitness {cause}.")
        return False

    def _run(self, task: Task) -> Report:
        self._child.listen(0)  # a child that died while idle is no fault of this design
        if task.afresh or self._child.is_lost:
            self._replace_child()
        if not self._await_loading():
            return no_calls(self._setup.rank)
        child = self._child
        fitness = self._fitnesses[task.fitness]
        child.start(task)
        self._follow_child(fitness.timeout)
        unfinished = self._cut_short(task, fitness) if child.busy else []
        return report(self._setup.rank, child.outcomes + unfinished, fitness.goal, child.error)

    def _follow_child(self, timeout: float | None) -> None:
        """Wait until the child is done or dead, a call has run too long, or the rank speaks."""
        child = self._child
        while child.busy and child.status is None and not self._rank.peek(0):
            time_left = timeout - child.call_time if timeout else math.inf
            if time_left <= 0:
                return
            child.listen(time_left)

    def _cut_short(self, task: Task, fitness: Fitness) -> list[Outcome]:
        """Kill the child, and give the outcome of the call that it was in, if any."""
        child = self._child
        end = time.time()
        crash_status = child.status
        timed_out = fitness.timeout and child.call_time >= fitness.timeout
        child.kill()
        row = sum(outcome.designs for outcome in child.outcomes)
        if not child.busy or row == len(task.keys):  # it finished in its last instant
            return []
        failure = UNFINISHED
        if crash_status is not None:
            failure = self._crash_failure(crash_status)
        elif timed_out:
            cause = f"the call ran past its timeout of {fitness.timeout:g} s"
            failure = Failure(cause, timed_out=True)
        printed = fitness.abandon(task.keys[row].tobytes(), failed=failure != UNFINISHED)
        if failure != UNFINISHED:
            failure = failure._replace(detail=printed)
        designs = len(task.keys) if fitness.vectorized else 1
        return [Outcome(designs, child.call_began, end, 0.0, {}, failure, killed=True)]

    def _crash_failure(self, status: int) -> Failure:
        """Ask the rank whether the job is ending. A signal to us may have come from the call."""
        cause = death_cause(status)
        self._rank.send(Crashed())
        if isinstance(self._rank.peek(None), Blame):
            return Failure(f"the function's process {cause}")
        return UNFINISHED
