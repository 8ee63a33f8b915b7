"""A run's result, for Python. Reading it needs no MPI, calls no fitness and disturbs no job."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from mpiga.errors import RunFailed
from mpiga.fitness.goal import Goal, read_goal
from mpiga.genomes.genome import Genome
from mpiga.genomes.read import read_genome
from mpiga.store.lock import is_running, read_status
from mpiga.store.paths import RunPaths
from mpiga.store.saved import Saved
from mpiga.table import Array, Table, row_bytes, size, under

T = TypeVar("T")


class Design(NamedTuple):
    genome: Any  # as the fitness gets it
    fitness: Any  # in the user's sign
    results: dict[str, float]
    violation: float
    id: int  # its row among the designs


class Generation(NamedTuple):
    """A population after survival, slot by slot."""

    genomes: Any  # a matrix, or for named genes a list of dicts
    fitness: Array
    violation: Array
    ids: Array


class Result:
    """The run as it stood at its latest checkpoint when this was first read."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __repr__(self) -> str:
        return (
            f"<Result {self.path.name}: {self.status}, {self.generations} generations, "
            f"{self.evaluations} evaluations>"
        )

    @cached_property
    def saved(self) -> Saved:
        return Saved(RunPaths(self.path))

    def _reading(self, read: Callable[[Saved], T]) -> T:
        """Parts vanish when their run finishes, and their rows are then in the one file."""
        try:
            return read(self.saved)
        except RunFailed:
            packed = Saved(self.saved.paths)
            if packed.state == self.saved.state or packed.state["id"] != self.saved.state["id"]:
                raise
            return read(packed)

    def check(self) -> None:
        """Raise if a part of the checkpoint is missing."""
        self._reading(Saved.check_parts)

    @property
    def settings(self) -> dict[str, Any]:
        """The run file, with every default filled in."""
        return self.saved.settings

    @cached_property
    def genome(self) -> Genome:
        return read_genome(self.settings["genome"])[0]

    @cached_property
    def goal(self) -> Goal:
        return read_goal(self.settings["fitness"])

    @cached_property
    def status(self) -> str:
        """running, interrupted, finished or failed."""
        if self.saved.finished:
            return "finished"
        if is_running(self.saved.paths):
            return "running"
        if Saved(self.saved.paths).finished:  # in this very moment
            return "running"
        return "failed" if read_status(self.saved.paths).get("state") == "failed" else "interrupted"

    @property
    def generations(self) -> int:
        return self.saved.state["generations"]

    @property
    def evaluations(self) -> int:
        return self.saved.rows("designs")

    @property
    def failures(self) -> int:
        return self.saved.rows("failures")

    @cached_property
    def leaders(self) -> list[Design]:
        """The best design or the front or, if none meets the limits, the one that comes nearest."""
        table = self.saved.head.read("best")
        if not table:
            return []
        genomes = self.genome.designs(self.genome.unpack(table["genome"]))
        results = under("results", table)
        return [
            Design(
                genomes[row],
                table["fitness"][row].tolist(),
                {
                    name: v
                    for name, column in results.items()
                    if not math.isnan(v := column[row].item())
                },
                table["violation"][row].item(),
                table["id"][row].item(),
            )
            for row in range(size(table))
        ]

    @property
    def best(self) -> Design | None:
        """With one goal: the best design of the whole run that is within the limits."""
        within = (design for design in self.leaders if not design.violation)
        return None if self.goal.several else next(within, None)

    @property
    def front(self) -> list[Design] | None:
        """With several goals: the last population's non-dominated designs within the limits."""
        within = [design for design in self.leaders if not design.violation]
        return within if self.goal.several else None

    @cached_property
    def _history(self) -> Table:
        return self.saved.head.read("history")

    @cached_property
    def history(self) -> list[dict[str, Any]]:
        """For each generation: its number, evaluations so far, and its best and mean fitness."""
        columns = {name: column.tolist() for name, column in self._history.items()}
        columns.pop("members", None)
        entries = [
            dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
        ]
        return [entry | {"best": None} if entry["violation"] else entry for entry in entries]

    def generation(self, number: int) -> Generation:
        """Generation `number`, counted from 0, or from the end if it is negative."""
        if not -self.generations <= number < self.generations:
            raise IndexError(f"there is no generation {number}: the run has {self.generations}")
        number %= self.generations
        ends = [0, *self._history["members"].tolist()]
        members = self.take("members", np.arange(ends[number], ends[number + 1]))
        rows = self.genome.unpack(self.take("designs", members["id"], ["genome"])["genome"])
        genomes = self.genome.designs(rows) if self.genome.named else self.genome.decode(rows)
        return Generation(genomes, members["fitness"], members["violation"], members["id"])

    def keys(self, ids: Array) -> list[str]:
        """The key of each of these designs, which names its call's folder."""
        calls = self.take("designs", ids, ["call"])["call"]
        return [key.hex() for key in row_bytes(self.take("calls", calls, ["key"])["key"])]

    def take(self, table: str, rows: Array, columns: list[str] | None = None) -> Table:
        """Some rows of designs, members, calls or failures, as they are stored."""
        return self._reading(lambda saved: saved.take(table, rows, columns))

    @property
    def block_rows(self) -> int:
        """So many rows fit in memory, however long the genome is."""
        return max(1, 2_000_000 // (self.genome.length + 20))

    def blocks(self, table: str, columns: list[str] | None = None) -> Iterator[Table]:
        """A whole table, a block at a time."""
        total = self.saved.rows(table)
        for start in range(0, total, self.block_rows):
            yield self.take(table, np.arange(start, min(total, start + self.block_rows)), columns)
