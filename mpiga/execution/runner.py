"""Carry out a rank's orders: in the rank itself, or through a keeper whose child can be killed.

Importing this must not import NumPy, which a worker with a keeper has no use for.
"""

import io
import pickle
import socket
import subprocess
import sys
import time
from collections import deque
from typing import TYPE_CHECKING, Any

from mpiga.errors import MpigaError, RunFailed
from mpiga.execution import messages
from mpiga.execution.channel import Channel
from mpiga.execution.messages import Finished, Loaded, Quit, Reply, Sealed, Setup, Start, Stopped
from mpiga.execution.placement import CoreShare
from mpiga.signals import SIGNALS, death_cause

if TYPE_CHECKING:
    from mpiga.fitness.calls import Fitness, Outcome, Task

_SAFE_MODULES = {*sys.stdlib_module_names, "mpiga", "numpy", "jinja2"}


def runs_in_rank(fitnesses: list[Fitness]) -> bool:
    """Whether calls run in the ranks themselves, where they cannot be killed."""
    if not all(fitness.can_be_sent for fitness in fitnesses):
        return True
    return all(fitness.in_rank and not fitness.may_use_mpi for fitness in fitnesses)


def make_setup(fitnesses: list[Fitness], cores: CoreShare) -> Setup:
    """The setup of rank 0."""
    in_rank = runs_in_rank(fitnesses)
    keepers_copy = io.BytesIO()
    if not in_rank:
        _WithoutUsersObjects(keepers_copy).dump(fitnesses)
    return Setup(0, Sealed(fitnesses), keepers_copy.getvalue(), in_rank, cores)


class _WithoutUsersObjects(pickle.Pickler):
    """Blanks parameters whose unpickling could start MPI or threads, after which forks hang.

    The blank is a class, since a `partial` or a `defaultdict` insists on something callable.
    """

    def reducer_override(self, obj: object) -> Any:
        module = getattr(obj, "__module__", None) or type(obj).__module__
        return NotImplemented if module.partition(".")[0] in _SAFE_MODULES else (type, (None,))


def make_runner(setup: Setup) -> InRank | Supervised:
    return InRank(setup) if setup.in_rank else Supervised(setup)


class InRank:
    """Makes calls in this process, so an order is carried out by the time that `send` returns."""

    def __init__(self, setup: Setup) -> None:
        self._rank = setup.rank
        self._fitnesses = setup.fitnesses.open()
        self._replies = deque([self._load()])

    @property
    def busy(self) -> bool:
        return bool(self._replies)

    def send(self, order: messages.Order) -> None:
        if isinstance(order, Start):
            self._replies.append(self._run(order.task.open()))
        elif isinstance(order, Quit):
            self._replies.append(Stopped())

    def receive(self, wait: float) -> Reply | None:
        if self._replies:
            return self._replies.popleft()
        if wait:
            time.sleep(wait)
        return None

    def _load(self) -> Reply:
        try:
            with SIGNALS.at_once():
                for fitness in self._fitnesses:
                    fitness.load()
        except MpigaError as error:
            return error
        return Loaded(0.0)

    def _run(self, task: Task) -> Finished:
        from mpiga.execution.report import report

        fitness = self._fitnesses[task.fitness]
        outcomes: list[Outcome] = []
        error = None
        try:
            with SIGNALS.at_once():
                outcomes.extend(fitness.outcomes(task))
        except MpigaError as raised:
            error = raised
        return Finished(Sealed(report(self._rank, outcomes, fitness.goal, error)))


class Supervised:
    """Passes orders to a keeper, and its replies back. See `keeper.py`."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._awaited: type[Reply] | None = Loaded
        self._start_keeper()

    @property
    def busy(self) -> bool:
        return self._awaited is not None

    def send(self, order: messages.Order) -> None:
        if isinstance(order, Start):
            self._awaited = Finished
            if self._keeper.poll() is not None:  # it died while idle: no fault of this design
                self._channel.close()
                self._start_keeper()
        elif isinstance(order, Quit):
            self._awaited = Stopped
        self._channel.send(order)

    def receive(self, wait: float) -> Reply | None:
        """The next reply, if it comes within `wait` seconds."""
        if wait and (wait < 0.001 or not self._awaited):  # a channel waits whole milliseconds
            time.sleep(wait)
        if not self._awaited:
            return None
        try:
            reply = self._channel.receive(wait)
        except EOFError:
            return self._keeper_ended()
        if isinstance(reply, messages.Crashed):
            self._channel.send(messages.Cancel() if SIGNALS.received else messages.Blame())
        elif isinstance(reply, MpigaError):
            return SIGNALS.interruption or reply
        elif isinstance(reply, self._awaited):
            self._awaited = None
        return reply if isinstance(reply, Loaded | Finished) else None

    def _keeper_ended(self) -> Stopped | MpigaError:
        status = self._keeper.wait()
        was_told_to = self._awaited is Stopped
        self._awaited = None
        if was_told_to:
            self._channel.close()
            return Stopped()
        error = RunFailed(f"the process that was supervising the calls {death_cause(status)}.")
        return SIGNALS.interruption or error

    def _start_keeper(self) -> None:
        cores = self._setup.cores
        ours, theirs = socket.socketpair()
        program = f"import gc, os, sys; gc.disable(); sys.path[:] = {sys.path!r}; "
        if cores.cpus:  # before NumPy's BLAS counts them
            program += f"os.sched_setaffinity(0, {cores.cpus}); "
        program += f"from mpiga.execution.keeper import main; main({theirs.fileno()})"
        with theirs:
            self._keeper = subprocess.Popen(
                [sys.executable, "-c", program],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=cores.environment(),
                process_group=0,  # so that the keeper outlives the rank, and tidies up
            )
        self._channel = Channel(ours)
        self._channel.send(self._setup)
