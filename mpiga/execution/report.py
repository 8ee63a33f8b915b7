"""What a rank tells rank 0 when a task is over."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mpiga.errors import MpigaError
from mpiga.fitness.calls import Failure, Outcome
from mpiga.fitness.goal import Goal
from mpiga.table import Array, Table, concat, nested, size, trimmed, under
from mpiga.usercode.tracing import Use


class Scratch(NamedTuple):
    """A file outside a call's own folder through which it passed data, and the call's time."""

    path: str
    content: str  # a hash of what it wrote there, if that is known
    start: float
    end: float


class Report(NamedTuple):
    """The calls that were made for a task's first rows. Its other rows are still to do."""

    rank: int
    calls: Table  # start, end and results/*
    failures: dict[int, Failure]  # by row
    cpu: float = 0.0
    error: MpigaError | None = None  # why the whole job must end
    spoilt: bool = False  # a vectorized call failed, and any of its designs may be the cause
    unsaved: tuple[str, ...] = ()  # the names of results that are neither numbers nor arrays
    uses: Sequence[Use] = ()
    scratch: Sequence[Scratch] = ()
    killed: bool = False  # whether its last call was, and so could not name its scratch files

    def scores(self, goal: Goal) -> Array:
        """A row for each call, with the results that the goal needs, or NaN if it has no score."""
        return goal.scores(under("results", self.calls), size(self.calls))


def no_calls(rank: int, error: MpigaError | None = None) -> Report:
    return Report(rank, {}, {}, error=error)


def report(
    rank: int, outcomes: Sequence[Outcome], goal: Goal, error: MpigaError | None = None
) -> Report:
    """Turn the outcomes of a task's calls into a row for each design, and judge their results."""
    if not outcomes:
        return no_calls(rank, error)
    uses = [use for outcome in outcomes for use in outcome.uses]
    scratch = [Scratch(*file, call.start, call.end) for call in outcomes for file in call.scratch]
    no_rows = Report(
        rank, {}, {}, error=error, uses=uses, scratch=scratch, killed=outcomes[-1].killed
    )
    if outcomes[0].designs > 1:
        (vectorized,) = outcomes
        if vectorized.failure:
            return no_rows._replace(spoilt=True)
        seconds_a_design = (vectorized.end - vectorized.start) / vectorized.designs
        edges = vectorized.start + np.arange(vectorized.designs + 1) * seconds_a_design
        start, end = edges[:-1], edges[1:]
        results = {name: value for name, value in vectorized.results.items() if value is not None}
    else:
        start = np.array([outcome.start for outcome in outcomes])
        end = np.array([outcome.end for outcome in outcomes])
        results = _columns([outcome.results for outcome in outcomes], goal.needed)
    failures = {row: outcome.failure for row, outcome in enumerate(outcomes) if outcome.failure}
    values = goal.values(results, len(start))
    finite = np.isfinite(values)
    if not finite.all():
        faulty = ~finite.all(axis=1) & ~goal.penalties(values).any(axis=1)
        for row in np.flatnonzero(faulty).tolist():
            failures.setdefault(row, Failure(goal.fault(values[row])))
    unsaved = {name for call in outcomes for name, value in call.results.items() if value is None}
    return no_rows._replace(
        calls={"start": start, "end": end} | nested("results", results),
        failures=failures,
        cpu=sum(outcome.cpu for outcome in outcomes),
        unsaved=tuple(sorted(unsaved)),
    )


def _columns(calls: list[dict[str, Any]], needed: list[str]) -> Table:
    """The results of calls of one design each, as a table."""
    names = (name for call in calls for name, value in call.items() if value is not None)
    columns = {}
    for name in dict.fromkeys([*needed, *names]):
        values = [call.get(name) for call in calls]
        if any(isinstance(value, np.ndarray) for value in values):
            rows = [{"results/": np.array(value, float).reshape(1, -1)} for value in values]
            columns[name] = trimmed(concat(rows)["results/"])
        else:
            columns[name] = np.array(values, float)  # None becomes NaN
    return columns
