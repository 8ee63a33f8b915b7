"""The driver for people who score designs themselves: `mpiga.start`."""

import atexit
import contextlib
import copy
import os
import threading
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from mpiga.batch.submission import refuse_if_queued
from mpiga.drivers.chores import Chores, Saver
from mpiga.drivers.job import taken_up
from mpiga.drivers.opening import Flags, locked_if_unfinished
from mpiga.drivers.progress import MessagesOnly
from mpiga.engine.run import Run
from mpiga.errors import BadInput
from mpiga.execution.report import Report, report
from mpiga.fitness import answers
from mpiga.fitness.calls import CallFailed, Fitness, Outcome, Task, call_seed
from mpiga.fitness.goal import Goal
from mpiga.settings.file import RunFile, read_run_file
from mpiga.signals import SIGNALS
from mpiga.store.calls import FAILED, SCORED, describe_calls
from mpiga.store.paths import RunPaths
from mpiga.store.saved import populations_of
from mpiga.usercode.code import loaded_afresh
from mpiga.usercode.workspaces import WORKSPACES


@dataclass(frozen=True)
class AskedDesign:
    """A design that the search is waiting for, with all that a fitness function would be told."""

    key: str  # names it, also after a restart
    genome: Any = field(compare=False)
    seed: int = field(compare=False, repr=False)
    parameters: dict[str, Any] = field(compare=False, repr=False)
    generation: int = field(compare=False, repr=False)
    opponent: Any = field(compare=False, repr=False)  # None, except in a contest


def start(
    settings: str | os.PathLike[str] | Mapping[str, Any],
    *,
    fresh: bool = False,
    keep_scores: bool = False,
) -> OpenRun:
    """Start or resume a run whose designs you score yourself, with `ask` and `tell`."""
    run_file = read_run_file(settings)
    if (earlier := _UNCLOSED.get(run_file.output)) and not earlier.is_in_block:
        earlier.close()  # as when a notebook's cell runs again
    return OpenRun(run_file, Flags(fresh, keep_scores, makes_calls=False))


class OpenRun:
    """A run that waits to be told results, by any threads. Use it in a `with`, or `close` it."""

    def __init__(self, run_file: RunFile, flags: Flags) -> None:
        self.is_in_block = False
        self._path = run_file.output
        self._is_open = True
        self._mutex = threading.RLock()
        self._held = contextlib.ExitStack()
        self._run: Run | None = None  # none once it is finished
        self._waiting: dict[str, tuple[AskedDesign, Task]] = {}  # by key
        self._unsaved: set[str] = set()  # the names of results that are no numbers
        refuse_if_queued(RunPaths(run_file.output))
        SIGNALS.forget()
        with self._working():
            self._held.enter_context(loaded_afresh())
            opening, lock = self._held.enter_context(locked_if_unfinished(run_file, flags))
            if lock:
                self._lock = lock
                self._run = self._held.enter_context(
                    taken_up(opening, lock, MessagesOnly(), ranks=0)
                )
                self._chores = Chores(self._run, lock, [Saver(self._run).save_if_due])
                _UNCLOSED[self._path] = self
                self._held.callback(_UNCLOSED.pop, self._path, None)
                self._advance()

    def ask(self) -> list[AskedDesign]:
        """The designs that the search is waiting for, until each is told. Empty at its end."""
        with self._mutex:
            self._check_is_open()
            with self._working():
                self._advance()
            return [design for design, _ in self._waiting.values()]

    def tell(self, design: AskedDesign | str, result: Any) -> None:
        """Save the result of a design, or of its key, as a fitness function would return it.

        None, or an exception, fails the design.
        """
        key = design.key if isinstance(design, AskedDesign) else design
        if not isinstance(key, str):
            raise BadInput(f"tell needs a design that ask gave, or its key, not {design!r:.80}.")
        with self._mutex:
            self._check_is_open()
            if not (run := self._run) or key not in self._waiting:
                raise BadInput(f"design {key} {self._why_not_awaited(key)}.")
            _, task = self._waiting[key]
            told = _as_report(run.settings.fitnesses[task.fitness], task, result)
            with self._working():
                self._lock.check()
                outcome = np.array([FAILED if told.failures else SCORED])
                run.tell(told.calls | describe_calls(task.keys, outcome))
                if told.failures:
                    run.give_up(task.keys.tobytes(), told.failures[0], for_good=True)
                del self._waiting[key]
                self._lock.note_progress(run.elapsed(), run.ledger.calls, [])
                run.sync()
            if unsaved := set(told.unsaved) - self._unsaved:
                self._unsaved |= unsaved
                MessagesOnly().say(f"Not saved: {answers.not_saved(unsaved)}.")

    def close(self) -> None:
        """Save the run as far as it has come, and let go of it."""
        with self._mutex, self._working():
            self._is_open = False
            self._advance()
            if self._run:
                self._run.save()
            self._let_go()

    def __enter__(self) -> Self:
        self.is_in_block = True
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _advance(self) -> None:
        """Once all designs are told, let the search go on, and pack the run at its end."""
        if not (run := self._run):
            return
        self._lock.check()
        if not self._waiting:
            for task, *_ in run.ask(patiently=True):
                for row in range(len(task.keys)):
                    one = task.part(slice(row, row + 1))
                    design = _design(run, one)
                    self._waiting[design.key] = design, one
        if self._waiting:
            self._chores.do_if_due()
        else:
            run.finish()
            self._let_go()

    def _let_go(self) -> None:
        self._run = None
        self._held.close()

    @contextlib.contextmanager
    def _working(self) -> Iterator[None]:
        """Around our own steps. One that breaks off leaves the run to its journal, and closed."""
        try:
            yield
        except BaseException as error:
            self._run, self._is_open = None, False
            self._held.__exit__(type(error), error, error.__traceback__)
            raise
        finally:
            WORKSPACES.switch(None)  # the caller's own modules, as they were

    def _check_is_open(self) -> None:
        if not self._is_open:
            raise BadInput("this run is closed. Call mpiga.start again to go on.")

    def _why_not_awaited(self, key: str) -> str:
        if not self._run:
            return "was told already or was not asked for: the run has finished"
        with contextlib.suppress(ValueError):
            ledger = self._run.ledger
            if ledger.is_settled(ledger.find([bytes.fromhex(key)]))[0]:
                return "was told already, and its first result stands"
        return "was not asked for by this run"


