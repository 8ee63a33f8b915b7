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


class Newcomer(NamedTuple):
    """What a rule goes by to choose the slot that a newcomer takes."""

    both: Table  # the old population, and then the newcomers
    rank: Array
    rows: Array  # who is in each slot by now
    row: int  # the newcomer's
    draw: float  # from 0 to 1
    genome: Genome


def _most_similar(arrival: Newcomer) -> int:
    genomes = arrival.both["genome"]
    return int(distances(arrival.genome, genomes[arrival.rows], genomes[[arrival.row]]).argmin())


def _worst(arrival: Newcomer) -> int:
    return int(arrival.rank[arrival.rows].argmax())


def _fitness_uniform(arrival: Newcomer) -> int:
    """Any design from the fullest of √n bands of fitness (Legg and Hutter's FUDS)."""
    if arrival.both["violation"][arrival.rows].any():
        return _worst(arrival)
    values = arrival.both["objectives"][arrival.rows, 0] / 2
    bands = math.ceil(math.sqrt(len(values)))
    shares = (values.max() - values) / (np.ptp(values) or 1)
    band = np.minimum(shares * bands, bands - 1).astype(int)
    crowd = np.flatnonzero(band == np.bincount(band).argmax())
    return int(crowd[int(arrival.draw * len(crowd))])


REPLACEMENTS: dict[str, Callable[[Newcomer], int]] = {
    "worst": _worst,
    "random": lambda arrival: int(arrival.draw * len(arrival.rows)),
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
    rank = ranks(both)
    rows = np.arange(members)
    ids, failed = both["id"].tolist(), np.isinf(both["violation"]).tolist()
    present = Counter(ids[:members])
    for row, draw in enumerate(rng.random(size(both) - members).tolist(), members):
        if present[ids[row]] or failed[row]:
            continue
        if len(rows) < room:
            rows = np.append(rows, row)
        else:
            arrival = Newcomer(both, rank, rows, row, draw, genome)
            slot = REPLACEMENTS[rule](arrival) if isinstance(rule, str) else rule[row - members]
            if fair and rank[row] > rank[rows[slot]]:
                continue
            present[ids[rows[slot]]] -= 1
            rows[slot] = row
        present[ids[row]] = 1
    return rows
