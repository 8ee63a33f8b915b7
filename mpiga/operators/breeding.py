"""Make a generation's designs: draw an operation for each slot, select parents, vary them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from mpiga.genomes.genome import Genome
from mpiga.operators.mating import SUITORS
from mpiga.operators.operator import Operator
from mpiga.operators.ranking import merits, ranks
from mpiga.operators.scaling import niche_counts, surprises
from mpiga.operators.selection import tournament_entrants
from mpiga.operators.survival import best_of_tries
from mpiga.operators.traits import TRAITS, inherit
from mpiga.streams import stream
from mpiga.table import Array, Table, put, size, take

# A design's `operation` is its place in the run file's list, or one of these.
RANDOM, START, KEPT, LOCAL, MOVED, FILTERED, SPLICED = range(-1, -8, -1)
SOLVED, EVOLVED, NEAR_BEST, NEAR_MEAN, NUDGED, CROSSED, UNMODELLED = range(-8, -15, -1)
ORIGINS = {
    RANDOM: "random",
    START: "start",
    KEPT: "kept",
    LOCAL: "local search",
    MOVED: "moved",
    FILTERED: "filtering",
    SPLICED: "cut and splice",
    SOLVED: "solved on the model",
    EVOLVED: "evolved on the model",
    NEAR_BEST: "near the model's best",
    NEAR_MEAN: "near the mean",
    NUDGED: "nudged",
    CROSSED: "crossed",
    UNMODELLED: "without the model",
}

CHILD_ATTEMPTS = 100  # for a slot whose child `feasible` rejects

Mates = Callable[[Array, Generator], Array]  # gives a mate's row for each of these slots


@dataclass(frozen=True)
class Operation:
    """One way to make a child, and the chance that a slot is filled in this way."""

    chance: float
    crossover: list[Operator]  # one for each sort of gene
    mutation: list[Operator]

    def parents_needed(self, children: int) -> int:
        return children + children % 2 if self.crossover else children


class Screen(NamedTuple):
    """A model of the fitness, which chooses among several tries at each crossover."""

    expected: Callable[[Array], Array]  # of genomes: the lower the better
    tries: int

    def likeliest(self, genomes: Array, count: int) -> Array:
        """The most promising row in each of the first `count` runs of tries."""
        return best_of_tries(self.expected(genomes[: count * self.tries]), self.tries)


@dataclass(frozen=True)
class Breeder:
    """Makes the designs of any generation, and the same ones again from the same parents."""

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
        operators = [self.selection, self.mating]
        for operation in self.operations:
            operators += operation.crossover + operation.mutation
        return {name for operator in operators if operator for name in operator.wants}

    def equipped(self, population: Table, generation: int) -> Table:
        """The population, with any trait that an operator needs and that it does not have yet."""
        return population | {
            name: first_values(size(population), self.genome, stream(self.seed, generation, name))
            for name, first_values in TRAITS.items()
            if name in self.wants and name not in population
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
        return {"rank": ranks(population | {"objectives": -merit[:, None]}), "merit": merit}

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
        """A child for each of `count` slots, with the row of its first `parent`.

        Given `mates`, that is the design in its slot. Otherwise two children share their parents,
        and the slot of the first as their `family`. Another `litter` varies the same parents anew.
        """
        traits = {name: population[name] for name in TRAITS if name in population}
        known = standing | traits | {"pool": population["genome"]}
        passed_on = traits | {"genome": population["genome"]}
        if "surprise" in self.wants:
            passed_on["surprise"] = surprises(population, self.genome)

        def draw(attempt: int) -> Table:
            children = {
                "genome": np.empty((count, self.genome.length), self.genome.dtype),
                "parents": np.full((count, 2), -1),
                "operation": np.empty(count, np.int16),
                "parent": np.empty(count, int),
                "family": np.arange(count),
            } | {name: np.empty((count, *old.shape[1:]), old.dtype) for name, old in traits.items()}
            for number, slots, key in self._plan(count, generation, attempt):
                operation = self.operations[number]
                picks = self._parents(operation, slots, known, mates, stream(*key, "selection"))
                parents = take(passed_on, picks)
                varied = self._varied(operation, parents, len(slots), known, stream(*key, litter))
                for name in ("genome", *traits):
                    children[name][slots] = varied[name]
                children["operation"][slots] = number
                children["parent"][slots] = picks[: len(slots)]
                if operation.crossover:
                    half = len(picks) // 2
                    partners = np.concatenate((picks[half:], picks[:half]))[: len(slots)]
                    children["parents"][:, 1][slots] = population["id"][partners]
                    children["family"][slots[half:]] = slots[: len(slots) - half]
            children["parents"][:, 0] = population["id"][children["parent"]]
            return children

        children, rejected = until_feasible(self.feasible, draw, CHILD_ATTEMPTS)
        if len(rejected):
            copies = unchanged(population, children["parent"][rejected])
            put(children, rejected, take(children, rejected) | copies)
        return children

    def _varied(
        self, operation: Operation, parents: Table, count: int, known: Table, rng: Generator
    ) -> Table:
        """Turn `parents` into `count` children. A screen takes the likeliest of several tries."""
        screen = self.screen if operation.crossover else None
        rows = take(parents, np.arange(size(parents)).repeat(screen.tries)) if screen else parents
        for operator in operation.crossover:
            operator.cross(rows["genome"], rng, known | rows)
        children = take(rows, screen.likeliest(rows["genome"], count) if screen else slice(count))
        for operator in operation.mutation:
            operator.mutate(children["genome"], rng, known | children)
        inherit(children, rng)
        return children

    def _parents(
        self, operation: Operation, slots: Array, known: Table, mates: Mates | None, rng: Generator
    ) -> Array:
        """The rows of these slots' parents: for a crossover, all first and then all second ones."""
        count = operation.parents_needed(len(slots))
        if not (operation.crossover and (mates or self.mating)):
            return slots if mates else self.select(known, count, rng)
        first = slots if mates else self.select(known, count // 2, rng)
        courted = first.repeat(SUITORS if self.mating else 1)
        second = mates(courted, rng) if mates else self.select(known, len(courted), rng)
        if self.mating:
            costs = self.mating(courted, second, known=known).reshape(-1, SUITORS)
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
            draws = stream(self.seed, generation, attempt, "operations").random(count)
            for edge in accumulate(operation.chance for operation in self.operations[:-1]):
                chosen += draws >= edge
        for number in range(len(self.operations)):
            slots = (chosen == number).nonzero()[0]
            if len(slots):
                yield number, slots, (self.seed, generation, attempt, number)


def until_feasible(
    feasible: Callable[[Array], Array] | None, draw: Callable[[int], Table], attempts: int
) -> tuple[Table, Array]:
    """Designs, redrawn slot by slot until feasible, and the slots that still are not."""
    designs = draw(0)
    if not feasible:
        return designs, np.empty(0, int)
    rejected = np.flatnonzero(~feasible(designs["genome"]))
    for attempt in range(1, attempts):
        if not len(rejected):
            break
        again = take(draw(attempt), rejected)
        put(designs, rejected, again)
        rejected = rejected[~feasible(again["genome"])]
    return designs, rejected


def unchanged(population: Table, rows: Array) -> Table:
    """Members of a population as designs of the next."""
    parents = np.full((len(rows), 2), -1)
    parents[:, 0] = population["id"][rows]
    operation = np.full(len(rows), KEPT, np.int16)
    return {"genome": population["genome"][rows], "parents": parents, "operation": operation}
