"""A built-in test problem: its genome, its goal and how it scores designs."""

from collections.abc import Callable
from typing import Any, NamedTuple

from mpiga.options import Options
from mpiga.table import Array, Table


class Problem(NamedTuple):
    genome: Options
    goal: str | dict[str, str]
    score: Callable[[Array], Array | Table]  # of packed genomes, each row on its own
    limits: Options | None = None
    optimum: list[float] | None = None
    draw: Callable[[Any, Any], object] | None = None  # a design, on Matplotlib's axes
