"""Change single genes, given by their flat positions, in place."""

import numpy as np
from numpy.random import Generator

from mpiga.genomes.genome import Genome
from mpiga.table import Array


def redraw(genomes: Array, sites: Array, rng: Generator, genome: Genome) -> Array:
    """Give the genes at `sites` another random value."""
    draws = rng.random(len(sites))
    genomes.ravel()[sites] = genome.another(genomes.take(sites), draws, genome.columns(sites))
    return genomes


def nudge(genomes: Array, sites: Array, moves: Array, rng: Generator, genome: Genome) -> Array:
    """Move numbers by shares of their range, and by a step at least. Choices are drawn again."""
    if not genome.all_ordered:
        numeric = np.broadcast_to(genome.ordered[genome.columns(sites)], sites.shape)
        redraw(genomes, sites[~numeric], rng, genome)
        sites, moves = sites[numeric], moves[numeric]
    columns = genome.columns(sites)
    moves = np.copysign(np.maximum(abs(moves) * genome.span[columns], genome.step[columns]), moves)
    places = genome.to_axis(genomes.take(sites), columns) + moves
    genomes.ravel()[sites] = genome.from_axis(places, columns)
    return genomes
