"""PAES (Knowles and Corne 2000): one climber, and an archive kept even by an adaptive grid."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta
from numpy.random import Generator

from mpiga.fitness.goal import outdone
from mpiga.operators.pareto import leaders
from mpiga.options import Count, Options
from mpiga.strategies.breeding import BreedingStrategy
from mpiga.strategies.defaults import default_mutations
from mpiga.strategies.strategy import Hints, Rounds, followed_by
from mpiga.table import Array, Table, size, take


@dataclass(frozen=True, kw_only=True)
class Paes(BreedingStrategy):
    """Climbs by mutation. Its population is the archive, in which the climber is marked.

    A generation makes `children` mutants of the climber, and judges them one after the other.
    The archive holds `population` designs at the most.
    """

    children: Count = 1
    depth: Annotated[int, Meta(ge=1, le=30)] = 4  # times that the grid halves each goal's range

    goals = "several goals"

    @classmethod
    def defaults(cls, hints: Hints) -> Options:
        return {"selection": "top", "operations": default_mutations(hints.genome, hints.goal)}

    def start(self, genomes: Array) -> Rounds[Table]:
        population = yield from super().start(genomes)
        if not population:
            return population
        archive = take(population, leaders(population))
        return archive | {"climber": np.arange(size(archive)) == 0}

    def step(self, population: Table, generation: int) -> Rounds[Table]:
        standing = {"rank": (~population["climber"]).astype(int)}
        offspring = yield from self.offspring(population, standing, self.children, generation)
        return self._archived(population, offspring.both)

    def host(self, population: Table, guests: Table, rule: str, rng: Generator) -> Table:
        """Take in migrants as if they were mutants."""
        return self._archived(population, followed_by(population, guests))

    def _archived(self, population: Table, both: Table) -> Table:
        archive, climber = np.arange(size(population)), int(population["climber"].argmax())
        for child in range(size(population), size(both)):
            archive, climber = self._judge(both, archive, climber, child)
        return take(both, archive) | {"climber": archive == climber}

    def _judge(self, both: Table, archive: Array, climber: int, child: int) -> tuple[Array, int]:
        """The archive and the climber after one more child. All three are rows of `both`."""
        scores = {name: both[name] for name in ("objectives", "violation")}
        members, mutant = take(scores, archive), take(scores, slice(child, child + 1))
        same = (members["objectives"] == mutant["objectives"]).all(axis=1)
        same &= members["violation"] == mutant["violation"]
        if same.any() or outdone(mutant, members)[0]:
            return archive, climber
        archive = np.append(archive[~outdone(members, mutant)], child)
        crowd = self._crowds(both["objectives"][archive])
        if climber not in archive or crowd[-1] < crowd[archive == climber][0]:
            climber = child
        if len(archive) > self.population:  # the latest in the fullest cell goes, if no climber
            crowd[archive == climber] = 0
            archive = np.delete(archive, np.flatnonzero(crowd == crowd.max())[-1])
        return archive, climber

    def _crowds(self, objectives: Array) -> Array:
        """For each design, how many are in its cell of the grid."""
        offsets = objectives / 2 - objectives.min(axis=0) / 2
        shares = offsets / np.where(offsets.max(axis=0) > 0, offsets.max(axis=0), 1)
        cells = np.minimum(shares * 2**self.depth, 2**self.depth - 1).astype(np.int32)
        names = cells.view(f"V{cells[0].nbytes}").ravel()  # a row's bytes sort faster than a row
        _, cell, counts = np.unique(names, return_inverse=True, return_counts=True)
        return counts[cell]
