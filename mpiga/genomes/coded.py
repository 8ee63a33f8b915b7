"""Numbers written in bits, in plain binary or in Gray's code."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mpiga.genomes.genes import Genes, check_number
from mpiga.table import Array


@dataclass(frozen=True, kw_only=True)
class Coded(Genes):
    """Operators see bits, the highest of each number first. The user sees the numbers."""

    bits: int
    gray: bool  # neighbouring numbers then differ in one bit
    bounds: tuple[Array, Array] = field(repr=False)

    def decode(self, columns: Array) -> Array:
        digits = columns.reshape(len(columns), -1, self.bits).astype(np.int64)
        if self.gray:
            digits = np.bitwise_xor.accumulate(digits, axis=2)
        low, high = self.bounds
        numbers = np.minimum(low + digits @ self._places * self._spacing, high)
        return numbers[:, 0] if self.length is None else numbers

    def encode(self, value: Any, name: str) -> Array:
        """As the nearest number that the bits can hold."""
        values = self.listed(value, name)
        for each in zip(values, self.labels(name), *self.bounds, strict=True):
            check_number(*each)
        steps = np.rint(
            (values - self.bounds[0]) / np.where(self._spacing, self._spacing, 1)
        ).astype(np.int64)
        if self.gray:
            steps ^= steps >> 1
        return (steps[:, None] // self._places % 2).ravel()

    @property
    def _places(self) -> Array:
        return 2 ** np.arange(self.bits)[::-1]

    @property
    def _spacing(self) -> Array:
        return (self.bounds[1] - self.bounds[0]) / (2**self.bits - 1)
