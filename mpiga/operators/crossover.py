"""Crossover: two matrices of parents, row against row, give two matrices of children.

The parents are the operator's own copies, to change in place.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Annotated

import numpy as np
from msgspec import Meta
from numpy.random import Generator

from mpiga.genomes.genome import Genome, coin_flips
from mpiga.operators import items, orders, subtrees
from mpiga.operators.needs import WithNumbers
from mpiga.options import Chance, Count, NotNegative, Positive
from mpiga.streams import different_pairs
from mpiga.table import Array

Pair = tuple[Array, Array]
Groups = Count | list[Count]  # genes that stay together: the size of all groups, or of each
Layers = Annotated[list[Annotated[int, Meta(ge=1, le=10**6)]], Meta(min_length=2)]


def one_point(first: Array, second: Array, rng: Generator, *, groups: Groups = 1) -> Pair:
    """Swap everything after one cut."""
    pairs, length = _pairs_and_groups(first, groups)
    cuts = rng.integers(1, max(2, length), size=(pairs, 1), dtype=np.int32)
    return _swap(first, second, np.arange(length, dtype=np.int32) >= cuts, groups)


def multi_point(
    first: Array, second: Array, rng: Generator, *, points: Count = 2, groups: Groups = 1
) -> Pair:
    """Swap every other stretch between `points` different cuts."""
    pairs, length = _pairs_and_groups(first, groups)
    rows = np.arange(pairs)
    cut = np.zeros((pairs, length), bool)
    for last in range(max(1, length - points), length):  # Floyd's sampling, in all rows at once
        place = rng.integers(1, last + 1, size=pairs)
        cut[rows, np.where(cut[rows, place], last, place)] = True
    return _swap(first, second, np.logical_xor.accumulate(cut, axis=1), groups)


def uniform(
    first: Array, second: Array, rng: Generator, *, bias: Chance = 0.5, groups: Groups = 1
) -> Pair:
    """Each child takes each gene from its own parent with chance `bias`, else from the other."""
    shape = _pairs_and_groups(first, groups)
    mask = coin_flips(shape, rng) if bias == 0.5 else rng.random(shape, np.float32) >= bias
    return _swap(first, second, mask, groups)


def montana_davis(first: Array, second: Array, rng: Generator, *, layers: Layers) -> Pair:
    """Take each node of a network whole from one parent. Its weights lie node by node."""
    return uniform(first, second, rng, groups=node_sizes(layers))


def node_sizes(layers: list[int]) -> list[int]:
    """The genes of each node past the first layer: a weight for every input, and a bias."""
    return [inputs + 1 for inputs, nodes in pairwise(layers) for _ in range(nodes)]


def hot_spots(first: Array, second: Array, rng: Generator, spots: Array) -> Pair:
    """One cut, likelier where the parents' `spots` are high. Those cross and mutate too."""
    pairs, length = first.shape
    ours, theirs = spots[:pairs], spots[pairs:]
    edges = (ours + theirs)[:, 1:length].cumsum(axis=1)
    cuts = 1 + (edges < rng.random((pairs, 1)) * edges[:, -1:]).sum(axis=1, keepdims=True)
    _swap(ours, theirs, np.arange(spots.shape[1]) >= cuts)
    spots *= np.exp(rng.standard_normal(spots.shape, np.float32) / 4)
    np.clip(spots / spots.mean(axis=1, keepdims=True), 1e-4, None, out=spots)
    return _swap(first, second, np.arange(length) >= cuts)


