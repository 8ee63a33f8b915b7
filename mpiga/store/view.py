"""The tables of a saved run, as the whole run or one of its populations has them."""

from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np

from mpiga.errors import RunFailed
from mpiga.fitness.goal import Goal, read_goal
from mpiga.fitness.sampling import Sampling
from mpiga.genomes.genome import Genome
from mpiga.genomes.read import read_genome
from mpiga.store.paths import RunPaths
from mpiga.store.saved import Saved, population_table
from mpiga.store.shared_columns import SharedColumns
from mpiga.table import Array, Table, row_bytes, size, take, under

T = TypeVar("T")


class View:
    """At the latest checkpoint when it was first read. With no population, the final fitness's."""

    def __init__(self, path: Path, population: str = "") -> None:
        self.path, self.population = path, population

    @cached_property
    def saved(self) -> Saved:
        return Saved(RunPaths(self.path))

    def _reading(self, read: Callable[[Saved], T]) -> T:
        """Parts vanish when their run finishes, and their rows are then in the one file."""
        try:
            return read(self.saved)
        except RunFailed:
            packed = Saved(self.saved.paths)
            if packed.state == self.saved.state or packed.state.id != self.saved.state.id:
                raise
            return read(packed)

    def check(self) -> None:
        """Raise if a part of the checkpoint is missing."""
        self._reading(Saved.check_parts)

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The run file, with every default filled in."""
        whole = self.saved.settings
        return whole | whole["populations"][self.population] if self.population else whole

    @cached_property
    def populations(self) -> dict[str, Self]:
        """Each by its name, with its own best, front, history and generations."""
        own = {
            name: type(self)(self.path, name) for name in self.saved.settings.get("populations", ())
        }
        for view in own.values():
            view.saved = self.saved
        return own

    @cached_property
    def fitnesses(self) -> list[Self]:
        """One population for each fitness of the run."""
        first = [own for name, own in self.populations.items() if own.settings["cache"] == name]
        return first or [self]

    @cached_property
    def shared_columns(self) -> SharedColumns:
        return SharedColumns(self.saved.settings, self.fitnesses)

    @cached_property
    def fitness_number(self) -> int:
        """Its place among `fitnesses`."""
        caches = [own.settings.get("cache") for own in self.fitnesses]
        whole = self.populations.get(self.settings.get("final", ""), self)
        return caches.index((self if self.population else whole).settings.get("cache"))

    @property
    def result_names(self) -> dict[str, int]:
        """Those that the goal needs, and then any others, each with its length: 1 for a number."""
        return dict.fromkeys(self.goal.needed, 1) | self.saved.state.results[self.fitness_number]

    def own_rows(self, block: Table) -> Array:
        """Of designs or members: this population's or, for the run, those of the final fitness."""
        if "population" not in block:
            return np.arange(size(block))
        if self.population:
            return np.flatnonzero(
                block["population"] == list(self.populations).index(self.population)
            )
        return np.flatnonzero(
            self.shared_columns.fitness_of[block["population"]] == self.fitness_number
        )

    @cached_property
    def genome(self) -> Genome:
        return read_genome(self.settings["genome"])[0]

    @cached_property
    def goal(self) -> Goal:
        return read_goal(self.settings["fitness"])

    @property
    def resampled(self) -> bool:
        """Whether a design's fitness is more than one call's result."""
        return any(self.settings["fitness"].get(name) for name in Sampling._fields)

    @property
    def generations(self) -> int:
        return self.saved.state.generations

    @property
    def evaluations(self) -> int:
        return self.saved.rows("designs")

    @property
    def failures(self) -> int:
        return self.saved.rows("failures")

    @cached_property
    def history_table(self) -> Table:
        return self.saved.head.read(population_table(self.population, "history"))

    @cached_property
    def _member_ends(self) -> Array:
        return np.r_[0, self.saved.head.read("history", ["members"])["members"]]

    def members(self, generation: int) -> Table:
        members = self.take("members", np.arange(*self._member_ends[generation : generation + 2]))
        members = take(members, self.own_rows(members))
        fitness = members["fitness"].reshape(size(members), *members["fitness"].shape[1:] or (1,))
        goals = len(self.goal.signs)
        return members | {"fitness": fitness[:, :goals] if goals > 1 else fitness[:, 0]}

    def rows(self, ids: Array) -> Array:
        """The genomes of these designs, as operators see them."""
        if not len(ids):
            return np.empty((0, self.genome.length), self.genome.dtype)
        return self.genome.unpack(
            self.genome.narrowed(self.take("designs", ids, ["genome"])["genome"])
        )

    def judged(self, goal: Goal) -> Iterator[Table]:
        """The id, objectives and violation of each of its own designs, a block at a time."""
        start, names = 0, ["call", "population", *(f"results/{name}" for name in goal.needed)]
        for block in self.blocks("designs", names):
            results = under("results", take(block, rows := self.own_rows(block)))
            yield goal.judge(goal.values(results, len(rows))) | {"id": start + rows}
            start += size(block)

    def ids(self) -> Array:
        """Of all designs that the run, or this population, has scored."""
        if not self.population:
            return np.arange(self.evaluations)
        return np.concatenate([np.empty(0, int), *(own["id"] for own in self.judged(self.goal))])

    def keys(self, ids: Array) -> list[str]:
        """The key of each of these designs, which names its call's folder."""
        calls = self.take("designs", ids, ["call"])["call"]
        return [key.hex() for key in row_bytes(self.take("calls", calls, ["key"])["key"])]

    def take(self, table: str, rows: Array, columns: list[str] | None = None) -> Table:
        """Some rows of designs, members, calls or failures, as they are stored."""
        return self._reading(lambda saved: saved.take(table, rows, columns))

    @cached_property
    def block_rows(self) -> int:
        """So many rows fit in memory, however long the genome is."""
        return max(1, 2_000_000 // (max(own.genome.length for own in self.fitnesses) + 20))

    def blocks(self, table: str, columns: list[str] | None = None) -> Iterator[Table]:
        """A whole table, a block at a time."""
        total = self.saved.rows(table)
        for start in range(0, total, self.block_rows):
            yield self.take(table, np.arange(start, min(total, start + self.block_rows)), columns)
