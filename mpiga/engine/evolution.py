"""The run loop: ask, score, tell, save."""

import math
import time
from collections.abc import Callable

import numpy as np

from mpiga.drivers import folders
from mpiga.drivers.progress import Progress, Snapshot
from mpiga.engine import stopping
from mpiga.engine.ledger import Ledger
from mpiga.engine.record import Record
from mpiga.errors import Interrupted, RunFailed
from mpiga.execution.assignment import Assignment
from mpiga.execution.dispatch import Dispatcher, Waiting
from mpiga.execution.pool import Pool
from mpiga.execution.vetting import Vetting
from mpiga.fitness.answers import not_saved
from mpiga.lookahead.forecast import Forecaster
from mpiga.lookahead.planner import LookAhead
from mpiga.signals import SIGNALS
from mpiga.store.state import SlowCall
from mpiga.strategies.search import Request
from mpiga.strategies.step import Step
from mpiga.table import Array, Table, byte_rows, take
from mpiga.words import counted, first_few

SAVE_EVERY = 1.0  # seconds, at the most; the journal holds what comes between
SAVE_CALLS_EVERY = 60.0  # so that `show` is up to date within a long generation
CHORES_EVERY = 0.05
SLOW = 10  # times the median, from which a call is named


class _OutOfTime(Exception):
    """`stop.time` is spent."""


