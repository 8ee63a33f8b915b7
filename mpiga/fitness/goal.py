"""What makes one result better than another."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mpiga import options
from mpiga.errors import BadInput
from mpiga.options import Options
from mpiga.table import Array, Table

PLAIN = "fitness"  # the name of a result that has none
SIGNS = {"minimize": 1.0, "maximize": -1.0}
SIDES = {"min": -1.0, "max": 1.0}  # of a limit, with the direction that breaks it


@dataclass(kw_only=True)
class LimitTable:
    min: float | None = None
    max: float | None = None


@dataclass(frozen=True)
class Goal:
    """Which results to minimise or maximise, and the limits that results must keep."""

    directions: dict[str, str]
    limits: dict[str, Options]
    weights: dict[str, float] | None = None  # which make one sum to minimise out of several goals

    @property
    def several(self) -> bool:
        return len(self.signs) > 1

    @property
    def names(self) -> list[str]:
        """The names of the objectives."""
        return ["weighted sum"] if self.weights else list(self.directions)

    @cached_property
    def needed(self) -> list[str]:
        """The results that every call must give: the goals, then the other limited ones."""
        return list(self.directions | self.limits)

    @cached_property
    def signs(self) -> Array:
        """The factors that turn the user's fitness into objectives, or back."""
        return np.array([1.0] if self.weights else [SIGNS[way] for way in self.directions.values()])

    def values(self, results: Table, count: int) -> Array:
        """The needed results as a matrix, NaN where one is missing. An array has its worst item."""
        values = np.full((count, len(self.needed)), np.nan)
        for column, name in enumerate(self.needed):
            if (result := results.get(name)) is not None:
                values[:, column] = self._worst_items(name, result) if result.ndim > 1 else result
        return values

    def scores(self, results: Table, count: int) -> Array:
        """The `values` that count: a design with a penalty has none, like one that failed."""
        values = self.values(results, count)
        if np.isinf(values).any():
            values[np.isinf(values).any(axis=1)] = np.nan
        return values

    def _bounds(self, name: str) -> dict[float, float]:
        """The bounds on a result, the lower first, by the direction that breaks each."""
        limit = self.limits.get(name, {})
        return {sign: limit[side] for side, sign in SIDES.items() if limit.get(side) is not None}

    def _worst_items(self, name: str, items: Array) -> Array:
        """Each row's item that is furthest outside its limit, or else nearest to it.

        Between two bounds it is told as if at the upper one, so that no mean lets the two cancel.
        """
        bounds = self._bounds(name)
        excess = np.full(items.shape, -np.inf)
        for sign, bound in bounds.items():
            excess = np.fmax(excess, sign * (items - bound) / (abs(bound) or 1))
        worst = items[np.arange(len(items)), excess.argmax(axis=1)]
        if len(bounds) < 2:
            return worst
        low, high = bounds.values()
        mirrored = high + (low - worst)
        below = np.maximum(mirrored, np.nextafter(high, np.inf))  # rounding must not let it in
        return np.where(worst < low, below, np.maximum(worst, mirrored))

    def penalties(self, values: Array) -> Array:
        """A mask of the values that are infinitely bad, by which a fitness rules a design out."""
        bad = np.zeros(values.shape, bool)
        for column, name in enumerate(self.needed):
            signs = list(self._bounds(name))
            if name in self.directions:
                signs.append(SIGNS[self.directions[name]])
            bad[:, column] = np.isin(values[:, column], np.multiply(signs, np.inf))
        return bad

    def fault(self, values: Array) -> str:
        """Why one design's values, which are not all finite, make no score."""
        ruled_out = self.penalties(values[None])[0]
        column = ruled_out.argmax() if ruled_out.any() else np.isfinite(values).argmin()
        return f"{self.needed[column]} is {'NaN' if np.isnan(values[column]) else 'infinite'}"

    def bounds_of_limits(self) -> dict[int, float]:
        """By column, for each result that is only limited: its upper bound, or else its lower."""
        limited = self.limits.keys() - self.directions.keys()
        return {self.needed.index(name): [*self._bounds(name).values()][-1] for name in limited}

    def objectives(self, values: Array) -> Array:
        """What is to be minimised, a column for each goal."""
        if self.weights:
            factors = [SIGNS[way] * self.weights[name] for name, way in self.directions.items()]
            return (values[:, : len(factors)] * factors).sum(axis=1, keepdims=True)
        return values[:, : len(self.signs)] * self.signs

    @cached_property
    def _sides(self) -> tuple[Array, Array, Array]:
        """For each side of each limit: its column, the direction that breaks it, and its bound."""
        sides = [
            (self.needed.index(name), sign, bound)
            for name in self.limits
            for sign, bound in self._bounds(name).items()
        ]
        columns, signs, bounds = np.reshape(sides, (-1, 3)).T
        return columns.astype(int), signs, bounds

    def excesses(self, values: Array) -> Array:
        """How far each side of each limit is broken, as a share of its bound. Within, below 0."""
        columns, signs, bounds = self._sides
        return signs * (values[:, columns] - bounds) / np.where(bounds, abs(bounds), 1)

    def judge(self, values: Array) -> Table:
        """Objectives (lower is better) and violation. A failure has infinity for both."""
        objectives, violation = self.objectives(values), np.zeros(len(values))
        if self.limits:
            for excess in self.excesses(values).T:
                violation += np.maximum(excess, 0)
        if not np.isfinite(values).all():
            failed = ~np.isfinite(values).all(axis=1)
            objectives[failed] = violation[failed] = np.inf
        return {"objectives": objectives, "violation": violation}

    def fitness(self, objectives: Array) -> Array:
        """Objectives in the user's sign: one number a design, or with several goals one row."""
        signed = objectives * self.signs + 0.0
        return signed[:, 0] if len(self.signs) == 1 else signed


