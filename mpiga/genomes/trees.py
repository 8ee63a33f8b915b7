"""Trees for genetic programming (Koza 1992), typed as by Montana (1995)."""

import random
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator

from mpiga.errors import BadInput
from mpiga.genomes.expressions import Expression, Symbol, parse
from mpiga.genomes.genes import Structure
from mpiga.table import Array, objects

Nodes = list[int]


@dataclass(frozen=True, kw_only=True)
class Tree(Structure):
    """A row holds the nodes in prefix order, as places among `symbols` from 1, and then zeros."""

    symbols: tuple[Symbol, ...]  # the first stands for no node
    variables: tuple[str, ...]
    returns: str
    max_depth: int  # a lone leaf has depth 0

    @cached_property
    def arity(self) -> list[int]:
        return [len(symbol.takes) for symbol in self.symbols]

    @cached_property
    def _pools(self) -> dict[tuple[str, str], list[int]]:
        pools: dict[tuple[str, str], list[int]] = {}
        for number, symbol in list(enumerate(self.symbols))[1:]:
            role = (
                "function"
                if symbol.takes
                else "variable"
                if symbol.constant is None
                else "constant"
            )
            pools.setdefault((symbol.gives, role), []).append(number)
        return pools

    def nodes(self, columns: Array) -> list[Nodes]:
        rows, sizes = columns.astype(int), np.count_nonzero(columns, axis=1).tolist()
        return [
            row[:size]
            for row, size in zip(rows[:, : max(sizes, default=0)].tolist(), sizes, strict=True)
        ]

    def rows(self, trees: list[Nodes]) -> Array:
        rows = np.zeros((len(trees), self.width), np.int64)
        for row, nodes in zip(rows, trees, strict=True):
            row[: len(nodes)] = nodes
        return rows

    def end(self, nodes: Nodes, start: int) -> int:
        """Where the subtree that begins at `start` ends."""
        arity, open_ends = self.arity, 1
        while open_ends:
            open_ends += arity[nodes[start]] - 1
            start += 1
        return start

    def fits(self, nodes: Nodes) -> bool:
        """Whether the tree is within the limits on nodes and depth."""
        arity, depths = self.arity, [0]
        for node in nodes:
            if (depth := depths.pop()) > self.max_depth:
                return False
            depths += [depth + 1] * arity[node]
        return len(nodes) <= self.width

    def grow(
        self, rng: random.Random, gives: str, depth: int, leaf_chance: float, room: int
    ) -> Nodes:
        """A random tree of at most this depth, with at most `room` nodes."""
        nodes: Nodes = []
        holes = [(gives, depth)]
        while holes:
            kind, depth = holes.pop()
            functions = self._pools.get((kind, "function"))
            node = rng.choice(functions) if functions and depth else 0
            cramped = len(nodes) + len(holes) + 1 + self.arity[node] > room
            if not node or cramped or (nodes and rng.random() < leaf_chance):
                variables, constants = (
                    self._pools.get((kind, role), []) for role in ("variable", "constant")
                )
                # All constants together are as likely as one variable.
                pick = rng.randrange(len(variables) + bool(constants))
                node = variables[pick] if pick < len(variables) else rng.choice(constants)
            nodes.append(node)
            holes += [(taken, depth - 1) for taken in reversed(self.symbols[node].takes)]
        return nodes

    def sample(self, count: int, rng: Generator) -> Array:
        """Ramped half-and-half: every depth from 1 to 4, half of the trees full."""
        depths = range(1, min(4, self.max_depth) + 1)
        return self.rows(
            [
                self.grow(own, self.returns, own.choice(depths), own.choice((0, 0.4)), self.width)
                for own in row_streams(count, rng)
            ]
        )

    def valid(self, columns: Array) -> bool:
        trees = self.nodes(columns)
        return all(map(self._well_formed, trees)) and bool((self.rows(trees) == columns).all())

    def _well_formed(self, nodes: Nodes) -> bool:
        wanted = [self.returns]
        for node in nodes:
            if not (node and wanted and wanted.pop() == self.symbols[node].gives):
                return False
            wanted += reversed(self.symbols[node].takes)
        return not wanted and self.fits(nodes)

    def each(self, columns: Array) -> list[Any]:
        symbols = self.symbols
        return [
            Expression([symbols[n] for n in nodes], self.variables) for nodes in self.nodes(columns)
        ]

    def decode(self, columns: Array) -> Array:
        return objects(self.each(columns))

    def plain(self, columns: Array) -> list[Any]:
        return list(map(str, self.each(columns)))

    def encode(self, value: Any, name: str) -> Array:
        known: dict[Any, int] = {
            symbol.constant if type(symbol.constant) is float else symbol.name: number
            for number, symbol in enumerate(self.symbols)
        }
        said = f"{name} is {value!r:.60}"
        try:
            nodes = [known[word] for word in parse(str(value))]
        except (SyntaxError, ValueError, RecursionError):
            raise BadInput(f"{said}, which is not a formula.") from None
        except KeyError as error:
            raise BadInput(f"{said}, but the genome has no {error.args[0]}.") from None
        if not self._well_formed(nodes):
            raise BadInput(f"{said}, which mixes up types, or is past max_depth or max_nodes.")
        return self.rows([nodes])[0]


def row_streams(count: int, rng: Generator) -> list[random.Random]:
    """A generator for each row, so that how much one tree draws changes no other."""
    return [random.Random(seed) for seed in rng.integers(2**32, size=count).tolist()]