class Evolution:
    """`pulse` is told now and then the time spent and the slow calls, and may raise to stop."""

    def __init__(
        self,
        record: Record,
        pool: Pool,
        progress: Progress,
        spent: float,
        pulse: Callable[[float, list[SlowCall]], None],
        dispatcher: type[Dispatcher] = Dispatcher,
    ) -> None:
        self.record, self.pool, self.progress, self.pulse = record, pool, progress, pulse
        settings = record.settings
        self.stop = stop = settings.stop
        self.watch = settings.library.watch
        self.vetting = Vetting(self.watch, record.ledger, settings.fitnesses, record.save_notes)
        self.dispatcher = dispatcher(
            pool, record.ledger, settings.policy, self.vetting, record.add_calls, self._tick
        )
        if len(settings.fitnesses) == 1:  # calls do not say whose they are
            self.dispatcher.pace.recall(record.usage.durations)
        self.dispatcher.failed_before = record.failed_before
        for fitness, job in record.proven.items():
            self.dispatcher.failures[fitness].proven.append(job)
        self.look_ahead = None
        if settings.policy.look_ahead and not pool.in_rank and self.dispatcher.capacity > 1:
            forecaster = Forecaster(record.ledger, record.graph, stop.generations, stop.evaluations)
            self.look_ahead = LookAhead(self.dispatcher, forecaster)
        record.usage.begin_job(self.dispatcher.capacity)
        self._began = pool.now() - spent
        self._asked: Array = np.empty(0, int)  # the entries being scored
        self._saved_stage: tuple[int, int] | None = None
        self._saved_calls = 0
        self._saved_at = self._next_save = self._next_chores = self._next_prune = -math.inf
        self._doubts: list[int] = []  # each fitness's last failed job of a closed generation
        self._named: set[int] = set()
        self._told: set[str] = set()  # lines of the log
        self._ending = False  # whether the search has stopped, and only tests of the fitness remain

    @property
    def elapsed(self) -> float:
        return self.pool.now() - self._began

    def run(self) -> str:
        return self.dispatcher.drive(self.steps())

    def steps(self) -> Waiting[str]:
        """Evolve until a limit is met, and name it."""
        record = self.record
        try:
            if self.watch.unexplained:
                changed = first_few(self.watch.unexplained)
                self.progress.say(f"{changed} may have changed: scoring a saved design again.")
                # Otherwise a fitness may have scores that only the open generation brings up.
                if len(record.proven) == len(record.settings.fitnesses):
                    yield from self.dispatcher.vet()
            # A generation that `time` has cut is taken up again, for what it had scored.
            while not (
                reason := stopping.ended_by(self.stop, record, 0 if record.asked else self.elapsed)
            ):
                self._mind_the_deadline()
                step = record.next_step()
                self._chores()
                while requests := step.ask():
                    entries = [record.ledger.entries(request.keys) for request in requests]
                    if not (yield from self._score(step, requests, entries)):
                        yield from self._confirm(ending=True)
                        return "evaluations"
                    step.tell(
                        [
                            record.ledger.answer(own, request.search.goal)
                            for request, own in zip(requests, entries, strict=True)
                        ]
                    )
                record.close(step)
                self._doubts = [own.last_failure for own in self.dispatcher.failures]
                yield from self._confirm(ending=False)
            yield from self._confirm(ending=True)
        except _OutOfTime:
            self._ending = True
            self.dispatcher.drop_round()
            for number, failures in enumerate(self.dispatcher.failures):
                if number in self._unconfirmed or not failures.proven:
                    yield from self.dispatcher.confirm(number)
            return "time"
        return reason

    def _confirm(self, ending: bool) -> Waiting[None]:
        """Make sure of each fitness that has made its last call, and of some design's score."""
        record = self.record
        if ending:
            self._ending = True
            yield from self.dispatcher.vet()
        for number, failures in enumerate(self.dispatcher.failures):
            if failures.in_doubt and (ending or not self._has_work_left(number)):
                yield from self.dispatcher.confirm(number, self.look_ahead)
        if not record.has_scores and stopping.nothing_will_score(record, ending):
            for number in range(len(self.dispatcher.failures)):
                yield from self.dispatcher.confirm(number)
            raise RunFailed(
                f"none of {counted(record.ledger.evaluations, 'design')} has a finite score. In "
                "place of infinity, give a result that shows how far off a design is, and a limit "
                "for it; or name a good design in algorithm.start. Then start again with --fresh."
            )

    def _has_work_left(self, fitness: int) -> bool:
        populations, generation = self.record.graph.populations, len(self.record.history)
        return any(own.search.fitness == fitness and own.ends > generation for own in populations)

    def _score(self, step: Step, requests: list[Request], entries: list[Array]) -> Waiting[bool]:
        """Score and adopt the new designs. False if `stop.evaluations` cuts them short."""
        record, ledger = self.record, self.record.ledger
        wanted, whole = _new_designs(requests, entries, ledger, self.stop.evaluations)
        if not wanted:
            return whole
        self._asked = np.concatenate([task.entries for task, _ in wanted])
        if not self._saved_stage:  # which also begins the journal
            self.save()
        if self.look_ahead:
            self.look_ahead.begin(step, wanted)
        try:
            if stopping.out_of_time(self.stop, self.elapsed) and ledger.call[self._asked].min() < 0:
                raise _OutOfTime
            yield from self.dispatcher.score([task for task, _ in wanted], self.look_ahead)
        except _OutOfTime:
            for task, designs in wanted:
                search = record.graph.searches[task.job.fitness]
                scored = np.flatnonzero(~np.isnan(ledger.values(task.entries, search.goal)[:, 0]))
                record.adopt(search, take(designs, scored), task.entries[scored], {})
            raise
        for task, designs in wanted:
            search, failures = (
                record.graph.searches[task.job.fitness],
                self.dispatcher.failures[task.job.fitness],
            )
            record.adopt(search, designs, task.entries, failures.pending)
        return whole

    def _tick(self) -> None:
        SIGNALS.check()
        if self.dispatcher.missing:
            if not self._ending and stopping.out_of_time(self.stop, self.elapsed):
                raise _OutOfTime
            self._mind_the_deadline()
        self._chores()

    def _mind_the_deadline(self) -> None:
        if self.pool.now() >= self.dispatcher.deadline:
            raise Interrupted("stopped at this job's time limit.")

    def _chores(self) -> None:
        SIGNALS.check()
        if (now := self.pool.now()) >= self._next_chores:
            self._next_chores = now + CHORES_EVERY
            self._name_slow_calls(now)
            self._tell_news()
            self.pulse(self.elapsed, self.record.usage.slow)
            self.progress.update(self.snapshot)
            if now >= self._next_prune:
                self.prune()
                self._next_prune = now + max(0.5, 20 * (self.pool.now() - now))
            self.record.checkpoint.sync()
            stale = (
                self.record.ledger.calls > self._saved_calls
                and now > self._saved_at + SAVE_CALLS_EVERY
            )
            if now >= self._next_save and (self._stage != self._saved_stage or stale):
                self.save_if_sure()

    @property
    def _stage(self) -> tuple[int, int]:
        """Generations closed, and rounds asked for in the next."""
        return len(self.record.history), len(self.record.asked)

    @property
    def _unconfirmed(self) -> list[int]:
        """The fitnesses of which no call has worked since a failure in a closed generation."""
        pairs = enumerate(zip(self._doubts, self.dispatcher.failures, strict=False))
        return [number for number, (failed, failures) in pairs if failed > failures.last_success]

    def save_if_sure(self) -> None:
        """A saved failure is final, so wait for a later call to show that the fitness works."""
        if not (self._unconfirmed or self.watch.since_saved):
            self.save()

    def save(self) -> None:
        began = time.monotonic()
        self.record.checkpoint.publish(self.record.head(self.elapsed))
        self._saved_stage, self._saved_calls = self._stage, self.record.ledger.calls
        self._saved_at = self.pool.now()
        self._next_save = self._saved_at + max(SAVE_EVERY, 20 * (time.monotonic() - began))

    def finish(self, reason: str) -> None:
        self._tell_news()
        self.record.end_job()
        self.record.checkpoint.finish(self.record.head(self.elapsed, reason))
        self.prune(last=True)

    def prune(self, last: bool = False) -> None:
        record = self.record
        for number, fitness in enumerate(record.settings.fitnesses):
            if fitness.folders:
                leaders = record.standings.by_fitness[number]
                self.dispatcher.bars[number] = folders.bar(leaders, fitness.folders.keep)
                folders.prune(fitness.folders, leaders, record, set(self._asked.tolist()), last)

    def _name_slow_calls(self, now: float) -> None:
        for rank, task in self.dispatcher.running.items():
            pace, took = self.dispatcher.paces[task.job.fitness], now - task.sent
            if not pace.median or took < max(1, SLOW * pace.median * len(task.entries)):
                continue
            if task.wanted and task.number not in self._named:
                self._named.add(task.number)
                key = task.job.keys[0].tobytes().hex()
                call = SlowCall(rank, key, pace.median, task.sent)
                self.record.usage.slow = [*self.record.usage.slow[-19:], call]
                self.progress.say(call.in_words(took))

    def _tell_news(self) -> None:
        news = list(self.vetting.findings)
        if self.dispatcher.unsaved:
            news.append(f"Not saved: {not_saved(self.dispatcher.unsaved)}.")
        for line in news:
            if line not in self._told:
                self._told.add(line)
                self.progress.say(line)

    def snapshot(self) -> Snapshot:
        record, dispatcher = self.record, self.dispatcher
        within = 1 - dispatcher.missing / len(self._asked) if dispatcher.missing else 0.0
        evaluations = record.ledger.evaluations + round(within * len(self._asked))
        done = stopping.share_done(
            self.stop, record.graph.ends, len(record.history) + within, evaluations, self.elapsed
        )
        return Snapshot(
            len(record.history),
            self.stop.generations,
            record.standings.in_words(),
            record.ledger.calls,
            len(record.failed_ids) + sum(len(own.pending) for own in dispatcher.failures),
            len(dispatcher.running),
            dispatcher.capacity,
            done,
        )


def _new_designs(
    requests: list[Request], entries: list[Array], ledger: Ledger, limit: int | None
) -> tuple[list[tuple[Assignment, Table]], bool]:
    """Those that the search has never used, as far as the limit goes, and whether that is all."""
    wanted, whole, left = [], True, limit and limit - ledger.evaluations
    for (search, keys, designs), own in zip(requests, entries, strict=True):
        new = ledger.unused(own)
        if len(rows := new[:left]):
            designs = take(designs, rows)
            wanted.append(
                (
                    Assignment(own[rows], search.task(byte_rows(keys).take(rows, axis=0), designs)),
                    designs,
                )
            )
        whole, left = whole and len(rows) == len(new), left and left - len(rows)
    return wanted, whole
