"""Numbers written in bits, in plain binary or in Gray's code."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mpiga.genomes.genes import Genes, check_number
from mpiga.table import Array


@dataclass(frozen=True, kw_only=True)
class Coded(Genes):
    """Genes that are numbers to the user, and to operators bits, the highest of each first."""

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
        """The bits of the nearest numbers that they can hold."""
        numbers = self.listed(value, name)
        for number, label, low, high in zip(numbers, self.labels(name), *self.bounds, strict=True):
            check_number(number, label, low, high)
        spacing = np.where(self._spacing, self._spacing, 1)
        steps = np.rint((numbers - self.bounds[0]) / spacing).astype(np.int64)
        if self.gray:
            steps ^= steps >> 1
        return (steps[:, None] // self._places % 2).ravel()

    @property
    def _places(self) -> Array:
        return 2 ** np.arange(self.bits)[::-1]

    @property
    def _spacing(self) -> Array:
        return (self.bounds[1] - self.bounds[0]) / (2**self.bits - 1)
