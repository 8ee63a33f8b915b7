"""NSGA-II (Deb, Pratap, Agarwal and Meyarivan 2002): the best fronts of parents and children."""

from dataclasses import dataclass

import numpy as np

from mpiga.operators.pareto import crowding, first_of_each, fronts
from mpiga.operators.ranking import places
from mpiga.operators.survival import keep_slots
from mpiga.options import Options
from mpiga.strategies.strategy import Asking, Strategy
from mpiga.table import Array, Table, take


@dataclass(frozen=True)
class Nsga2(Strategy):
    goals = "several goals"

    @classmethod
    def defaults(cls, general: Options) -> Options:
        return {"selection": {"kind": "tournament", "size": 2}}

    def start(self, given: Array) -> Asking:
        population = yield from super().start(given)
        return population and self._survivors(population, 0)

    def step(self, population: Table, generation: int) -> Asking:
        standing = self.breeder.standing(population)
        offspring = yield from self.offspring(population, standing, self.population, generation)
        return self._survivors(offspring.both, generation)

    def _survivors(self, both: Table, generation: int) -> Table:
        """A second copy of a design ranks below all distinct ones, and above failures."""
        level = fronts(both).astype(float)
        level[~first_of_each(both["id"])] += 3 * len(level)
        level[np.isinf(both["violation"])] = np.inf
        last = np.partition(level, self.population - 1)[self.population - 1]
        chosen, border = level < last, (level == last).nonzero()[0]
        room = self.population - int(np.count_nonzero(chosen))
        if both["violation"][border[0]] or last >= 3 * len(level):
            border = border[:room]  # no goal counts outside the limits
        chosen[self.spread(both["objectives"], chosen, border, room, generation)] = True
        rows = keep_slots(chosen, self.population)
        survivors = take(both, rows)
        return survivors | {"rank": self.mating_rank(survivors, level[rows])}

    def spread(
        self, objectives: Array, chosen: Array, border: Array, room: int, generation: int
    ) -> Array:
        """The rows of the `border` front that fill the remaining `room`.

        The most crowded go in rounds. Dropping them all at once would tear holes in the front,
        since two close neighbours both look crowded.
        """
        while (excess := len(border) - room) > 0:
            distance, neighbours = crowding(objectives[border])
            worst = distance.argsort(kind="stable")[:excess]
            turn = np.full(len(border) + 1, excess)
            turn[worst] = np.arange(excess)
            alone = worst[(turn[neighbours[:, worst]] > turn[worst]).all(axis=0)]
            staying = np.ones(len(border), bool)
            staying[alone if 8 * len(alone) >= excess else worst] = False
            border = border[staying]
        return border

    def mating_rank(self, survivors: Table, level: Array) -> Array:
        """By front, and then by room to spare within it."""
        distance = np.full(len(level), np.inf)
        within = survivors["violation"] == 0
        levels, counts = np.unique(level[within], return_counts=True)
        for front in levels[counts > 2]:
            rows = (level == front).nonzero()[0]
            distance[rows] = crowding(survivors["objectives"][rows])[0]
        return places(level + 0.5 / (1 + distance))
