"""All populations share the tables of designs and members, which have room for the widest."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from mpiga.fitness.goal import Goal
from mpiga.genomes.genome import Genome
from mpiga.store.saved import populations_of
from mpiga.table import Array, Table, size, take, widened


class _HasGenomeAndGoal(Protocol):
    @property
    def genome(self) -> Genome: ...

    @property
    def goal(self) -> Goal: ...


class SharedColumns:
    """Widens each population's rows to the shared tables, and narrows them again.

    `fitnesses` are in the order in which the populations of `settings` first have them.
    """

    def __init__(self, settings: dict[str, Any], fitnesses: Sequence[_HasGenomeAndGoal]) -> None:
        self._fitnesses, self._named = fitnesses, "populations" in settings
        populations = populations_of(settings).values()
        caches = [population.get("cache") for population in populations]
        self.fitness_of = np.array([list(dict.fromkeys(caches)).index(cache) for cache in caches])
        genomes = [fitness.genome for fitness in fitnesses]
        packed = [genome.pack(np.empty((0, genome.length), genome.dtype)) for genome in genomes]
        widest = np.empty((0, max(rows.shape[1] for rows in packed)), np.result_type(*packed))
        self._columns = {"genome": widest}
        if any(population["fitness"].get("opponents") for population in populations):
            self._columns["opponent"] = widest
        if any(population["fitness"]["noisy"] for population in populations):
            self._columns["sample"] = np.empty(0, np.int64)
        goals = max(len(fitness.goal.signs) for fitness in fitnesses)
        self._fitness = np.empty((0, goals) if goals > 1 else 0)

    def designs(self, designs: Table) -> Table:
        return designs | {
            name: widened(designs[name] if name in designs else np.zeros(size(designs)), example)
            for name, example in self._columns.items()
        }

    def members(self, generations: list[Table], population: int) -> Table:
        """The rows of one population's members in these generations."""
        ids, objectives, violation = (
            np.concatenate([members[name] for members in generations])
            for name in ("id", "objectives", "violation")
        )
        fitness = self._fitnesses[int(self.fitness_of[population])].goal.fitness(objectives)
        rows = {"id": ids, "fitness": widened(fitness, self._fitness), "violation": violation}
        if self._named:
            rows["population"] = np.full(len(ids), population, "i2")
        return rows

    def by_fitness(self, block: Table) -> Iterator[tuple[int, Array | slice, Table]]:
        """Stored designs of each fitness: their rows, and the designs as it has them."""
        if len(self._fitnesses) == 1:
            yield 0, slice(None), block
            return
        fitnesses = self.fitness_of[block["population"]]
        for number in np.unique(fitnesses).tolist():
            designs = take(block, rows := np.flatnonzero(fitnesses == number))
            for name in designs.keys() & {"genome", "opponent"}:
                designs[name] = self._fitnesses[number].genome.narrowed(designs[name])
            yield number, rows, designs
