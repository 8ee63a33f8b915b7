"""Decide what a command means for the files that are there: start, resume, or refuse."""

import math
import os
from typing import NamedTuple

from mpiga.disk import remove_tree
from mpiga.drivers.progress import Progress
from mpiga.engine.ledger import SCORED
from mpiga.engine.record import Record
from mpiga.errors import BadInput, Edited, RunFailed, cannot_write
from mpiga.fitness.read_folders import SCRATCH
from mpiga.settings import edits
from mpiga.settings.file import RunFile
from mpiga.settings.read import Settings, read_settings
from mpiga.store.hdf import Tables, damaged
from mpiga.store.journal import records
from mpiga.store.lock import PULSE, read_status
from mpiga.store.paths import RunPaths
from mpiga.store.saved import Saved, populations_of
from mpiga.usercode.resuming import Span
from mpiga.words import shown


class Flags(NamedTuple):
    fresh: bool = False
    keep_scores: bool = False
    time_limit: float | None = None
    beside_others: bool = False  # whether other jobs' calls may be writing files right now


class Opening(NamedTuple):
    settings: Settings
    saved: Saved | None  # the run to go on with

    @property
    def complete(self) -> bool:
        """Whether the saved run has met these very limits, or gone past a lowered one."""
        if not (self.saved and self.saved.finished):
            return False
        before, now = (
            [own["stop"], *(each.get("generations") for each in populations_of(own).values())]
            for own in (self.saved.settings, self.settings.resolved)
        )
        return (before == now and not self.settings.library.watch.unexplained) or self.overshot

    @property
    def overshot(self) -> bool:
        stop, saved = self.settings.stop, self.saved
        done = (saved.rows("designs"), saved.state.generations) if saved else (0, 0)
        return done[0] > (stop.evaluations or math.inf) or done[1] > (stop.generations or math.inf)


def open_run(run_file: RunFile, flags: Flags) -> Opening:
    """Read and compare. It changes nothing on disk."""
    paths = RunPaths(run_file.output)
    if flags.fresh:
        if paths.head.exists() and not paths.checkpoint_files():
            _check_is_run(paths)
        return _new(run_file)
    if not paths.head.exists():
        if paths.checkpoint_files():
            raise damaged(paths.head)
        return _new(run_file)

    saved = Saved(paths)
    settings = read_settings(run_file, saved)
    search_edit = edits.search_edit(settings, saved)
    if not _has_scores(saved):
        if search_edit:
            return _new(run_file)
        settings.library.begin_watch()
        return Opening(settings, saved)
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


def _new(run_file: RunFile) -> Opening:
    settings = read_settings(run_file)
    settings.library.begin_watch()
    return Opening(settings, None)


def _time_of_calls(saved: Saved, flags: Flags) -> Span:
    """From the run's first call to its last sign of life, which a killed job's calls outlast."""
    times = [time for job in saved.state.usage.jobs for time in (job.start, job.end) if time]
    first = times[0] if times else saved.paths.head.stat().st_mtime
    last = times[-1] if times else first
    if not saved.finished:
        last = max(last, read_status(saved.paths).get("at", 0)) + 2 * PULSE
    return Span(first, math.inf if flags.beside_others else last)


def _check_is_run(paths: RunPaths) -> None:
    """Even --fresh moves no file that is not ours. One that is merely damaged may go."""
    try:
        Tables(paths.head)
    except OSError as error:
        raise BadInput(f"{paths.head} cannot be read: {error.strerror}.") from None
    except RunFailed:
        pass


def _has_scores(saved: Saved) -> bool:
    blocks = records(saved.paths.journals() + saved.paths.score_journals(), "outcome")
    return saved.state.successes > 0 or any(SCORED in calls["outcome"] for calls in blocks)


def begin(opening: Opening, paths: RunPaths, progress: Progress) -> Record:
    """Take over the saved run, or clear the way for a new one."""
    record = Record(opening.settings, paths)
    remove_tree(paths.folder / SCRATCH)
    (paths.folder / "writing").unlink(missing_ok=True)
    if opening.saved:
        if not opening.saved.finished and not paths.journals():
            progress.say(
                f"{shown(paths.folder)} has no journal, so the latest calls may run again."
            )
        record.resume(opening.saved)
        if lost := record.checkpoint.damaged_records:
            progress.say(f"The journal is damaged in {lost} place(s). Those calls will run again.")
    elif paths.head.exists() or paths.contents():
        try:
            progress.say(f"Moved the earlier run to {shown(paths.set_aside().head)}.")
        except OSError as error:
            raise cannot_write(paths.head, error) from None
    return record


def tidy(paths: RunPaths) -> None:
    """Remove what a finished run no longer needs."""
    for path in paths.checkpoint_files():
        path.unlink()
    for folder in (paths.folder / SCRATCH, paths.jobs):
        remove_tree(folder)
