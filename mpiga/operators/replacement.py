"""Whom a newcomer replaces, be it a steady-state GA's child or a migrant."""

import math
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from mpiga.genomes.genome import Genome
from mpiga.operators.distance import distances
from mpiga.operators.ranking import ranks
from mpiga.table import Array, Table, size


class Arrival(NamedTuple):
    """What a rule goes by to choose the slot that a newcomer takes."""

    both: Table  # the old population, and then the newcomers
    rank: Array
    rows: Array  # who is in each slot by now
    row: int
    draw: float
    genome: Genome


def _most_similar(at: Arrival) -> int:
    genomes = at.both["genome"]
    return int(distances(at.genome, genomes[at.rows], genomes[at.row : at.row + 1]).argmin())


def _worst(at: Arrival) -> int:
    return int(at.rank[at.rows].argmax())


def _fitness_uniform(at: Arrival) -> int:
    """Legg and Hutter's FUDS: any design from the fullest of √n bands of fitness."""
    if at.both["violation"][at.rows].any():
        return _worst(at)
    values = at.both["objectives"][at.rows, 0] / 2
    bands = math.ceil(math.sqrt(len(values)))
    shares = (values.max() - values) / (np.ptp(values) or 1)
    band = np.minimum(shares * bands, bands - 1).astype(int)
    crowd = np.flatnonzero(band == np.bincount(band).argmax())
    return int(crowd[int(at.draw * len(crowd))])


REPLACEMENTS: dict[str, Callable[[Arrival], int]] = {
    "worst": _worst,
    "random": lambda at: int(at.draw * len(at.rows)),
    "most-similar": _most_similar,
    "fitness-uniform": _fitness_uniform,
}


def admitted(
    both: Table,
    members: int,
    rule: str | Array,
    genome: Genome,
    rng: Generator,
    room: int = 0,
    fair: bool = False,
) -> Array:
    """Each slot's row, once the rows after the `members` have gone in one after the other.

    `rule` is a name, or the slot of each. None is replaced until there are `room` slots. One that
    failed, or is there already, stays out; if `fair`, so does one that would replace its better.
    """
    rank, rows, ids = ranks(both), np.arange(members), both["id"].tolist()
    present, failed = Counter(ids[:members]), np.isinf(both["violation"]).tolist()
    for row, draw in enumerate(rng.random(size(both) - members).tolist(), members):
        if present[ids[row]] or failed[row]:
            continue
        if len(rows) < room:
            rows, present[ids[row]] = np.append(rows, row), 1
            continue
        at = Arrival(both, rank, rows, row, draw, genome)
        slot = REPLACEMENTS[rule](at) if isinstance(rule, str) else rule[row - members]
        if not fair or rank[row] <= rank[rows[slot]]:
            present[ids[rows[slot]]] -= 1
            rows[slot], present[ids[row]] = row, 1
    return rows
