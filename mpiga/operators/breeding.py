"""Make a generation's designs: draw an operation for each slot, select parents, vary them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from mpiga.errors import BadInput
from mpiga.genomes.genome import Genome
from mpiga.operators.mating import SUITORS
from mpiga.operators.operator import Operator
from mpiga.operators.ranking import merits, places, ranks
from mpiga.operators.scaling import niche_counts, surprises
from mpiga.operators.selection import tournament_entrants
from mpiga.operators.traits import TRAITS, inherit
from mpiga.streams import stream
from mpiga.table import Array, Table, put, size, take

# A design's `operation` is its place in the run file's list, or one of these.
RANDOM, GIVEN, KEPT, LOCAL, MOVED, FILTERED, SPLICED = range(-1, -8, -1)
ORIGINS = {
    RANDOM: "random",
    GIVEN: "start",
    KEPT: "kept",
    LOCAL: "local search",
    MOVED: "moved",
    FILTERED: "filtering",
    SPLICED: "cut and splice",
}

CHILD_ATTEMPTS = 100  # for a slot whose child `feasible` rejects
RANDOM_ATTEMPTS = 200_000  # for the first generation, over all slots

Mates = Callable[[Array, Generator], Array]  # gives a mate's row for each of these slots


@dataclass(frozen=True)
class Operation:
    chance: float
    crossover: list[Operator]  # one for each sort of gene
    mutation: list[Operator]

    def parents_needed(self, children: int) -> int:
        return children + children % 2 if self.crossover else children


class Screen(NamedTuple):
    expected: Callable[[Array], Array]  # of genomes: the lower the better
    tries: int


@dataclass(frozen=True)
class Breeder:
    seed: int | str
    genome: Genome
    selection: Operator
    operations: list[Operation]
    feasible: Callable[[Array], Array] | None
    scaling: Operator | None = None
    sharing: float | None = None
    mating: Operator | None = None
    screen: Screen | None = None

    @cached_property
    def wants(self) -> set[str]:
        """What its operators must be told about the population."""
        varying = [each for way in self.operations for each in way.crossover + way.mutation]
        return {
            name for each in (self.selection, self.mating, *varying) if each for name in each.wants
        }

    def first_generation(self, count: int, given: Array, generation: int = 0) -> Table:
        """The `given` designs, then random ones."""

        def draw(attempt: int) -> Table:
            genomes = self.genome.sample(count, stream(self.seed, generation or "first", attempt))
            genomes[: len(given)] = given
            operation = np.where(np.arange(count) < len(given), GIVEN, RANDOM).astype(np.int16)
            return {"genome": genomes, "parents": np.full((count, 2), -1), "operation": operation}

        attempts = max(CHILD_ATTEMPTS, RANDOM_ATTEMPTS // count)
        designs, rejected = self._until_feasible(draw, attempts)
        if len(rejected) == count:
            raise BadInput(
                f"fitness.feasible rejected all of {attempts * count:,} random designs. Loosen it, "
                "narrow the genome, or give a feasible design in algorithm.start."
            )
        if len(rejected):
            accepted = np.setdiff1d(np.arange(count), rejected)
            put(designs, rejected, take(designs, np.resize(accepted, len(rejected))))
        return designs

    def equipped(self, population: Table, generation: int) -> Table:
        """The population, with any trait that an operator needs and that it does not have yet."""
        missing = sorted(self.wants & TRAITS.keys() - population.keys())
        rngs = {name: stream(self.seed, generation, name) for name in missing}
        return population | {
            name: TRAITS[name](size(population), self.genome, rngs[name]) for name in missing
        }

    def standing(self, population: Table) -> Table:
        """What selection goes by: each design's `rank`, and its `merit` if that is needed."""
        if not (self.sharing or "merit" in self.wants):
            return {"rank": population["rank"] if "rank" in population else ranks(population)}
        merit = merits(population)
        if self.scaling:
            merit = self.scaling(merit)
        if not self.sharing:
            return {"rank": ranks(population), "merit": merit}
        merit = merit / niche_counts(population["genome"], self.genome, self.sharing)
        rank = places(places(population["violation"]) * len(merit) + places(-merit))
        return {"rank": rank, "merit": merit}

    def select(self, standing: Table, count: int, rng: Generator) -> Array:
        return self.selection(standing["rank"], count, rng, known=standing)

    def children(
        self,
        population: Table,
        standing: Table,
        count: int,
        generation: int,
        mates: Mates | None = None,
        litter: int = 0,
    ) -> Table:
        """A child for each of `count` slots, with the row of its own `parent`.

        Given `mates`, that is the design in its slot. Otherwise two children share their parents,
        and the slot of the first as their `family`. Another `litter` varies the same parents anew.
        """
        traits = {name: population[name] for name in TRAITS if name in population}
        known = traits | {"pool": population["genome"]}
        surprise = (
            {"surprise": surprises(population, self.genome)} if "surprise" in self.wants else {}
        )

        def draw(attempt: int) -> Table:
            children = {
                "genome": np.empty((count, self.genome.length), self.genome.dtype),
                "parents": np.full((count, 2), -1),
                "operation": np.empty(count, np.int16),
                "parent": np.empty(count, int),
                "family": np.arange(count),
            } | {name: np.empty((count, *old.shape[1:]), old.dtype) for name, old in traits.items()}
            for number, slots, key in self._plan(count, generation, attempt):
                way, own = self.operations[number], slice(len(slots))
                picks = self._parents(way, slots, standing, known, mates, stream(*key, "selection"))
                made = take({"genome": population["genome"]} | traits | surprise, picks)
                rng, ids = stream(*key, litter), population["id"].take(picks)
                children["parents"][slots, 0], children["parent"][slots] = ids[own], picks[own]
                if way.crossover:
                    half = len(picks) // 2
                    children["parents"][slots, 1] = np.concatenate((ids[half:], ids[:half]))[own]
                    children["family"][slots[half:]] = slots[: len(slots) - half]
                    made = self._crossed(way, made, len(slots), known, rng)
                for operator in way.mutation:
                    operator.mutate(made["genome"], rng, known | made)
                inherit(made, rng)
                for name in ("genome", *traits):
                    children[name][slots] = made[name]
                children["operation"][slots] = number
            return children

        children, rejected = self._until_feasible(draw, CHILD_ATTEMPTS)
        if len(rejected):
            put(
                children,
                rejected,
                take(children, rejected) | unchanged(population, children["parent"][rejected]),
            )
        return children

    def _crossed(
        self, way: Operation, parents: Table, count: int, known: Table, rng: Generator
    ) -> Table:
        """The first `count` children. With a screen, each is the likeliest of several tries."""
        tries, half = self.screen.tries if self.screen else 1, size(parents) // 2
        made = take(parents, np.arange(2 * half).repeat(tries)) if self.screen else parents
        for operator in way.crossover:
            operator.cross(made["genome"], rng, known | made)
        if not self.screen:
            return take(made, slice(count))
        expected = self.screen.expected(made["genome"][: count * tries]).reshape(count, tries)
        return take(made, np.arange(count) * tries + expected.argmin(axis=1))

    def _parents(
        self,
        way: Operation,
        slots: Array,
        standing: Table,
        known: Table,
        mates: Mates | None,
        rng: Generator,
    ) -> Array:
        """For a crossover, all first parents and then all second ones."""
        if mates and not way.crossover:
            return slots
        if not (mates or (self.mating and way.crossover)):
            return self.select(standing, way.parents_needed(len(slots)), rng)
        first = slots if mates else self.select(standing, way.parents_needed(len(slots)) // 2, rng)
        asking = first.repeat(SUITORS if self.mating else 1)
        second = mates(asking, rng) if mates else self.select(standing, len(asking), rng)
        if self.mating:
            costs = self.mating(asking, second, known=known).reshape(-1, SUITORS)
            chosen = second.reshape(-1, SUITORS)[np.arange(len(first)), costs.argmin(axis=1)]
            second = np.where(np.isinf(costs.min(axis=1)), first, chosen)
        return np.concatenate((first, second))

    def entrants(self, count: int, generation: int) -> Array:
        """The slots that some tournament of `generation` includes, known before any score is."""
        seats = self.selection.options["size"]
        included = np.zeros(count, bool)
        for number, slots, key in self._plan(count, generation, 0):
            needed = self.operations[number].parents_needed(len(slots))
            included[tournament_entrants(count, needed, stream(*key, "selection"), seats)] = True
        return np.flatnonzero(included)

    def _plan(
        self, count: int, generation: int, attempt: int
    ) -> Iterator[tuple[int, Array, tuple[int | str, ...]]]:
        """For each operation: its number, the slots that it fills, and the key of its draws."""
        chosen = np.zeros(count, np.int16)
        if len(self.operations) > 1:
            draws, edge = stream(self.seed, generation, attempt, "operations").random(count), 0.0
            for operation in self.operations[:-1]:
                chosen += draws >= (edge := edge + operation.chance)
        for number in range(len(self.operations)):
            if len(slots := (chosen == number).nonzero()[0]):
                yield number, slots, (self.seed, generation, attempt, number)

    def _until_feasible(self, draw: Callable[[int], Table], attempts: int) -> tuple[Table, Array]:
        """Draw rejected designs again, each in its own slot. Also gives the slots that remain."""
        designs = draw(0)
        if not self.feasible:
            return designs, np.empty(0, int)
        rejected = np.flatnonzero(~self.feasible(designs["genome"]))
        for attempt in range(1, attempts):
            if not len(rejected):
                break
            again = take(draw(attempt), rejected)
            put(designs, rejected, again)
            rejected = rejected[~self.feasible(again["genome"])]
        return designs, rejected


def unchanged(population: Table, rows: Array) -> Table:
    """Members of a population as designs of the next."""
    parents = np.full((len(rows), 2), -1)
    parents[:, 0] = population["id"][rows]
    operation = np.full(len(rows), KEPT, np.int16)
    return {"genome": population["genome"][rows], "parents": parents, "operation": operation}
