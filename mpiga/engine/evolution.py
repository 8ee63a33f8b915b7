"""The run loop: ask, score, tell, save."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from mpiga.engine import folders, stopping
from mpiga.engine.progress import Progress, Snapshot
from mpiga.engine.record import Record
from mpiga.errors import Interrupted
from mpiga.fitness.command import Command
from mpiga.scoring.dispatch import Dispatcher
from mpiga.scoring.estimates import Estimator
from mpiga.scoring.forecast import Forecaster
from mpiga.scoring.lookahead import LookAhead
from mpiga.scoring.pool import Pool
from mpiga.signals import SIGNALS
from mpiga.strategies.step import Request, Step
from mpiga.table import Array, byte_rows, take
from mpiga.words import slow_call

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
        pulse: Callable[[float, list[dict[str, Any]]], None],
    ) -> None:
        self.record, self.pool, self.progress, self.pulse = record, pool, progress, pulse
        settings = record.settings
        self.stop, self.fitness = settings.stop, settings.fitness
        self.dispatcher = Dispatcher(
            pool,
            record.ledger,
            settings.policy,
            self.fitness.vectorized,
            record.add_calls,
            self._tick,
        )
        self.dispatcher.pace.recall(record.usage.durations)
        self.dispatcher.failures.earlier = record.failed_before
        self.dispatcher.failures.proven = record.proven
        self.look_ahead = None
        if settings.policy.look_ahead and not pool.in_rank and self.dispatcher.capacity > 1:
            estimator = Estimator(record.ledger, record.search.genome)
            forecaster = Forecaster(estimator, self.stop.generations, self.stop.evaluations)
            self.look_ahead = LookAhead(self.dispatcher, forecaster)
        record.usage.begin_job(self.dispatcher.capacity)
        self._began = pool.now() - spent
        self._asked: Array = np.empty(0, int)  # the entries being scored
        self._saved_stage: tuple[int, int] | None = None
        self._saved_calls = 0
        self._saved_at = self._next_save = self._next_chores = self._next_prune = -math.inf
        self._doubt = 0  # the number of the last failed job of a closed generation
        self._named: set[int] = set()

    @property
    def elapsed(self) -> float:
        return self.pool.now() - self._began

    def run(self) -> str:
        """Evolve until a limit is met, and name it."""
        record = self.record
        try:
            # A generation that `time` has cut is taken up again, for what it had scored.
            while not (
                reason := stopping.ended_by(self.stop, record, 0 if record.asked else self.elapsed)
            ):
                self._mind_the_deadline()
                step = record.next_step()
                self._chores()
                while request := step.ask():
                    entries = record.ledger.entries(request.keys)
                    if not self._score(step, request, entries):
                        return "evaluations"
                    step.tell(record.ledger.id[entries], record.ledger.values(entries))
                record.close(step)
                self._doubt = self.dispatcher.failures.last_failure
        except _OutOfTime:
            return "time"
        return reason

    def _score(self, step: Step, request: Request, entries: Array) -> bool:
        """Score and adopt the new designs. False if `stop.evaluations` cuts them short."""
        ledger, dispatcher = self.record.ledger, self.dispatcher
        new = ledger.unused(entries)
        rows = new[: self.stop.evaluations and self.stop.evaluations - ledger.evaluations]
        if not len(rows):
            return not len(new)
        designs, self._asked = take(request.designs, rows), entries[rows]
        if not self._saved_stage:  # which also begins the journal
            self.save()
        if self.look_ahead:
            self.look_ahead.begin(step, designs, self._asked)
        job = step.search.job(byte_rows(request.keys).take(rows, axis=0), designs)
        try:
            if stopping.out_of_time(self.stop, self.elapsed) and ledger.call[self._asked].min() < 0:
                raise _OutOfTime
            dispatcher.score(self._asked, job, self.look_ahead)
        except _OutOfTime:
            scored = (~np.isnan(ledger.values(self._asked)[:, 0])).nonzero()[0]
            self.record.adopt(take(designs, scored), self._asked[scored], {})
            raise
        self.record.adopt(designs, self._asked, dispatcher.failures.pending)
        return len(rows) == len(new)

    def _tick(self) -> None:
        SIGNALS.check()
        if self.dispatcher.missing:
            if stopping.out_of_time(self.stop, self.elapsed):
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
            self.pulse(self.elapsed, self.record.usage.slow)
            self.progress.update(self.snapshot)
            if isinstance(self.fitness, Command) and now >= self._next_prune:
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

    def save_if_sure(self) -> None:
        """A saved failure is final, so wait for a later call to show that the fitness works."""
        if self._doubt <= self.dispatcher.failures.last_success:
            self.save()

    def save(self) -> None:
        began = time.monotonic()
        self.record.checkpoint.publish(self.record.head(self.elapsed))
        self._saved_stage, self._saved_calls = self._stage, self.record.ledger.calls
        self._saved_at = self.pool.now()
        self._next_save = self._saved_at + max(SAVE_EVERY, 20 * (time.monotonic() - began))

    def prune(self, last: bool = False) -> None:
        if isinstance(command := self.fitness, Command):
            self.dispatcher.bar = folders.bar(self.record, command.keep)
            folders.prune(command.kept, command.keep, self.record, set(self._asked.tolist()), last)

    def _name_slow_calls(self, now: float) -> None:
        pace, running = self.dispatcher.pace, self.dispatcher.running
        for rank, task in running.items() if pace.median else ():
            took = now - task.sent
            if took < max(1, SLOW * pace.median * len(task.entries)):
                continue
            if task.wanted and task.number not in self._named:
                self._named.add(task.number)
                key = task.job.keys[0].tobytes().hex()
                call = {"rank": rank, "key": key, "median": pace.median, "start": task.sent}
                self.record.usage.slow = [*self.record.usage.slow[-19:], call]
                self.progress.say(slow_call(call, took))

    def snapshot(self) -> Snapshot:
        record, dispatcher = self.record, self.dispatcher
        within = 1 - dispatcher.missing / len(self._asked) if dispatcher.missing else 0.0
        evaluations = record.ledger.evaluations + round(within * len(self._asked))
        done = stopping.share_done(
            self.stop, len(record.history) + within, evaluations, self.elapsed
        )
        return Snapshot(
            len(record.history),
            self.stop.generations,
            self._standing(),
            record.ledger.calls,
            len(record.failed_ids) + len(dispatcher.failures.pending),
            len(dispatcher.running),
            dispatcher.capacity,
            done,
        )

    def _standing(self) -> str:
        goal, lines = self.record.search.goal, self.record.history.lines
        if goal.several:
            return f"hypervolume {lines[-1]['hypervolume'] if lines else 0:.6g}"
        best = self.record.leaders.table
        if not best or best["violation"][0]:
            return "best none"
        return f"best {goal.fitness(best['objectives'])[0]:.6g}"
