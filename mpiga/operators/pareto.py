"""Rank designs on several goals. Objectives are signed so that lower is always better."""

import numpy as np

from mpiga.table import Array, Table

LARGEST = np.finfo(float).max
PENALTY_LEAP = 1000  # times the size of the better values, from which a value is a penalty
LEAST_SIZE = 10  # that better values count as having, since a goal may well come near to 0
LEAST_PENALTY = PENALTY_LEAP * LEAST_SIZE


def fronts(population: Table) -> Array:
    """Each design's level under constrained domination, 0 for the best.

    Designs outside the limits follow all within, by their violation, and failures come last.
    """
    objectives, violation = population["objectives"], population["violation"]
    if not violation.any():
        return _pareto_levels(objectives)
    within = violation == 0
    level = len(within) + np.unique(violation, return_inverse=True)[1]
    if within.any():
        level[within] = _pareto_levels(objectives[within])
    return level


def _pareto_levels(objectives: Array) -> Array:
    import moocore

    order = objectives[:, -1].argsort()  # moocore's own sort is slow unless the rows come so
    level = np.empty_like(order)
    level[order] = moocore.pareto_rank(objectives.take(order, axis=0))
    return level


def non_dominated(objectives: Array) -> Array:
    """A mask of the designs that no other dominates. Equal ones all stay."""
    import moocore

    if objectives.shape[1] == 1:
        return objectives[:, 0] == objectives.min()
    return moocore.is_nondominated(objectives, keep_weakly=True)


def first_of_each(ids: Array) -> Array:
    """A mask of the rows in which a design appears for the first time."""
    order = ids.argsort(kind="stable")
    ordered = ids[order]
    first = np.ones(len(ids), bool)
    first[order[1:]] = ordered[1:] != ordered[:-1]
    return first


def leaders(population: Table) -> Array:
    """The rows of the distinct non-dominated designs, or of one that is nearest to the limits."""
    level = fronts(population)
    rows = np.flatnonzero((level == level.min()) & first_of_each(population["id"]))
    rows = rows[np.lexsort(population["objectives"][rows].T[::-1])]
    return rows[:1] if population["violation"][rows[0]] else rows


def crowding(objectives: Array, orders: Array | None = None) -> tuple[Array, Array]:
    """How far each design of a front is from a crowd, and the front's rows in order of each goal.

    That is the sum over goals of the gap between its neighbours, as a share of the range. The ends
    are infinitely far, and a goal on which all agree counts for nothing. To measure a part of the
    front without sorting again, pass the `orders` less the other rows.
    """
    if orders is None:
        orders = objectives.T.argsort(kind="stable")
    halves = objectives / 2  # so that no difference overflows
    distance = np.zeros(len(objectives))
    for goal in range(len(orders)):
        order = orders[goal]
        values = halves[:, goal][order]
        if (span := values[-1] - values[0]) > 0:
            distance[order[1:-1]] += (values[2:] - values[:-2]) / span
            distance[order[0]] = distance[order[-1]] = np.inf
    return distance, orders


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
    return float(volume if volume < LARGEST else LARGEST)  # an overflow may also give NaN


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
    worst = objectives.max(axis=0)
    for goal in np.flatnonzero(worst > LEAST_PENALTY):
        worst[goal] = _below_penalties(np.unique(objectives[:, goal]))
    return worst


def _below_penalties(ordered: Array) -> float:
    sizes = np.maximum.accumulate(abs(ordered))
    sizes = np.where(sizes > 0, np.maximum(sizes, LEAST_SIZE), 1e9)  # 0 says nothing of the unit
    leaps = ordered[1:] / sizes[:-1]
    worst = ordered[-1]
    for row in np.flatnonzero(leaps > PENALTY_LEAP)[::-1]:
        if leaps[row] / PENALTY_LEAP > worst / ordered[row + 1]:
            worst = ordered[row]
    return float(worst)
