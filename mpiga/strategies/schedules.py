"""Schedules: any number or method of `[algorithm]` as a function of how the run stands."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from operator import getitem
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from mpiga import options
from mpiga.errors import BadInput
from mpiga.operators.distance import diversity
from mpiga.operators.ranking import best_row
from mpiga.options import Options
from mpiga.strategies.strategy import Adopted, Rounds, State, Strategy
from mpiga.table import Array, Table

MEASURES = ("generation", "diversity", "fitness")
FIXED = ("kind", "population", "grid", "start", "precalculate")
_MOST_CORNERS = 1000

Measures = dict[str, float]
KeyPath = tuple[str | int, ...]  # the keys and list indices that lead to a value
Reader = Callable[[Options], tuple[Strategy, Options]]  # of a table without schedules


@dataclass(kw_only=True)
class Schedule:
    """A value that varies: a number along lines between the points, and anything else at them."""

    by: str
    points: Annotated[list[tuple[float, Any]], Meta(min_length=1)]

    @property
    def is_numeric(self) -> bool:
        return all(type(value) in (int, float) for _, value in self.points)

    def at(self, measure: float) -> Any:
        knots, values = zip(*self.points, strict=True)
        if self.is_numeric:
            number = float(np.interp(measure, knots, values))
            return round(number) if all(type(value) is int for value in values) else number
        return values[max(0, int(np.searchsorted(knots, measure, side="right")) - 1)]


@dataclass(frozen=True)
class Scheduled(Strategy):
    """Each generation is run by the plain strategy that the schedules' present values describe."""

    first: Strategy  # at the first point of every schedule
    table: Options
    schedules: dict[KeyPath, Schedule]
    read: Reader

    @property
    def remembers(self) -> int:
        return self.first.remembers

    @property
    def can_be_guessed(self) -> bool:
        return self.first.can_be_guessed

    @property
    def designs_at_a_time(self) -> int:
        return self.first.designs_at_a_time

    def start(self, genomes: Array) -> Rounds[Table]:
        return self.first.start(genomes)

    def equipped(self, population: Table, generation: int) -> Table:
        return self.first.equipped(population, generation)

    def host(self, population: Table, guests: Table, rule: str, rng: np.random.Generator) -> Table:
        return self.first.host(population, guests, rule, rng)

    def step_with_memory(self, state: State, generation: int, adopted: Adopted) -> Rounds[State]:
        population = state.population
        measures = {
            "generation": generation,
            "diversity": diversity(self.genome, population["genome"]),
            "fitness": population["objectives"][best_row(population), 0] * self.goal.signs[0],
        }
        present, _ = self.read(_filled(self.table, self.schedules, measures))
        return present.advance(state, generation, adopted)


def read_scheduled(table: Options, read: Reader, several_goals: bool) -> tuple[Strategy, Options]:
    """Read the table at every corner of its schedules, so that none can fail in mid-run."""
    schedules = dict(_find_schedules(table, (), "algorithm"))
    if not schedules:
        return read(table)
    if table.get("precalculate"):
        reason = "needs to know the draws in advance"
        raise BadInput(f"algorithm.precalculate {reason}, so it takes no schedule.")
    if several_goals and any(schedule.by == "fitness" for schedule in schedules.values()):
        raise BadInput("algorithm has a schedule by fitness, which needs one goal.")
    corners = _corners(list(schedules.values()))
    readings = [read(_filled(table, schedules, corner)) for corner in corners]
    first, resolved = readings[0]
    for path, schedule in schedules.items():
        knots, points = [corner[schedule.by] for corner in corners], []
        for knot, _ in schedule.points:  # with a method's defaults, and an option's own type
            at_knot: Any = readings[knots.index(knot)][1]
            points.append((knot, reduce(getitem, path, at_knot)))
        resolved = _replaced(resolved, path, {"by": schedule.by, "points": points})
        if (typed := replace(schedule, points=points)).is_numeric:
            schedules[path] = typed
    fields = first.seed, first.genome, first.goal, first.population, first.feasible
    return Scheduled(*fields, first, table, schedules, read), resolved


def _find_schedules(value: Any, path: KeyPath, where: str) -> Iterator[tuple[KeyPath, Schedule]]:
    if isinstance(value, dict) and "kind" not in value and "by" in value and path:
        if path[0] in FIXED:
            raise BadInput(f"{where} cannot follow a schedule.")
        schedule = Schedule(**options.read(options.declared(Schedule), value, where))
        options.choose(schedule.by, MEASURES, f"{where}.by")
        if not all(one[0] < other[0] for one, other in itertools.pairwise(schedule.points)):
            raise BadInput(f"{where}.points must be in rising order of {schedule.by}.")
        yield path, schedule
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _find_schedules(item, (*path, key), f"{where}.{key}")
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _find_schedules(item, (*path, index), f"{where}[{index}]")


def _corners(schedules: list[Schedule]) -> list[Measures]:
    """Every combination of the measures' values at which some schedule has a point."""
    knots: dict[str, set[float]] = {}
    for schedule in schedules:
        knots.setdefault(schedule.by, set()).update(knot for knot, _ in schedule.points)
    axes = [sorted(knots.get(measure, [0])) for measure in MEASURES]
    if math.prod(map(len, axes)) > _MOST_CORNERS:
        fault = f"over {_MOST_CORNERS:,} combinations of points"
        raise BadInput(f"algorithm has schedules with {fault}.")
    return [dict(zip(MEASURES, corner, strict=True)) for corner in itertools.product(*axes)]


def _filled(table: Options, schedules: dict[KeyPath, Schedule], measures: Measures) -> Options:
    """The table with each schedule's value at these measures."""
    for path, schedule in schedules.items():
        table = _replaced(table, path, schedule.at(measures[schedule.by]))
    return table


def _replaced(table: Any, path: KeyPath, value: Any) -> Any:
    """A copy with another value at that path."""
    copy = table.copy()
    copy[path[0]] = _replaced(table[path[0]], path[1:], value) if len(path) > 1 else value
    return copy
