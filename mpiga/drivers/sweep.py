"""The driver of a sweep: many ordinary runs on the same ranks, each begun when some are idle."""

import contextlib
import time
from collections import deque
from collections.abc import Generator

from mpiga.drivers.job import taken_up
from mpiga.drivers.on_ranks import RunOnRanks, loaded
from mpiga.drivers.opening import Flags, Opening, open_run
from mpiga.drivers.progress import Progress
from mpiga.errors import BadInput, Edited, Interrupted, MpigaError
from mpiga.execution.assignment import Arrival
from mpiga.execution.scheduler import TICK, Scheduler, TimeLimit
from mpiga.execution.scorer import Scorer
from mpiga.execution.world import World
from mpiga.fitness.read import check_together
from mpiga.settings.file import RunFile
from mpiga.settings.read import Settings
from mpiga.settings.variants import read_sweep
from mpiga.signals import SIGNALS
from mpiga.store.lock import Lock
from mpiga.store.paths import RunPaths
from mpiga.words import counted, shown

MOST_AT_ONCE = 200  # each holds a few files open

Steps = Generator[Scorer]  # of one run, which yields its scorer whenever it waits


def lead_sweep(
    world: World, run_file: RunFile, flags: Flags, progress: Progress, began: float
) -> None:
    """Bring all runs of the sweep to their ends, seed after seed."""
    sweep = read_sweep(run_file, flags.fresh)
    variants = [_open(seeds[0], flags).settings for seeds in sweep.runs.values()]
    if reason := _why_not_comparable(variants, sweep.target):
        raise run_file.refusal(BadInput(reason))
    with Lock(RunPaths(run_file.output.with_suffix(".sweep") / "sweep.h5")):
        all_runs = [
            run for same_seed in zip(*sweep.runs.values(), strict=True) for run in same_seed
        ]
        todo = []
        for run in all_runs:
            opening = _open(run, flags)
            if flags.keep_scores or not opening.complete:
                todo.append((run, opening.settings))
        if not todo:
            return
        fitnesses = [fitness for _, settings in todo for fitness in settings.fitnesses]
        check_together(fitnesses)
        with loaded(world, fitnesses, variants[0].policy, run_file) as pool:
            progress.say(f"Sweeping: {len(todo):,} of {counted(len(all_runs), 'run')} to go.")
            scheduler = Scheduler(pool, fitnesses, TimeLimit(began, flags.time_limit))
            runs, first_fitness = [], 0
            for run, settings in todo:
                runs.append((run.name, _steps(run, settings, flags, scheduler, first_fitness)))
                first_fitness += len(settings.fitnesses)
            _SharedRanks(scheduler, runs).run_all(progress)


def _open(run_file: RunFile, flags: Flags) -> Opening:
    advice = f"To run this setting alone again, remove {shown(run_file.output.parent)}."
    try:
        opening = open_run(run_file, flags)
    except Edited as error:
        raise BadInput(f"{error} {advice}") from None
    if opening.overshot:
        reason = f"a run is past the limits of [stop], which is unfair. {advice}"
        raise run_file.refusal(BadInput(reason))
    return opening


def _why_not_comparable(variants: list[Settings], target: float | None) -> str | None:
    first = variants[0]
    goal = first.graph.final.goal
    for settings in variants:
        if settings.graph.final.goal != goal:
            return "sweep changes the goal, so its runs cannot be compared."
        if settings.stop.time:
            return "stop.time cannot go with sweep, whose runs share the ranks."
        if settings.policy != first.policy or settings.stop.target != first.stop.target:
            return "sweep cannot change stop.target, or how calls are run."
    if target is None:
        return None
    if goal.several:
        return "sweep.target needs one goal."
    if first.stop.target is not None and (target - first.stop.target) * goal.signs[0] < 0:
        return "stop.target would end each run before it reaches sweep.target."
    return None


def _steps(
    run_file: RunFile, settings: Settings, flags: Flags, scheduler: Scheduler, first_fitness: int
) -> Steps:
    """One run, from its lock to its last file. Others fill its waits, so it looks not ahead."""
    with Lock(RunPaths(run_file.output)) as lock:
        saved = open_run(run_file, flags).saved if lock.paths.head.exists() else None
        silent = Progress()
        with taken_up(Opening(settings, saved), lock, silent, scheduler.capacity) as run:
            on_ranks = RunOnRanks(run, scheduler, lock, silent, first_fitness)
            with on_ranks.finishing():
                for _ in on_ranks.steps():
                    yield on_ranks.scorer


class _SharedRanks:
    """Steps many runs. An earlier one has the first claim on a rank, so few are under way."""

    def __init__(self, scheduler: Scheduler, runs: list[tuple[str, Steps]]) -> None:
        self._scheduler = scheduler
        self._names = {steps: name for name, steps in runs}
        self._waiting = deque(self._names)
        self._active: dict[Steps, Scorer] = {}
        self._due: set[Steps] = set()  # those that have news
        self._stopped: Interrupted | None = None  # as no more of some run's calls fit in the time

    def run_all(self, progress: Progress) -> None:
        next_line = time.monotonic() + 5
        try:
            while self._active or self._has_room():
                self._advance()
                if time.monotonic() > next_line:
                    next_line = time.monotonic() + 60
                    total = len(self._names)
                    done = total - len(self._waiting) - len(self._active)
                    progress.say(f"{time.strftime('%H:%M:%S')}  {done:,} of {total:,} runs done")
        finally:
            self._scheduler.wind_down(self._take)
            for steps in self._active:
                with contextlib.suppress(MpigaError):
                    steps.throw(Interrupted())
        if self._stopped:
            raise self._stopped

    def _advance(self) -> None:
        SIGNALS.check()
        if self._has_room() and not self._due:
            self._step(self._waiting.popleft())
        for steps, scorer in list(self._active.items()):
            if steps in self._due or (self._scheduler.idle and scorer.queued):
                self._step(steps)
        if self._active and not self._due and not self._has_room():
            self._scheduler.collect(TICK, self._take)
            if not self._due:
                self._due.update(self._active)  # for their chores

    def _has_room(self) -> bool:
        """Whether another run may begin."""
        if not self._waiting or self._stopped:
            return False
        return not self._active or (self._scheduler.idle > 0 and len(self._active) < MOST_AT_ONCE)

    def _step(self, steps: Steps) -> None:
        self._due.discard(steps)
        try:
            self._active[steps] = next(steps)
        except StopIteration:
            self._active.pop(steps, None)
        except MpigaError as error:
            self._active.pop(steps, None)
            if SIGNALS.received or not isinstance(error, Interrupted):
                raise type(error)(f"{self._names[steps]}: {error}") from None
            self._stopped = error
        self._scheduler.collect(0, self._take)

    def _take(self, arrivals: list[Arrival]) -> None:
        for steps, scorer in self._active.items():
            if its_arrivals := [arrival for arrival in arrivals if scorer.owns(arrival.assignment)]:
                self._due.add(steps)
                scorer.take(its_arrivals)
