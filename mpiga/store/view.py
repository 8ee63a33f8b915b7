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
from mpiga.table import Array, Table, fitted, row_bytes, size, take, under

T = TypeVar("T")


class View:
    """Reads the tables of a run, or of one population, as they stood when it first read one.

    The genome, the goal and the results of the whole run are those of its final fitness.
    """

    def __init__(self, path: Path, population: str = "", saved: Saved | None = None) -> None:
        self.path = path
        self.population = population
        self._saved = saved

    @cached_property
    def saved(self) -> Saved:
        return self._saved or Saved(RunPaths(self.path))

    def _reading(self, read: Callable[[Saved], T]) -> T:
        """Read from the checkpoint, even if the run has since packed its parts into one file."""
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
        run = self.saved.settings
        return run | run["populations"][self.population] if self.population else run

    @cached_property
    def populations(self) -> dict[str, Self]:
        """The run's populations by name, each with its best, front, history and generations."""
        names = self.saved.settings.get("populations", ())
        return {name: type(self)(self.path, name, self.saved) for name in names}

    @cached_property
    def fitness_views(self) -> list[Self]:
        """The first population that has each fitness of the run."""
        firsts = [view for name, view in self.populations.items() if view.settings["cache"] == name]
        return firsts or [self]

    @cached_property
    def shared_columns(self) -> SharedColumns:
        return SharedColumns(self.saved.settings, self.fitness_views)

    @cached_property
    def fitness_number(self) -> int:
        """The place of its fitness among `fitness_views`."""
        caches = [view.settings.get("cache") for view in self.fitness_views]
        view = self.populations.get(self.population or self.settings.get("final", ""), self)
        return caches.index(view.settings.get("cache"))

    @property
    def result_names(self) -> dict[str, int]:
        """The length of each result, 1 for a number. Those that the goal needs come first."""
        return dict.fromkeys(self.goal.needed, 1) | self.saved.state.results[self.fitness_number]

    def _rows_in_view(self, block: Table) -> Array:
        """Find the designs or members of this population or, for the run, of the final fitness."""
        if "population" not in block:
            return np.arange(size(block))
        numbers = block["population"]
        if self.population:
            return np.flatnonzero(numbers == list(self.populations).index(self.population))
        return np.flatnonzero(self.shared_columns.fitness_of[numbers] == self.fitness_number)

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

    @property
    def generation_numbers(self) -> Array:
        """The generations of the run in which it took part."""
        return self.history_table.get("generation", np.empty(0, int))

    @cached_property
    def _member_ends(self) -> Array:
        return np.r_[0, self.saved.head.read("history", ["members"])["members"]]

    def members(self, generation: int) -> Table:
        """The id, fitness and violation of each survivor of a generation."""
        members = self.take("members", np.arange(*self._member_ends[generation : generation + 2]))
        members = take(members, self._rows_in_view(members))
        shape = self.goal.signs.shape if self.goal.several else ()
        return members | {"fitness": fitted(members["fitness"], shape)}

    def genomes(self, ids: Array) -> Array:
        """The genomes of these designs, as operators see them."""
        if not len(ids):
            return np.empty((0, self.genome.length), self.genome.dtype)
        stored = self.take("designs", ids, ["genome"])["genome"]
        return self.genome.unpack(self.genome.narrowed(stored))

    def judged(self, goal: Goal) -> Iterator[Table]:
        """The id, objectives and violation of each design in view, a block at a time."""
        columns = ["call", "population", *(f"results/{name}" for name in goal.needed)]
        for ids in self.in_blocks(np.arange(self.evaluations)):
            block = self.take("designs", ids, columns)
            rows = self._rows_in_view(block)
            results = under("results", take(block, rows))
            yield goal.judge(goal.values(results, len(rows))) | {"id": ids[rows]}

    def ids(self) -> Array:
        """The ids of all designs that the run, or this population, has scored."""
        if not self.population:
            return np.arange(self.evaluations)
        return np.concatenate([np.empty(0, int), *(rows["id"] for rows in self.judged(self.goal))])

    def keys(self, ids: Array) -> list[str]:
        """The key of each of these designs, which names its call's folder."""
        calls = self.take("designs", ids, ["call"])["call"]
        return [key.hex() for key in row_bytes(self.take("calls", calls, ["key"])["key"])]

    def take(self, table: str, rows: Array, columns: list[str] | None = None) -> Table:
        """Some rows of designs, members, calls or failures, as they are stored."""
        return self._reading(lambda saved: saved.take(table, rows, columns))

    @cached_property
    def block_rows(self) -> int:
        """How many rows to hold in memory at once: fewer as the genome is longer."""
        return max(1, 2_000_000 // (max(view.genome.length for view in self.fitness_views) + 20))

    def in_blocks(self, rows: Array) -> Iterator[Array]:
        for start in range(0, len(rows), self.block_rows):
            yield rows[start : start + self.block_rows]

    def blocks(self, table: str, columns: list[str] | None = None) -> Iterator[Table]:
        """A whole table, a block at a time."""
        for rows in self.in_blocks(np.arange(self.saved.rows(table))):
            yield self.take(table, rows, columns)
