"""What every strategy is built on."""

from abc import ABC, abstractmethod
from collections.abc import Generator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from mpiga.genomes.genome import Genome
from mpiga.operators.breeding import Breeder, unchanged
from mpiga.options import Options
from mpiga.streams import stream
from mpiga.table import Array, Table, concat, size, take

# A generation is a generator. It asks by yielding designs (genome, parents, operation), and is
# told by getting them back with id, objectives and violation; both are infinite for a failure.
# It may ask several times, and returns the population that survives.
Asking = Generator[Table, Table, Table]


@dataclass(frozen=True)
class Strategy(ABC):
    """The keyword-only fields of a subclass are its keys in the run file."""

    breeder: Breeder
    population: int
    rescore: bool  # whether a survivor's score goes out of date, as a noisy one does

    several_goals: ClassVar[bool] = False

    @classmethod
    def defaults(cls, genome: Genome, table: Options) -> dict[str, Any]:
        """What it wants in place of the general defaults. `table` has those, and the user's."""
        return {}

    def start(self, given: Array) -> Asking:
        """Generation 0, which begins with the `given` genomes."""
        scored = yield self.breeder.first_generation(self.population, given)
        return self.repaired(scored, 0)

    @abstractmethod
    def step(self, population: Table, generation: int) -> Asking:
        """A later generation. It must leave `population` as it is."""

    def together(self, population: Table, children: Table) -> Asking:
        """Score the children, and give the population followed by them."""
        if self.rescore:
            return (yield concat([unchanged(population, np.arange(size(population))), children]))
        scored = yield children
        return {name: np.concatenate((population[name], scored[name])) for name in scored}

    def repaired(self, scored: Table, generation: int, slots: Array | None = None) -> Table:
        """Give each failed or empty slot to a random scored design, if there is any."""
        good = np.isfinite(scored["violation"]).nonzero()[0]
        if len(good) == self.population:
            return scored
        if not len(good):
            return {}
        draws = stream(self.breeder.seed, generation, "repair").random(self.population)
        rows = good[(draws * len(good)).astype(int)]
        rows[good if slots is None else slots[good]] = good
        return take(scored, rows)
