"""Run the search forward on guessed scores, and see which designs it asks for."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mpiga.engine.ledger import LedgerView
from mpiga.fitness.calls import Task
from mpiga.lookahead.estimates import Estimator
from mpiga.settings.stop import Stop
from mpiga.strategies.graph import Graph
from mpiga.strategies.search import Answer, Request
from mpiga.strategies.step import Step
from mpiga.table import byte_rows, take, widened

# For each future: how far its guesses stray from the likeliest, and the weight of its designs.
FUTURES = ((0.0, 1.3), (0.7, 1.0), (0.7, 1.0), (0.7, 1.0))
UNSCORED = 0.7  # designs for each rank, after which a future has looked far enough
REACH = 16  # designs asked for in one future, for each rank or each member of the population
DISCOUNT = 0.7  # of a design's worth, for each population's worth of designs before it


class Candidate(NamedTuple):
    """A design that some future asks for. Its `worth` grows with how likely and how soon."""

    request: Request
    row: int
    worth: float

    @property
    def task(self) -> Task:
        search, keys, designs = self.request
        design = take(designs, slice(self.row, self.row + 1))
        return search.task(byte_rows([keys[self.row]]), design)


Forecast = dict[bytes, Candidate]


class Forecaster:
    """Plays out several futures of a run, none of them past its limits."""

    def __init__(self, ledger: LedgerView, graph: Graph, stop: Stop) -> None:
        self.ledger = ledger
        self.estimators = [
            Estimator(ledger, search.genome, search.goal) for search in graph.searches
        ]
        self.generations = min(stop.generations or math.inf, graph.ends)
        self.evaluations = stop.evaluations or math.inf

    def forecast(self, step: Step, ranks: int) -> Iterator[Forecast | None]:
        """Yields None after each small piece of work, and at last the forecast."""
        forecast: Forecast = {}
        fitted = [estimator.fit() for estimator in self.estimators]
        if any(fitted):
            for error, weight in FUTURES:
                yield from _Future(self, forecast, error, weight).run(step.fork(), ranks, fitted)
        yield forecast


class _Future:
    """One possible future. Each unscored design that it asks for gains worth in `forecast`."""

    def __init__(
        self, forecaster: Forecaster, forecast: Forecast, error: float, weight: float
    ) -> None:
        self._forecaster, self._forecast = forecaster, forecast
        self._error, self._weight = error, weight
        self._ids: dict[bytes, int] = {}  # those that this future adds to the ledger's
        width = max(len(estimator.goal.needed) for estimator in forecaster.estimators)
        self._imagined = np.empty((0, width))  # their results
        self._unscored = 0

    def run(self, step: Step, ranks: int, fitted: list[bool]) -> Iterator[None]:
        forecaster = self._forecaster
        asked, slots = 0, step.graph.slots(step.generation)
        while asked < REACH * max(ranks, slots) and self._unscored < UNSCORED * ranks:
            if not (requests := step.ask()):
                if step.generation + 1 >= forecaster.generations or not any(step.survivors):
                    return
                step = step.following()
                yield
                continue
            worth = self._weight * DISCOUNT ** (asked / slots)
            answers = [
                self._answer(request, worth, fitted[request.search.fitness]) for request in requests
            ]
            if forecaster.ledger.evaluations + len(self._ids) >= forecaster.evaluations:
                return
            if not all(fitted[request.search.fitness] for request in requests):
                return  # nothing can be guessed of a fitness that has given no score yet
            asked += sum(len(request.keys) for request in requests)
            step.tell(answers)

    def _answer(self, request: Request, worth: float, fitted: bool) -> Answer:
        ledger, keys = self._forecaster.ledger, request.keys
        estimator = self._forecaster.estimators[request.search.fitness]
        entries = ledger.find(keys)
        ids = ledger.ids(entries)
        new_rows = []
        for row in (ids < 0).nonzero()[0].tolist():
            next_id = ledger.evaluations + len(self._ids)
            ids[row] = design = self._ids.setdefault(keys[row], next_id)
            if design == next_id:
                new_rows.append(row)
        rows = np.array(new_rows, int)
        missing = ~ledger.is_settled(entries[rows])
        values = ledger.values(entries[rows], estimator.goal)
        if fitted:
            unknown = take(request.designs, rows[missing])
            values[missing] = estimator.guess(unknown, self._imagined, self._error)
        for row in rows[missing & (ids[rows] < self._forecaster.evaluations)].tolist():
            earlier = self._forecast.get(keys[row])
            total = worth + earlier.worth if earlier else worth
            self._forecast[keys[row]] = Candidate(request, row, total)
        self._imagined = np.concatenate((self._imagined, widened(values, self._imagined)))
        self._unscored += int(missing.sum())
        return ids, estimator.values(ids, self._imagined)
