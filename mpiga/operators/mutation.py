"""Mutation: change a matrix of designs in place, and return it."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from mpiga.genomes.genome import Genome
from mpiga.operators import items, orders, subtrees
from mpiga.operators.needs import WithBits, WithNumbers
from mpiga.operators.steps import nudge, redraw
from mpiga.options import Chance, NotNegative, Positive
from mpiga.table import Array

Rate = Chance | None  # each gene's chance to change, 1 / length by default


def one_gene(genomes: Array, rng: Generator, genome: Genome) -> Array:
    """Give exactly one gene another random value."""
    count, length = genomes.shape
    sites = np.arange(count) * length + rng.integers(length, size=count)
    return redraw(genomes, sites, rng, genome)


def bit_flip(genomes: Array, rng: Generator, genome: WithBits, *, rate: Rate = None) -> Array:
    """Flip bits. Other kinds of gene are left alone."""
    sites = _sites(genomes, rng, rate)
    if not genome.all_bits:
        sites = sites[genome.is_bit[sites % genome.length]]
    genomes.ravel()[sites] = genomes.take(sites) == 0
    return genomes


def reset(genomes: Array, rng: Generator, genome: Genome, *, rate: Rate = None) -> Array:
    """Give genes another random value."""
    return redraw(genomes, _sites(genomes, rng, rate), rng, genome)


def gaussian(
    genomes: Array, rng: Generator, genome: WithNumbers, *, sigma: Positive = 0.1, rate: Rate = None
) -> Array:
    """Add normal noise, whose deviation is `sigma` times the gene's range."""
    sites = _sites(genomes, rng, rate)
    return nudge(genomes, sites, rng.normal(0, sigma, len(sites)), rng, genome)


def polynomial(
    genomes: Array, rng: Generator, genome: WithNumbers, *, eta: NotNegative = 20, rate: Rate = None
) -> Array:
    """Deb and Goyal's mutation; a high `eta` takes small steps."""
    sites = _sites(genomes, rng, rate)
    draws = rng.uniform(-1, 1, len(sites))
    moves = np.copysign(1 - np.abs(draws) ** (1 / (eta + 1)), draws)
    return nudge(genomes, sites, moves, rng, genome)


def self_adaptive(
    genomes: Array, rng: Generator, genome: Genome, own_rate: Array, *, sigma: Positive = 0.1
) -> Array:
    """Add normal noise at a rate that each design carries, and that mutates first (Bäck 1992)."""
    count, length = genomes.shape
    own_rate[:] = (own_rate * rng.lognormal(0, 0.22, count)).clip(min(0.25 / length, 0.5), 0.5)
    # Every gene gets its draws, so that one design's rate changes no other design.
    hit = rng.random(genomes.shape) < own_rate[:, None]
    everywhere = np.arange(genomes.size)
    changed = nudge(genomes.copy(), everywhere, rng.normal(0, sigma, genomes.size), rng, genome)
    return np.where(hit, changed, genomes)


def scouting(
    genomes: Array,
    rng: Generator,
    genome: WithNumbers,
    surprise: Array,
    *,
    narrow: Positive = 0.001,
    wide: Positive = 0.2,
    rate: Rate = None,
) -> Array:
    """Add normal noise: `narrow` around a surprising parent and `wide` around a predictable one."""
    sites = _sites(genomes, rng, rate)
    sigma = wide * (narrow / wide) ** surprise[sites // genomes.shape[1]]
    return nudge(genomes, sites, rng.normal(size=len(sites)) * sigma, rng, genome)


def _sites(genomes: Array, rng: Generator, rate: float | None) -> Array:
    """The flat positions that mutate. Drawing them costs far less than a draw for every gene."""
    count = rng.binomial(genomes.size, 1 / genomes.shape[1] if rate is None else rate)
    return rng.choice(genomes.size, count, replace=False, shuffle=False)


MUTATIONS: dict[str, Callable[..., Array]] = {
    "one-gene": one_gene,
    "bit-flip": bit_flip,
    "reset": reset,
    "gaussian": gaussian,
    "polynomial": polynomial,
    "self-adaptive": self_adaptive,
    "scouting": scouting,
    "swap": orders.swap,
    "inversion": orders.inversion,
    "cycle": orders.cycle,
    "insert": items.insert,
    "delete": items.delete,
    "alter": items.alter,
    "grow": subtrees.grow,
    "hoist": subtrees.hoist,
    "shrink": subtrees.shrink,
}
