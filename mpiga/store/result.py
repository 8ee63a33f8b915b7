"""A run's result, for Python. Reading it needs no MPI, calls no fitness and disturbs no job."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mpiga.store.export_table import ExportTable
from mpiga.store.lock import is_running, read_status
from mpiga.store.saved import Saved, population_table
from mpiga.store.view import View
from mpiga.table import Array, trimmed, under


class Design(NamedTuple):
    """A design of the best or of the front, with its scores."""

    genome: Any  # as the fitness gets it
    fitness: Any  # in the user's sign
    results: dict[str, Any]  # a number each, or for an array a list
    violation: float
    id: int  # its row among the designs


class Generation(NamedTuple):
    """A population after survival, slot by slot."""

    genomes: Any  # a matrix, or for named genes a list of dicts
    fitness: Array
    violation: Array
    ids: Array


class Result(View):
    """What a run, or one of its populations, has found."""

    def __repr__(self) -> str:
        progress = f"{self.generations} generations, {self.evaluations} evaluations"
        return f"<Result {self.path.name}: {self.status}, {progress}>"

    @cached_property
    def status(self) -> str:
        """How the run stands: running, interrupted, finished or failed."""
        if self.saved.finished:
            return "finished"
        if is_running(self.saved.paths) or Saved(self.saved.paths).finished:  # since it was read
            return "running"
        return "failed" if read_status(self.saved.paths).state == "failed" else "interrupted"

    @cached_property
    def leaders(self) -> list[Design]:
        """The best design or the front or, if none meets the limits, the one that comes nearest."""
        table = self.saved.head.read(population_table(self.population, "best"))
        if not table:
            return []
        genomes = self.genome.designs(self.genome.unpack(table["genome"]))
        columns = under("results", table)
        designs = []
        for row, genome in enumerate(genomes):
            results = {
                name: trimmed(column[row : row + 1])[0].tolist()
                for name, column in columns.items()
                if not np.isnan(column[row]).all()
            }
            facts = {name: table[name][row].tolist() for name in ("fitness", "violation", "id")}
            designs.append(Design(genome=genome, results=results, **facts))
        return designs

    @property
    def leaders_within_limits(self) -> list[Design]:
        return [design for design in self.leaders if not design.violation]

    @property
    def best(self) -> Design | None:
        """The best design of the whole run that is within the limits. None with several goals."""
        return None if self.goal.several else next(iter(self.leaders_within_limits), None)

    @property
    def front(self) -> list[Design] | None:
        """The last population's non-dominated designs within the limits. None with one goal."""
        return self.leaders_within_limits if self.goal.several else None

    @cached_property
    def history(self) -> list[dict[str, Any]]:
        """Each generation's number, the evaluations so far, and its best and mean fitness."""
        columns = {name: column.tolist() for name, column in self.history_table.items()}
        columns.pop("members", None)
        rows = zip(*columns.values(), strict=True)
        entries = [dict(zip(columns, row, strict=True)) for row in rows]
        for entry in entries:
            if entry["violation"]:
                entry["best"] = None
            if math.isinf(entry["violation"]):  # no member has a score
                entry["mean"] = entry["violation"] = None
        return entries

    @property
    def reference(self) -> list[float] | None:
        """The point from which the hypervolume is measured."""
        return self.saved.state.references[self.population]

    def generation(self, number: int) -> Generation:
        """Generation `number` of the run, from 0, or if negative from this history's end."""
        numbers = self.generation_numbers
        if not (-len(numbers) <= number < 0 or number in numbers):
            why = f"they go from {numbers[0]} to {numbers[-1]}" if len(numbers) else "none is saved"
            raise IndexError(f"there is no generation {number}: {why}")
        members = self.members(numbers[number] if number < 0 else number)
        rows = self.genomes(members["id"])
        genomes = self.genome.designs(rows) if self.genome.named else self.genome.decode(rows)
        return Generation(genomes, members["fitness"], members["violation"], members["id"])

    def to_pandas(self) -> Any:
        """A data frame with the rows and columns of `mpiga export`. It needs pandas."""
        import pandas

        table = ExportTable(self)
        frames = [
            pandas.DataFrame(dict(zip(table.titles, columns, strict=True)))
            for columns in table.blocks(self.ids())
        ]
        if not frames:
            return pandas.DataFrame(columns=table.titles)
        return pandas.concat(frames, ignore_index=True).infer_objects()
