"""The child that makes a rank's calls, and how its keeper watches it and ends its processes."""

import contextlib
import ctypes
import os
import select
import signal
import socket
import sys
import time
from typing import NoReturn

import numpy as np

from mpiga.errors import MpigaError
from mpiga.execution.channel import Channel
from mpiga.execution.messages import Done, Quit, Sealed
from mpiga.fitness.calls import Fitness, Outcome, Task
from mpiga.signals import JOB_SIGNALS

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_LAST_WORDS = 2.0  # seconds in which an idle child may run its exit handlers
_TICK = 0.1  # seconds between two looks at a silent child
_LONGEST_GAP = 0.25  # in any longer one between two looks, the job was suspended


class Child:
    """Forks the process, which loads the fitnesses at once, and keeps what it has said."""

    def __init__(self, fitnesses: Sealed[list[Fitness]], rank: Channel) -> None:
        ours, theirs = socket.socketpair()
        self._pid = os.fork()
        if not self._pid:
            ours.close()
            rank.close()
            _make_calls(fitnesses, Channel(theirs))
        theirs.close()
        self._channel = Channel(ours)
        self._poller = select.poll()
        for channel in (self._channel, rank):
            self._poller.register(channel, select.POLLIN)
        self.status: int | None = None  # once it has died
        self.has_loaded = False
        self.busy = True  # with loading, or with a task
        self.outcomes: list[Outcome] = []  # of the latest task
        self.error: MpigaError | None = None
        self.call_began = time.time()
        self.call_time = 0.0  # the seconds that count towards its timeout
        self._looked_at = time.monotonic()

    @property
    def is_lost(self) -> bool:
        """Whether it has died, and a new one is likely to work."""
        return self.has_loaded and self.status is not None

    def start(self, task: Task) -> None:
        self.busy = True
        self.outcomes = []
        self.error = None
        self._begin_call()
        self._channel.send(task)

    def listen(self, wait: float) -> None:
        """Take in its news, after a short wait for any, or for a message from the rank."""
        self._poller.poll(1000 * min(wait, _TICK))
        now = time.monotonic()
        self.call_time += min(now - self._looked_at, _LONGEST_GAP)
        self._looked_at = now
        self.status = _reap().get(self._pid, self.status)
        if self.status is not None or not self._take_messages():
            self.kill()

    def kill(self) -> None:
        """End it with all that it has started, and take in what it had still sent."""
        if self.status is None:
            os.kill(self._pid, signal.SIGKILL)
            self.status = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        kill_descendants()
        self._take_messages()

    def dismiss(self) -> None:
        """Let it exit by itself if it is idle, and then kill what is left."""
        self._take_messages()
        self._channel.send(Quit())
        deadline = time.monotonic() + _LAST_WORDS
        while not self.busy and self.status is None and time.monotonic() < deadline:
            time.sleep(0.01)
            self.status = _reap().get(self._pid)
        self.kill()

    def _begin_call(self) -> None:
        self.call_began = time.time()
        self.call_time = 0.0
        self._looked_at = time.monotonic()

    def _take_messages(self) -> bool:
        """Take in all that has arrived. False if no more can come."""
        try:
            while message := self._channel.receive(0):
                self._begin_call()
                if isinstance(message, Outcome):
                    self.outcomes.append(message)
                elif isinstance(message, Done):
                    self.busy = False
                    self.error = message.error
                    self.has_loaded = self.has_loaded or not message.error
        except EOFError:
            return False
        return True


def _make_calls(sealed: Sealed[list[Fitness]], keeper: Channel) -> NoReturn:
    """Be the child: load the fitnesses, and then send the outcomes of each task."""
    for number in JOB_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if "numpy.random" in sys.modules:  # or every child of this keeper would draw the same numbers
        np.random.seed()
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    child_pid = os.getpid()

    def send(message: Outcome | Done) -> None:
        if os.getpid() != child_pid:  # a fork of the user's, which has left the function
            os._exit(0)
        keeper.send(message)

    with contextlib.suppress(EOFError):
        try:
            fitnesses = sealed.open()
            for fitness in fitnesses:
                fitness.load()
            send(Done(None))
            while isinstance(task := keeper.receive(None), Task):
                for outcome in fitnesses[task.fitness].outcomes(task):
                    send(outcome)
                send(Done(None))
        except MpigaError as error:
            send(Done(error))
    sys.exit()  # by Python's own shutdown, which flushes the user's files


def adopt_orphans() -> None:
    """Keep a program that detaches itself among this process's descendants."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if it is ignored, exit statuses are lost
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def kill_descendants() -> None:
    with contextlib.suppress(ChildProcessError):  # which says that none is left
        while True:
            os.waitpid(-1, os.WNOHANG)
            import psutil  # slow to import, and seldom needed

            for process in psutil.Process().children(recursive=True):
                with contextlib.suppress(psutil.Error):
                    process.kill()
            time.sleep(0.002)
            _reap()


def _reap() -> dict[int, int]:
    """The exit status of each child process that has ended since the last look, by its id."""
    statuses = {}
    with contextlib.suppress(ChildProcessError):
        while True:
            pid, status = os.waitpid(-1, os.WNOHANG)
            if not pid:
                break
            statuses[pid] = os.waitstatus_to_exitcode(status)
    return statuses


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, ctypes.c_ulong(value), 0, 0, 0)
