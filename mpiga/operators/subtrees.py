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
    for row, row_rng in enumerate(row_streams(len(first), rng)):
        one, other = ones[row], others[row]
        here = _pick(genome, one, row_rng)
        assert here
        if there := _pick(genome, other, row_rng, genome.symbols[one[here.start]].gives):
            ones[row] = _grafted(genome, one, here, other[there])
            others[row] = _grafted(genome, other, there, one[here])
    return genome.rows(ones), genome.rows(others)


def grow(genomes: Array, rng: Generator, genome: Formula) -> Array:
    """Put a new random subtree in the place of any node."""

    def change(nodes: Nodes, row_rng: random.Random) -> Nodes:
        start = row_rng.randrange(len(nodes))
        gives = genome.symbols[nodes[start]].gives
        new = genome.grow(row_rng, gives, row_rng.randrange(3), 0.4, genome.width)
        return _grafted(genome, nodes, slice(start, genome.end(nodes, start)), new)

    return _changed(genomes, rng, genome, change)


def hoist(genomes: Array, rng: Generator, genome: Formula) -> Array:
    """Promote a subtree to be the whole tree."""

    def change(nodes: Nodes, row_rng: random.Random) -> Nodes:
        below = nodes[1:]
        place = _pick(genome, below, row_rng, genome.returns)
        return below[place] if place else nodes

    return _changed(genomes, rng, genome, change)


def shrink(genomes: Array, rng: Generator, genome: Formula) -> Array:
    """Put a leaf in the place of a subtree."""

    def change(nodes: Nodes, row_rng: random.Random) -> Nodes:
        place = _pick(genome, nodes, row_rng, inner=1)
        assert place
        leaf = genome.grow(row_rng, genome.symbols[nodes[place.start]].gives, 0, 1, 1)
        return _grafted(genome, nodes, place, leaf)

    return _changed(genomes, rng, genome, change)


def _changed(
    genomes: Array, rng: Generator, tree: Tree, change: Callable[[Nodes, random.Random], Nodes]
) -> Array:
    return tree.rows(list(map(change, tree.nodes(genomes), row_streams(len(genomes), rng))))


def _pick(
    tree: Tree, nodes: Nodes, rng: random.Random, gives: str | None = None, inner: float = INNER
) -> slice | None:
    """A random subtree, of that type if one is given."""
    starts = [n for n, node in enumerate(nodes) if not gives or tree.symbols[node].gives == gives]
    if not starts:
        return None
    on_function = rng.random() < inner
    start = rng.choice([n for n in starts if (tree.arity[nodes[n]] > 0) == on_function] or starts)
    return slice(start, tree.end(nodes, start))


def _grafted(tree: Tree, nodes: Nodes, place: slice, branch: Nodes) -> Nodes:
    child = nodes[: place.start] + branch + nodes[place.stop :]
    return child if tree.fits(child) else nodes
