"""What every strategy is built on: a first generation, and a way to get scored children."""

from abc import ABC, abstractmethod
from collections.abc import Generator
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from mpiga.operators.breeding import LOCAL, Breeder, Mates, unchanged
from mpiga.operators.ranking import ranks
from mpiga.operators.replacement import admitted
from mpiga.options import Options
from mpiga.streams import stream
from mpiga.table import Array, Table, concat, size, take

# A generation is a generator. It asks by yielding designs (genome, parents, operation), and is
# told by getting them back with id, objectives and violation; both are infinite for a failure.
# It may ask several times, and returns the population that survives.
Asking = Generator[Table, Table, Table]

_OF_A_CHILD = ("parents", "operation", "parent", "family")  # and not of a member


class Refinement(NamedTuple):
    """Ways to spend more scores on each child."""

    brood: int = 1
    elite_crossover: bool = False
    local: Breeder | None = None  # makes the neighbours for a local search
    tries: int = 1
    rounds: int = 0


class Offspring(NamedTuple):
    population: Table  # scored afresh, if scores go out of date
    children: Table
    parent: Array  # each child's own, as a row of the population

    @property
    def both(self) -> Table:
        """The population, followed by the children."""
        return {
            name: np.concatenate((self.population[name], new))
            for name, new in self.children.items()
        }


@dataclass(frozen=True)
class Strategy(ABC):
    """The keyword-only fields of a subclass are its keys in the run file."""

    breeder: Breeder
    population: int
    rescore: bool  # whether a survivor's score goes out of date, as a noisy one does
    refinement: Refinement

    goals: ClassVar[str] = "one goal"  # or "several goals", or "any"
    breeds: ClassVar[bool] = True  # whether it uses the run file's selection and operations

    @classmethod
    def defaults(cls, general: Options) -> dict[str, Any]:
        """What it wants in place of the general defaults, which also hold `mutations` alone."""
        return {}

    def start(self, given: Array) -> Asking:
        """Generation 0, which begins with the `given` genomes."""
        scored = yield self.breeder.first_generation(self.population, given)
        return self.repaired(scored, 0)

    def advance(self, population: Table, generation: int) -> Asking:
        """A later generation. If it leaves no scored design, the population stays as it was."""
        population = self.breeder.equipped(population, generation)
        survivors = yield from self.step(population, generation)
        return survivors if survivors and np.isfinite(survivors["violation"]).any() else population

    @abstractmethod
    def step(self, population: Table, generation: int) -> Asking:
        """A later generation. It must leave `population` as it is."""

    def offspring(
        self,
        population: Table,
        standing: Table,
        count: int,
        generation: int,
        mates: Mates | None = None,
    ) -> Generator[Table, Table, Offspring]:
        """Breed and score children that are to compete with the population."""
        litters = self.litters(population, standing, count, generation, mates)
        return self.refined(population, litters, generation, self.rescore)

    def litters(
        self,
        population: Table,
        standing: Table,
        count: int,
        generation: int,
        mates: Mates | None = None,
    ) -> list[Table]:
        return [
            self.breeder.children(population, standing, count, generation, mates, litter)
            for litter in range(self.refinement.brood)
        ]

    def refined(
        self, population: Table, litters: list[Table], generation: int, rescore: bool
    ) -> Generator[Table, Table, Offspring]:
        """Score the litters, keep each family's best, and search around those."""
        designs, first = concat(litters), litters[0]
        if rescore:
            again, members = unchanged(population, np.arange(size(population))), size(population)
            scored = yield {name: np.concatenate((again[name], designs[name])) for name in again}
            population = population | take(scored, slice(members))
            children = _members(designs, take(scored, slice(members, None)))
        else:
            children = _members(designs, (yield designs))
        if self.refinement.elite_crossover:
            parents = take({name: population[name] for name in children}, first["parent"])
            children = concat([children, parents])
        if size(children) > size(first):
            children = _best_of_families(children, first["family"])
        for number in range(self.refinement.rounds):
            children = yield from self._searched(children, generation, number)
        return Offspring(population, children, first["parent"])

    def _searched(self, children: Table, generation: int, number: int) -> Asking:
        """One round of local search: each gives way to its best neighbour, unless that is worse."""
        assert self.refinement.local
        count, tries = size(children), self.refinement.tries
        copies = take(children, np.tile(np.arange(count), tries))
        near = self.refinement.local.children(copies, {}, count * tries, generation, alone, number)
        near["operation"][:] = LOCAL
        return _best_of_families(concat([_members(near, (yield near)), children]), np.arange(count))

    def host(self, population: Table, guests: Table, rule: str, rng: np.random.Generator) -> Table:
        """Take in scored migrants. A trait, such as a mating tag, stays in its slot."""
        both = {name: np.concatenate((population[name], new)) for name, new in guests.items()}
        rows = admitted(
            both, size(population), rule, self.breeder.genome, rng, fair=rule == "worst"
        )
        return {name: own for name, own in population.items() if name != "rank"} | take(both, rows)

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


def alone(slots: Array, rng: np.random.Generator) -> Array:
    """As mates: each design is its own."""
    return slots


def _members(designs: Table, scored: Table) -> Table:
    return {name: column for name, column in designs.items() if name not in _OF_A_CHILD} | scored


def _best_of_families(candidates: Table, family: Array) -> Table:
    """`candidates` are whole rounds of the slots. A family's slots take its best, in order."""
    families = np.resize(family, size(candidates))
    order = np.lexsort((ranks(candidates), families))
    slots = family.argsort(kind="stable")
    seat = np.arange(len(family)) - family[slots].searchsorted(family[slots])
    rows = np.empty(len(family), int)
    rows[slots] = order[families[order].searchsorted(family[slots]) + seat]
    return take(candidates, rows)
