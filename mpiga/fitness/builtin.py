"""Test problems that bring their own genome and goal. Their keyword parameters are options."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from mpiga.fitness import fronts, puzzles
from mpiga.fitness.calls import Fitness, Task
from mpiga.fitness.goal import PLAIN
from mpiga.fitness.problem import Problem
from mpiga.genomes.kinds import MOST_GENES, Length
from mpiga.options import NotNegative, Options
from mpiga.table import Array


def shortest_path(
    *, grid: Annotated[int, Meta(ge=2, le=MOST_GENES)] = 16, toll: NotNegative = 0
) -> Problem:
    """One minus the cost of a path from (0, 0) to (1, 1) over grid points (Asbury).

    A unit of length costs 1 + toll × height, so with a toll the best path is curved.
    """
    segment = np.hypot(1, np.arange(-grid, grid + 1)) / grid  # by its rise

    def score(heights: Array) -> Array:
        points = np.zeros((len(heights), grid + 1), np.int32, order="F")
        points[:, 1:-1] = heights
        points[:, -1] = grid
        rise = points[:, 1:] - points[:, :-1]
        costs = segment.take(rise + grid)
        if toll:
            costs *= 1 + toll / grid * (points[:, 1:] - rise / 2)
        return 1 - costs.sum(axis=1)

    genome = {"kind": "integer", "length": grid - 1, "low": 0, "high": grid}
    straight = None if toll else [*map(float, range(1, grid))]
    return Problem(genome, "maximize", score, optimum=straight, draw=_draw_path)


def _draw_path(heights: Array, axes: Any) -> None:
    points = len(heights) + 2
    axes.plot([0, 1], [0, 1], color="0.85")
    path = np.r_[0, heights / (points - 1), 1]
    axes.plot(np.linspace(0, 1, points), path, marker="." if points < 34 else "")
    axes.set_aspect("equal")


def onemax(*, length: Length = 100) -> Problem:
    """The number of ones."""

    def score(packed: Array) -> Array:
        return np.einsum("ij->i", np.bitwise_count(packed), dtype=np.uint32).astype(float)

    return Problem({"kind": "bit", "length": length}, "maximize", score, optimum=[1] * length)


def rastrigin(*, length: Length = 10) -> Problem:
    """Σ x² + 10 − 10 cos 2πx: a bowl covered in local minima, with 0 at the origin."""

    def score(x: Array) -> Array:
        # 10 − 10 cos 2πx is 20 t² / (1 + t²) with t = tan πx, which NumPy has vector code for.
        ripple = np.tan(np.pi * x)
        ripple *= ripple
        ripple /= 1 + ripple
        return np.einsum("ij,ij->i", x, x) + 20 * ripple.sum(axis=1)

    genome = {"kind": "real", "length": length, "low": -5.12, "high": 5.12}
    return Problem(genome, "minimize", score, optimum=[0] * length)


PROBLEMS: dict[str, Callable[..., Problem]] = {
    "shortest-path": shortest_path,
    "onemax": onemax,
    "rastrigin": rastrigin,
    "royal-road": puzzles.royal_road,
    "trap": puzzles.trap,
    "travelling-salesman": puzzles.travelling_salesman,
    "sch": fronts.sch,
    "fon": fronts.fon,
    "zdt1": fronts.zdt1,
    "zdt2": fronts.zdt2,
    "zdt3": fronts.zdt3,
    "zdt4": fronts.zdt4,
    "zdt6": fronts.zdt6,
    "dtlz2": fronts.dtlz2,
    "tnk": fronts.tnk,
}


def problem_of(builtin: Options, folder: Path) -> Problem:
    """The problem of a table that has every default. A file that it names lies in `folder`."""
    arguments = {key: value for key, value in builtin.items() if key != "kind"}
    if arguments.get("file"):
        arguments["file"] = str(folder / Path(arguments["file"]).expanduser())
    return PROBLEMS[builtin["kind"]](**arguments)


@dataclass
class Builtin(Fitness):
    """A test problem as the fitness of a run."""

    table: Options
    folder: Path

    def load(self) -> None:
        self._score = problem_of(self.table, self.folder).score

    def call(self, task: Task) -> dict[str, Any]:
        scores = self._score(task.genomes)
        return scores if isinstance(scores, dict) else {PLAIN: scores}
