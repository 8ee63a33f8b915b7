"""An order of things."""

from typing import Any

import numpy as np

from mpiga.errors import BadInput
from mpiga.genomes.genes import Structure
from mpiga.table import Array


class Permutation(Structure):
    def sample(self, count: int, rng: np.random.Generator) -> Array:
        return rng.random((count, self.width)).argsort(axis=1)

    def valid(self, columns: Array) -> bool:
        return bool((np.sort(columns, axis=1) == np.arange(self.width)).all())

    def encode(self, value: Any, name: str) -> Array:
        row = super().encode(value, name)
        if absent := set(range(self.width)).difference(row.tolist()):
            rule = f"must hold each of 0 to {self.width - 1} once"
            raise BadInput(f"{name} lacks {min(absent)}, but {rule}.")
        return row
