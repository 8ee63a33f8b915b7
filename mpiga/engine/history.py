"""One line for each generation, and how long the search has gone without progress."""

import math
from typing import Any

import numpy as np

from mpiga.fitness.goal import Goal
from mpiga.operators.pareto import LARGEST, LEAST_PENALTY, beyond, hypervolume, worst_unpenalised
from mpiga.table import Array, Table

NEAR = 10  # times the size of a goal's values within the limits


class History:
    """Notes the best and the mean of each generation, and with several goals its hypervolume."""

    def __init__(self, goal: Goal) -> None:
        self.goal = goal
        self.lines: list[dict[str, Any]] = []
        self.stalled = 0  # generations since the best, or the hypervolume, improved
        self.reference: Array | None = None  # of the hypervolume, as objectives
        self._best = (math.inf, math.inf)
        self._ideal = np.full(len(goal.signs), np.inf)  # each goal's best within the limits

    def __len__(self) -> int:
        return len(self.lines)

    def add(self, counts: dict[str, int], population: Table, leader: int) -> None:
        """Add a generation's line, in which `leader` is the row of the best member.

        With several goals, `best` has each one's best within the limits. NaN means no members.
        """
        if not population:
            objectives = np.full((1, len(self.goal.signs)), np.nan)
            population = {"objectives": objectives, "violation": np.array([np.inf])}
        objectives, violation = population["objectives"], population["violation"]
        fitness = self.goal.fitness(objectives)
        line = counts | {
            "best": fitness[leader].tolist(),
            "mean": _mean(fitness, np.isfinite(violation)).tolist(),
            "violation": violation[leader].item(),
        }
        if self.goal.several:
            line["hypervolume"] = 0.0
            if len(within := objectives.compress(violation == 0, axis=0)):
                if self._had_only_penalties(within):
                    self._forget_volumes()
                if self.reference is None:
                    self.reference = self._reference(objectives[np.isfinite(violation)], within)
                line["best"] = (within.min(axis=0) * self.goal.signs + 0.0).tolist()
                line["hypervolume"] = hypervolume(within, self.reference)
        self._append(line)

    @property
    def stored_reference(self) -> list[float] | None:
        return None if self.reference is None else (self.reference * self.goal.signs).tolist()

    def restore(self, table: Table, reference: list[float] | None) -> None:
        self.reference = None if reference is None else self.goal.signs * reference
        for row in zip(*(column.tolist() for column in table.values()), strict=True):
            self._append(dict(zip(table, row, strict=True)))

    def table(self) -> Table:
        names = self.lines[0] if self.lines else ()
        return {name: np.array([line[name] for line in self.lines]) for name in names}

    def _reference(self, scored: Array, within: Array) -> Array:
        """The hypervolume's reference: just beyond the designs, or at a limit that they reach.

        Values near those within the limits count too, as a few designs show little of a front.
        """
        close, best, limits = beyond(within), within.min(axis=0), _limits(self.goal)
        near = abs(scored / NEAR - close / NEAR) <= np.maximum(abs(close), abs(best))
        reference = beyond(np.where(near, scored, best))
        reached = np.maximum(reference, worst_unpenalised(scored)) > limits
        # A design exactly on the reference would have no volume.
        return np.where(reached, np.where(within.max(axis=0) < limits, limits, close), reference)

    def _had_only_penalties(self, within: Array) -> bool:
        """Whether these designs show that on some goal all earlier ones had a penalty."""
        if self.reference is None or self._ideal.max() <= LEAST_PENALTY:
            return False
        if not (np.isfinite(self._ideal).all() and np.isfinite(self.reference).all()):
            return False
        worst = worst_unpenalised(np.vstack((within, self._ideal, self.reference)))
        return bool((worst < self._ideal).any())

    def _forget_volumes(self) -> None:
        """Drop the reference. No earlier design lies inside the next one."""
        lines, self.lines = self.lines, []
        self.reference, self._best = None, (math.inf, math.inf)
        for line in lines:
            self._append(line | {"hypervolume": 0.0})

    def _append(self, line: dict[str, Any]) -> None:
        measure = -line["hypervolume"] if self.goal.several else line["best"] * self.goal.signs[0]
        standing = line["violation"], measure
        if math.isfinite(line["violation"]):  # or no final population has begun
            self.stalled = 0 if standing < self._best else self.stalled + 1
            self._best = min(self._best, standing)
        if self.goal.several and not line["violation"]:
            self._ideal = np.minimum(self._ideal, self.goal.signs * line["best"])
        self.lines.append(line)


def _mean(fitness: Array, scored: Array) -> Array:
    """The mean of the scored designs, finite however large they are. NaN if there is none."""
    if not (count := np.count_nonzero(scored)):
        return np.full(fitness.shape[1:], np.nan)
    with np.errstate(over="ignore"):
        total = (fitness.compress(scored, axis=0) / count).sum(axis=0)
    return np.maximum(np.minimum(total, LARGEST), -LARGEST)


def _limits(goal: Goal) -> Array:
    """The worst objective that each goal's own limit allows."""
    bounds = [
        (sign, goal.limits.get(name, {}).get("max" if sign > 0 else "min"))
        for name, sign in zip(goal.names, goal.signs, strict=True)
    ]
    return np.array([np.inf if bound is None else sign * bound for sign, bound in bounds])
