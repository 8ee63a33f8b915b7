"""One job's part in a run, whoever makes its calls: taking it up, and leaving it safe."""

import contextlib
import time
from collections.abc import Callable, Iterator

import numpy as np

from mpiga.disk import remove_tree
from mpiga.drivers.opening import Opening
from mpiga.drivers.progress import Progress
from mpiga.engine.run import Run
from mpiga.errors import MpigaError, writing_to
from mpiga.fitness.read_folders import SCRATCH
from mpiga.store.calls import SCORED, STOPPED
from mpiga.store.checkpoint import Checkpoint
from mpiga.store.journal import records
from mpiga.store.lock import Lock
from mpiga.store.paths import RunPaths
from mpiga.store.saved import Saved
from mpiga.table import concat, row_bytes, size, take
from mpiga.words import shown


class _Stopwatch:
    """Counts a run's seconds, on top of those that earlier jobs have `spent`."""

    def __init__(self, clock: Callable[[], float], spent: float) -> None:
        self._clock = clock
        self._began = clock() - spent

    def add(self, seconds: float) -> None:
        self._began -= seconds

    def elapsed(self) -> float:
        return self._clock() - self._began


@contextlib.contextmanager
def taken_up(
    opening: Opening,
    lock: Lock,
    progress: Progress,
    ranks: int = 1,
    clock: Callable[[], float] = time.time,
) -> Iterator[Run]:
    """The saved run or a new one, for a job that holds its lock and has so many ranks."""
    settings, saved = opening
    stopwatch = _Stopwatch(clock, max(saved.state.elapsed, lock.elapsed) if saved else 0.0)
    lock.begin(stopwatch.elapsed())
    _clear_the_way(lock.paths, saved, progress)
    with contextlib.closing(Checkpoint(lock.paths)) as checkpoint:
        run = Run(settings, checkpoint, saved, stopwatch.elapsed)
        if lost := checkpoint.damaged_records:
            progress.say(f"The journal is damaged in {lost} place(s). Those calls will run again.")
        if saved:
            stopwatch.add(_take_in_score_jobs(run, saved))
        run.usage.begin_job(ranks)
        try:
            yield run
        except MpigaError:
            with contextlib.suppress(MpigaError):
                lock.check()
                run.save_notes(job_ends=True)
                run.sync(surely=True)
            raise
    if checkpoint.finished:
        lock.finish()


def _clear_the_way(paths: RunPaths, saved: Saved | None, progress: Progress) -> None:
    """Remove what a killed job has left, and move aside a run that is not to go on."""
    remove_tree(paths.folder / SCRATCH)
    (paths.folder / "writing").unlink(missing_ok=True)
    if saved and not saved.finished and not paths.journals():
        progress.say(f"{shown(paths.folder)} has no journal, so the latest calls may run again.")
    if not saved and (paths.head.exists() or paths.contents()):
        with writing_to(paths.head):
            progress.say(f"Moved the earlier run to {shown(paths.set_aside().head)}.")


def _take_in_score_jobs(run: Run, saved: Saved) -> float:
    """Tell the run of the calls that a chain's score jobs have made, and give their seconds.

    Only those of the open generation count, so that a late result alters none that is closed.
    Their journals stay until it closes, so the run may know some calls already.
    """
    journals = saved.paths.score_journals(saved.state.id, run.generation)
    calls = concat(list(records(journals, "outcome")))
    if not calls:
        return 0.0
    entries = run.ledger.find(row_bytes(calls["key"]))
    failed_again = np.isin(entries, [*run.ledger.failed_so_far]) & (calls["outcome"] != SCORED)
    is_news = ~run.ledger.is_settled(entries) & ~failed_again & (calls["outcome"] != STOPPED)
    calls = take(calls, np.flatnonzero(is_news))
    if not size(calls):
        return 0.0
    run.usage.begin_job(len(np.unique(calls["rank"])))
    run.tell(calls)
    return float(calls["end"].max() - calls["start"].min())
