"""The run loop for a job that makes its own calls: ask, score, tell, save."""

import contextlib
from collections.abc import Iterator

from mpiga.drivers.chores import Chores, Saver
from mpiga.drivers.folders import Pruner
from mpiga.drivers.progress import Progress
from mpiga.drivers.reporter import Reporter
from mpiga.engine.round import Round
from mpiga.engine.run import Observer, Run
from mpiga.engine.stopping import NoScores
from mpiga.errors import BadInput, Interrupted, MpigaError
from mpiga.execution.pool import Ranks
from mpiga.execution.scheduler import Scheduler
from mpiga.execution.scorer import Scorer, Waiting
from mpiga.execution.world import World
from mpiga.fitness.calls import Fitness
from mpiga.fitness.read import Policy
from mpiga.settings.file import RunFile
from mpiga.store.lock import Lock
from mpiga.words import first_few


class RunOnRanks(Observer):
    """Puts a run, its scorer and the chores together. The driver passes reports to `scorer`."""

    def __init__(
        self, run: Run, scheduler: Scheduler, lock: Lock, progress: Progress, first_fitness: int = 0
    ) -> None:
        self.scorer = Scorer(scheduler, run, run.settings, first_fitness)
        self._run, self._scheduler, self._lock, self._progress = run, scheduler, lock, progress
        self._fitnesses = range(len(run.settings.fitnesses))
        if len(self._fitnesses) == 1:  # saved calls do not say whose they are
            scheduler.paces[first_fitness].recall(run.usage.durations)
        run.observe(self)
        self._reporter = Reporter(run, self.scorer, scheduler, progress)
        self._pruner = Pruner(run, self.scorer.limit_folders)
        self._saver = Saver(run, self._is_safe_to_save)
        chores = [self._reporter.report, self._pruner.prune_if_due, self._saver.save_if_due]
        self._chores = Chores(run, lock, chores)

    def steps(self) -> Waiting:
        """Take the run to its limit."""
        for _ in self._search():
            yield
            self._chores.do_if_due()

    def _search(self) -> Waiting:
        run, scorer = self._run, self.scorer
        yield from self._test_saved_scores()
        try:
            while wanted := run.ask():
                yield from scorer.score(wanted, until=run.is_out_of_time)
                if not run.is_out_of_time():
                    yield from scorer.rule_out_outage(self._retiring_fitnesses())
        except NoScores:
            yield from scorer.rule_out_outage(self._fitnesses)
            raise
        yield from scorer.rule_out_edits()
        yield from scorer.rule_out_outage(self._fitnesses_with_final_failures())

    @contextlib.contextmanager
    def finishing(self) -> Iterator[None]:
        """Around the steps: pack the run at their end, or save it if they are interrupted."""
        try:
            yield
        except Interrupted:
            with contextlib.suppress(MpigaError):
                self._lock.check()
                self._saver.save()
            raise
        self._lock.check()
        self._reporter.say_news()
        self._run.finish()
        self._pruner.prune(last=True)

    def round_opened(self, round: Round) -> None:
        self._scheduler.check_time_limit()

    def generation_closed(self) -> None:
        for fitness in self._fitnesses:
            self.scorer.health(fitness).close_generation()

    def _test_saved_scores(self) -> Waiting:
        if changed := first_few(self._run.settings.library.watch.unexplained):
            self._progress.say(f"{changed} may have changed: scoring a saved design again.")
            # Otherwise a fitness may have scores that only the open generation brings up.
            if all(map(self._run.scored_design, self._fitnesses)):
                yield from self.scorer.rule_out_edits()

    def _retiring_fitnesses(self) -> set[int]:
        """Those that have no generation after this one, whose calls would show that they work."""
        next_generation = self._run.generation + 1
        populations = self._run.settings.graph.populations
        needed = {p.search.fitness for p in populations if p.ends > next_generation}
        return set(self._fitnesses) - needed

    def _fitnesses_with_final_failures(self) -> list[int]:
        """At the end. A generation that `time` has cut keeps its scores, and not its failures."""
        if self._run.ended_by != "time":
            return list(self._fitnesses)
        healths = enumerate(map(self.scorer.health, self._fitnesses))
        return [n for n, health in healths if health.may_have_been_down or not health.has_worked]

    def _is_safe_to_save(self) -> bool:
        """A saved failure is final, so a later call must first show that the fitness works."""
        if self._run.settings.library.watch.since_saved:
            return False
        return not any(self.scorer.health(n).may_have_been_down for n in self._fitnesses)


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
