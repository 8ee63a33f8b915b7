"""One line for each generation, and how long the search has gone without progress."""

import math
from typing import Any

import numpy as np

from mpiga.fitness.goal import Goal
from mpiga.table import Table, size


class History:
    def __init__(self, goal: Goal) -> None:
        self.goal = goal
        self.lines: list[dict[str, Any]] = []
        self.stalled = 0  # generations since the best improved
        self.barren = 0  # generations since a new design was scored
        self._best = (math.inf, math.inf)

    def __len__(self) -> int:
        return len(self.lines)

    def add(self, population: Table, leader: int, evaluations: int) -> None:
        fitness = self.goal.fitness(population["objectives"])
        self._append(
            {
                "generation": len(self),
                "evaluations": evaluations,
                "best": fitness[leader].item(),
                "mean": (fitness / len(fitness)).sum().item(),  # a plain sum could overflow
                "violation": population["violation"][leader].item(),
                "members": size(population) + (self.lines[-1]["members"] if self.lines else 0),
            }
        )

    def restore(self, table: Table) -> None:
        for row in zip(*(column.tolist() for column in table.values()), strict=True):
            self._append(dict(zip(table, row, strict=True)))

    def table(self) -> Table:
        names = self.lines[0] if self.lines else ()
        return {name: np.array([line[name] for line in self.lines]) for name in names}

    def _append(self, line: dict[str, Any]) -> None:
        standing = line["violation"], line["best"] * self.goal.signs[0]
        self.stalled = 0 if standing < self._best else self.stalled + 1
        self._best = min(self._best, standing)
        same = self.lines and line["evaluations"] == self.lines[-1]["evaluations"]
        self.barren = self.barren + 1 if same else 0
        self.lines.append(line)
