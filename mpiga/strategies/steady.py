"""The steady-state GA: a few children at a time go into the population that bred them."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mpiga.genomes.genome import Genome
from mpiga.operators.distance import distances
from mpiga.operators.ranking import ranks
from mpiga.options import Count, Options, choose
from mpiga.strategies.strategy import Asking, Strategy
from mpiga.streams import stream
from mpiga.table import Array, Table, size, take


class Arrival(NamedTuple):
    """What a rule goes by to choose the slot that a child takes."""

    both: Table  # the old population, and then the children
    rank: Array
    rows: Array  # who is in each slot by now
    child: int
    parent: int
    draw: float
    genome: Genome


def _worst(at: Arrival) -> int:
    return int(at.rank[at.rows].argmax())


def _most_similar(at: Arrival) -> int:
    genomes = at.both["genome"]
    return int(distances(at.genome, genomes[at.rows], genomes[at.child : at.child + 1]).argmin())


def _fitness_uniform(at: Arrival) -> int:
    """Legg and Hutter's FUDS: any design from the fullest of √n bands of fitness."""
    if at.both["violation"][at.rows].any():
        return _worst(at)
    values = at.both["objectives"][at.rows, 0] / 2
    bands = math.ceil(math.sqrt(len(values)))
    band = np.minimum((values.max() - values) / (np.ptp(values) or 1) * bands, bands - 1).astype(
        int
    )
    crowd = np.flatnonzero(band == np.bincount(band).argmax())
    return int(crowd[int(at.draw * len(crowd))])


REPLACEMENTS: dict[str, Callable[[Arrival], int]] = {
    "worst": _worst,
    "parent": lambda at: at.parent,
    "random": lambda at: int(at.draw * len(at.rows)),
    "most-similar": _most_similar,
    "fitness-uniform": _fitness_uniform,
    "grow": _worst,  # once it has grown to `largest`
}


@dataclass(frozen=True, kw_only=True)
class SteadyState(Strategy):
    """Children go in one after the other. One that failed, or is there already, does not."""

    children: Count
    replace: str = "worst"
    largest: Count

    def __post_init__(self) -> None:
        choose(self.replace, REPLACEMENTS, "algorithm.replace")

    @classmethod
    def defaults(cls, general: Options) -> Options:
        return {
            "children": max(2, general["population"] // 10),
            "largest": 10 * general["population"],
        }

    def step(self, population: Table, generation: int) -> Asking:
        standing = self.breeder.standing(population)
        offspring = yield from self.offspring(population, standing, self.children, generation)
        both, members = offspring.both, size(population)
        rank, rows = ranks(both), np.arange(members)
        draws = stream(self.breeder.seed, generation, "replace").random(self.children).tolist()
        present = Counter(population["id"].tolist())
        for child, (parent, draw) in enumerate(
            zip(offspring.parent.tolist(), draws, strict=True), members
        ):
            if present[both["id"][child]] or np.isinf(both["violation"][child]):
                continue
            present[both["id"][child]] += 1
            if self.replace == "grow" and len(rows) < self.largest:
                rows = np.append(rows, child)
            else:
                slot = REPLACEMENTS[self.replace](
                    Arrival(both, rank, rows, child, parent, draw, self.breeder.genome)
                )
                present[both["id"][rows[slot]]] -= 1
                rows[slot] = child
        return take(both, rows)
