"""One run of genes: a whole unnamed genome, or one named gene."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from mpiga.errors import BadInput, suggestion
from mpiga.table import Array, objects


@dataclass(frozen=True)
class Genes:
    """Columns that may each take any value within their bounds, whatever the others hold."""

    kind: str
    length: int | None  # of the array that the user gets, or None for one value
    low: Array  # one a column
    high: Array
    step: float = 0  # 0 for continuous genes
    log: bool = False
    values: tuple[Any, ...] = ()  # of a choice, which is held as its position among them

    @property
    def width(self) -> int:
        return len(self.low)

    @property
    def floats(self) -> bool:
        """Whether its columns need floats."""
        return self.kind == "real"

    def labels(self, name: str) -> list[str]:
        """A name for each value that the user gets: `radius`, or `thickness[0]` and so on."""
        return [name] if self.length is None else [f"{name}[{n}]" for n in range(self.length)]

    def decode(self, columns: Array) -> Array:
        """The user's values, one design a row, in a new array that does not overflow."""
        columns = columns[:, 0] if self.length is None else columns
        if self.kind != "choice":
            return columns.astype(np.float64 if self.floats else np.int64)
        kinds = {type(value) for value in self.values}
        alike = kinds <= {int, float} or kinds in ({str}, {bool})
        return (np.array(self.values) if alike else objects(self.values))[columns.astype(np.intp)]

    def plain(self, columns: Array) -> list[Any]:
        """Each design as a run file would write it."""
        if not self.values:
            return self.decode(columns).tolist()
        columns = columns[:, 0] if self.length is None else columns
        return objects(self.values)[columns.astype(np.intp)].tolist()

    def for_fitness(self, columns: Array) -> list[Any]:
        """Each design as the fitness gets it."""
        return self.plain(columns) if self.length is None else list(self.decode(columns))

    def canonical(self, columns: Array) -> Array:
        """The same columns for all genomes that give the user the same design."""
        return columns

    def encode(self, value: Any, name: str) -> Array:
        """The columns of one plain value. What they cannot hold is refused, never moved."""
        values = self.listed(value, name)
        return np.array([*map(self._encode, values, self.labels(name), self.low, self.high)])

    def listed(self, value: Any, name: str) -> list[Any]:
        """The user's value as a list with an item for each label."""
        if self.length is None:
            return [value]
        if not isinstance(value, list) or len(value) != self.length:
            fault = f"has {len(value)} values" if isinstance(value, list) else f"is {value!r:.60}"
            raise BadInput(f"{name} {fault}, but must be a list of {self.length}.")
        return value

    def _encode(self, value: Any, label: str, low: float, high: float) -> float:
        if self.values:
            equal = [place for place, known in enumerate(self.values) if known == value]
            if not equal:
                hint = suggestion(str(value), map(str, self.values))
                raise BadInput(f"{label} is {value!r:.60}. {hint}")
            return min(equal, key=lambda place: type(self.values[place]) is not type(value))
        check_number(value, label, low - 1e-9 * self.step, high + 1e-9 * self.step)
        if self.step and abs(math.remainder((value - low) / self.step, 1)) > 1e-6:
            rule = f"must be on a step of {self.step:g} from {low:g}"
            raise BadInput(f"{label} is {value:g}, but {rule}.")
        return float(value)


class Structure(Genes, ABC):
    """Columns that depend on each other, so that only operators made for them keep them valid."""

    @property
    def dtype(self) -> type:
        """The type in which its operators get its columns."""
        return np.float64 if self.floats else np.int64

    @property
    def suits(self) -> set[str]:
        return {self.kind}

    @abstractmethod
    def sample(self, count: int, rng: np.random.Generator) -> Array: ...

    @abstractmethod
    def valid(self, columns: Array) -> bool:
        """Whether all of these rows, which are within the bounds, are designs."""


def check_number(value: Any, label: str, low: float, high: float) -> None:
    if not isinstance(value, int | float):
        raise BadInput(f"{label} is {value!r:.60}, but must be a number.")
    if not low <= value <= high:
        rule = f"must lie from {round(low, 8):g} to {round(high, 8):g}"
        raise BadInput(f"{label} is {value!r}, but {rule}.")
