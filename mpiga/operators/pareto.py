"""Rank designs on several goals. Objectives are signed so that lower is always better."""

import numpy as np

from mpiga.table import Array, Table

LARGEST = np.finfo(float).max
PENALTY_LEAP = 1000  # times the size of the better values, from which a value is a penalty


def fronts(population: Table) -> Array:
    """Each design's level under constrained domination, 0 for the best.

    Designs outside the limits follow all within, by their violation, and failures come last.
    """
    import moocore

    objectives, violation = population["objectives"], population["violation"]
    if not violation.any():
        return moocore.pareto_rank(objectives)
    within = violation == 0
    level = len(within) + np.unique(violation, return_inverse=True)[1]
    if within.any():
        level[within] = moocore.pareto_rank(objectives[within])
    return level


def non_dominated(objectives: Array) -> Array:
    """A mask of the designs that no other dominates. Equal ones all stay."""
    import moocore

    if objectives.shape[1] == 1:
        return objectives[:, 0] == objectives.min()
    return moocore.is_nondominated(objectives, keep_weakly=True)


def first_of_each(ids: Array) -> Array:
    """A mask of the rows in which a design appears for the first time."""
    first = np.zeros(len(ids), bool)
    first[np.unique(ids, return_index=True)[1]] = True
    return first


def leaders(population: Table) -> Array:
    """The rows of the distinct non-dominated designs, or of one that is nearest to the limits."""
    level = fronts(population)
    rows = np.flatnonzero((level == level.min()) & first_of_each(population["id"]))
    rows = rows[np.lexsort(population["objectives"][rows].T[::-1])]
    return rows[:1] if population["violation"][rows[0]] else rows


def crowding(objectives: Array) -> tuple[Array, Array]:
    """Within one front: the sum over goals of the gap between neighbours, as a share of the range.

    The ends are infinitely far from a crowd. A goal on which all agree counts for nothing.
    Also gives those neighbours, one column a design, and -1 for none.
    """
    distance = np.zeros(len(objectives))
    neighbours = np.full((objectives.shape[1], 2, len(objectives)), -1)
    for values, (below, above) in zip(objectives.T, neighbours, strict=True):
        order = values.argsort(kind="stable")
        below[order[1:]], above[order[:-1]] = order[:-1], order[1:]
        ordered = values[order] / 2  # so that no difference overflows
        if ordered[-1] > ordered[0]:
            distance[order[1:-1]] += (ordered[2:] - ordered[:-2]) / (ordered[-1] - ordered[0])
            distance[order[0]] = distance[order[-1]] = np.inf
    return distance, neighbours.reshape(-1, len(objectives))


def hypervolume(objectives: Array, reference: Array) -> float:
    """The finite volume that the designs dominate. Above four goals it is a repeatable estimate."""
    import moocore

    inside = objectives[(objectives < reference).all(axis=1)]
    if not len(inside):
        return 0.0
    if objectives.shape[1] <= 4:
        volume = moocore.hypervolume(inside, ref=reference)
    else:
        volume = moocore.hv_approx(inside, ref=reference, nsamples=4096, method="DZ2019-HW")
    return float(np.nan_to_num(volume, nan=LARGEST))


def beyond(objectives: Array) -> Array:
    """A finite point that is worse on each goal than all but penalties, by a tenth of its range."""
    worst, best = worst_unpenalised(objectives), objectives.min(axis=0)
    margin = np.where(worst > best, worst / 10 - best / 10, np.maximum(abs(worst) / 10, 1))
    with np.errstate(over="ignore"):
        return np.minimum(worst + margin, LARGEST)


def worst_unpenalised(objectives: Array) -> Array:
    """Each goal's worst value that is no penalty, however many of the designs have one.

    Penalties lie above a leap in size that is `PENALTY_LEAP` times their own spread.
    """
    return np.array([_below_penalties(np.unique(values)) for values in objectives.T])


def _below_penalties(ordered: Array) -> float:
    sizes = np.maximum.accumulate(abs(ordered))
    # A goal may well come near to 0, and exactly 0 says nothing at all about its unit.
    sizes = np.where(sizes > 0, np.maximum(sizes, 10), 1e9)
    leaps, worst = ordered[1:] / sizes[:-1], ordered[-1]
    for row in np.flatnonzero(leaps > PENALTY_LEAP)[::-1]:
        if leaps[row] / PENALTY_LEAP > worst / ordered[row + 1]:
            worst = ordered[row]
    return float(worst)
