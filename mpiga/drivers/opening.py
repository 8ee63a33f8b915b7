"""Decide what a command means for the files that are there: start, resume, or refuse."""

import contextlib
import math
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from mpiga.errors import BadInput, Edited, RunFailed
from mpiga.fitness.told import Told, nothing_to_call
from mpiga.settings import edits
from mpiga.settings.file import RunFile
from mpiga.settings.read import Settings, read_settings
from mpiga.store.hdf import Tables, damaged
from mpiga.store.lock import PULSE, Lock, read_status
from mpiga.store.paths import RunPaths
from mpiga.store.saved import Saved, populations_of
from mpiga.usercode.resuming import Span
from mpiga.words import shown


class Flags(NamedTuple):
    """What the command says beside the run file."""

    fresh: bool = False
    keep_scores: bool = False
    time_limit: float | None = None
    beside_others: bool = False  # whether other jobs' calls may be writing files right now
    makes_calls: bool = True  # not so if the user scores the designs


class Opening(NamedTuple):
    """What a job has to go on."""

    settings: Settings
    saved: Saved | None  # the run to go on with

    @property
    def complete(self) -> bool:
        """Whether the saved run has met these very limits, or gone past a lowered one."""
        if not (self.saved and self.saved.finished):
            return False
        same_limits = _limits(self.saved.settings) == _limits(self.settings.resolved)
        return (same_limits and not self.settings.library.watch.unexplained) or self.overshot

    @property
    def overshot(self) -> bool:
        """Whether the saved run has gone past a limit that is lower now."""
        if not self.saved:
            return False
        stop = self.settings.stop
        if self.saved.rows("designs") > (stop.evaluations or math.inf):
            return True
        return self.saved.state.generations > (stop.generations or math.inf)


def _limits(resolved: dict[str, Any]) -> list[Any]:
    lengths = [population.get("generations") for population in populations_of(resolved).values()]
    return [resolved["stop"], *lengths]


def open_run(run_file: RunFile, flags: Flags) -> Opening:
    """Read the settings, and compare them with any saved run. It changes nothing on disk."""
    paths = RunPaths(run_file.output)
    if flags.fresh:
        if paths.head.exists() and not paths.checkpoint_files():
            _check_is_run(paths)
        return _new(run_file, flags)
    if not paths.head.exists():
        if paths.checkpoint_files():
            raise damaged(paths.head)
        return _new(run_file, flags)

    saved = Saved(paths)
    settings = _read(run_file, flags, saved)
    search_edit = edits.search_edit(settings, saved)
    if not saved.has_scores():  # so any edit is free
        if not search_edit:
            settings.library.begin_watch()
            return Opening(settings, saved)
        if flags.makes_calls:  # otherwise the user may be scoring its designs right now
            return _new(run_file, flags)
    if search_edit:
        output = os.path.relpath(paths.head, run_file.folder)
        final = settings.resolved.get("final")
        raise Edited(f"{run_file.name}: {edits.another_run(search_edit, output, final)}")
    score_edits = edits.score_edits(settings, saved, _time_of_calls(saved, flags))
    if flags.keep_scores:
        settings.library.watch.accept_all()
    elif score_edits:
        message = edits.other_scores(score_edits, shown(paths.head))
        raise Edited(f"{run_file.name}: {message}", scores_only=True)
    return Opening(settings, saved)


@contextlib.contextmanager
def locked_if_unfinished(run_file: RunFile, flags: Flags) -> Iterator[tuple[Opening, Lock | None]]:
    """Open the run, with its lock unless it has nothing left to do."""
    paths = RunPaths(run_file.output)
    version, opening = _version(paths), None
    try:
        opening = open_run(run_file, flags)
    except RunFailed:
        if not paths.lock.exists():  # otherwise a live job may have been changing the files
            raise
    if opening and opening.complete and not flags.keep_scores and not paths.lock.exists():
        yield opening, None
        return
    with Lock(paths) as lock:
        if not opening or version != _version(paths):
            opening = open_run(run_file, flags)
        if opening.complete and not flags.keep_scores:
            lock.finish()
            yield opening, None
        else:
            yield opening, lock


def _version(paths: RunPaths) -> tuple[int, ...]:
    """Something that changes whenever another job saves."""
    with contextlib.suppress(OSError):
        status = paths.head.stat()
        return status.st_ino, status.st_mtime_ns
    return ()


def _new(run_file: RunFile, flags: Flags) -> Opening:
    settings = _read(run_file, flags, None)
    settings.library.begin_watch()
    return Opening(settings, None)


def _read(run_file: RunFile, flags: Flags, saved: Saved | None) -> Settings:
    settings = read_settings(run_file, saved)
    if flags.makes_calls and any(isinstance(fitness, Told) for fitness in settings.fitnesses):
        raise run_file.refusal(nothing_to_call())
    return settings


def _time_of_calls(saved: Saved, flags: Flags) -> Span:
    """When calls may have written files: from the first, to just after the last sign of life."""
    times = [time for job in saved.state.usage.jobs for time in (job.start, job.end) if time]
    first = times[0] if times else saved.paths.head.stat().st_mtime
    last = times[-1] if times else first
    if not saved.finished:
        last = max(last, read_status(saved.paths).at) + 2 * PULSE
    return Span(first, math.inf if flags.beside_others else last)


def _check_is_run(paths: RunPaths) -> None:
    """Refuse to move aside a file that is no run. One that is merely damaged may go."""
    try:
        Tables(paths.head)
    except OSError as error:
        raise BadInput(f"{paths.head} cannot be read: {error.strerror}.") from None
    except RunFailed:
        pass
