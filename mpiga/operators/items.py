"""Operators for lists of varying length. They cut only between items."""

import numpy as np
from numpy.random import Generator

from mpiga.operators.needs import Items
from mpiga.operators.steps import nudge
from mpiga.options import Positive
from mpiga.table import Array


def different_cuts(
    first: Array, second: Array, rng: Generator, genome: Items
) -> tuple[Array, Array]:
    """Cut each parent at a place of its own and swap the tails, within the limits on length."""
    ours, our_items = genome.to_items(first)
    theirs, their_items = genome.to_items(second)
    cut = _up_to(ours, rng)
    # Moving the second cut by one moves one item from one child to the other.
    low = np.maximum(cut + theirs - genome.most, cut + genome.fewest - ours).clip(min=0)
    high = np.minimum(cut + theirs - genome.fewest, cut + genome.most - ours).clip(max=theirs)
    other_cut = low + _up_to(high - low, rng)
    gained = cut - other_cut
    return (
        genome.from_items(theirs + gained, _spliced(our_items, cut, their_items, other_cut)),
        genome.from_items(ours - gained, _spliced(their_items, other_cut, our_items, cut)),
    )


def insert(genomes: Array, rng: Generator, genome: Items) -> Array:
    """Add a random item at a random place, if there is room."""
    counts, items = genome.to_items(genomes)
    place = _up_to(counts, rng)
    longer = _spliced(items, place + 1, items, place)
    has_room = counts < genome.most
    longer[has_room, place[has_room]] = genome.random_items(len(counts), 1, rng)[has_room, 0]
    return np.where(has_room[:, None], genome.from_items(counts + 1, longer), genomes)


def delete(genomes: Array, rng: Generator, genome: Items) -> Array:
    """Remove a random item, if one can be spared."""
    counts, items = genome.to_items(genomes)
    place = _up_to(counts - 1, rng)
    shorter = genome.from_items(counts - 1, _spliced(items, place, items, place + 1))
    return np.where((counts > genome.fewest)[:, None], shorter, genomes)


def alter(genomes: Array, rng: Generator, genome: Items, *, sigma: Positive = 0.1) -> Array:
    """Change one gene of one item: a number by normal noise, and any other to another value."""
    counts, items = genome.to_items(genomes)
    rows = np.arange(len(counts))
    place = _up_to(counts - 1, rng)
    sites = rows * genome.item.length + rng.integers(genome.item.length, size=len(rows))
    chosen = items[rows, place].astype(genome.item.dtype)
    items[rows, place] = nudge(chosen, sites, rng.normal(0, sigma, len(rows)), rng, genome.item)
    return genome.from_items(counts, items)


def _up_to(highest: Array, rng: Generator) -> Array:
    """Random integers from 0 to `highest`, by draws that do not depend on the bounds."""
    return (rng.random(len(highest)) * (highest + 1)).astype(int)


def _spliced(head: Array, cut: Array, tail: Array, start: Array) -> Array:
    """Each row of `head` up to `cut`, and then that of `tail` from `start`."""
    places = np.arange(head.shape[1])
    sources = (places - cut[:, None] + start[:, None]).clip(0, len(places) - 1)
    following = np.take_along_axis(tail, sources[:, :, None], axis=1)
    return np.where((places < cut[:, None])[:, :, None], head, following)
