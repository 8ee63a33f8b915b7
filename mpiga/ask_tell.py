"""The driver for people who score designs themselves: `mpiga.start`."""

import contextlib
import os
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from mpiga.batch.submission import refuse_if_queued
from mpiga.drivers.chores import Chores, Saver
from mpiga.drivers.job import taken_up
from mpiga.drivers.opening import Flags, locked_if_unfinished
from mpiga.drivers.progress import Notes
from mpiga.engine.run import Run
from mpiga.errors import BadInput
from mpiga.execution.report import report
from mpiga.fitness import answers
from mpiga.fitness.calls import CallFailed, Failure, Fitness, Outcome, Task
from mpiga.fitness.goal import Goal
from mpiga.settings.file import RunFile, read_run_file
from mpiga.signals import SIGNALS
from mpiga.store.calls import FAILED, SCORED, describe_calls
from mpiga.store.paths import RunPaths
from mpiga.store.saved import populations_of
from mpiga.streams import call_seed
from mpiga.table import Table, row_bytes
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
    return OpenRun(read_run_file(settings), Flags(fresh, keep_scores, makes_calls=False))


class OpenRun:
    """A run that waits to be told results. Use it in a `with`, or `close` it."""

    def __init__(self, run_file: RunFile, flags: Flags) -> None:
        self._held = contextlib.ExitStack()
        self._is_open = True
        self._run: Run | None = None  # none once it is finished
        self._waiting: dict[str, tuple[Task, int]] = {}  # by key: a task, and the design's row
        refuse_if_queued(RunPaths(run_file.output))
        SIGNALS.forget()
        self._held.enter_context(loaded_afresh())
        with self._working():
            opening, lock = self._held.enter_context(locked_if_unfinished(run_file, flags))
            if lock:
                self._run = self._held.enter_context(taken_up(opening, lock, Notes(), ranks=0))
                self._lock = lock
                self._chores = Chores(self._run, lock, [Saver(self._run).save_if_due])
                self._advance(self._run)

    def ask(self) -> list[AskedDesign]:
        """The designs that the search is waiting for, until each is told. None at its end."""
        self._check_is_open()
        if not (run := self._run):
            return []
        with self._working():
            self._advance(run)
            if run.ended_by:
                return []
            return [
                _design(run, task.part(slice(row, row + 1))) for task, row in self._waiting.values()
            ]

    def tell(self, design: AskedDesign | str, result: Any) -> None:
        """Save the result of a design, or of its key, as a fitness function would return it.

        None, or an exception, fails the design.
        """
        self._check_is_open()
        key = design.key if isinstance(design, AskedDesign) else design
        if not isinstance(key, str):
            raise BadInput(f"tell needs a design that ask gave, or its key, not {design!r:.80}.")
        if not (run := self._run) or key not in self._waiting:
            raise BadInput(f"design {key} {self._why_not_awaited(key)}.")
        task, row = self._waiting[key]
        calls, failure = _as_call(run.settings.fitnesses[task.fitness], task, row, result)
        with self._working():
            self._lock.check()
            run.tell(calls)
            if failure:
                run.give_up(bytes.fromhex(key), failure, for_good=True)
            del self._waiting[key]
            run.sync()

    def close(self) -> None:
        """Save the run as far as it has come, and let go of it."""
        self._is_open = False
        if run := self._run:
            with self._working():
                self._waiting.clear()
                self._advance(run)
                if not run.ended_by:
                    run.save()
        self._run = None
        self._held.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _advance(self, run: Run) -> None:
        """Let the search go on, if all are told. Pack the run once it has ended, and they are."""
        self._lock.check()
        wanted = run.ask()
        if not self._waiting:
            self._waiting = {
                key.hex(): (designs.task, row)
                for designs in wanted
                for row, key in enumerate(row_bytes(designs.task.keys))
            }
        if self._waiting:  # even past `stop.time`, so that a result which is on its way is kept
            self._chores.do_if_due()
        else:
            run.finish()
            self._run = None
            self._held.close()

    @contextlib.contextmanager
    def _working(self) -> Iterator[None]:
        """Around our own steps. One that breaks off leaves the run to its journal, and closed."""
        try:
            with self._held:
                yield
                self._held = self._held.pop_all()
        except BaseException:
            self._run, self._is_open = None, False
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


def _design(run: Run, task: Task) -> AskedDesign:
    fitness, resolved = run.settings.fitnesses[task.fitness], run.settings.resolved
    genomes = fitness.told(task, lambda rows: fitness.genome.designs(rows)[0])
    return AskedDesign(
        key=task.keys.tobytes().hex(),
        genome=genomes["design"],
        seed=call_seed(resolved["seed"], task.keys.tobytes()),
        parameters=dict(populations_of(resolved)[fitness.owner]["fitness"].get("parameters", {})),
        generation=int(np.ravel(genomes.get("generation", run.generation))[0]),
        opponent=genomes.get("opponent"),
    )


def _as_call(fitness: Fitness, task: Task, row: int, result: Any) -> tuple[Table, Failure | None]:
    """The call that a function would have made with this result, and why it failed, if it did."""
    goal, results, failure = fitness.goal, {}, None
    if isinstance(result, BaseException):
        failure = fitness.failure_from(result)
    else:
        try:
            named = answers.named(result, goal, None, is_game="opponent" in task.context)
            results = answers.as_results(named, goal, "the function")
        except CallFailed as error:
            failure = Failure(*error.args)
            if not _stands_for_failure(result, goal):
                raise BadInput(
                    f"tell cannot use {result!r:.80}: {failure.cause}. Nothing is saved, so tell "
                    "the design again, with None if it has failed."
                ) from None
    now = time.time()  # how long it took is not known
    told = report(0, [Outcome(1, now, now, 0.0, results, failure)], goal)
    outcome = np.array([FAILED if told.failures else SCORED])
    return told.calls | describe_calls(task.keys[row : row + 1], outcome), told.failures.get(0)


def _stands_for_failure(result: Any, goal: Goal) -> bool:
    """Whether a result without the needed numbers means to say that there are none."""
    if isinstance(result, Mapping):
        return not result or any(result.get(name, 0) is None for name in goal.needed)
    return result is None or result is False or result is np.False_
