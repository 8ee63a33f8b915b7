"""The ways to make candidates. Each gives designs that the surrogate has judged."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from mpiga.operators import breeding, crossover, mutation
from mpiga.operators.ranking import best_row, ranks
from mpiga.operators.selection import tournament
from mpiga.operators.steps import nudge
from mpiga.operators.survival import child_or_parent
from mpiga.strategies.modelled.region import Region
from mpiga.strategies.modelled.solving import solve
from mpiga.strategies.modelled.surrogate import Surrogate
from mpiga.strategies.strategy import new_designs
from mpiga.table import Array, Table, concat, size, take

INNER_GENERATIONS, INNER_POPULATION = 8, 48  # of the run on the surrogate; twice both for a front
TRUSTED_REACH = 1.5  # radii of the region
CAUTION = 2  # margins inside the limits
CAUTION_SHARES = (1, 0.05, 0.002)  # the best of them is near to the least that was needed
NEAR_BEST, NEAR_MEAN, NUDGES = (0.2, 1.0), (0.5, 1.2), (0.2, 3.0)  # the least and most radii


@dataclass(frozen=True)
class Sources:
    """Varies the `elite`, whose best come first. With `tries`, each child has so many rivals."""

    surrogate: Surrogate
    region: Region
    elite: Table
    rng: Generator
    best_rows: Callable[[Table, int], Array]

    def _judged(self, genomes: Array, operation: int, *parents: Array) -> Table:
        designs = new_designs(genomes, operation)
        for column, ids in enumerate(parents):
            designs["parents"][:, column] = ids
        return self.surrogate.judged(designs)

    def evolved(self, count: int) -> Table:
        """The end of a short run of differential evolution on the surrogate, the best first."""
        several = self.surrogate.goal.several
        count = max(count, INNER_POPULATION * (1 + several))
        founders = take(self.elite, np.arange(count) % size(self.elite))
        population = self._judged(founders["genome"], breeding.EVOLVED, founders["id"])
        for _ in range(INNER_GENERATIONS * (1 + several)):
            genomes = self._varied(population)
            children = self._judged(genomes, breeding.EVOLVED, population["parents"][:, 0])
            both = concat([population, children])
            if several:
                rows = self.best_rows(both | {"id": np.arange(2 * count)}, count)
            else:  # each against its parent, which keeps them apart
                rows = child_or_parent(both)
            population = take(both, rows)
        return take(population, ranks(population).argsort(kind="stable"))

    def _varied(self, population: Table) -> Array:
        """A child of each member, within a box a little larger than the elite and the region."""
        space, rng, count = self.surrogate.space, self.rng, size(population)
        genomes, several = population["genome"], self.surrogate.goal.several
        leaders = ranks(population).argsort(kind="stable")[: count if several else count // 5]
        mates, pull = genomes[rng.choice(leaders, count)], [0, 0.3] if several else [0.3, 1.0]
        children, _ = crossover.differential(
            genomes, mates, rng, space.genome, genomes, weight=[0.4, 1.0], pull=pull
        )
        mutated = rng.random(count) < 0.3
        children[mutated] = mutation.polynomial(children[mutated], rng, space.genome, eta=10)
        points = space.points(children)
        goes_on = rng.random((count, 1)) < 0.3  # crossover alone only ever nears a bound
        points += goes_on * (points - population["point"])
        low, high = self.elite["point"].min(axis=0), self.elite["point"].max(axis=0)
        slack = np.maximum((high - low) / 4, self.region.spread)
        return space.moved(children, points.clip(low - slack, high + slack))

    def solved(self, evolved: Table) -> Table:
        """The surrogate's optimum near the best design, and lastly that near the best evolved."""
        surrogate, region, space = self.surrogate, self.region, self.surrogate.space
        numbers = np.arange(space.numbers)
        near = solve(surrogate, region, self.elite["point"][0], numbers, TRUSTED_REACH, 0)
        points = [near]
        if len(surrogate.margins):
            safe = solve(surrogate, region, near, numbers, TRUSTED_REACH, CAUTION)
            points = [near + share * (safe - near) for share in CAUTION_SHARES]
        stepless = numbers[space.step[numbers] == 0]  # these make up for the steps of the others
        free = stepless if len(stepless) else numbers
        points.append(solve(surrogate, region, evolved["point"][0], free, 1000, 0.1))
        genomes = np.repeat(
            [self.elite["genome"][0], evolved["genome"][0]], [len(points) - 1, 1], 0
        )
        return self._judged(
            space.moved(genomes, np.array(points)), breeding.SOLVED, self.elite["id"][0]
        )

    def crossed(self, count: int, tries: int) -> Table:
        """Uniform crossover and mutation of two members of the elite."""
        rank, rng, genome = ranks(self.elite), self.rng, self.surrogate.space.genome
        first, second = (
            take(self.elite, tournament(rank, count, rng, size=2).repeat(tries)) for _ in range(2)
        )
        genomes, _ = crossover.uniform(first["genome"], second["genome"], rng)
        genomes = mutation.polynomial(genomes, rng, genome, eta=10)
        return self._judged(genomes, breeding.CROSSED, first["id"], second["id"])

    def nudged(self, count: int, tries: int) -> Table:
        """The best design, or one of the front, with a few genes changed."""
        space, rng = self.surrogate.space, self.rng
        leaders = np.flatnonzero(ranks(self.elite) == 0)
        parents = take(self.elite, rng.choice(leaders, count).repeat(tries))
        shape = parents["genome"].shape
        changes = rng.random(shape) < rng.random((count, 1)).repeat(tries, axis=0) ** 2
        changes &= space.genome.ordered
        changes[np.arange(shape[0]), rng.integers(shape[1], size=shape[0])] = True
        spread = np.zeros(shape[1])
        spread[space.number_genes] = self.region.spread[: space.numbers]
        moves = self._lengths(NUDGES, count, tries) * rng.normal(size=shape) * spread
        sites = np.flatnonzero(changes)
        genomes = nudge(parents["genome"], sites, moves.take(sites), rng, space.genome)
        return self._judged(genomes, breeding.NUDGED, parents["id"])

    def near_best(self, count: int, tries: int, hoped: Table) -> Table:
        """Normal steps from the best that the surrogate hopes for."""
        rows = self.rng.integers(size(hoped), size=count)
        if not self.surrogate.goal.several:
            rows[:] = best_row(hoped)
        centres = take(hoped, rows.repeat(tries))
        genomes = self._stepped(centres, self._lengths(NEAR_BEST, count, tries))
        return self._judged(genomes, breeding.NEAR_BEST, centres["parents"][:, 0])

    def near_mean(self, count: int, tries: int) -> Table:
        """Normal steps from the elite's weighted mean, in which ruggedness evens out."""
        weights = np.log(size(self.elite) + 0.5) - np.log(ranks(self.elite) + 1)
        centres = take(self.elite, np.zeros(count * tries, int))
        centres["point"][:] = weights @ self.elite["point"] / weights.sum()
        genomes = self._stepped(centres, self._lengths(NEAR_MEAN, count, tries))
        return self._judged(genomes, breeding.NEAR_MEAN, centres["id"])

    def _stepped(self, centres: Table, lengths: Array) -> Array:
        space = self.surrogate.space
        steps = self.rng.normal(size=(size(centres), space.numbers))
        steps = steps @ self.region.steps_of(np.arange(space.numbers))
        return space.moved(centres["genome"], centres["point"] + lengths * steps)

    def _lengths(self, ends: tuple[float, float], count: int, tries: int) -> Array:
        """A length for each child's tries, even on a log scale."""
        return np.exp(self.rng.uniform(np.log(ends[0]), np.log(ends[1]), (count, 1))).repeat(
            tries, axis=0
        )
