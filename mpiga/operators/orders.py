"""Operators that move genes about, and so keep a permutation one."""

import numpy as np
from numpy.random import Generator

from mpiga.operators.needs import Movable, Ordering
from mpiga.table import Array


def swap(genomes: Array, rng: Generator, genome: Movable) -> Array:
    """Exchange two genes."""
    places, start, end = _stretches(genomes, rng)
    return _moved(genomes, np.where(places == start, end, np.where(places == end, start, places)))


def inversion(genomes: Array, rng: Generator, genome: Movable) -> Array:
    """Reverse a stretch. In a tour, that is a 2-opt move."""
    places, start, end = _stretches(genomes, rng)
    return _moved(
        genomes, np.where((start <= places) & (places <= end), start + end - places, places)
    )


def cycle(genomes: Array, rng: Generator, genome: Movable) -> Array:
    """Rotate a stretch by up to three places, which carries a few genes to its other end."""
    places, start, end = _stretches(genomes, rng)
    shift = rng.choice([-3, -2, -1, 1, 2, 3], (len(genomes), 1)).clip(start - end, end - start)
    turned = start + (places - start + shift) % (end - start + 1)
    return _moved(genomes, np.where((start <= places) & (places <= end), turned, places))


def order(first: Array, second: Array, rng: Generator, genome: Ordering) -> tuple[Array, Array]:
    """Davis's: keep a stretch, and from its end fill in the rest in the other parent's order."""
    places, start, end = _stretches(first, rng)
    onward = (places + end + 1) % len(places)
    rest = places < len(places) - (end - start + 1)  # counted from the stretch's end

    def child(own: Array, other: Array) -> Array:
        genes, donor = _moved(own, onward), _moved(other, onward)
        missing = np.empty_like(rest)
        np.put_along_axis(missing, genes, rest, axis=1)
        genes[rest] = donor[_moved(missing, donor)]
        return _moved(genes, (places - end - 1) % len(places))

    return child(first, second), child(second, first)


def edge(first: Array, second: Array, rng: Generator, genome: Ordering) -> tuple[Array, Array]:
    """Whitley's edge recombination: walk a tour on the parents' edges, shared ones first.

    Otherwise it goes to the neighbour with the fewest ways left, and from a dead end to the next
    free gene of the child's own parent.
    """
    own, other = np.vstack((first, second)), np.vstack((second, first))
    count, length = own.shape
    rows, base = np.arange(count), np.arange(count)[:, None] * length
    ways = np.empty((count * length, 4), np.int64)  # genes are numbered through all rows
    for column, (tour, shift) in enumerate(
        (tour, shift) for tour in (own, other) for shift in (1, -1)
    ):
        ways[tour + base, column] = np.roll(tour, shift, axis=1) + base
    shared = (ways[:, :2, None] == ways[:, None, 2:]).any(axis=2)
    lots = rng.random(ways.shape) - 10 * np.hstack((shared, np.zeros_like(shared)))
    free, tours = np.ones(count * length, bool), np.empty_like(own)
    here = own[rows, rng.integers(length, size=count)] + base[:, 0]
    for step in range(length):
        tours[:, step], free[here] = here, False
        near = ways[here]
        cost = np.where(free[near], free[ways[near]].sum(axis=2) + lots[here], np.inf)
        here = near[rows, cost.argmin(axis=1)]
        stuck = (~free[here]).nonzero()[0]
        waiting = own[stuck] + base[stuck]
        here[stuck] = waiting[np.arange(len(stuck)), free[waiting].argmax(axis=1)]
    tours -= base
    return tours[: count // 2], tours[count // 2 :]


def _stretches(genomes: Array, rng: Generator) -> tuple[Array, Array, Array]:
    """All places, and for each row two different ones in order."""
    count, length = genomes.shape
    one = rng.integers(length, size=(count, 1), dtype=np.int32)
    other = (one + rng.integers(1, max(2, length), size=(count, 1), dtype=np.int32)) % length
    return np.arange(length, dtype=np.int32), np.minimum(one, other), np.maximum(one, other)


def _moved(genomes: Array, sources: Array) -> Array:
    return genomes.take(sources + np.arange(0, genomes.size, genomes.shape[1])[:, None])
