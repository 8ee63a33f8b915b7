"""What a job does now and then beside its calls: saving, and giving signs of life."""

import math
from collections.abc import Callable

from mpiga.engine.round import Round
from mpiga.engine.run import Observer, Run
from mpiga.signals import SIGNALS
from mpiga.store.lock import Lock

CHORES_EVERY = 0.05  # seconds
SAVE_EVERY = 1.0  # seconds, at the most; the journal holds what comes between
SAVE_CALLS_EVERY = 60.0  # so that `show` is up to date within a long generation


class Chores(Observer):
    """Does each chore in turn, whenever the job comes by and they are due."""

    def __init__(self, run: Run, lock: Lock, chores: list[Callable[[], None]]) -> None:
        self._run, self._lock, self._chores = run, lock, chores
        self._due = -math.inf
        run.observe(self)

    def round_opened(self, round: Round) -> None:
        self.do_if_due()  # the search may go on for long without needing a call

    def do_if_due(self) -> None:
        SIGNALS.check()
        run = self._run
        if (now := run.elapsed()) < self._due:
            return
        self._due = now + CHORES_EVERY
        self._lock.check()
        self._lock.note_progress(now, run.ledger.calls, run.usage.slow)
        run.sync()
        for chore in self._chores:
            chore()


class Saver(Observer):
    """Writes checkpoints, in a twentieth of the time at most, and only while that `is_safe`."""

    def __init__(self, run: Run, is_safe: Callable[[], bool] = lambda: True) -> None:
        self._run, self._is_safe = run, is_safe
        self._has_moved_on = False  # since the last checkpoint
        self._saved_calls = 0
        self._saved_at = self._due = -math.inf
        run.observe(self)

    def round_opened(self, round: Round) -> None:
        self._has_moved_on = True

    def saved(self) -> None:
        self._has_moved_on = False
        self._saved_calls = self._run.ledger.calls
        self._saved_at = self._run.elapsed()
        self._due = self._saved_at + SAVE_EVERY

    def save_if_due(self) -> None:
        now = self._run.elapsed()
        has_calls = self._run.ledger.calls > self._saved_calls
        is_stale = has_calls and now > self._saved_at + SAVE_CALLS_EVERY
        if now >= self._due and (self._has_moved_on or is_stale):
            self.save()

    def save(self) -> None:
        if self._is_safe():
            began = self._run.elapsed()
            self._run.save()
            self._due = max(self._due, self._saved_at + 20 * (self._saved_at - began))
