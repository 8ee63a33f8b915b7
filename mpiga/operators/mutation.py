"""Mutation: change a matrix of designs in place, and return it.

`rate` is each gene's chance to change, 1 / length by default.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from mpiga.genomes.genome import Genome
from mpiga.operators.needs import WithBits, WithNumbers
from mpiga.options import Chance, NotNegative, Positive
from mpiga.table import Array


def one_gene(genomes: Array, rng: Generator, genome: Genome) -> Array:
    """Give exactly one gene another random value."""
    count, length = genomes.shape
    sites = np.arange(count) * length + rng.integers(length, size=count)
    return _reset(genomes, sites, rng, genome)


def bit_flip(
    genomes: Array, rng: Generator, genome: WithBits, *, rate: Chance | None = None
) -> Array:
    """Flip bits. Other kinds of gene are left alone."""
    sites = _sites(genomes, rng, rate)
    if genome.kinds != {"bit"}:
        sites = sites[genome.kind[genome.columns(sites)] == "b"]
    genomes.ravel()[sites] = genomes.take(sites) == 0
    return genomes


def reset(genomes: Array, rng: Generator, genome: Genome, *, rate: Chance | None = None) -> Array:
    """Give genes another random value."""
    return _reset(genomes, _sites(genomes, rng, rate), rng, genome)


def gaussian(
    genomes: Array,
    rng: Generator,
    genome: WithNumbers,
    *,
    sigma: Positive = 0.1,
    rate: Chance | None = None,
) -> Array:
    """Add normal noise, whose deviation is `sigma` times the gene's range."""
    sites = _sites(genomes, rng, rate)
    return _nudge(genomes, sites, rng.normal(0, sigma, len(sites)), rng, genome)


def polynomial(
    genomes: Array,
    rng: Generator,
    genome: WithNumbers,
    *,
    eta: NotNegative = 20,
    rate: Chance | None = None,
) -> Array:
    """Deb and Goyal's mutation; a high `eta` takes small steps."""
    sites = _sites(genomes, rng, rate)
    draws = rng.uniform(-1, 1, len(sites))
    moves = np.copysign(1 - np.abs(draws) ** (1 / (eta + 1)), draws)
    return _nudge(genomes, sites, moves, rng, genome)


def _sites(genomes: Array, rng: Generator, rate: float | None) -> Array:
    """The flat positions that mutate. Drawing them costs far less than a draw for every gene."""
    count = rng.binomial(genomes.size, 1 / genomes.shape[1] if rate is None else rate)
    return rng.choice(genomes.size, count, replace=False, shuffle=False)


def _reset(genomes: Array, sites: Array, rng: Generator, genome: Genome) -> Array:
    draws = rng.random(len(sites))
    genomes.ravel()[sites] = genome.another(genomes.take(sites), draws, genome.columns(sites))
    return genomes


def _nudge(genomes: Array, sites: Array, moves: Array, rng: Generator, genome: Genome) -> Array:
    """Move numbers by shares of their range, and by a step at least. Choices are reset."""
    if not genome.ordered.all():
        numeric = genome.ordered[genome.columns(sites)]
        _reset(genomes, sites[~numeric], rng, genome)
        sites, moves = sites[numeric], moves[numeric]
    columns = genome.columns(sites)
    moves = np.copysign(np.maximum(abs(moves) * genome.span[columns], genome.step[columns]), moves)
    places = genome.to_axis(genomes.take(sites), columns) + moves
    genomes.ravel()[sites] = genome.from_axis(places, columns)
    return genomes


MUTATIONS: dict[str, Callable[..., Array]] = {
    "one-gene": one_gene,
    "bit-flip": bit_flip,
    "reset": reset,
    "gaussian": gaussian,
    "polynomial": polynomial,
}
