"""Rank 0's job, from the settings to the last file."""

import contextlib
from collections.abc import Iterator

from mpiga.drivers.job import evolving
from mpiga.drivers.opening import Flags, open_run, tidy
from mpiga.drivers.progress import Progress
from mpiga.engine.evolution import Evolution
from mpiga.errors import BadInput, RunFailed
from mpiga.execution.pool import Ranks
from mpiga.execution.world import World
from mpiga.fitness.calls import Fitness
from mpiga.fitness.read import Policy
from mpiga.settings.file import RunFile
from mpiga.store.lock import Lock
from mpiga.store.paths import RunPaths
from mpiga.words import counted, shown


def lead(world: World, run_file: RunFile, flags: Flags, progress: Progress, began: float) -> None:
    """Bring the run to its end, or raise why not. `began` is when the job's time started."""
    paths = RunPaths(run_file.output)
    found: tuple[int, ...] | None = _identity(paths)
    try:
        opening = open_run(run_file, flags)
        if opening.complete and not paths.lock.exists() and not flags.keep_scores:
            return
    except RunFailed:
        if not paths.lock.exists():
            raise
        found = None  # a live job may have been changing the files
    with Lock(paths) as lock:
        if found is None or found != _identity(paths):
            opening = open_run(run_file, flags)
        if opening.complete and not flags.keep_scores:
            tidy(paths)
            lock.finished = True
            return
        settings = opening.settings
        with (
            loaded(world, settings.fitnesses, settings.policy, run_file) as pool,
            evolving(opening, lock, pool, progress) as evolution,
        ):
            evolution.dispatcher.limit_time(began, flags.time_limit)
            progress.say(_greeting(evolution, paths, resumed=bool(opening.saved)))
            try:
                reason = evolution.run()
            finally:
                evolution.dispatcher.gather(pool.stopping)
            lock.check()
            evolution.finish(reason)


@contextlib.contextmanager
def loaded(
    world: World,
    fitnesses: list[Fitness],
    policy: Policy,
    run_file: RunFile,
    beside_others: bool = False,
) -> Iterator[Ranks]:
    """All ranks, ready for calls."""
    with contextlib.closing(Ranks(world, fitnesses, policy, beside_others)) as pool:
        try:
            pool.load()
        except BadInput as error:
            raise run_file.refusal(error) from None
        yield pool


def _identity(paths: RunPaths) -> tuple[int, ...]:
    """Changes whenever another job saves."""
    with contextlib.suppress(OSError):
        found = paths.head.stat()
        return found.st_ino, found.st_mtime_ns
    return ()


def _greeting(evolution: Evolution, paths: RunPaths, resumed: bool) -> str:
    record, ranks = evolution.record, evolution.dispatcher.capacity
    graph = record.graph
    population = graph.slots(len(record.history))
    many = f"{counted(len(graph.populations), 'population')} with {population:,} designs at work"
    lines = [
        f"{'Resuming' if resumed else 'Starting'} {shown(paths.head)}"
        + (f" after {counted(len(record.history), 'generation')}" if resumed else "")
        + (f" and {counted(record.ledger.calls, 'call')}" if resumed else "")
        + f": seed {record.settings.resolved['seed']}, "
        + f"{many if graph.named else f'population {population:,}'}, "
        + f"{counted(ranks, 'call')} at a time."
    ]
    if evolution.look_ahead:
        at_a_time = record.settings.resolved["algorithm"].get("children")
        at_a_time = at_a_time if isinstance(at_a_time, int) else population
        extra = "about 30% more" if at_a_time > ranks else "several times as many"
        lines.append(
            f"Look-ahead is on: idle ranks score likely future designs, so extra calls may run "
            f"({extra}). The result is the same."
        )
    return "\n".join(lines)
