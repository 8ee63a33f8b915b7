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
    """Its population is the archive, of at most `population` designs, with the climber marked.

    A generation makes `children` mutants of the climber, and judges them one after the other.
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
        rank = (~population["climber"]).astype(int)
        both = (
            yield from self.offspring(population, {"rank": rank}, self.children, generation)
        ).both
        return self._archived(population, both)

    def host(self, population: Table, guests: Table, rule: str, rng: Generator) -> Table:
        """Migrants are judged as mutants are."""
        return self._archived(population, followed_by(population, guests))

    def _archived(self, population: Table, both: Table) -> Table:
        archive, climber = np.arange(size(population)), int(population["climber"].argmax())
        for child in range(size(population), size(both)):
            archive, climber = self._judge(both, archive, climber, child)
        return take(both, archive) | {"climber": archive == climber}

    def _judge(self, both: Table, archive: Array, climber: int, child: int) -> tuple[Array, int]:
        judged = {name: both[name] for name in ("objectives", "violation")}
        members, mutant = take(judged, archive), take(judged, slice(child, child + 1))
        same = (members["objectives"] == mutant["objectives"]).all(axis=1)
        if (
            outdone(mutant, members)[0]
            or (same & (members["violation"] == mutant["violation"])).any()
        ):
            return archive, climber
        archive = np.append(archive[~outdone(members, mutant)], child)
        crowd = self._crowds(both["objectives"][archive])
        if climber not in archive or crowd[-1] < crowd[archive == climber][0]:
            climber = child
        if len(archive) > self.population:  # the latest in the fullest cell goes, if no climber
            archive = np.delete(archive, -1 - np.where(archive == climber, 0, crowd)[::-1].argmax())
        return archive, climber

    def _crowds(self, objectives: Array) -> Array:
        """How many designs share each one's cell."""
        offsets = objectives / 2 - objectives.min(axis=0) / 2
        shares = offsets / np.where(offsets.max(axis=0) > 0, offsets.max(axis=0), 1)
        cells = np.minimum(shares * 2**self.depth, 2**self.depth - 1).astype(np.int32)
        _, cell, counts = np.unique(cells.view(f"V{cells[0].nbytes}").ravel(), False, True, True)
        return counts[cell]
