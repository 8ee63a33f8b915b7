"""NSGA-II (Deb, Pratap, Agarwal and Meyarivan 2002): the best fronts of parents and children."""

from dataclasses import dataclass

import numpy as np

from mpiga.operators.pareto import crowding, first_of_each, fronts
from mpiga.operators.ranking import places
from mpiga.operators.survival import keep_slots
from mpiga.options import Options
from mpiga.strategies.breeding import BreedingStrategy
from mpiga.strategies.strategy import Hints, Rounds
from mpiga.table import Array, Table, take


@dataclass(frozen=True)
class Nsga2(BreedingStrategy):
    goals = "several goals"

    @classmethod
    def defaults(cls, hints: Hints) -> Options:
        return {"selection": {"kind": "tournament", "size": 2}}

    def start(self, genomes: Array) -> Rounds[Table]:
        population = yield from super().start(genomes)
        return population and self._survivors(population, 0)

    def step(self, population: Table, generation: int) -> Rounds[Table]:
        standing = self.breeder.standing(population)
        offspring = yield from self.offspring(population, standing, self.population, generation)
        return self._survivors(offspring.both, generation)

    def _survivors(self, both: Table, generation: int) -> Table:
        chosen, level = self.best_fronts(both, generation)
        rows = keep_slots(chosen, self.population)
        survivors = take(both, rows)
        return survivors | {"rank": self.mating_rank(survivors, level[rows])}

    def best_fronts(self, both: Table, generation: int) -> tuple[Array, Array]:
        """A mask of whole fronts from the best and the most spread of one more, and their levels.

        A second copy of a design ranks below all distinct ones, and above failures.
        """
        level = fronts(both)
        copy_penalty = 3 * len(level)
        level[~first_of_each(both["id"])] += copy_penalty
        level[np.isinf(both["violation"])] = 2 * copy_penalty
        last = np.sort(level)[self.population - 1]
        chosen = level < last
        border = (level == last).nonzero()[0]
        room = self.population - int(np.count_nonzero(chosen))
        if both["violation"][border[0]] or last >= copy_penalty:
            border = border[:room]  # no goal counts outside the limits
        chosen[self.spread(both["objectives"], chosen, border, room, generation)] = True
        return chosen, level

    def spread(
        self, objectives: Array, chosen: Array, border: Array, room: int, generation: int
    ) -> Array:
        """The rows of the `border` front that fill the remaining `room`.

        The most crowded go in rounds. Dropping them all at once would tear holes in the front,
        since two close neighbours both look crowded.
        """
        front = objectives.take(border, axis=0)
        orders = None
        staying = np.arange(len(border))
        turn = np.empty_like(staying)  # each design's place in the queue to go
        while (excess := len(staying) - room) > 0:
            distance, orders = crowding(front, orders)
            queue = np.arange(len(staying))
            turn[staying[distance[staying].argsort(kind="stable")]] = queue
            turns = turn[orders]
            spared = queue >= excess
            spared[np.maximum(turns[:, 1:], turns[:, :-1])] = True  # the later of two neighbours
            if 8 * (len(staying) - np.count_nonzero(spared)) < excess:  # too slow: all go at once
                spared = queue >= excess
            staying = staying[spared[turn[staying]]]
            orders = orders[spared[turns]].reshape(len(orders), -1)
        return border[staying]

    def mating_rank(self, survivors: Table, level: Array) -> Array:
        """Each survivor's rank for selection: by front, and then by room to spare within it."""
        distance = np.full(len(level), np.inf)
        front_sizes = np.bincount(level[survivors["violation"] == 0])
        for front in (front_sizes > 2).nonzero()[0].tolist():
            rows = (level == front).nonzero()[0]
            distance[rows] = crowding(survivors["objectives"].take(rows, axis=0))[0]
        return places(level + 0.5 / (1 + distance))
