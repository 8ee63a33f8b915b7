"""Rank 0's job, from the settings to the last file."""

import contextlib
from typing import Any

from mpiga.engine.evolution import Evolution
from mpiga.engine.opening import Flags, Opening, begin, open_run, tidy
from mpiga.engine.progress import Progress
from mpiga.errors import BadInput, Interrupted, MpigaError, RunFailed
from mpiga.scoring.pool import Ranks
from mpiga.scoring.world import World
from mpiga.settings.file import Given
from mpiga.store.lock import Lock
from mpiga.store.paths import RunPaths
from mpiga.words import counted, shown


def lead(world: World, given: Given, flags: Flags, progress: Progress, began: float) -> None:
    """Bring the run to its end, or raise why not. `began` is when the job's time started."""
    paths = RunPaths(given.output)
    found: tuple[int, ...] | None = _identity(paths)
    try:
        opening = open_run(given, flags)
        if opening.complete and not paths.lock.exists() and not flags.keep_scores:
            return
    except RunFailed:
        if not paths.lock.exists():
            raise
        found = None  # a live job may have been changing the files
    lock = Lock(paths)
    state, message = None, ""
    try:
        if found is None or found != _identity(paths):
            opening = open_run(given, flags)
        if not opening.complete or flags.keep_scores:
            with contextlib.closing(
                Ranks(world, opening.settings.fitnesses, opening.settings.policy)
            ) as pool:
                try:
                    pool.load()
                except BadInput as error:
                    raise given.refusal(error) from None
                state = "failed"
                _evolve(opening, paths, pool, lock, flags, progress, began)
        tidy(paths)
        state = "finished"
    except Interrupted as error:
        state = state and "interrupted"
        raise Interrupted(f"{error} All is saved: start the same command again to go on.") from None
    except MpigaError as error:
        message = str(error)
        raise
    finally:
        lock.release(state, message)


def _identity(paths: RunPaths) -> tuple[int, ...]:
    """Changes whenever another job saves."""
    with contextlib.suppress(OSError):
        found = paths.head.stat()
        return found.st_ino, found.st_mtime_ns
    return ()


def _evolve(
    opening: Opening,
    paths: RunPaths,
    pool: Ranks,
    lock: Lock,
    flags: Flags,
    progress: Progress,
    began: float,
) -> None:
    def pulse(elapsed: float, slow: list[dict[str, Any]]) -> None:
        lock.check()
        opening.settings.library.check_programs()
        lock.status |= {"elapsed": elapsed, "slow": slow, "calls": record.ledger.calls}

    record = begin(opening, paths, progress)
    spent = max(opening.saved.state["elapsed"], lock.status["elapsed"]) if opening.saved else 0.0
    lock.status["elapsed"] = spent = spent + record.waited
    evolution = Evolution(record, pool, progress, spent, pulse)
    if flags.time_limit:
        evolution.dispatcher.time_limit = flags.time_limit
        evolution.dispatcher.deadline = began + flags.time_limit
    progress.say(_greeting(evolution, paths, resumed=bool(opening.saved)))

    with contextlib.closing(record.checkpoint):
        try:
            reason = evolution.run()
        except MpigaError as error:
            evolution.dispatcher.gather(pool.stopping)
            with contextlib.suppress(MpigaError):
                lock.check()
                record.checkpoint.sync(surely=True)
                if isinstance(error, Interrupted):
                    evolution.save_if_sure()
            raise
        evolution.dispatcher.gather(pool.stopping)
        lock.check()
        evolution.finish(reason)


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
