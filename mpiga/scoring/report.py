"""What a rank tells rank 0 when a job is over."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mpiga.errors import MpigaError
from mpiga.fitness.calls import Failure, Outcome
from mpiga.table import Table, nested


class Report(NamedTuple):
    """About the first rows of the job. Rows that it leaves out are still to do."""

    rank: int
    calls: Table  # start, end and results/*
    failures: dict[int, Failure]  # by row
    cpu: float = 0.0
    error: MpigaError | None = None  # why the whole job must end
    spoilt: bool = False  # a vectorized call failed, and any of its designs may be the cause


def report(
    rank: int, outcomes: Sequence[Outcome], needed: list[str], error: MpigaError | None = None
) -> Report:
    whole = outcomes[0] if outcomes and outcomes[0].designs > 1 else None
    if whole and whole.failure:
        return report(rank, [], needed, error)._replace(spoilt=True)
    if whole:  # each of its designs gets an equal share of the time
        share = (whole.end - whole.start) / whole.designs
        edges = whole.start + np.arange(whole.designs + 1) * share
        start, end, results = edges[:-1], edges[1:], whole.results
    else:
        start = np.array([outcome.start for outcome in outcomes])
        end = np.array([outcome.end for outcome in outcomes])
        names = dict.fromkeys([*needed, *(name for each in outcomes for name in each.results)])
        results = {
            name: np.array([each.results.get(name, np.nan) for each in outcomes]).ravel()
            for name in names
        }
    failures = {row: outcome.failure for row, outcome in enumerate(outcomes) if outcome.failure}
    for name in needed:
        for row in (~np.isfinite(results[name])).nonzero()[0].tolist():
            value = "NaN" if np.isnan(results[name][row]) else "infinite"
            failures.setdefault(row, Failure(f"{name} is {value}"))
    calls = {"start": start, "end": end} | nested("results", results)
    return Report(rank, calls, failures, sum(outcome.cpu for outcome in outcomes), error)
