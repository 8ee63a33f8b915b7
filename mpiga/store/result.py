"""A run's result, for Python. Reading it needs no MPI, calls no fitness and disturbs no job."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from mpiga.errors import RunFailed
from mpiga.fitness.goal import Goal, read_goal
from mpiga.fitness.sampling import Sampling
from mpiga.genomes.genome import Genome
from mpiga.genomes.read import read_genome
from mpiga.store.lock import is_running, read_status
from mpiga.store.paths import RunPaths
from mpiga.store.room import Room
from mpiga.store.saved import Saved, own_table
from mpiga.table import Array, Table, row_bytes, size, take, under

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
    """The run, or one of its populations, at its latest checkpoint when this was first read."""

    def __init__(self, path: Path, population: str = "") -> None:
        self.path, self.population = path, population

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

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The run file, with every default filled in."""
        whole = self.saved.settings
        return whole | whole["populations"][self.population] if self.population else whole

    @cached_property
    def populations(self) -> dict[str, "Result"]:
        """Each by its name, with its own best, front, history and generations."""
        own = {name: Result(self.path, name) for name in self.saved.settings.get("populations", ())}
        for view in own.values():
            view.saved = self.saved
        return own

    @cached_property
    def fitnesses(self) -> list["Result"]:
        """One population for each fitness of the run."""
        first = [own for name, own in self.populations.items() if own.settings["cache"] == name]
        return first or [self]

    @cached_property
    def room(self) -> Room:
        return Room(self.saved.settings, self.fitnesses)

    @cached_property
    def fitness_number(self) -> int:
        """Its place among `fitnesses`."""
        caches = [own.settings.get("cache") for own in self.fitnesses]
        whole = self.populations.get(self.settings.get("final", ""), self)
        return caches.index((self if self.population else whole).settings.get("cache"))

    @property
    def result_names(self) -> list[str]:
        """Those that the goal needs, and then any others that its fitness has given."""
        return list(
            dict.fromkeys(self.goal.needed + self.saved.state["results"][self.fitness_number])
        )

    def own_rows(self, block: Table) -> Array:
        """Of designs or members: this population's or, for the run, those of the final fitness."""
        if "population" not in block:
            return np.arange(size(block))
        if self.population:
            return np.flatnonzero(
                block["population"] == list(self.populations).index(self.population)
            )
        return np.flatnonzero(self.room.fitness_of[block["population"]] == self.fitness_number)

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
        table = self.saved.head.read(own_table(self.population, "best"))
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
    def history_table(self) -> Table:
        return self.saved.head.read(own_table(self.population, "history"))

    @cached_property
    def history(self) -> list[dict[str, Any]]:
        """For each generation: its number, evaluations so far, and its best and mean fitness."""
        columns = {name: column.tolist() for name, column in self.history_table.items()}
        columns.pop("members", None)
        entries = [
            dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
        ]
        for entry in entries:
            if entry["violation"]:
                absent = (
                    ("best", "mean", "violation") if math.isinf(entry["violation"]) else ("best",)
                )
                entry.update(dict.fromkeys(absent))
        return entries

    @property
    def reference(self) -> list[float] | None:
        """The point from which the hypervolume is measured."""
        return self.saved.state["references"][self.population]

    def generation(self, number: int) -> Generation:
        """Generation `number` of the run, from 0, or if negative from this history's end."""
        numbers = self.history_table.get("generation", np.empty(0, int))
        if not (-len(numbers) <= number < 0 or number in numbers):
            span = (
                f"they go from {numbers[0]} to {numbers[-1]}" if len(numbers) else "none is saved"
            )
            raise IndexError(f"there is no generation {number}: {span}")
        members = self.members(numbers[number] if number < 0 else number)
        rows = self.rows(members["id"])
        genomes = self.genome.designs(rows) if self.genome.named else self.genome.decode(rows)
        return Generation(genomes, members["fitness"], members["violation"], members["id"])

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
        start = 0
        for block in self.blocks(
            "designs", ["call", "population", *(f"results/{name}" for name in goal.needed)]
        ):
            rows = self.own_rows(block)
            yield goal.judge(goal.values(under("results", take(block, rows)), len(rows))) | {
                "id": start + rows
            }
            start += size(block)

    def ids(self) -> Array:
        """Of all designs that the run, or this population, has scored."""
        if not self.population:
            return np.arange(self.evaluations)
        return np.concatenate([np.empty(0, int), *(own["id"] for own in self.judged(self.goal))])

    def to_pandas(self) -> Any:
        """A data frame with the rows and columns of `mpiga export`. It needs pandas."""
        import pandas

        from mpiga.store.sheet import Sheet

        sheet = Sheet(self)
        blocks = [
            pandas.DataFrame(dict(zip(sheet.titles, own, strict=True)))
            for own in sheet.blocks(self.ids())
        ]
        whole = pandas.concat(blocks or [pandas.DataFrame(columns=sheet.titles)], ignore_index=True)
        return whole.infer_objects()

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
