"""The steady-state GA: a few children at a time go into the population that bred them."""

from dataclasses import dataclass

from mpiga.operators.replacement import REPLACEMENTS, admitted
from mpiga.options import Count, Options, choose
from mpiga.strategies.breeding import BreedingStrategy
from mpiga.strategies.strategy import Hints, Rounds
from mpiga.streams import stream
from mpiga.table import Table, size, take


@dataclass(frozen=True, kw_only=True)
class SteadyState(BreedingStrategy):
    """Children go in one after the other. One that failed, or is there already, does not."""

    children: Count
    replace: str = "worst"
    largest: Count

    def __post_init__(self) -> None:
        choose(self.replace, (*REPLACEMENTS, "parent", "grow"), "algorithm.replace")

    @classmethod
    def defaults(cls, hints: Hints) -> Options:
        return {
            "children": min(max(2, hints.population // 10), 100),
            "largest": 10 * hints.population,
        }

    def step(self, population: Table, generation: int) -> Rounds[Table]:
        standing = self.breeder.standing(population)
        offspring = yield from self.offspring(population, standing, self.children, generation)
        both, rng = offspring.both, stream(self.seed, generation, "replace")
        rule = (
            offspring.parent if self.replace == "parent" else self.replace.replace("grow", "worst")
        )
        room = self.largest if self.replace == "grow" else 0
        return take(both, admitted(both, size(population), rule, self.genome, rng, room))
