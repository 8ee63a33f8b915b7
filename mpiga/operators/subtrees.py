"""Operators for trees. A child that would pass a limit on depth or nodes stays as its parent."""

import random
from collections.abc import Callable

from numpy.random import Generator

from mpiga.genomes.trees import Nodes, Tree, row_streams
from mpiga.operators.needs import Formula
from mpiga.table import Array

INNER = 0.9  # Koza's chance that a cut falls on a function rather than a leaf


def subtree(first: Array, second: Array, rng: Generator, genome: Formula) -> tuple[Array, Array]:
    """Exchange two random subtrees of the same type."""
    ones, others = genome.nodes(first), genome.nodes(second)
    for row, own in enumerate(row_streams(len(first), rng)):
        one, other = ones[row], others[row]
        here = _pick(genome, one, own)
        if here and (there := _pick(genome, other, own, genome.symbols[one[here.start]].gives)):
            ones[row] = _grafted(genome, one, here, other[there])
            others[row] = _grafted(genome, other, there, one[here])
    return genome.rows(ones), genome.rows(others)


def grow(genomes: Array, rng: Generator, genome: Formula) -> Array:
    """Put a new random subtree in the place of any node."""

    def change(nodes: Nodes, own: random.Random) -> Nodes:
        start = own.randrange(len(nodes))
        new = genome.grow(
            own, genome.symbols[nodes[start]].gives, own.randrange(3), 0.4, genome.width
        )
        return _grafted(genome, nodes, slice(start, genome.end(nodes, start)), new)

    return _each(genomes, rng, genome, change)


def hoist(genomes: Array, rng: Generator, genome: Formula) -> Array:
    """Promote a subtree to be the whole tree."""

    def change(nodes: Nodes, own: random.Random) -> Nodes:
        below = nodes[1:]
        return below[place] if (place := _pick(genome, below, own, genome.returns)) else nodes

    return _each(genomes, rng, genome, change)


def shrink(genomes: Array, rng: Generator, genome: Formula) -> Array:
    """Put a leaf in the place of a subtree."""

    def change(nodes: Nodes, own: random.Random) -> Nodes:
        place = _pick(genome, nodes, own, inner=1)
        assert place
        return _grafted(
            genome,
            nodes,
            place,
            genome.grow(own, genome.symbols[nodes[place.start]].gives, 0, 1, 1),
        )

    return _each(genomes, rng, genome, change)


def _each(
    genomes: Array, rng: Generator, tree: Tree, change: Callable[[Nodes, random.Random], Nodes]
) -> Array:
    return tree.rows(list(map(change, tree.nodes(genomes), row_streams(len(genomes), rng))))


def _pick(
    tree: Tree, nodes: Nodes, rng: random.Random, gives: str | None = None, inner: float = INNER
) -> slice | None:
    """A random subtree, of that type if one is given."""
    symbols, arity = tree.symbols, tree.arity
    starts = [n for n, node in enumerate(nodes) if not gives or symbols[node].gives == gives]
    if not starts:
        return None
    function = rng.random() < inner
    start = rng.choice([n for n in starts if (arity[nodes[n]] > 0) == function] or starts)
    return slice(start, tree.end(nodes, start))


def _grafted(tree: Tree, nodes: Nodes, place: slice, branch: Nodes) -> Nodes:
    child = nodes[: place.start] + branch + nodes[place.stop :]
    return child if tree.fits(child) else nodes
