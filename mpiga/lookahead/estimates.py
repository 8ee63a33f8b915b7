"""Guess a design's results before it is scored. A bad guess costs idle time and nothing else."""

import numpy as np

from mpiga.engine.ledger import LedgerView
from mpiga.fitness.goal import Goal
from mpiga.genomes.genome import Genome
from mpiga.table import Array, Table, concat, size, take

REMEMBERED = 256  # designs
_FEW = 16  # designs, below which no trend is fitted
_MOST_GENES = 256  # above which so few designs show no trend
_SMOOTHING = 0.01


class Trend:
    """Fits a trend by kernel ridge regression, on gene distances summed as suits crossover."""

    def __init__(self, features: Array, targets: Array) -> None:
        self._centre, spread = features.mean(axis=0), features.std(axis=0)
        self._scale = 1 / np.where(spread > 0, spread, np.inf) / (2 * features.shape[1])
        self._known = self._columns(features)
        inverse = np.linalg.inv(self._kernel(features) + _SMOOTHING * np.eye(len(features)))
        self._weights = inverse @ targets
        self.errors = self._weights / inverse.diagonal()[:, None]  # each when it is left out

    def _columns(self, features: Array) -> Array:
        return np.ascontiguousarray(((features - self._centre) * self._scale).T, np.float32)

    def _kernel(self, features: Array) -> Array:
        distance = np.zeros((len(features), self._known.shape[1]), np.float32)
        for ours, theirs in zip(self._columns(features), self._known, strict=True):
            distance += abs(ours[:, None] - theirs)
        return np.exp(-distance)

    def __call__(self, features: Array) -> Array:
        return self._kernel(features) @ self._weights


class Estimator:
    """Guesses results as the parents' mean plus a trend, on a scale that tames outliers."""

    def __init__(self, ledger: LedgerView, genome: Genome, goal: Goal) -> None:
        self.ledger, self.genome, self.goal = ledger, genome, goal
        self._rng = np.random.default_rng(0)
        self._seen: list[Table] = []
        self._fitted_at = self._fitted_on = 0
        self._trend: Trend | None = None
        self._errors = np.empty((0, len(goal.needed)))
        self._typical = self._spread = self._bias = np.zeros(len(goal.needed))

    def observe(self, designs: Table, entries: Array) -> None:
        """Remember designs that the search has asked for, to learn from once they are scored."""
        self._seen.append(
            {"genome": designs["genome"], "parents": designs["parents"], "entry": entries}
        )
        while sum(map(size, self._seen[1:-1])) >= REMEMBERED:
            del self._seen[0]

    def fit(self) -> bool:
        """Learn from the latest results, if enough are new. False if there are none at all."""
        if self._seen and self.ledger.calls - self._fitted_at > self._fitted_on // 4:
            seen = concat(self._seen)
            seen = take(seen, np.flatnonzero(self.ledger.is_settled(seen["entry"]))[-REMEMBERED:])
            values = self.ledger.values(seen["entry"], self.goal)
            if (good := np.isfinite(values[:, 0])).any():
                self._fitted_at, self._fitted_on = self.ledger.calls, len(values)
                self._learn(seen, values, good)
        return self._fitted_on > 0

    @np.errstate(all="ignore")  # users' penalties can be as large as a float
    def _learn(self, seen: Table, values: Array, good: Array) -> None:
        low, self._typical, high = np.quantile(
            values[good], [0.25, 0.5, 0.75], axis=0, method="lower"
        )
        self._spread = np.where(high > low, high / 2 - low / 2, abs(self._typical) / 100 + 1e-9)
        inherited = self._inherited(seen["parents"], values[:0])
        errors = self._tamed(values) - inherited  # NaN stands for a failure
        self._bias = np.median(errors[good], axis=0)
        self._trend, self._errors = None, errors - self._bias
        if good.sum() >= _FEW and self.genome.length <= _MOST_GENES:
            trend = Trend(self._features(seen, inherited)[good], self._errors[good])
            if abs(trend.errors).sum() < abs(self._errors[good]).sum():
                self._trend, self._errors[good] = trend, trend.errors

    @np.errstate(all="ignore")
    def guess(self, designs: Table, imagined: Array, error_scale: float) -> Array:
        """Guess results, each off by a share of the error made on another design, or failed."""
        inherited = self._inherited(designs["parents"], imagined)
        tamed = inherited + self._bias
        if self._trend:
            tamed += self._trend(self._features(designs, inherited))
        if error_scale:
            tamed += (
                error_scale * self._errors[self._rng.integers(len(self._errors), size=len(tamed))]
            )
        return self._typical + self._spread * np.sinh(tamed)

    def values(self, ids: Array, imagined: Array) -> Array:
        """The results of these ids: real, `imagined` past the ledger's last, or typical for -1."""
        ledger = self.ledger
        values = np.empty((len(ids), len(self._typical)))
        values[:] = self._typical
        real, unreal = (ids >= 0) & (ids < ledger.evaluations), ids >= ledger.evaluations
        values[real] = ledger.values(ledger.entries_of(ids[real]), self.goal)
        values[unreal] = imagined[ids[unreal] - ledger.evaluations, : values.shape[1]]
        return values

    def _tamed(self, values: Array) -> Array:
        return np.arcsinh((values - self._typical) / self._spread).clip(-30, 30)

    def _features(self, designs: Table, inherited: Array) -> Array:
        return np.hstack((self.genome.to_axis(self.genome.unpack(designs["genome"])), inherited))

    def _inherited(self, parents: Array, imagined: Array) -> Array:
        """The mean of each design's parents, tamed."""
        ids = np.where(parents < 0, parents[:, :1], parents).ravel()
        tamed = self._tamed(self.values(ids, imagined))
        tamed[np.isnan(tamed)] = 0  # a migrant's parent may have other results
        return (tamed[::2] + tamed[1::2]) / 2
