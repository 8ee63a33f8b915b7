"""Crossover: two matrices of parents, row against row, give two matrices of children.

The parents are the operator's own copies, to change in place.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from mpiga.genomes.genome import Genome, coin_flips
from mpiga.operators.needs import WithNumbers
from mpiga.options import Chance, Count, NotNegative
from mpiga.table import Array

Pair = tuple[Array, Array]


def one_point(first: Array, second: Array, rng: Generator) -> Pair:
    """Swap everything after one cut."""
    pairs, length = first.shape
    cuts = rng.integers(1, max(2, length), size=(pairs, 1), dtype=np.int32)
    return _swap(first, second, np.arange(length, dtype=np.int32) >= cuts)


def multi_point(first: Array, second: Array, rng: Generator, *, points: Count = 2) -> Pair:
    """Swap every other stretch between `points` different cuts."""
    pairs, length = first.shape
    rows = np.arange(pairs)
    cut = np.zeros(first.shape, bool)
    for last in range(max(1, length - points), length):  # Floyd's sampling, in all rows at once
        place = rng.integers(1, last + 1, size=pairs)
        cut[rows, np.where(cut[rows, place], last, place)] = True
    return _swap(first, second, np.logical_xor.accumulate(cut, axis=1))


def uniform(first: Array, second: Array, rng: Generator, *, bias: Chance = 0.5) -> Pair:
    """Each child takes each gene from its own parent with chance `bias`, else from the other."""
    if bias == 0.5:
        return _swap(first, second, coin_flips(first.shape, rng))
    return _swap(first, second, rng.random(first.shape, np.float32) >= bias)


def averaging(
    first: Array, second: Array, rng: Generator, genome: WithNumbers, *, alpha: Chance | None = None
) -> Pair:
    """(1 − α) p₁ + α p₂ and its mirror image; α is drawn for each pair unless it is given."""
    pairs, length = first.shape
    share = rng.random(pairs) if alpha is None else np.full(pairs, alpha)
    return _blend(first, second, np.arange(first.size), np.repeat(share, length), genome)


def simulated_binary(
    first: Array, second: Array, rng: Generator, genome: WithNumbers, *, eta: NotNegative = 20
) -> Pair:
    """Deb and Agrawal's crossover of half of the genes; a high `eta` stays near the parents."""
    sites = np.flatnonzero(coin_flips(first.shape, rng).view(bool))
    # The spread is u^(1/(η+1)) or its inverse, and either child may take either side.
    signs = coin_flips((2, len(sites)), rng).astype(np.float32) * 2 - 1
    logs = np.log(1 - rng.random(len(sites), np.float32))
    spread = np.exp(logs * signs[0] / np.float32(eta + 1))
    return _blend(first, second, sites, (1 - spread * signs[1]) / 2, genome)


def _swap(first: Array, second: Array, mask: Array) -> Pair:
    """Exchange the genes where `mask` is set, by their bits: `np.where` is several times slower."""
    one, other = first.view(f"u{first.itemsize}"), second.view(f"u{first.itemsize}")
    difference = one ^ other
    difference *= mask.view(np.uint8)
    one ^= difference
    other ^= difference
    return first, second


def _blend(first: Array, second: Array, sites: Array, share: Array, genome: Genome) -> Pair:
    """Move the genes at `sites` a `share` of the way to the other parent's."""
    columns = genome.columns(sites)
    if not genome.ordered.all():  # there is no halfway between two choices
        share = np.where(genome.ordered[columns], share, share > 0.5)
    one = genome.to_axis(first.take(sites), columns)
    other = genome.to_axis(second.take(sites), columns)
    shift = (other - one) * share
    if genome.any_log:  # exp(log(x)) is not always x, and would pass for a new design
        moved = np.flatnonzero(shift)
        sites, one, other, shift = sites[moved], one[moved], other[moved], shift[moved]
        columns = genome.columns(sites)
    first.ravel()[sites] = genome.from_axis(one + shift, columns)
    second.ravel()[sites] = genome.from_axis(other - shift, columns)
    return first, second


CROSSOVERS: dict[str, Callable[..., Pair]] = {
    "one-point": one_point,
    "multi-point": multi_point,
    "uniform": uniform,
    "averaging": averaging,
    "simulated-binary": simulated_binary,
}
