"""Tell the user how the run is going: a live bar on a terminal, plain lines in a job's log."""

import contextlib
import os
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from mpiga.words import duration


class Snapshot(NamedTuple):
    """How a run stands, for one line of progress."""

    generations: int
    limit: int | None
    standing: str  # the best fitness, or the hypervolume
    calls: int
    failures: int
    busy: int
    ranks: int
    done: float | None  # the share of the run


def make_progress(wanted: bool) -> Progress:
    if not wanted:
        return Progress()
    # Under Open MPI, output to a file also passes for a terminal, but for one with no size.
    with contextlib.suppress(OSError, ValueError):
        if os.get_terminal_size(sys.stdout.fileno()).columns and os.environ.get("TERM") != "dumb":
            return Bar()
    return Log()


class Progress:
    """Where a job reports to. This one says nothing."""

    def say(self, text: str) -> None:
        pass

    def update(self, snapshot: Callable[[], Snapshot]) -> None:
        pass

    def close(self) -> None:
        pass


class MessagesOnly(Progress):
    """Gives messages, but not how the run stands."""

    def say(self, text: str) -> None:
        with contextlib.suppress(OSError):  # a log that cannot be written must not end the run
            print(text, flush=True)


class Log(MessagesOnly):
    """A line for each generation, and now and then within a long one. Quick ones are thinned."""

    def __init__(self) -> None:
        self._first: tuple[float, float] | None = None  # the time, and the share done
        self._began = self._said_at = time.monotonic()
        self._said_generations = self._said_calls = 0

    def update(self, snapshot: Callable[[], Snapshot]) -> None:
        now, state = time.monotonic(), snapshot()
        line = self._line(state)
        quiet, age = now - self._said_at, now - self._began
        gap = min(60, age / 10) if self._said_generations else 0
        has_generation = state.generations > self._said_generations and quiet >= gap
        has_calls = state.calls > self._said_calls and quiet > 60 + age / 100
        if has_generation or has_calls:
            self._said_at = now
            self._said_generations, self._said_calls = state.generations, state.calls
            self.say(f"{time.strftime('%H:%M:%S')}  {line}")

    def _line(self, state: Snapshot) -> str:
        parts = [
            f"generation {state.generations}" + (f"/{state.limit}" if state.limit else ""),
            state.standing,
            f"calls {state.calls:,}",
            f"failed {state.failures:,}" if state.failures else "",
            f"busy {state.busy}/{state.ranks}" if state.busy else "",
        ]
        if state.done is not None:
            now = time.monotonic()
            self._first = self._first or (now, state.done)
            began, done_before = self._first
            if state.done > done_before:
                left = (now - began) * max(0, 1 - state.done) / (state.done - done_before)
                parts.append(f"left {duration(left)}")
        return "  ".join(filter(None, parts))


class Bar(Log):
    """A live bar, for a terminal."""

    def __init__(self) -> None:
        from rich import progress

        super().__init__()
        self._bar: Any = progress.Progress(
            progress.BarColumn(bar_width=None),
            progress.TextColumn("{task.description}", markup=False),
            auto_refresh=False,
            transient=True,
            expand=True,
        )
        self._task = self._bar.add_task("", total=None)

    def say(self, text: str) -> None:
        self._bar.console.print(text, markup=False, highlight=False, soft_wrap=True)

    def update(self, snapshot: Callable[[], Snapshot]) -> None:
        if (now := time.monotonic()) > self._said_at + 0.2:
            self._said_at, state = now, snapshot()
            total = None if state.done is None else 1
            self._bar.update(
                self._task, description=self._line(state), completed=state.done or 0, total=total
            )
            self._bar.start()
            self._bar.refresh()

    def close(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()