def differential(
    first: Array,
    second: Array,
    rng: Generator,
    genome: WithNumbers,
    pool: Array,
    *,
    weight: Positive | Annotated[list[Positive], Meta(min_length=2, max_length=2)] = 0.6,
    pull: Chance | Annotated[list[Chance], Meta(min_length=2, max_length=2)] = 1.0,
    rate: Chance = 0.9,
) -> Pair:
    """At `rate`, go `pull` of the way to the mate, and add a difference (Storn and Price).

    Of two numbers, each child draws one between them. A step past a bound goes halfway to it.
    """
    parents, mates = np.concatenate((first, second)), np.concatenate((second, first))
    count, length = parents.shape
    one, other = different_pairs(len(pool), count, rng)
    pulls, weights = _between(pull, count, rng), _between(weight, count, rng)
    start = genome.to_axis(parents)
    difference = genome.to_axis(pool[one]) - genome.to_axis(pool[other])
    moved = start + pulls * (genome.to_axis(mates) - start) + weights * difference
    within = moved.clip(genome.to_axis(genome.low), genome.to_axis(genome.high))
    moved = np.where(within == moved, moved, (within + start) / 2)
    mutants = np.where(genome.ordered, genome.from_axis(moved), mates)
    taken = rng.random(parents.shape) < rate
    taken[np.arange(count), rng.integers(length, size=count)] = True
    children = np.where(taken, mutants, parents)
    return children[: len(first)], children[len(first) :]


def _between(ends: float | list[float], count: int, rng: Generator) -> Array:
    low, high = sorted(ends) if isinstance(ends, list) else (ends, ends)
    return rng.uniform(low, high, (count, 1))


def averaging(
    first: Array, second: Array, rng: Generator, genome: WithNumbers, *, alpha: Chance | None = None
) -> Pair:
    """Blend into (1 − α) p₁ + α p₂ and its mirror image. By default α is drawn for each pair."""
    pairs, length = first.shape
    share = rng.random(pairs) if alpha is None else np.full(pairs, alpha)
    return _blend(first, second, np.arange(first.size), np.repeat(share, length), genome)


def simulated_binary(
    first: Array, second: Array, rng: Generator, genome: WithNumbers, *, eta: NotNegative = 20
) -> Pair:
    """Deb and Agrawal's crossover of half of the genes; a high `eta` stays near the parents."""
    sites = coin_flips(first.shape, rng).view(bool).ravel().nonzero()[0]
    # The spread is u^(1/(η+1)) or its inverse, and either child may take either side.
    signs = (coin_flips((2, len(sites)), rng).view(np.int8) * 2 - 1).astype(np.float32)
    logs = np.log(1 - rng.random(len(sites), np.float32))
    spread = np.exp(logs * signs[0] / (eta + 1))
    return _blend(first, second, sites, (1 - spread * signs[1]) / 2, genome)


def _pairs_and_groups(parents: Array, groups: int | list[int]) -> tuple[int, int]:
    return len(parents), len(groups) if isinstance(groups, list) else parents.shape[1] // groups


def _swap(first: Array, second: Array, mask: Array, groups: int | list[int] = 1) -> Pair:
    """Exchange the genes where `mask` is set, by their bits: `np.where` is several times slower."""
    mask = mask if groups == 1 else mask.repeat(groups, axis=1)
    one, other = first.view(f"u{first.itemsize}"), second.view(f"u{first.itemsize}")
    difference = one ^ other
    difference *= mask.view(np.uint8)
    one ^= difference
    other ^= difference
    return first, second


def _blend(first: Array, second: Array, sites: Array, share: Array, genome: Genome) -> Pair:
    """Move the genes at `sites` a `share` of the way to the other parent's."""
    columns = genome.columns(sites)
    if not genome.all_ordered:  # there is no halfway between two choices
        share = np.where(genome.ordered[columns], share, share > 0.5)
    one = genome.to_axis(first.take(sites), columns)
    other = genome.to_axis(second.take(sites), columns)
    shift = other - one
    shift *= share
    if genome.any_log:  # exp(log(x)) is not always x, and would pass for a new design
        moved = np.flatnonzero(shift)
        sites, one, other, shift = sites[moved], one[moved], other[moved], shift[moved]
        columns = genome.columns(sites)
    one += shift
    other -= shift
    first.ravel()[sites] = genome.from_axis(one, columns)
    second.ravel()[sites] = genome.from_axis(other, columns)
    return first, second


CROSSOVERS: dict[str, Callable[..., Pair]] = {
    "one-point": one_point,
    "multi-point": multi_point,
    "uniform": uniform,
    "averaging": averaging,
    "simulated-binary": simulated_binary,
    "differential": differential,
    "montana-davis": montana_davis,
    "hot-spots": hot_spots,
    "order": orders.order,
    "edge": orders.edge,
    "different-cuts": items.different_cuts,
    "subtree": subtrees.subtree,
}
