"""Lists of varying length, such as a stack of layers or the steps of a plan."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mpiga.errors import BadInput
from mpiga.genomes.genes import Structure
from mpiga.genomes.genome import Genome
from mpiga.table import Array, objects


@dataclass(frozen=True, kw_only=True)
class ItemList(Structure):
    """A list as columns: its length, then room for the most items, with lower bounds if spare."""

    item: Genome
    fewest: int
    most: int

    @classmethod
    def of(cls, item: Genome, fewest: int, most: int) -> ItemList:
        low, high = np.r_[fewest, np.tile(item.low, most)], np.r_[most, np.tile(item.high, most)]
        return cls("list", None, low, high, item=item, fewest=fewest, most=most)

    @property
    def floats(self) -> bool:
        return self.item.dtype.kind == "f"

    def to_items(self, columns: Array) -> tuple[Array, Array]:
        """Each list's length, and its items as (design, place, gene)."""
        items = columns[:, 1:].reshape(len(columns), self.most, self.item.length)
        return columns[:, 0].astype(int), items

    def from_items(self, counts: Array, items: Array) -> Array:
        used = np.arange(self.most) < counts[:, None]
        items = np.where(used[:, :, None], items, self.item.low)
        genes = items.reshape(len(counts), self.width - 1)
        return np.column_stack((counts, genes)).astype(self.dtype)

    def random_items(self, count: int, places: int, rng: np.random.Generator) -> Array:
        return self.item.sample(count * places, rng).reshape(count, places, self.item.length)

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        counts = rng.integers(self.fewest, self.most + 1, count)
        return self.from_items(counts, self.random_items(count, self.most, rng))

    def valid(self, columns: Array) -> bool:
        counts, items = self.to_items(columns)
        snapped = self.item.snap(items.reshape(-1, self.item.length)).reshape(items.shape)
        return bool((self.from_items(counts, snapped) == columns).all())

    def plain(self, columns: Array) -> list[Any]:
        return [self.item.designs(rows, plain=True) for rows in self._rows(columns)]

    def for_fitness(self, columns: Array) -> list[Any]:
        """Each list as an array or, if the items have named genes, a list of dicts."""
        present = self.item.designs if self.item.named else self.item.decode
        return [present(rows) for rows in self._rows(columns)]

    def decode(self, columns: Array) -> Array:
        return objects(self.for_fitness(columns))

    def _rows(self, columns: Array) -> list[Array]:
        return [items[:count] for count, items in zip(*self.to_items(columns), strict=True)]

    def encode(self, value: Any, name: str) -> Array:
        if not isinstance(value, list) or not self.fewest <= len(value) <= self.most:
            raise BadInput(f"{name} must be a list of {self.fewest} to {self.most} items.")
        items = np.zeros((1, self.most, self.item.length))
        for place, item in enumerate(value):
            items[0, place] = self.item.encode(item, f"{name}[{place}]")
        return self.from_items(np.array([len(value)]), items)[0]
