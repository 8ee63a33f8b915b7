"""Guess a design's results before it is scored. A bad guess costs idle time and nothing else."""

from collections import deque

import numpy as np

from mpiga.genomes.genome import Genome
from mpiga.scoring.ledger import Ledger
from mpiga.table import Array, Table, concat, size, take

REMEMBERED = 512  # designs


class Estimator:
    """A guess is a fitted trend, plus the error that the trend made on some other design."""

    def __init__(self, ledger: Ledger, genome: Genome) -> None:
        self.ledger, self.genome = ledger, genome
        self._rng = np.random.default_rng(0)
        self._seen: deque[Table] = deque()
        self._errors = np.empty((0, len(ledger.goal.needed)))
        self._typical = np.zeros(len(ledger.goal.needed))

    def observe(self, designs: Table, entries: Array) -> None:
        """The search has asked for these."""
        recent = {"genome": designs["genome"], "parents": designs["parents"], "entry": entries}
        self._seen.append(take(recent, slice(-REMEMBERED, None)))
        while sum(map(size, self._seen)) - size(self._seen[0]) >= REMEMBERED // 2:
            self._seen.popleft()

    def fit(self) -> bool:
        """Learn from the latest results. False if there are none yet."""
        seen = concat(list(self._seen))
        seen = take(seen, np.flatnonzero(self.ledger.call[seen["entry"]] >= 0))
        values = self.ledger.values(seen["entry"])
        good = np.isfinite(values).all(axis=1)
        if not good.any():
            return False
        self._typical = np.median(values[good], axis=0)
        self._errors = values - self._inherited(seen["parents"], np.empty((0, values.shape[1])))
        return True

    def guess(self, designs: Table, imagined: Array) -> Array:
        """`imagined` has the results of the ids that follow the ledger's last."""
        errors = self._errors[self._rng.integers(len(self._errors), size=size(designs))]
        return self._inherited(designs["parents"], imagined) + errors

    def values(self, ids: Array, imagined: Array) -> Array:
        """The results of real and imagined designs, and typical ones for an id of -1."""
        ledger = self.ledger
        values = np.tile(self._typical, (len(ids), 1))
        real, unreal = (ids >= 0) & (ids < ledger.evaluations), ids >= ledger.evaluations
        values[real] = ledger.values(ledger.by_id[ids[real]])
        values[unreal] = imagined[ids[unreal] - ledger.evaluations]
        return values

    def _inherited(self, parents: Array, imagined: Array) -> Array:
        """The mean of each design's parents."""
        values = self.values(np.where(parents < 0, parents[:, :1], parents).ravel(), imagined)
        return values[::2] / 2 + values[1::2] / 2
