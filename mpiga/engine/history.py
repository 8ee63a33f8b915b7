"""One line for each generation, and how long the search has gone without progress."""

import math
from typing import Any

import numpy as np

from mpiga.fitness.goal import Goal
from mpiga.operators.pareto import beyond, hypervolume
from mpiga.table import Array, Table


class History:
    def __init__(self, goal: Goal) -> None:
        self.goal = goal
        self.lines: list[dict[str, Any]] = []
        self.stalled = 0  # generations since the best, or the hypervolume, improved
        self.barren = 0  # generations since a new design was scored
        self.reference: Array | None = None  # of the hypervolume, as objectives
        self._best = (math.inf, math.inf)

    def __len__(self) -> int:
        return len(self.lines)

    def add(self, counts: dict[str, int], population: Table, leader: int) -> None:
        """With several goals, `best` has each one's best within the limits. NaN: no members."""
        objectives = population.get("objectives", np.full((1, len(self.goal.signs)), np.nan))
        violation = population.get("violation", np.array([np.inf]))
        fitness = self.goal.fitness(objectives)
        line = counts | {
            "best": fitness[leader].tolist(),
            "mean": (fitness / len(fitness)).sum(axis=0).tolist(),  # a plain sum could overflow
            "violation": violation[leader].item(),
        }
        if self.goal.several:
            line["hypervolume"] = 0.0
            if len(within := objectives[violation == 0]):
                if self.reference is None:
                    self.reference = beyond(objectives)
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

    def _append(self, line: dict[str, Any]) -> None:
        measure = -line["hypervolume"] if self.goal.several else line["best"] * self.goal.signs[0]
        standing = line["violation"], measure
        if math.isfinite(line["violation"]):  # or no final population has begun
            self.stalled = 0 if standing < self._best else self.stalled + 1
            self._best = min(self._best, standing)
        same = self.lines and line["evaluations"] == self.lines[-1]["evaluations"]
        self.barren = self.barren + 1 if same else 0
        self.lines.append(line)