def outdone(designs: Table, rivals: Table) -> Array:
    """Whether some rival beats each design: by less violation, or else by dominating it."""
    ours, theirs = designs["objectives"][:, None], rivals["objectives"]
    dominates = (theirs <= ours).all(axis=2) & (theirs < ours).any(axis=2)
    violation = designs["violation"][:, None]
    tied = rivals["violation"] == violation
    return np.any(np.where(tied, dominates, rivals["violation"] < violation), axis=1)


def read_goal(table: Options) -> Goal:
    """The goal that the keys goal, limits and weights of `[fitness]` describe."""
    goal, limits, weights = (table.get(key) for key in ("goal", "limits", "weights"))
    if goal is None:
        raise BadInput('fitness.goal is missing. Say "minimize" or "maximize".')
    if isinstance(goal, dict) and goal:
        directions = {
            name: options.choose(word, SIGNS, f"fitness.goal.{name}") for name, word in goal.items()
        }
    else:
        directions = {PLAIN: options.choose(goal, SIGNS, "fitness.goal")}
    if weights is not None:
        weights = options.convert(weights, dict[str, options.Positive], "fitness.weights")
        if weights.keys() != directions.keys() or not np.isfinite([*weights.values()]).all():
            raise BadInput(f"fitness.weights needs a number for each of: {', '.join(directions)}.")
    bounds = {}
    for name, limit in options.convert(limits or {}, dict[str, Any], "fitness.limits").items():
        where = f"fitness.limits.{name}"
        if not isinstance(goal, dict) and name != PLAIN:
            raise BadInput(f'{where} needs named results: write goal = {{ cost = "{goal}" }}.')
        bounds[name] = options.read(options.declared(LimitTable), limit, where)
        low, high = bounds[name]["min"], bounds[name]["max"]
        if low is None and high is None:
            raise BadInput(f"{where} needs a min or a max.")
        if low is not None and high is not None and low > high:
            raise BadInput(f"{where}.min is above its max.")
    return Goal(directions, dict(sorted(bounds.items())), weights)
