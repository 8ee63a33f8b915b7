"""Run the search forward on guessed scores, and see which designs it asks for."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat

import numpy as np

from mpiga.scoring.estimates import Estimator
from mpiga.strategies.step import Step
from mpiga.table import Table, take

# For each future: how far its guesses stray from the likeliest, and the weight of its designs.
FUTURES = ((0.0, 1.3), (0.7, 1.0), (0.7, 1.0), (0.7, 1.0))
UNSCORED = 1.2  # designs for each rank, after which a future has looked far enough
REACH = 16  # designs asked for in one future, for each rank or each member of the population
DISCOUNT = 0.7  # of a design's worth, for each population's worth of designs before it


@dataclass(slots=True)
class Candidate:
    designs: Table
    row: int
    worth: float = 0.0


Plan = dict[bytes, Candidate]


class Forecaster:
    """It never looks past the run's limits on `generations` and `evaluations`."""

    def __init__(
        self, estimator: Estimator, generations: int | None, evaluations: int | None
    ) -> None:
        self.estimator, self.ledger = estimator, estimator.ledger
        self._generations, self._evaluations = generations or math.inf, evaluations or math.inf

    def plan(self, step: Step, ranks: int) -> Iterator[Plan | None]:
        """Yields None after each small piece of work, and at last the plan."""
        plan: Plan = {}
        if self.estimator.fit():
            for doubt, weight in FUTURES:
                yield from self._imagine(step.fork(), ranks, plan, doubt, weight)
        yield plan

    def _imagine(
        self, step: Step, ranks: int, plan: Plan, doubt: float, weight: float
    ) -> Iterator[None]:
        """One possible future. Each unscored design that it asks for gains worth in `plan`."""
        ledger = self.ledger
        ids: dict[bytes, int] = {}  # those that this future adds to the ledger's
        imagined = np.empty((0, len(ledger.goal.needed)))
        scale = max(ranks, step.search.strategy.population)
        asked = unscored = 0
        while asked < REACH * scale and unscored < UNSCORED * ranks:
            request = step.ask()
            if request is None:
                if step.generation + 1 >= self._generations or not step.survivors:
                    return
                step = step.following()
                yield
                continue
            keys = request.keys
            entries = np.fromiter(map(ledger.index.get, keys, repeat(-1)), int, len(keys))
            told = np.where(entries < 0, -1, ledger.id[entries])
            fresh = []
            for row in (told < 0).nonzero()[0].tolist():
                number = ledger.evaluations + len(ids)
                told[row] = known = ids.setdefault(keys[row], number)
                if known == number:
                    fresh.append(row)
            rows = np.array(fresh, int)
            missing = (entries[rows] < 0) | (ledger.call[entries[rows]] < 0)
            values = ledger.values(entries[rows])
            values[missing] = self.estimator.guess(
                take(request.designs, rows[missing]), imagined, doubt
            )
            worth = weight * DISCOUNT ** (asked / scale)
            for row in rows[missing & (told[rows] < self._evaluations)].tolist():
                if keys[row] not in plan:
                    plan[keys[row]] = Candidate(request.designs, row)
                plan[keys[row]].worth += worth
            imagined = np.concatenate((imagined, values))
            if ledger.evaluations + len(ids) >= self._evaluations:
                return
            asked, unscored = asked + len(keys), unscored + int(missing.sum())
            step.tell(told, self.estimator.values(told, imagined))
