"""When an attempt has settled, so that the search looks elsewhere, and when the model rests."""

import math
from typing import NamedTuple, Self

import numpy as np

from mpiga.operators.pareto import beyond, hypervolume
from mpiga.operators.ranking import best_row
from mpiga.strategies.modelled import shares
from mpiga.strategies.modelled.region import Region
from mpiga.table import Array, Table, nested, under

RECENT = 96  # evaluations by which progress is judged, and 3 generations at least
PATIENCE = 4  # times as many without any gain, after which an attempt ends whatever its elite
DIGITS = 1e-8  # of the goal: a lesser gain is not worth more simulations
SLIGHT = 1e-3  # of a violation, or of a front's hypervolume
HOPELESS = 0.1  # of the way to the best of earlier attempts
TRUSTED = 0.02  # the misfit below which the surrogate would have found anything better nearby
LONG_RUN = 100_000  # evaluations, by which only a gain as large as the goal itself counts
WEARINESS = 2000  # fruitless evaluations, after which a rest is as long as the attempt before it


class Attempt(NamedTuple):
    """The search of one region, from a first generation until it settles."""

    since: int  # the first id that its model may learn from
    elite: Table  # its best designs, in order
    region: Region | None = None
    credit: Array = np.array(shares.FIRST_CREDIT)
    gains: Array = np.empty(0)  # in its latest generations
    fruitless: int = 0  # its evaluations since it last bettered the run's best
    misfit: float = math.inf  # of this generation's surrogate; it is not remembered

    def memory(self) -> Table:
        counts = {"since": np.array(self.since), "fruitless": np.array(self.fruitless)}
        region = nested("region", self.region._asdict() if self.region else {})
        arrays = {"credit": self.credit, "gains": self.gains}
        return counts | arrays | region | nested("elite", self.elite)

    @classmethod
    def remembered(cls, memory: Table) -> Self:
        if not memory:
            return cls(0, {})
        region = Region(**arrays) if (arrays := under("region", memory)) else None
        since, fruitless = int(memory["since"]), int(memory["fruitless"])
        elite = under("elite", memory)
        return cls(since, elite, region, memory["credit"], memory["gains"], fruitless)

    def after(self, operations: Array, children: Table, elite: Table, is_fruitful: bool) -> Self:
        """The attempt once these children have been scored, and have given this `elite`."""
        count = len(operations)
        attempt = self._replace(elite=elite, fruitless=0 if is_fruitful else self.fruitless + count)
        if not self.elite:
            return attempt
        gains = np.append(self.gains, _gain(self.elite, elite))[-PATIENCE * _recent(count) :]
        credit = shares.credited(self.credit, operations, children, self.elite)
        return attempt._replace(gains=gains, credit=credit)

    @np.errstate(over="ignore")
    def has_settled(self, population: Table, children: int) -> bool:
        """Whether it gains next to nothing, or far too little to catch up with the run's best."""
        recent, elite = _recent(children), self.elite
        if len(self.gains) < recent:
            return False
        promise, enough = self.gains[-recent:].sum(), _least_gain(elite)
        if elite["objectives"].shape[1] > 1:
            return bool(promise <= enough)
        if elite["violation"][0]:
            levels, lag = elite["violation"], elite["violation"][0] - population["violation"].min()
        else:
            levels, lag = elite["objectives"][elite["violation"] == 0, 0], _gain(elite, population)
        variety = np.ptp(levels[:8])
        has_waited = len(self.gains) >= PATIENCE * recent and self.gains.sum() <= enough
        if self.misfit > TRUSTED and not has_waited:  # it may yet be lucky
            promise = max(promise, variety)
        return bool(promise <= max(enough, DIGITS * variety, HOPELESS * lag))


def has_gained(before: Table, after: Table) -> bool:
    """Whether one population is better than another by an amount that is worth simulations."""
    return _gain(before, after) > _least_gain(after)


def rest_after(fruitless: int, all_fruitless: int) -> int:
    """The evaluations for which the model rests after an attempt: few at first, soon nearly all."""
    return int(fruitless * min(all_fruitless / WEARINESS, 1000) ** 4)


def _gain(before: Table, after: Table) -> float:
    """By how much the best got better, or a front's hypervolume larger as a share.

    It is in violation while no design is within the limits, and infinite when the first is.
    """
    old, new = best_row(before), best_row(after)
    if violation := before["violation"][old]:
        return violation - after["violation"][new] if after["violation"][new] else math.inf
    if after["objectives"].shape[1] == 1:
        return float(before["objectives"][old, 0]) - float(after["objectives"][new, 0])
    fronts = [table["objectives"][table["violation"] == 0] for table in (before, after)]
    reference = beyond(np.vstack(fronts))
    old_volume, new_volume = (hypervolume(front, reference) for front in fronts)
    return 1 - old_volume / new_volume if new_volume else 0


def _least_gain(population: Table) -> float:
    """The gain that is too small to be worth the model's work. It rises late in a long run."""
    best, lateness = best_row(population), min(1, population["id"].max() / LONG_RUN) ** 4
    if violation := population["violation"][best]:
        return max(SLIGHT, lateness) * violation
    objectives = population["objectives"][best]
    if len(objectives) > 1:
        return max(SLIGHT, lateness)
    return max(DIGITS, lateness) * abs(objectives[0])


def _recent(children: int) -> int:
    """The generations by which progress is judged."""
    return max(3, math.ceil(RECENT / children))
