"""Who goes on when parents and children compete. Survivors keep their slots.

Sorting a population would make every child of the next generation depend on every score.
"""

import numpy as np

from mpiga.operators.pareto import first_of_each
from mpiga.operators.ranking import ranks
from mpiga.table import Array, Table


def keep_slots(chosen: Array, slots: int) -> Array:
    """For each slot, its row among the `slots` parents and then the children.

    `chosen` masks as many of those rows as there are slots. A child takes a free slot near its own
    number, so that one survivor more or less moves few others.
    """
    free, children = (~chosen[:slots]).nonzero()[0], chosen[slots:].nonzero()[0]
    # Read along the slots, children as ( and free slots as ), and pair the brackets by depth.
    earlier = np.arange(len(free))
    child_depth = earlier - free.searchsorted(children)
    free_depth = children.searchsorted(free, side="right") - earlier
    rows = np.arange(slots)
    paired_children = children[child_depth.argsort(kind="stable")]
    rows[free[free_depth.argsort(kind="stable")]] = slots + paired_children
    return rows


def best_mask(rank: Array, count: int) -> Array:
    """A mask of the `count` best rows, the earlier of equals first."""
    chosen = np.zeros(len(rank), bool)
    chosen[rank.argsort(kind="stable")[:count]] = True
    return chosen


def child_or_parent(both: Table) -> Array:
    """For each slot, its child's row unless that is worse. `both` has the parents first."""
    parents, children = ranks(both).reshape(2, -1)
    return np.arange(len(parents)) + len(parents) * (children <= parents)


def lateness(designs: Table) -> Array:
    """0 for a distinct design, 1 for a further copy of one, and more for a failure."""
    return ~first_of_each(designs["id"]) + 2 * np.isinf(designs["violation"])


def best_of_tries(costs: Array, tries: int) -> Array:
    """The row with the least cost in each run of `tries`."""
    runs = costs.reshape(-1, tries)
    return np.arange(len(runs)) * tries + runs.argmin(axis=1)
