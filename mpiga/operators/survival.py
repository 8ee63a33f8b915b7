"""Who goes on when parents and children compete. Survivors keep their slots.

Sorting a population would make every child of the next generation depend on every score.
"""

import numpy as np

from mpiga.table import Array


def keep_slots(chosen: Array, slots: int) -> Array:
    """For each slot, its row among the `slots` parents and then the children.

    `chosen` masks as many of those rows as there are slots. A child takes a free slot near its own
    number, so that one survivor more or less moves few others.
    """
    rows = np.arange(slots)
    free, homeless = (~chosen[:slots]).nonzero()[0], chosen[slots:].nonzero()[0]
    if len(free):
        # Read along the slots, children as ( and free slots as ), and pair the brackets.
        order = np.concatenate((homeless, free)).argsort(kind="stable")
        opens = order < len(homeless)
        depth = np.where(opens, 1, -1).cumsum() - opens
        paired = order[depth.argsort(kind="stable")]
        is_child = paired < len(homeless)
        rows[free[paired[~is_child] - len(homeless)]] = slots + homeless[paired[is_child]]
    return rows


def best_mask(rank: Array, count: int) -> Array:
    """The `count` best rows, the earlier of equals first."""
    chosen = np.zeros(len(rank), bool)
    chosen[rank.argsort(kind="stable")[:count]] = True
    return chosen