_UNCLOSED: dict[Path, OpenRun] = {}  # of this process, by their output
_INHERITED: list[OpenRun] = []  # in a fork, which must neither close nor collect them


def _disown_runs() -> None:
    _INHERITED.extend(_UNCLOSED.values())
    _UNCLOSED.clear()


@atexit.register
def _close_runs() -> None:
    for run in list(_UNCLOSED.values()):
        run.close()


os.register_at_fork(after_in_child=_disown_runs)


def _design(run: Run, task: Task) -> AskedDesign:
    fitness, resolved = run.settings.fitnesses[task.fitness], run.settings.resolved
    genomes = fitness.told(task, lambda rows: fitness.genome.designs(rows)[0])
    return AskedDesign(
        key=task.keys.tobytes().hex(),
        genome=genomes["design"],
        seed=call_seed(resolved["seed"], task.keys.tobytes()),
        parameters=copy.deepcopy(
            populations_of(resolved)[fitness.owner]["fitness"].get("parameters", {})
        ),
        generation=run.generation,
        opponent=genomes.get("opponent"),
    )


def _as_report(fitness: Fitness, task: Task, result: Any) -> Report:
    """The report of a call in which a function has given this result."""
    goal, results, failure = fitness.goal, {}, None
    if isinstance(result, BaseException):
        failure = fitness.failure_from(result)
    else:
        try:
            named = answers.named(result, goal, None, is_game="opponent" in task.context)
            results = answers.as_results(named, goal, "the function")
        except CallFailed as error:
            failure = fitness.failure_from(error)
            if not _stands_for_failure(result, goal):
                raise BadInput(
                    f"tell cannot use {result!r:.80}: {failure.cause}. Nothing is saved, so tell "
                    "the design again, with None if it has failed."
                ) from None
    now = time.time()  # how long it took is not known
    return report(0, [Outcome(1, now, now, 0.0, results, failure)], goal)


def _stands_for_failure(result: Any, goal: Goal) -> bool:
    """Whether a result without the needed numbers means to say that there are none."""
    if isinstance(result, Mapping):
        values = [result[name] for name in goal.needed if name in result]
        return not result or any(_stands_for_failure(value, goal) for value in values)
    if isinstance(result, float | np.floating):
        return not np.isfinite(result)
    return result is None or result is False or result is np.False_
