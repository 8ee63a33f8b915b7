"""The driver of `mpirun python -m mpiga run.toml`: one run, with all ranks to itself."""

from mpiga.drivers.job import taken_up
from mpiga.drivers.on_ranks import RunOnRanks, loaded
from mpiga.drivers.opening import Flags, Opening, locked_if_unfinished
from mpiga.drivers.progress import Progress
from mpiga.engine.run import Run
from mpiga.execution.scheduler import TICK, Scheduler, TimeLimit
from mpiga.execution.scorer import Scorer
from mpiga.execution.world import World
from mpiga.lookahead.planner import LookAhead, RanksNow
from mpiga.settings.file import RunFile
from mpiga.store.lock import Lock
from mpiga.words import counted, shown


def lead(world: World, run_file: RunFile, flags: Flags, progress: Progress, began: float) -> None:
    """Bring the run to its end, or raise why not. `began` is when the job's time started."""
    with locked_if_unfinished(run_file, flags) as (opening, lock):
        if not lock:
            return
        settings = opening.settings
        with loaded(world, settings.fitnesses, settings.policy, run_file) as pool:
            scheduler = Scheduler(pool, settings.fitnesses, TimeLimit(began, flags.time_limit))
            drive(opening, lock, scheduler, progress)


def drive(opening: Opening, lock: Lock, scheduler: Scheduler, progress: Progress) -> None:
    """The part of `lead` that takes any pool of ranks, such as a simulated one."""
    with taken_up(opening, lock, progress, scheduler.capacity, scheduler.now) as run:
        on_ranks = RunOnRanks(run, scheduler, lock, progress)
        scorer = on_ranks.scorer
        look_ahead = None
        is_wanted = run.settings.policy.look_ahead and run.settings.graph.is_ever_guessed
        if is_wanted and scheduler.can_cancel and scheduler.capacity > 1:
            look_ahead = LookAhead(run, scheduler.capacity)
        progress.say(
            _greeting(run, lock, scheduler.capacity, bool(opening.saved), bool(look_ahead))
        )
        with on_ranks.finishing():
            try:
                for _ in on_ranks.steps():
                    wait = _follow(look_ahead, scheduler, scorer) if look_ahead else TICK
                    scheduler.collect(wait, scorer.take)
            finally:
                scheduler.wind_down(scorer.take)


def _follow(look_ahead: LookAhead, scheduler: Scheduler, scorer: Scorer) -> float:
    """Do as look-ahead advises, and give the seconds until it wants to be asked again."""
    if scorer.vetting.is_busy:
        return TICK
    fitness = max(look_ahead.fitnesses, key=lambda number: scheduler.paces[number].mean)
    advice = look_ahead.advise(
        RanksNow(
            time=scheduler.now(),
            running=scheduler.running,
            idle=scheduler.idle,
            queued=scorer.queued,
            asked_at=scorer.asked_at,
            reports=scheduler.reports,
            pace=scheduler.paces[fitness],
            has_time=scheduler.has_time(fitness),
            crowding=scheduler.crowding,
            restart=scheduler.restart,
        )
    )
    for task in advice.start:
        scorer.guess(task)
    for rank in advice.cancel:
        scheduler.cancel(rank)
    return min(TICK, advice.wait)


def _greeting(run: Run, lock: Lock, ranks: int, resumed: bool, looks_ahead: bool) -> str:
    graph, resolved = run.settings.graph, run.settings.resolved
    designs = graph.slots(run.generation)
    start = f"Starting {shown(lock.paths.head)}"
    if resumed:
        done = f"{counted(run.generation, 'generation')} and {counted(run.ledger.calls, 'call')}"
        start = f"Resuming {shown(lock.paths.head)} after {done}"
    size = f"population {designs:,}"
    if graph.named:
        size = f"{counted(len(graph.populations), 'population')} with {designs:,} designs at work"
    search = f"seed {resolved['seed']}, algorithm {run.settings.algorithms}, {size}"
    greeting = f"{start}: {search}, {counted(ranks, 'call')} at a time."
    if not resumed and (advice := graph.idle_advice(ranks)):
        greeting += f" {advice}."
    if not looks_ahead:
        return greeting
    children = resolved["algorithm"].get("children")
    at_a_time = children if isinstance(children, int) else designs
    extra = "about 30% more" if at_a_time > ranks else "several times as many"
    return (
        f"{greeting}\nLook-ahead is on: idle ranks score likely future designs, so extra calls "
        f"may run ({extra}). The result is the same."
    )
