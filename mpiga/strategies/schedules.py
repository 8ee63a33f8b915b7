"""Schedules: any number or method of `[algorithm]` as a function of how the run stands."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from operator import getitem
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from mpiga import options
from mpiga.errors import BadInput
from mpiga.fitness.goal import Goal
from mpiga.operators.distance import diversity
from mpiga.operators.ranking import best_row
from mpiga.options import Options
from mpiga.strategies.strategy import Asking, Strategy
from mpiga.table import Array, Table

MEASURES = ("generation", "diversity", "fitness")
FIXED = ("kind", "population", "grid", "start", "precalculate")
_MOST_CORNERS = 1000

Place = tuple[str | int, ...]  # the keys that lead to a value


@dataclass(kw_only=True)
class Schedule:
    """Numbers follow straight lines between the points, and anything else changes at them."""

    by: str
    points: Annotated[list[tuple[float, Any]], Meta(min_length=1)]

    def at(self, measure: float) -> Any:
        knots, values = zip(*self.points, strict=True)
        if all(type(value) in (int, float) for value in values):
            number = float(np.interp(measure, knots, values))
            return round(number) if all(type(value) is int for value in values) else number
        return values[max(0, int(np.searchsorted(knots, measure, side="right")) - 1)]


def find_schedules(table: Any, place: Place = ()) -> Iterator[tuple[Place, Schedule]]:
    if isinstance(table, dict) and "kind" not in table and "by" in table and place:
        where = "algorithm" + "".join(
            f"[{key}]" if isinstance(key, int) else f".{key}" for key in place
        )
        if place[0] in FIXED:
            raise BadInput(f"{where} cannot follow a schedule.")
        schedule = Schedule(**options.read(options.declared(Schedule), table, where))
        options.choose(schedule.by, MEASURES, f"{where}.by")
        if not all(one[0] < other[0] for one, other in itertools.pairwise(schedule.points)):
            raise BadInput(f"{where}.points must be in rising order of {schedule.by}.")
        yield place, schedule
    elif isinstance(table, dict | list):
        for key, value in table.items() if isinstance(table, dict) else enumerate(table):
            yield from find_schedules(value, (*place, key))


def replaced(table: Any, place: Place, value: Any) -> Any:
    """A copy with another value at that place."""
    if not place:
        return value
    copy = table.copy()
    copy[place[0]] = replaced(table[place[0]] if place[1:] else None, place[1:], value)
    return copy


@dataclass(frozen=True)
class Scheduled(Strategy):
    """Each generation is run by the plain strategy that the schedules' present values describe."""

    table: Options
    schedules: dict[Place, Schedule]
    read: Callable[[Options], tuple[Strategy, Options]]
    goal: Goal

    def start(self, given: Array) -> Asking:
        return self.at(dict.fromkeys(MEASURES, -math.inf)).start(given)

    def step(self, population: Table, generation: int) -> Asking:
        measures = {
            "generation": generation,
            "diversity": diversity(self.breeder.genome, population["genome"]),
            "fitness": population["objectives"][best_row(population), 0] * self.goal.signs[0],
        }
        return self.at(measures).advance(population, generation)

    def host(self, population: Table, guests: Table, rule: str, rng: np.random.Generator) -> Table:
        return self.at(dict.fromkeys(MEASURES, -math.inf)).host(population, guests, rule, rng)

    def at(self, measures: dict[str, float]) -> Strategy:
        return self.read(_filled(self.table, self.schedules, measures))[0]


def _filled(
    table: Options, schedules: dict[Place, Schedule], measures: dict[str, float]
) -> Options:
    for place, schedule in schedules.items():
        table = replaced(table, place, schedule.at(measures[schedule.by]))
    return table


def read_scheduled(
    table: Options, read: Callable[[Options], tuple[Strategy, Options]], goal: Goal
) -> tuple[Strategy, Options]:
    """Read the table at every corner of its schedules, so that none can fail in mid-run."""
    schedules = dict(find_schedules(table))
    if not schedules:
        return read(table)
    if table.get("precalculate"):
        raise BadInput(
            "algorithm.precalculate needs to know the draws in advance, so it takes no schedule."
        )
    knots = {
        name: sorted(
            {knot for each in schedules.values() if each.by == name for knot, _ in each.points}
        )
        for name in MEASURES
    }
    if knots["fitness"] and goal.several:
        raise BadInput("algorithm has a schedule by fitness, which needs one goal.")
    if math.prod(len(own) or 1 for own in knots.values()) > _MOST_CORNERS:
        raise BadInput(
            f"algorithm has schedules with over {_MOST_CORNERS:,} combinations of points."
        )
    corners = [
        dict(zip(knots, at, strict=True))
        for at in itertools.product(*(own or [0] for own in knots.values()))
    ]
    readings = [read(_filled(table, schedules, corner)) for corner in corners]
    first, resolved = readings[0]
    for place, schedule in schedules.items():
        points = []
        for knot, _ in schedule.points:  # with a method's defaults, and an option's own type
            then: Any = next(
                r for c, (_, r) in zip(corners, readings, strict=True) if c[schedule.by] == knot
            )
            points.append((knot, reduce(getitem, place, then)))
        resolved = replaced(resolved, place, {"by": schedule.by, "points": points})
        if all(type(value) in (int, float) for _, value in points):
            schedule.points = points
    shared = first.breeder, first.population, first.rescore, first.refinement
    return Scheduled(*shared, table, schedules, read, goal), resolved
