"""How a generation is shared among the ways to make children: by how well each has lately done."""

import numpy as np
from numpy.random import Generator

from mpiga.operators import breeding
from mpiga.operators.ranking import ranks
from mpiga.strategies.strategy import followed_by
from mpiga.table import Array, Table, size

# The least share of each operation. The plain GA takes over where the surrogate misleads.
LEAST_SHARES = {
    breeding.EVOLVED: 0.07,
    breeding.NEAR_BEST: 0.07,
    breeding.NEAR_MEAN: 0.07,
    breeding.NUDGED: 0.07,
    breeding.CROSSED: 0.07,
    breeding.UNMODELLED: 0.01,
}
FIRST_CREDIT = (0.25, 0.25, 0.25, 0.25, 0.25, 0.1)
FORGETTING = 0.4  # the share of the credit that is for the latest generation


def quotas(credit: Array, children: int, rng: Generator) -> dict[int, int]:
    """The children of each operation. Fractions are rounded at random, so that each gets a turn."""
    least = np.array([*LEAST_SHARES.values()])
    weights = credit**2 + 1e-12
    shares = least + (1 - least.sum()) * weights / weights.sum()
    ends = np.minimum(np.cumsum(shares) * children + rng.random(), children).astype(int)
    return dict(zip(LEAST_SHARES, np.diff(ends, prepend=0).tolist(), strict=True))


def credited(credit: Array, operations: Array, children: Table, elite: Table) -> Array:
    """The credit after these children, by how each ranks among them and the elite."""
    rank = ranks(followed_by(children, {name: elite[name] for name in ("objectives", "violation")}))
    merit = (1 - rank[: size(children)] / len(rank)) ** 2 * np.isfinite(children["violation"])
    earned = [
        merit[operations == operation].mean() if operation in operations else so_far
        for operation, so_far in zip(LEAST_SHARES, credit, strict=True)
    ]
    return credit + FORGETTING * (np.array(earned) - credit)
