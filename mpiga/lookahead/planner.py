"""Keep idle ranks busy with the designs that the search is likely to ask for next.

Pilát and Neruda (2017) overlap generations by waiting only for a child's own parents. Here the
missing scores are guessed and the unchanged search is run forward, so it works for any strategy.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from time import process_time
from typing import NamedTuple

from mpiga.engine.round import Round
from mpiga.engine.run import Observer, Run
from mpiga.errors import MpigaError
from mpiga.execution.assignment import Purpose, Running
from mpiga.execution.pace import Pace
from mpiga.fitness.calls import Task
from mpiga.lookahead.forecast import Forecast, Forecaster
from mpiga.strategies.step import Step
from mpiga.table import row_bytes

WORTHWHILE = 0.01  # seconds a call, below which planning costs more than it gains
MANY = 32  # designs for each rank in one generation, from which the wait at its end is slight
STALE = 6  # forecasts in a row without a running guess, after which it is killed
# Guesses are allowed: so many a rank at first, and more for each used one and each evaluation.
TRIAL, REWARD, PROBING = 20, 30, 0.1
THINKING = 0.05  # the share of rank 0's time that planning may take, for each rank; half at most


class RanksNow(NamedTuple):
    """All that look-ahead sees of the ranks."""

    time: float
    running: Mapping[int, Running]  # by rank
    idle: int
    queued: int  # designs that the run has asked for, and that wait for a rank
    asked_at: float
    reports: int  # that have arrived so far
    pace: Pace  # of the slowest fitness in the round
    has_time: bool  # for another call
    crowding: float  # the most calls for each core, on any node
    restart: float  # the seconds that a rank loses when its call is cancelled


class Advice(NamedTuple):
    """What look-ahead would have the ranks do now."""

    wait: float  # seconds until it is worth asking again
    start: Sequence[Task] = ()  # guesses, one for each idle rank at most
    cancel: Sequence[int] = ()  # ranks


class LookAhead(Observer):
    """Advises which guesses to start and to cancel. It changes neither the run nor the ranks."""

    def __init__(self, run: Run, ranks: int) -> None:
        self.fitnesses = [0]  # of the latest round with new designs
        self._ledger, self._ranks = run.ledger, ranks
        self._forecaster = Forecaster(run.ledger, run.settings.graph, run.settings.stop)
        self._step: Step | None = None  # from which to look ahead, if that can pay
        self._forecasting: Iterator[Forecast | None] | None = None
        self._forecast: Forecast = {}
        self._offers: list[bytes] = []  # the forecast's keys, best last
        self._stale: dict[int, int] = {}  # forecasts in a row, by the number of the call
        self._reports_seen = -math.inf  # when the latest forecast began
        self._thought = 0.0  # its seconds
        self._rested_at = self._made_room_at = 0.0
        self._unused: set[bytes] = set()  # the keys of guesses that the search has not asked for
        self._allowance = float(TRIAL * ranks)  # of further guesses
        run.observe(self)

    def round_opened(self, round: Round) -> None:
        step = round.step
        can_pay = round.size < MANY * self._ranks and step.graph.can_be_guessed(step.generation)
        self._step = step if can_pay else None
        self._forecasting = None
        for new in round.new:
            used = self._unused.intersection(row_bytes(new.keys))
            self._unused -= used
            self._allowance += REWARD * len(used) + PROBING * len(new.keys)
            self._forecaster.estimators[new.search.fitness].observe(new.designs, new.entries)
        self.fitnesses = [new.search.fitness for new in round.new] or self.fitnesses

    def generation_closed(self) -> None:
        self._step = None

    def advise(self, ranks: RanksNow) -> Advice:
        soon = ranks.pace.mean / 8
        if ranks.queued:
            has_guesses = any(map(_is_guess, ranks.running.values()))
            return Advice(soon if has_guesses else math.inf, cancel=self._make_room(ranks))
        if not (self._step and self._allowance >= 1 and _could_pay(ranks) and ranks.has_time):
            return Advice(math.inf)
        if not _long_wait_ahead(ranks):
            return Advice(soon)
        has_new_forecast = self._think(self._step, ranks)
        start = self._best_offers(ranks)
        cancel = self._stale_guesses(ranks) if has_new_forecast else []
        return Advice(0 if self._forecasting else soon, start, cancel)

    def _think(self, step: Step, ranks: RanksNow) -> bool:
        """Take one small step of forecasting, so that rank 0 stays responsive. True at the last."""
        if not self._forecasting:
            news = ranks.reports - self._reports_seen
            starving = ranks.idle > len(self._offers) and news > 0
            is_due = starving or news >= max(2, self._ranks // 4)
            if not is_due or ranks.time < self._rested_at:
                return False
            self._forecasting = self._forecaster.forecast(step, self._ranks)
            self._reports_seen, self._thought = ranks.reports, 0.0
        began = process_time()
        try:
            forecast = next(self._forecasting)
        except MpigaError:  # a user's operator, on scores that may never be; a signal is met later
            forecast = {}
        seconds = process_time() - began
        self._thought += seconds
        if forecast is None:
            return False
        self._forecasting, self._forecast = None, forecast
        self._offers = sorted(forecast, key=lambda key: forecast[key].worth)
        share = min(0.5, THINKING * self._ranks)
        self._rested_at = ranks.time + seconds + self._thought * (1 / share - 1)
        return True

    def _best_offers(self, ranks: RanksNow) -> list[Task]:
        """For each idle rank, a design that no call has had yet."""
        tasks: list[Task] = []
        if not (ranks.idle and self._offers):
            return tasks
        running = {
            key for call in ranks.running.values() for key in row_bytes(call.assignment.task.keys)
        }
        while len(tasks) < ranks.idle and self._offers and self._allowance >= 1:
            key = self._offers.pop()
            entry = self._ledger.find([key])[0]
            is_tried = self._ledger.is_settled(entry) or entry in self._ledger.failed_so_far
            if not is_tried and key not in running:
                tasks.append(self._forecast[key].task)
                self._unused.add(key)
                self._allowance -= 1
        return tasks

    def _guesses(self, ranks: RanksNow) -> list[tuple[float, int]]:
        """The worth and the rank of each running guess, the least first."""
        guesses = []
        for rank, call in ranks.running.items():
            if _is_guess(call) and not call.cancelled:
                candidate = self._forecast.get(call.assignment.task.keys.tobytes())
                guesses.append((candidate.worth if candidate else 0.0, rank))
        return sorted(guesses)

    def _stale_guesses(self, ranks: RanksNow) -> list[int]:
        """The ranks whose guess no forecast holds any more, as far as there are better offers."""
        if ranks.pace.mean <= 5 * ranks.restart:
            return []
        dropped = {
            rank: ranks.running[rank].number for worth, rank in self._guesses(ranks) if not worth
        }
        self._stale = {number: self._stale.get(number, 0) + 1 for number in dropped.values()}
        replaceable = list(dropped)[: len(self._offers)]
        return [rank for rank in replaceable if self._stale[dropped[rank]] >= STALE]

    def _make_room(self, ranks: RanksNow) -> list[int]:
        """The ranks whose guesses hold up real work. Only a long wait is worth a kill."""
        patience = ranks.pace.median / 4 + ranks.restart
        if ranks.time <= max(ranks.asked_at, self._made_room_at) + patience:
            return []
        self._made_room_at = ranks.time
        return [rank for _, rank in self._guesses(ranks)[: ranks.queued]]


def _is_guess(call: Running) -> bool:
    return call.assignment.purpose is Purpose.GUESS


def _could_pay(ranks: RanksNow) -> bool:
    is_contended = ranks.crowding > 1 and ranks.pace.cpu_share * ranks.crowding > 0.4
    return ranks.pace.mean >= WORTHWHILE and not is_contended


def _long_wait_ahead(ranks: RanksNow) -> bool:
    """Whether ranks may stand idle: not if the calls are equally long, and all about to end."""
    pace = ranks.pace
    if pace.long > 1.25 * pace.median:
        return True
    ages = [ranks.time - call.sent for call in ranks.running.values() if not _is_guess(call)]
    return any(abs(age - pace.median) > 0.3 * pace.median for age in ages)
