"""What every rank does with a run: rank 0 leads, and the others work."""

import contextlib
import os
import signal
import sys
import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from mpiga.errors import Interrupted, MpigaError, RunFailed
from mpiga.execution.messages import Dismissal
from mpiga.execution.worker import work
from mpiga.execution.world import World
from mpiga.signals import SIGNALS

if TYPE_CHECKING:
    from mpiga.store.result import Result

Source = str | os.PathLike[str] | Mapping[str, Any]


class RunOptions(NamedTuple):
    """What the command line, or the arguments of `run`, add to the run file."""

    fresh: bool
    keep_scores: bool
    time_limit: float | str | None
    progress: bool
    began: float
    command: str = "run"  # or "sweep", or "landscape" with so many `samples`
    samples: int = 0


def take_part(world: World, source: Source, run_options: RunOptions) -> Dismissal:
    """Lead or work until the job is over, and give how it ended, which every rank learns."""
    if world.rank:
        try:
            return work(world, partial(_function_of, source))
        except BaseException:  # the other ranks would wait for ever
            sys.excepthook(*sys.exc_info())
            world.abort(1)
            raise
    end = Dismissal("", RunFailed("rank 0 met an unexpected error."))
    try:
        end = _lead(world, source, run_options)
    finally:
        for rank in range(1, world.size):
            world.send(rank, end)
        world.flush()
    return end


def _function_of(settings: Any, population: str) -> Any:
    """The callable that a dict of settings gives as this population's fitness."""
    populations = {str(name): table for name, table in (settings.get("populations") or {}).items()}
    fitness = populations.get(population, {}).get("fitness") or {}
    return fitness.get("function") or settings["fitness"]["function"]


def _lead(world: World, source: Source, run_options: RunOptions) -> Dismissal:
    # Imported here, since only rank 0 needs them and every rank pays for an import.
    from mpiga.batch.submission import refuse_if_queued
    from mpiga.drivers.one_run import lead
    from mpiga.drivers.opening import Flags
    from mpiga.drivers.progress import make_progress
    from mpiga.drivers.sweep import lead_sweep
    from mpiga.options import seconds
    from mpiga.settings.file import read_run_file
    from mpiga.settings.variants import sampling
    from mpiga.store.paths import RunPaths
    from mpiga.usercode.code import loaded_afresh

    try:
        with loaded_afresh(), contextlib.closing(make_progress(run_options.progress)) as progress:
            time_limit = None
            if run_options.time_limit is not None:
                time_limit = seconds(run_options.time_limit, "--time-limit")
            run_file = read_run_file(source)
            if run_options.command == "landscape":
                run_file = sampling(run_file, run_options.samples)
            if run_options.command == "run":
                refuse_if_queued(RunPaths(run_file.output))
            flags = Flags(run_options.fresh, run_options.keep_scores, time_limit)
            driver = lead_sweep if run_options.command == "sweep" else lead
            driver(world, run_file, flags, progress, run_options.began)
    except Interrupted as error:
        advice = "All is saved: start the same command again to go on."
        return Dismissal("", Interrupted(f"{error} {advice}"))
    except MpigaError as error:
        return Dismissal("", error)
    return Dismissal(str(run_file.output), None)


def run(
    settings: Source,
    *,
    fresh: bool = False,
    keep_scores: bool = False,
    time_limit: float | str | None = None,
    progress: bool = True,
) -> Result:
    """Start or resume a run, given as a run file or as a dict with the same keys.

    Under `mpirun`, every rank must make this call, and each gets the result or the error.
    """
    with SIGNALS.caught():
        world = World()
        run_options = RunOptions(fresh, keep_scores, time_limit, progress, time.time())
        end = take_part(world, settings, run_options)
    if end.error:
        if world.rank:
            _leave_the_telling_to_rank_0(end.error)
        elif isinstance(end.error, Interrupted) and SIGNALS.received == signal.SIGINT:
            raise KeyboardInterrupt(str(end.error))
        raise end.error
    from mpiga.store.result import Result

    result = Result(Path(end.output))
    if not world.rank:
        result.check()  # opens it now, before a later run can replace the file
    return result


def _leave_the_telling_to_rank_0(error: MpigaError) -> None:
    """Print no traceback for this error, should the user's script leave it uncaught."""
    usual_hook = sys.excepthook

    def hook(kind: type[BaseException], raised: BaseException, trace: Any) -> None:
        if raised is not error:
            usual_hook(kind, raised, trace)

    sys.excepthook = hook
