"""Who is better than whom. Objectives are signed so that lower is always better."""

import numpy as np

from mpiga.operators.pareto import fronts
from mpiga.table import Array, Table


def places(values: Array) -> Array:
    """For each value, how many are lower. Equal values share a place."""
    order = values.argsort()
    ordered = values[order]
    place = np.arange(len(values))
    place[1:] *= ordered[1:] != ordered[:-1]  # 0 for a repeat, which takes the place before
    by_row = np.empty_like(place)
    by_row[order] = np.maximum.accumulate(place)
    return by_row


def ranks(population: Table) -> Array:
    """Each design's place, 0 for the best: by violation of the limits, then by objective.

    With several goals, the designs of a front share a place.
    """
    if population["objectives"].shape[1] > 1:
        return places(fronts(population))
    rank = places(population["objectives"][:, 0])
    if population["violation"].any():
        rank = places(places(population["violation"]) * len(rank) + rank)
    return rank


def best_row(population: Table) -> int:
    """The row of the first of the best designs."""
    violation = population["violation"]
    nearest = np.flatnonzero(violation == violation.min())
    return int(nearest[population["objectives"][nearest, 0].argmin()])


def merits(population: Table) -> Array:
    """Positive weights that grow with fitness, for either goal and any sign.

    A positive fitness that is maximised is its own weight. Any other is shifted, so that the
    worst design keeps a small chance. Designs outside the limits weigh less than all within.
    """
    violation = population["violation"]
    scored = np.isfinite(violation)  # a contest of survival has failed children too
    if not scored.any():
        return np.ones(len(violation))
    weights = np.zeros(len(violation))
    weights[scored] = _positive(-population["objectives"][scored, 0], violation[scored])
    return weights


def _positive(merit: Array, violation: Array) -> Array:
    merit = merit / (np.abs(merit).max() or 1.0)  # sums of huge values must not overflow
    if violation.any():
        within = merit[violation == 0]
        floor, gap = (within.min(), np.ptp(within) or 1.0) if len(within) else (0.0, 1.0)
        merit = np.where(violation == 0, merit, floor - gap * violation / violation.max())
    if merit.min() > 0:
        return merit
    return merit - merit.min() + (np.ptp(merit) or 1.0) / len(merit)
