"""Operators that move genes about, and so keep a permutation one."""

from itertools import product

import numpy as np
from numpy.random import Generator

from mpiga.operators.needs import Movable, Ordering
from mpiga.streams import different_pairs
from mpiga.table import Array


def swap(genomes: Array, rng: Generator, genome: Movable) -> Array:
    """Exchange two genes."""
    places, start, end = _stretches(genomes, rng)
    return _moved(genomes, np.where(places == start, end, np.where(places == end, start, places)))


def inversion(genomes: Array, rng: Generator, genome: Movable) -> Array:
    """Reverse a stretch. In a tour, that is a 2-opt move."""
    places, start, end = _stretches(genomes, rng)
    mirrored = start + end - places
    return _moved(genomes, np.where((start <= places) & (places <= end), mirrored, places))


def cycle(genomes: Array, rng: Generator, genome: Movable) -> Array:
    """Rotate a stretch by up to three places, which carries a few genes to its other end."""
    places, start, end = _stretches(genomes, rng)
    shift = rng.choice([-3, -2, -1, 1, 2, 3], (len(genomes), 1)).clip(start - end, end - start)
    turned = start + (places - start + shift) % (end - start + 1)
    return _moved(genomes, np.where((start <= places) & (places <= end), turned, places))


def order(first: Array, second: Array, rng: Generator, genome: Ordering) -> tuple[Array, Array]:
    """Keep a stretch, and from its end fill in the rest in the other parent's order (Davis)."""
    places, start, end = _stretches(first, rng)
    onward = (places + end + 1) % len(places)
    rest = places < len(places) - (end - start + 1)  # counted from the stretch's end

    def child(parent: Array, other: Array) -> Array:
        genes, donor = _moved(parent, onward), _moved(other, onward)
        missing = np.empty_like(rest)
        np.put_along_axis(missing, genes, rest, axis=1)
        genes[rest] = donor[_moved(missing, donor)]
        return _moved(genes, (places - end - 1) % len(places))

    return child(first, second), child(second, first)


def edge(first: Array, second: Array, rng: Generator, genome: Ordering) -> tuple[Array, Array]:
    """Walk a tour on the parents' edges, shared ones first (Whitley's edge recombination).

    Otherwise it goes to the neighbour with the fewest ways left, and from a dead end to the next
    free gene of the child's own parent.
    """
    count, length = 2 * len(first), first.shape[1]
    rows = np.arange(count)
    base = rows[:, None] * length  # genes are numbered through all rows
    parents, mates = np.vstack((first, second)) + base, np.vstack((second, first)) + base
    ways = np.empty((count * length, 4), np.int64)
    for column, (tour, shift) in enumerate(product((parents, mates), (1, -1))):
        ways[tour, column] = np.roll(tour, shift, axis=1)
    shared = (ways[:, :2, None] == ways[:, None, 2:]).any(axis=2)
    lots = rng.random((len(ways), 4))
    lots[:, :2][shared] -= 10  # which outweighs any number of ways left
    free = np.ones(count * length, bool)
    tours = np.empty_like(parents)
    here = parents[rows, rng.integers(length, size=count)]
    for step in range(length):
        tours[:, step] = here
        free[here] = False
        near = ways[here]
        cost = np.where(free[near], free[ways[near]].sum(axis=2) + lots[here], np.inf)
        here = near[rows, cost.argmin(axis=1)]
        stuck = (~free[here]).nonzero()[0]
        here[stuck] = parents[stuck, free[parents[stuck]].argmax(axis=1)]
    tours -= base
    return tours[: count // 2], tours[count // 2 :]


def _stretches(genomes: Array, rng: Generator) -> tuple[Array, Array, Array]:
    """All places in a row, and for each row the start and the end of a random stretch."""
    count, length = genomes.shape
    one, other = np.array(different_pairs(length, count, rng), np.int32)[:, :, None]
    return np.arange(length, dtype=np.int32), np.minimum(one, other), np.maximum(one, other)


def _moved(genomes: Array, sources: Array) -> Array:
    return genomes.take(sources + np.arange(0, genomes.size, genomes.shape[1])[:, None])
