"""What every strategy looks like."""

from collections.abc import Generator
from typing import Protocol

from mpiga.table import Array, Table

# A generation is a generator. It asks by yielding designs (genome, parents, operation), and is
# told by getting them back with id, objectives and violation; both are infinite for a failure.
# It may ask several times, and returns the population that survives.
Asking = Generator[Table, Table, Table]


class Strategy(Protocol):
    @property
    def population(self) -> int: ...

    def start(self, given: Array) -> Asking:
        """Generation 0, which begins with the `given` genomes."""

    def step(self, population: Table, generation: int) -> Asking:
        """A later generation. It must leave `population` as it is."""
