"""Which of many candidates are worth a simulation."""

import numpy as np
from numpy.random import Generator
from scipy.spatial.distance import cdist

from mpiga.operators.pareto import non_dominated
from mpiga.operators.ranking import ranks
from mpiga.table import Array, Table, size

DIRECTIONS = 400  # along which hypervolume is measured
MOST_COMPARED = 300  # candidates, by their hypervolume
BEYOND = 0.2  # of the front's extent: where the hypervolume ends
CROWDED = 30  # times nearer than the gap, at which a point all but repeats another


class ExpectedFront:
    """The front as it will be if the chosen children score as expected.

    Its hypervolume is the mean of a power of its reach along random directions (Deng and Zhang
    2019), which costs the same for any number of goals.
    """

    def __init__(self, known: Array, hoped: Array, elite: Array, rng: Generator) -> None:
        known = known[non_dominated(known)] if len(known) else known
        both = np.vstack((known, hoped, elite))
        front = np.vstack((known, hoped)) if len(known) + len(hoped) else elite
        front = front[non_dominated(front)]
        self._best = front.min(axis=0)
        worst = np.maximum(front.max(axis=0), np.median(elite, axis=0))
        extent = np.where(worst > self._best, worst - self._best, np.ptp(both, axis=0))
        self._extent = np.where(extent > 0, extent, 1)
        directions = np.abs(rng.normal(size=(DIRECTIONS, len(worst)))) + 1e-9
        self._directions = directions / np.linalg.norm(directions, axis=1, keepdims=True)
        self._covered = self._volumes(known).max(axis=0, initial=0)

    def _volumes(self, objectives: Array) -> Array:
        """How much each design dominates in each direction."""
        room = (1 + BEYOND - (objectives - self._best) / self._extent).clip(0, 1e3)
        reach = np.full((len(room), DIRECTIONS), np.inf)
        for goal_room, direction in zip(room.T, self._directions.T, strict=True):
            np.minimum(reach, goal_room[:, None] / direction, out=reach)
        return reach ** room.shape[1]

    def most_promising(self, candidates: Table, count: int) -> Array:
        """All rows: first up to `count` that each add most to the front, and then by rank."""
        by_rank = ranks(candidates).argsort(kind="stable")
        rows = by_rank[candidates["violation"][by_rank] == 0][:MOST_COMPARED]
        volumes, covered = self._volumes(candidates["objectives"][rows]), self._covered
        chosen: list[int] = []
        while len(chosen) < min(count, len(rows)):
            gains = (volumes - covered).clip(0).sum(axis=1)
            if not gains.max() > 0:
                break
            chosen.append(rows[gains.argmax()])
            covered = np.maximum(covered, volumes[gains.argmax()])
        return np.concatenate((np.array(chosen, int), by_rank[~np.isin(by_rank, chosen)]))

    def add(self, children: Table) -> None:
        volumes = self._volumes(children["objectives"][children["violation"] == 0])
        self._covered = np.maximum(self._covered, volumes.max(axis=0, initial=0))


class Spacing:
    """Keeps children apart from each other and from earlier designs, so that each tells news."""

    def __init__(self, known: Array, centre: Array, axes: Array) -> None:
        self._centre, self._axes = centre, axes
        self._taken = (known - centre) @ axes

    def take(self, candidates: Table, count: int, gap: float) -> Array:
        """The first `count` rows that keep the `gap`, or else those that come nearest to that."""
        if not size(candidates):
            return np.empty(0, int)
        places = (candidates["point"] - self._centre) @ self._axes
        room = cdist(places, self._taken).min(axis=1) * np.isfinite(candidates["violation"])
        rows: list[int] = []
        while len(rows) < count and room.max() > gap / CROWDED:
            rows.append(int(np.minimum(room, gap).argmax()))
            room = np.minimum(room, np.linalg.norm(places - places[rows[-1]], axis=1))
        self._taken = np.vstack((self._taken, places[rows]))
        return np.array(rows, int)
