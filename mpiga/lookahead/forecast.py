"""Run the search forward on guessed scores, and see which designs it asks for."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat

import numpy as np

from mpiga.engine.ledger import Ledger
from mpiga.fitness.calls import Task
from mpiga.lookahead.estimates import Estimator
from mpiga.strategies.graph import Graph
from mpiga.strategies.search import Answer, Request
from mpiga.strategies.step import Step
from mpiga.table import byte_rows, take, widened

# For each future: how far its guesses stray from the likeliest, and the weight of its designs.
FUTURES = ((0.0, 1.3), (0.7, 1.0), (0.7, 1.0), (0.7, 1.0))
UNSCORED = 0.7  # designs for each rank, after which a future has looked far enough
REACH = 16  # designs asked for in one future, for each rank or each member of the population
DISCOUNT = 0.7  # of a design's worth, for each population's worth of designs before it


@dataclass(slots=True)
class Candidate:
    request: Request
    row: int
    worth: float = 0.0

    @property
    def task(self) -> Task:
        search, keys, designs = self.request
        return search.task(
            byte_rows([keys[self.row]]), take(designs, slice(self.row, self.row + 1))
        )


Plan = dict[bytes, Candidate]


class Forecaster:
    """It never looks past the run's limits on `generations` and `evaluations`."""

    def __init__(
        self, ledger: Ledger, graph: Graph, generations: int | None, evaluations: int | None
    ) -> None:
        self.ledger = ledger
        self.estimators = [Estimator(ledger, own.genome, own.goal) for own in graph.searches]
        self.generations = min(generations or math.inf, graph.ends)
        self.evaluations = evaluations or math.inf

    def plan(self, step: Step, ranks: int) -> Iterator[Plan | None]:
        """Yields None after each small piece of work, and at last the plan."""
        plan: Plan = {}
        fitted = [estimator.fit() for estimator in self.estimators]
        if any(fitted):
            for doubt, weight in FUTURES:
                yield from _Future(self, plan, doubt, weight).run(step.fork(), ranks, fitted)
        yield plan


class _Future:
    """One possible future. Each unscored design that it asks for gains worth in `plan`."""

    def __init__(self, forecaster: Forecaster, plan: Plan, doubt: float, weight: float) -> None:
        self.forecaster, self.plan, self.doubt, self.weight = forecaster, plan, doubt, weight
        self.ids: dict[bytes, int] = {}  # those that this future adds to the ledger's
        width = max(len(estimator.goal.needed) for estimator in forecaster.estimators)
        self.imagined = np.empty((0, width))
        self.unscored = 0

    def run(self, step: Step, ranks: int, fitted: list[bool]) -> Iterator[None]:
        limits = self.forecaster
        asked, slots = 0, step.graph.slots(step.generation)
        while asked < REACH * max(ranks, slots) and self.unscored < UNSCORED * ranks:
            if not (requests := step.ask()):
                if step.generation + 1 >= limits.generations or not any(step.survivors):
                    return
                step = step.following()
                yield
                continue
            worth = self.weight * DISCOUNT ** (asked / slots)
            answers = [self._answer(own, worth, fitted[own.search.fitness]) for own in requests]
            spent = limits.ledger.evaluations + len(self.ids) >= limits.evaluations
            if spent or not all(fitted[own.search.fitness] for own in requests):
                return  # nothing can be guessed of a fitness that has given no score yet
            asked += sum(len(own.keys) for own in requests)
            step.tell(answers)

    def _answer(self, request: Request, worth: float, fitted: bool) -> Answer:
        ledger, keys = self.forecaster.ledger, request.keys
        estimator = self.forecaster.estimators[request.search.fitness]
        entries = np.fromiter(map(ledger.index.get, keys, repeat(-1)), int, len(keys))
        told = np.where(entries < 0, -1, ledger.id[entries])
        fresh = []
        for row in (told < 0).nonzero()[0].tolist():
            number = ledger.evaluations + len(self.ids)
            told[row] = known = self.ids.setdefault(keys[row], number)
            if known == number:
                fresh.append(row)
        rows = np.array(fresh, int)
        missing = (entries[rows] < 0) | (ledger.call[entries[rows]] < 0)
        values = ledger.values(entries[rows], estimator.goal)
        if fitted:
            unknown = take(request.designs, rows[missing])
            values[missing] = estimator.guess(unknown, self.imagined, self.doubt)
        for row in rows[missing & (told[rows] < self.forecaster.evaluations)].tolist():
            if keys[row] not in self.plan:
                self.plan[keys[row]] = Candidate(request, row)
            self.plan[keys[row]].worth += worth
        self.imagined = np.concatenate((self.imagined, widened(values, self.imagined)))
        self.unscored += int(missing.sum())
        return told, estimator.values(told, self.imagined)
