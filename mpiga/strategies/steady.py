"""The steady-state GA: a few children at a time go into the population that bred them."""

from dataclasses import dataclass

from mpiga.operators.replacement import REPLACEMENTS, admitted
from mpiga.options import Count, Options, choose
from mpiga.strategies.breeding import BreedingStrategy
from mpiga.strategies.strategy import Hints, Rounds
from mpiga.streams import stream
from mpiga.table import Array, Table, size, take


@dataclass(frozen=True, kw_only=True)
class SteadyState(BreedingStrategy):
    """Each child in turn replaces a member, unless it failed or is there already."""

    children: Count
    replace: str = "worst"
    largest: Count  # that the population grows to, by the rule `grow`

    def __post_init__(self) -> None:
        choose(self.replace, (*REPLACEMENTS, "parent", "grow"), "algorithm.replace")

    @classmethod
    def defaults(cls, hints: Hints) -> Options:
        children = min(max(2, hints.population // 10), 100)
        return {"children": children, "largest": 10 * hints.population}

    def step(self, population: Table, generation: int) -> Rounds[Table]:
        standing = self.breeder.standing(population)
        offspring = yield from self.offspring(population, standing, self.children, generation)
        both, rng = offspring.both, stream(self.seed, generation, "replace")
        rules: dict[str, str | Array] = {"parent": offspring.parent, "grow": "worst"}
        rule = rules.get(self.replace, self.replace)
        room = self.largest if self.replace == "grow" else 0
        return take(both, admitted(both, size(population), rule, self.genome, rng, room))
