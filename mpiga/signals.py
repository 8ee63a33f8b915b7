"""The signals that end a job, and how a process's death is told apart from them."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from mpiga.errors import Interrupted

JOB_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGUSR1, signal.SIGHUP)
_GRACE = 0.5  # seconds


class Signals:
    """Notes a signal, so that the job can stop where nothing is half done."""

    def __init__(self) -> None:
        self.received: signal.Signals | None = None
        self._at_once = False

    def forget(self) -> None:
        """So that a signal to an earlier job of this process does not stop the next."""
        self.received = None

    @contextmanager
    def caught(self) -> Iterator[None]:
        """Note the job's signals inside this block, in place of their usual effect."""
        self.forget()
        usual_handlers = {}
        if threading.current_thread() is threading.main_thread():
            for number in JOB_SIGNALS:
                if signal.getsignal(number) not in (signal.SIG_IGN, None):  # as under nohup
                    usual_handlers[number] = signal.signal(number, self._note)
        try:
            yield
        finally:
            for number, handler in usual_handlers.items():
                signal.signal(number, handler)

    @contextmanager
    def at_once(self) -> Iterator[None]:
        """Make a signal raise where it strikes, as the user's code may never return."""
        self._at_once = True
        try:
            self.check()
            yield
            self.check()  # the user's `except` may have swallowed it
        finally:
            self._at_once = False

    @property
    def interruption(self) -> Interrupted | None:
        return Interrupted(f"stopped by {self.received.name}.") if self.received else None

    def check(self) -> None:
        if error := self.interruption:
            raise error

    def _note(self, number: int, frame: FrameType | None) -> None:
        self.received = signal.Signals(number)
        if self._at_once:
            self.check()


SIGNALS = Signals()


def death_cause(status: int) -> str:
    """Put a process's exit status into words.

    A scheduler signals all of a job's processes, in no set order. If this death looks like that,
    wait for our own signal, so that the call ends as unfinished rather than failed.
    """
    if {-status, status - 128} & {*JOB_SIGNALS, signal.SIGKILL}:
        time.sleep(_GRACE)
    if status < 0:
        return f"was killed by signal {-status} ({signal.strsignal(-status)})"
    return f"exited with status {status}"
