"""Keep idle ranks busy with the designs that the search is likely to ask for next.

Pilát and Neruda (2017) overlap generations by waiting only for a child's own parents. Here the
missing scores are guessed and the unchanged search is run forward, so it works for any strategy.
"""

import math
import time
from collections.abc import Iterator

from mpiga.errors import MpigaError
from mpiga.execution.assignment import Assignment
from mpiga.execution.dispatch import Dispatcher
from mpiga.lookahead.forecast import Forecaster, Plan
from mpiga.strategies.step import Step
from mpiga.table import Table

WORTHWHILE = 0.01  # seconds a call, below which planning costs more than it gains
MANY = 32  # designs for each rank in one generation, from which the wait at its end is slight
STALE = 6  # plans in a row without a running guess, after which it is killed
THINKING = 0.05  # the share of rank 0's time that planning may take, for each rank; half at most


class LookAhead:
    def __init__(self, dispatcher: Dispatcher, forecaster: Forecaster) -> None:
        self.dispatcher, self._forecaster = dispatcher, forecaster
        self._step: Step | None = None
        self._plan: Plan = {}
        self._offers: list[bytes] = []  # the plan's keys, best last
        self._stale: dict[int, int] = {}  # plans in a row, by the number of the job
        self._planning: Iterator[Plan | None] | None = None
        self._planned_at = -math.inf  # in reports
        self._rested_at = 0.0
        self._reviewed = self._thought = 0.0

    def begin(self, step: Step, wanted: list[tuple[Assignment, Table]]) -> None:
        """The search has asked for these new designs."""
        count = sum(len(task.entries) for task, _ in wanted)
        self._step = step if count < MANY * self.dispatcher.capacity else None
        self._planning = None
        for task, designs in wanted:
            self._forecaster.estimators[task.job.fitness].observe(designs, task.entries)

    def attend(self) -> float:
        """Give idle ranks guesses, cancel bad ones, and say how soon to come back."""
        dispatcher = self.dispatcher
        soon = dispatcher.pace.mean / 8
        if dispatcher.queue:
            return soon if self._make_room() else math.inf
        if not (self._step and self._could_pay() and dispatcher.has_time()):
            return math.inf
        if not self._long_wait_ahead():
            return soon
        self._hand_out()
        return 0 if self._think(self._step) else soon

    def _could_pay(self) -> bool:
        pace, pool = self.dispatcher.pace, self.dispatcher.pool
        contended = pool.crowding > 1 and pace.cpu_share * pool.crowding > 0.4
        return pace.mean >= WORTHWHILE and not contended

    def _long_wait_ahead(self) -> bool:
        """Not so when the calls are equally long, and all about to end."""
        pace, now = self.dispatcher.pace, self.dispatcher.pool.now()
        if pace.long > 1.25 * pace.median:
            return True
        ages = [now - task.sent for task in self.dispatcher.running.values() if task.wanted]
        return any(abs(age - pace.median) > 0.3 * pace.median for age in ages)

    def _hand_out(self) -> None:
        dispatcher, ledger = self.dispatcher, self.dispatcher.ledger
        if not (dispatcher.idle and self._offers):
            return
        taken = {int(task.entries[0]) for task in dispatcher.running.values()}
        while dispatcher.idle and self._offers:
            key = self._offers.pop()
            entries = ledger.entries([key])
            entry = int(entries[0])
            if (
                ledger.call[entry] < 0
                and entry not in taken
                and entry not in dispatcher.failed_before
            ):
                task = Assignment(entries, self._plan[key].task, guess=True, wanted=False)
                dispatcher.start(dispatcher.idle.popleft(), task)

    def _think(self, step: Step) -> bool:
        """Take one small step of planning, so that rank 0 stays responsive. True if more remain."""
        dispatcher = self.dispatcher
        if not self._planning:
            news = dispatcher.reports - self._planned_at
            starving = dispatcher.idle and news > 0
            due = starving or news >= max(2, dispatcher.capacity // 4)
            if not due or dispatcher.pool.now() < self._rested_at:
                return False
            self._planning = self._forecaster.plan(step, dispatcher.capacity)
            self._planned_at, self._thought = dispatcher.reports, 0.0
        began = time.process_time()
        try:
            plan = next(self._planning)
        except MpigaError:  # a user's operator, on scores that may never be; a signal is met later
            plan = {}
        self._thought += time.process_time() - began
        if plan is None:
            return True
        self._planning, self._plan = None, plan
        self._offers = sorted(plan, key=lambda key: plan[key].worth)
        share = min(0.5, THINKING * dispatcher.capacity)
        self._rested_at = dispatcher.pool.now() + self._thought * (1 / share - 1)
        self._hand_out()
        self._drop_stale()
        return False

    def _guesses(self) -> list[tuple[float, int]]:
        """The worth and the rank of each running guess, the least first."""
        return sorted(
            (self._plan[key].worth if (key := task.job.keys.tobytes()) in self._plan else 0.0, rank)
            for rank, task in self.dispatcher.running.items()
            if not task.wanted and not task.cancelled
        )

    def _drop_stale(self) -> None:
        """A guess that no forecast holds any more gives way to one that does."""
        if self.dispatcher.pace.mean > 5 * self.dispatcher.pool.restart:
            stale = [rank for worth, rank in self._guesses() if not worth]
            numbers = {rank: self.dispatcher.running[rank].number for rank in stale}
            self._stale = {number: self._stale.get(number, 0) + 1 for number in numbers.values()}
            for rank in stale[: len(self._offers)]:
                if self._stale[numbers[rank]] >= STALE:
                    self.dispatcher.cancel(rank)

    def _make_room(self) -> bool:
        """Real work waits, perhaps for guesses. Only a long wait is worth a kill."""
        dispatcher, now = self.dispatcher, self.dispatcher.pool.now()
        patience = dispatcher.pace.median / 4 + dispatcher.pool.restart
        if now > max(dispatcher.asked_at, self._reviewed) + patience:
            self._reviewed = now
            waiting = sum(len(task.entries) for task in dispatcher.queue)
            for _, rank in self._guesses()[:waiting]:
                dispatcher.cancel(rank)
        return not all(task.wanted for task in dispatcher.running.values())
