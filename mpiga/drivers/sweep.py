"""Many runs on the same ranks. Each is an ordinary run, and one begins whenever ranks are idle."""

import contextlib
import time
from collections import deque

from mpiga.drivers.job import evolving
from mpiga.drivers.one_run import loaded
from mpiga.drivers.opening import Flags, Opening, open_run
from mpiga.drivers.progress import Progress
from mpiga.errors import BadInput, Interrupted, MpigaError
from mpiga.execution.dispatch import TICK, Dispatcher, Waiting
from mpiga.execution.pool import Ranks
from mpiga.execution.report import Report
from mpiga.execution.world import World
from mpiga.fitness.calls import Task
from mpiga.fitness.read import check_together
from mpiga.settings.file import RunFile
from mpiga.settings.variants import read_sweep
from mpiga.signals import SIGNALS
from mpiga.store.lock import Lock
from mpiga.store.paths import RunPaths
from mpiga.words import counted, shown

MOST_AT_ONCE = 200  # each holds a few files open


def lead_sweep(
    world: World, run_file: RunFile, flags: Flags, progress: Progress, began: float
) -> None:
    sweep = read_sweep(run_file, flags.fresh)
    _check_comparable(run_file, [_open(own[0], flags) for own in sweep.runs.values()], sweep.target)
    with Lock(RunPaths(run_file.output.with_suffix(".sweep") / "sweep.h5")):
        by_seed = [own for runs in zip(*sweep.runs.values(), strict=True) for own in runs]
        openings = ((own, _open(own, flags)) for own in by_seed)
        todo = [
            (own, opening._replace(saved=None))
            for own, opening in openings
            if flags.keep_scores or not opening.complete
        ]
        if not todo:
            return
        fitnesses = [own for _, opening in todo for own in opening.settings.fitnesses]
        check_together(fitnesses)
        with loaded(world, fitnesses, todo[0][1].settings.policy, run_file) as pool:
            progress.say(f"Sweeping: {len(todo):,} of {counted(len(by_seed), 'run')} to go.")
            runs, first = deque[_Run](), 0
            for own, opening in todo:
                runs.append(_Run(own, opening, _Share(pool, first), flags, began))
                first += len(opening.settings.fitnesses)
            _share_the_ranks(runs, pool, progress)


def _open(run_file: RunFile, flags: Flags) -> Opening:
    advice = f"To run this setting alone again, remove {shown(run_file.output.parent)}."
    try:
        opening = open_run(run_file, flags)
    except BadInput as error:
        raise BadInput(f"{error} {advice}" if "--fresh" in str(error) else error) from None
    if opening.overshot:
        raise run_file.refusal(
            BadInput(f"a run is past the limits of [stop], which is unfair. {advice}")
        )
    return opening


def _check_comparable(run_file: RunFile, openings: list[Opening], target: float | None) -> None:
    first = openings[0].settings
    for settings, _ in openings:
        if settings.graph.final.goal != first.graph.final.goal:
            raise run_file.refusal(
                BadInput("sweep changes the goal, so its runs cannot be compared.")
            )
        if settings.stop.time:
            raise run_file.refusal(
                BadInput("stop.time cannot go with sweep, whose runs share the ranks.")
            )
        if settings.policy != first.policy or settings.stop.target != first.stop.target:
            raise run_file.refusal(
                BadInput("sweep cannot change stop.target, or how calls are run.")
            )
    if target is not None and first.graph.final.goal.several:
        raise run_file.refusal(BadInput("sweep.target needs one goal."))
    ending, sign = first.stop.target, first.graph.final.goal.signs[0]
    if target is not None and ending is not None and target * sign < ending * sign:
        raise run_file.refusal(
            BadInput("stop.target would end each run before it reaches sweep.target.")
        )


class _Share:
    """The ranks as one run sees them. They know its fitnesses among those of all runs."""

    def __init__(self, pool: Ranks, first: int) -> None:
        self._pool, self._first = pool, first
        self.ranks, self.in_rank = pool.ranks, pool.in_rank
        self.crowding, self.restart = pool.crowding, pool.restart
        self.now, self.cancel, self.poll = pool.now, pool.cancel, pool.poll

    def send(self, rank: int, job: Task) -> None:
        self._pool.send(rank, job._replace(fitness=self._first + job.fitness))


class _Run:
    dispatcher: Dispatcher

    def __init__(
        self, run_file: RunFile, opening: Opening, pool: _Share, flags: Flags, began: float
    ) -> None:
        self.run_file, self.idle = run_file, deque[int]()
        self.life = self._live(opening, pool, flags, began)

    def _live(self, opening: Opening, pool: _Share, flags: Flags, began: float) -> Waiting[None]:
        """Other runs fill the waits, so there is no look-ahead."""
        with Lock(paths := RunPaths(self.run_file.output)) as lock:
            saved = open_run(self.run_file, flags).saved if paths.head.exists() else None
            with evolving(opening._replace(saved=saved), lock, pool, Progress()) as evolution:
                evolution.look_ahead, self.dispatcher = None, evolution.dispatcher
                self.dispatcher.limit_time(began, flags.time_limit)
                yield 0
                evolution.finish((yield from evolution.steps()))


def _share_the_ranks(waiting: deque[_Run], pool: Ranks, progress: Progress) -> None:
    """An earlier run has the first claim on a rank, so that few are under way at a time."""
    active, due, idle = list[_Run](), set[_Run](), None
    total, said = len(waiting), time.monotonic()
    stopped: Interrupted | None = None

    def another_fits() -> bool:
        return bool(
            waiting and not stopped and (not active or (idle and len(active) < MOST_AT_ONCE))
        )

    def take(reports: list[Report]) -> None:
        for run in active:
            if own := [report for report in reports if report.rank in run.dispatcher.running]:
                due.add(run)
                run.dispatcher.take(own)
        for error in (report.error for report in reports if report.error):
            raise error

    try:
        while active or (waiting and not stopped):
            SIGNALS.check()
            if another_fits() and not due:
                next((run := waiting.popleft()).life)
                idle = run.dispatcher.idle = run.dispatcher.idle if idle is None else idle
                active.append(run)
                due.add(run)
            for run in [run for run in active if run in due or (idle and run.dispatcher.queue)]:
                due.discard(run)
                try:
                    next(run.life)
                except StopIteration:
                    active.remove(run)
                except MpigaError as error:
                    active.remove(run)
                    if SIGNALS.received or not isinstance(error, Interrupted):
                        raise type(error)(f"{run.run_file.name}: {error}") from None
                    stopped = error  # no more of its calls fit in the job's time
                take(pool.poll(0, 0))
            if active and not due and not another_fits():
                take(reports := pool.poll(TICK, active[0].dispatcher.promptness))
                due.update(() if reports else active)  # for their chores
            if time.monotonic() > said + 5:
                said = time.monotonic() + 55
                done = total - len(waiting) - len(active)
                progress.say(f"{time.strftime('%H:%M:%S')}  {done:,} of {total:,} runs done")
    finally:
        while pool.stopping():
            with contextlib.suppress(MpigaError):
                take(pool.poll(0.01, 0.005))
        for run in active:
            with contextlib.suppress(MpigaError):
                run.life.throw(Interrupted())
    if stopped:
        raise stopped
