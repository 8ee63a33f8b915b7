"""Make a generation's designs: draw an operation for each slot, select parents, vary them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from mpiga.errors import BadInput
from mpiga.genomes.genome import Genome
from mpiga.operators.ranking import merits
from mpiga.operators.read import Operator
from mpiga.operators.selection import tournament_entrants
from mpiga.streams import stream
from mpiga.table import Array, Table, put, take

# A design's `operation` is its place in the run file's list, or one of these.
RANDOM, GIVEN, KEPT = -1, -2, -3
ORIGINS = {RANDOM: "random", GIVEN: "start", KEPT: "kept"}

CHILD_ATTEMPTS = 100  # for a slot whose child `feasible` rejects
RANDOM_ATTEMPTS = 200_000  # for the first generation, over all slots


@dataclass(frozen=True)
class Operation:
    chance: float
    crossover: Operator | None
    mutation: Operator | None

    def parents_needed(self, children: int) -> int:
        return children + children % 2 if self.crossover else children


@dataclass(frozen=True)
class Breeder:
    seed: int
    genome: Genome
    selection: Operator
    operations: list[Operation]
    feasible: Callable[[Array], Array] | None

    def first_generation(self, count: int, given: Array) -> Table:
        """The `given` designs, then random ones."""

        def draw(attempt: int) -> Table:
            genomes = self.genome.sample(count, stream(self.seed, "first", attempt))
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

    def children(self, population: Table, rank: Array, count: int, generation: int) -> Table:
        """One child for each of `count` slots."""
        merit = {"merit": merits(population)} if self.selection.takes_merit else {}

        def draw(attempt: int) -> Table:
            genomes = np.empty((count, self.genome.length), self.genome.dtype)
            parents = np.full((count, 2), -1)
            operation = np.empty(count, np.int16)
            for number, slots, key in self._plan(count, generation, attempt):
                way = self.operations[number]
                needed = way.parents_needed(len(slots))
                picks = self.selection(rank, needed, stream(*key, "selection"), **merit)
                made = population["genome"].take(picks, axis=0)
                ids = population["id"].take(picks)
                parents[slots, 0] = ids[: len(slots)]
                if way.crossover:
                    half = needed // 2
                    pair = way.crossover(made[:half], made[half:], stream(*key, "crossover"))
                    made[:half], made[half:] = pair  # no copy when it worked in place
                    parents[slots, 1] = np.concatenate((ids[half:], ids[:half]))[: len(slots)]
                made = made[: len(slots)]
                if way.mutation:
                    made = way.mutation(made, stream(*key, "mutation"))
                genomes[slots] = made
                operation[slots] = number
            return {"genome": genomes, "parents": parents, "operation": operation}

        children, rejected = self._until_feasible(draw, CHILD_ATTEMPTS)
        if len(rejected):
            by_id = population["id"].argsort()
            rows = by_id[population["id"][by_id].searchsorted(children["parents"][rejected, 0])]
            put(children, rejected, unchanged(population, rows))
        return children

    def entrants(self, count: int, generation: int) -> Array:
        """The slots that some tournament of `generation` includes, known before any score is."""
        size = self.selection.options["size"]
        included = np.zeros(count, bool)
        for number, slots, key in self._plan(count, generation, 0):
            needed = self.operations[number].parents_needed(len(slots))
            included[tournament_entrants(count, needed, stream(*key, "selection"), size)] = True
        return np.flatnonzero(included)

    def _plan(
        self, count: int, generation: int, attempt: int
    ) -> Iterator[tuple[int, Array, tuple[int, ...]]]:
        """For each operation: its number, the slots that it fills, and the key of its draws."""
        edges = np.cumsum([operation.chance for operation in self.operations[:-1]])
        draws = stream(self.seed, generation, attempt, "operations").random(count)
        chosen = np.zeros(count, np.int16)
        for edge in edges:
            chosen += draws >= edge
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
