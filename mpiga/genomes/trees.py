"""Trees for genetic programming (Koza 1992), typed as by Montana (1995)."""

import random
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mpiga.errors import BadInput
from mpiga.genomes.expressions import Expression, Symbol, parse
from mpiga.genomes.genes import Structure
from mpiga.table import Array, objects

Nodes = list[int]


@dataclass(frozen=True, kw_only=True)
class Tree(Structure):
    """A formula as columns: its nodes in prefix order, as places among `symbols`, then zeros."""

    symbols: tuple[Symbol, ...]  # the first stands for no node
    variables: tuple[str, ...]
    returns: str
    max_depth: int  # a lone leaf has depth 0

    @cached_property
    def arity(self) -> list[int]:
        return [len(symbol.takes) for symbol in self.symbols]

    @cached_property
    def _pools(self) -> dict[tuple[str, str], list[int]]:
        """The symbols by the type that they give, and as function, variable or constant."""
        pools: dict[tuple[str, str], list[int]] = {}
        for number, symbol in enumerate(self.symbols[1:], 1):
            leaf_role = "variable" if symbol.constant is None else "constant"
            role = "function" if symbol.takes else leaf_role
            pools.setdefault((symbol.gives, role), []).append(number)
        return pools

    def nodes(self, columns: Array) -> list[Nodes]:
        sizes = np.count_nonzero(columns, axis=1).tolist()
        rows = columns[:, : max(sizes, default=0)].astype(int).tolist()
        return [row[:size] for row, size in zip(rows, sizes, strict=True)]

    def rows(self, trees: list[Nodes]) -> Array:
        rows = np.zeros((len(trees), self.width), np.int64)
        for row, nodes in zip(rows, trees, strict=True):
            row[: len(nodes)] = nodes
        return rows

    def end(self, nodes: Nodes, start: int) -> int:
        """Where the subtree that begins at `start` ends."""
        open_ends = 1
        while open_ends:
            open_ends += self.arity[nodes[start]] - 1
            start += 1
        return start

    def fits(self, nodes: Nodes) -> bool:
        """Whether the tree is within the limits on nodes and depth."""
        depths = [0]
        for node in nodes:
            if (depth := depths.pop()) > self.max_depth:
                return False
            depths += [depth + 1] * self.arity[node]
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
                variables = self._pools.get((kind, "variable"), [])
                constants = self._pools.get((kind, "constant"), [])
                # All constants together are as likely as one variable.
                pick = rng.randrange(len(variables) + bool(constants))
                node = variables[pick] if pick < len(variables) else rng.choice(constants)
            nodes.append(node)
            holes += [(taken, depth - 1) for taken in reversed(self.symbols[node].takes)]
        return nodes

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Random trees, ramped half-and-half: every depth from 1 to 4, half of them full."""
        trees = []
        for row_rng in row_streams(count, rng):
            depth = row_rng.choice(range(1, min(4, self.max_depth) + 1))
            leaf_chance = row_rng.choice((0, 0.4))
            trees.append(self.grow(row_rng, self.returns, depth, leaf_chance, self.width))
        return self.rows(trees)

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

    def for_fitness(self, columns: Array) -> list[Any]:
        trees = ([self.symbols[node] for node in nodes] for nodes in self.nodes(columns))
        return [Expression(tree, self.variables) for tree in trees]

    def decode(self, columns: Array) -> Array:
        return objects(self.for_fitness(columns))

    def plain(self, columns: Array) -> list[Any]:
        return list(map(str, self.for_fitness(columns)))

    def encode(self, value: Any, name: str) -> Array:
        numbers: dict[Any, int] = {
            symbol.constant if type(symbol.constant) is float else symbol.name: number
            for number, symbol in enumerate(self.symbols)
        }
        subject = f"{name} is {value!r:.60}"
        try:
            nodes = [numbers[word] for word in parse(str(value))]
        except SyntaxError, ValueError, RecursionError:
            raise BadInput(f"{subject}, which is not a formula.") from None
        except KeyError as error:
            raise BadInput(f"{subject}, but the genome has no {error.args[0]}.") from None
        if not self._well_formed(nodes):
            raise BadInput(f"{subject}, which mixes up types, or is past max_depth or max_nodes.")
        return self.rows([nodes])[0]


def row_streams(count: int, rng: np.random.Generator) -> list[random.Random]:
    """A generator for each row, so that how much one tree draws changes no other."""
    return [random.Random(seed) for seed in rng.integers(2**32, size=count).tolist()]
