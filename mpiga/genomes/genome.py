"""A genome: the layout of a design as one row of numbers, and what keeps a row valid."""

from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np

from mpiga.errors import BadInput, suggestion
from mpiga.genomes.genes import Genes, Structure
from mpiga.table import Array

Columns = Array | slice
ALL = slice(None)
_FIRST: Any = (0, ...)  # picks an array of no dimensions, on which NumPy is fastest


class Genome:
    """The genes of a design: how to draw, repair, store and show its row of numbers.

    Rows hold numbers as the user sees them, and choices as positions among their values.
    `low`, `high` and `step` have one value a column. Methods that take `values` and `columns`
    work on scattered genes (one column number for each value) or, by default, on whole rows.
    """

    def __init__(self, parts: dict[str, Genes], named: bool) -> None:
        self.parts, self.named = parts, named
        genes = list(parts.values())
        widths = [part.width for part in genes]
        self.length = sum(widths)
        self.is_bit = np.repeat([part.kind == "bit" for part in genes], widths)
        self.ordered = np.repeat([part.kind in ("integer", "real") for part in genes], widths)
        self.step = np.repeat([float(part.step) for part in genes], widths)
        self.log = np.repeat([part.log for part in genes], widths)
        self.low = np.concatenate([part.low for part in genes])
        self.high = np.concatenate([part.high for part in genes])
        self.kinds = {part.kind for part in genes}
        self.all_bits, self.all_ordered = bool(self.is_bit.all()), bool(self.ordered.all())
        self.stepped = self.step > 0
        self.any_stepped, self.any_log = bool(self.stepped.any()), bool(self.log.any())
        self._unit = np.where(self.stepped, self.step, 1)
        self._tens = np.concatenate([np.full(part.width, _tens(part)) for part in genes])
        self.steps = np.floor((self.high - self.low) / self._unit + 1e-9)
        self.high = np.where(self.stepped, self._at_step(self.steps, ALL), self.high)
        self.dtype = self._narrowest_type()
        self._alike = len(genes) == 1 and not (np.ptp(self.low) or np.ptp(self.high))

    def _narrowest_type(self) -> np.dtype[Any]:
        if any(genes.floats for genes in self.parts.values()):
            return np.dtype(np.float64)
        reach = int(max(-self.low.min(), self.high.max()))
        return np.min_scalar_type(reach if self.low.min() >= 0 else -reach - 1)

    def _at_step(self, steps: Array, columns: Columns) -> Array:
        """The value so many steps above `low`: 0.3 rather than 0.30000000000000004."""
        exact = self.low[columns] + steps * self._unit[columns]
        if "real" not in self.kinds:
            return exact
        tidy = np.rint(exact * self._tens[columns]) / self._tens[columns]
        return tidy.clip(self.low[columns], self.high[columns])

    def columns(self, sites: Array) -> Columns:
        """The columns of flat positions. When all genes are alike, the first stands for them."""
        return _FIRST if self._alike else sites % self.length

    def snap(self, values: Array, columns: Columns = ALL) -> Array:
        """The nearest valid values."""
        low = self.low[columns]
        values = values.clip(low, self.high[columns])
        if self.any_stepped:
            on_grid = self._at_step(np.rint((values - low) / self._unit[columns]), columns)
            values = np.where(self.stepped[columns], on_grid, values)
        values += 0.0  # -0.0 would hash as another design
        return values.astype(self.dtype, copy=False)

    def to_axis(self, values: Array, columns: Columns = ALL) -> Array:
        """Floats on the scale where distances mean something: logarithms for log genes."""
        values = values.astype(np.float64, copy=False)
        if self.any_log:
            values = np.log(values, out=values.copy(), where=self.log[columns])
        return values

    def from_axis(self, places: Array, columns: Columns = ALL) -> Array:
        """The valid values nearest to places on the axis."""
        if self.any_log:
            places = np.exp(np.minimum(places, 700), out=places.copy(), where=self.log[columns])
        return self.snap(places, columns)

    @cached_property
    def span(self) -> Array:
        """Each gene's range on its axis."""
        return self.to_axis(self.high) - self.to_axis(self.low)

    def spread(self, fractions: Array, columns: Columns = ALL) -> Array:
        """Map uniform draws from [0, 1) evenly onto the valid values."""
        step = self.step[columns]
        start = self.to_axis(self.low[columns], columns) - step / 2
        return self.from_axis(start + fractions * (self.span[columns] + step), columns)

    def another(self, values: Array, fractions: Array, columns: Columns) -> Array:
        """Map uniform draws onto the valid values other than `values`."""
        if not self.any_stepped:
            return self.spread(fractions, columns)
        other = self.low[columns] + np.floor(fractions * self.steps[columns]) * self.step[columns]
        other += self.step[columns] * (other > values - self.step[columns] / 2)
        if self.stepped.all():
            return self.snap(other, columns)
        anywhere = self.spread(fractions, columns)
        return np.where(self.stepped[columns], self.snap(other, columns), anywhere)

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Random designs."""
        if self.all_bits:
            return coin_flips((count, self.length), rng)
        rows = self.spread(rng.random((count, self.length)))
        for _, genes, columns in self.split(rows):
            if isinstance(genes, Structure):
                columns[:] = genes.sample(count, rng)
        return rows

    @property
    def suits(self) -> set[str]:
        """What operators may ask of a genome without structures."""
        return self.kinds | ({"plain", "alike"} if self._alike else {"plain"})

    @cached_property
    def segments(self) -> list[tuple[Columns, Genome | Structure]]:
        """What operators work on: each structure alone, and all plain genes together."""
        plain = {}
        structures: list[tuple[Columns, Genome | Structure]] = []
        for name, genes, (columns,) in self.split(np.arange(self.length)[None]):
            if isinstance(genes, Structure):
                structures.append((slice(columns[0], columns[-1] + 1), genes))
            else:
                plain[name] = columns
        if not structures:
            return [(ALL, self)]
        if not plain:
            return structures
        rest = Genome({name: self.parts[name] for name in plain}, self.named)
        return [(np.concatenate([*plain.values()]), rest), *structures]

    def canonical(self, packed: Array) -> Array:
        """Rows that are equal if the user gets the same design from them."""
        if "grammar" not in self.kinds:
            return packed
        return np.hstack([genes.canonical(columns) for _, genes, columns in self.split(packed)])

    def pack(self, rows: Array) -> Array:
        """Rows as they are hashed and stored: bits go eight to a byte."""
        return np.packbits(rows, axis=1) if self.all_bits else rows

    def narrowed(self, stored: Array) -> Array:
        """Packed rows, from a table that has room for the widest genome of a run."""
        width = -(-self.length // 8) if self.all_bits else self.length
        return np.ascontiguousarray(stored[:, :width], self.dtype)

    def unpack(self, rows: Array) -> Array:
        return np.unpackbits(rows, axis=1, count=self.length) if self.all_bits else rows

    def split(self, rows: Array) -> Iterator[tuple[str, Genes, Array]]:
        """Each part's name, genes and columns."""
        start = 0
        for name, genes in self.parts.items():
            yield name, genes, rows[:, start : start + genes.width]
            start += genes.width

    def decode(self, rows: Array) -> Any:
        """Many designs as the user sees them: a matrix, or a dict with an array for each name."""
        parts = {name: genes.decode(columns) for name, genes, columns in self.split(rows)}
        return parts if self.named else parts["x"]

    def designs(self, rows: Array, plain: bool = False) -> list[Any]:
        """Each design as the fitness gets it or, if `plain`, as a run file would write it."""
        parts = [
            genes.plain(columns) if plain else genes.for_fitness(columns)
            for _, genes, columns in self.split(rows)
        ]
        if not self.named:
            return parts[0]
        return [dict(zip(self.parts, values, strict=True)) for values in zip(*parts, strict=True)]

    def encode(self, design: Any, name: str = "") -> Array:
        """The row of one plain design. It has a `name` if it is an item of a list."""
        if not self.named:
            return self.snap(self.parts["x"].encode(design, name or "x")[None])[0]
        subject, prefix = (name, f"{name}.") if name else ("it", "")
        if not isinstance(design, dict):
            raise BadInput(f"{subject} must be a table with the genes {', '.join(self.parts)}.")
        if unknown := [gene for gene in design if gene not in self.parts]:
            hint = suggestion(unknown[0], self.parts)
            raise BadInput(f"{prefix}{unknown[0]} is not a gene. {hint}")
        if missing := [gene for gene in self.parts if gene not in design]:
            raise BadInput(f"{subject} lacks the gene {missing[0]}.")
        parts = [genes.encode(design[gene], prefix + gene) for gene, genes in self.parts.items()]
        return self.snap(np.concatenate(parts)[None])[0]

    @cached_property
    def labels(self) -> list[str]:
        """A name for each value of a design: `radius`, `thickness[2]`, `x[0]`."""
        return [label for name, genes in self.parts.items() for label in genes.labels(name)]


def coin_flips(shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """A matrix of random zeros and ones, 64 to a draw."""
    count = shape[0] * shape[1]
    words = rng.bit_generator.random_raw(-(-count // 64))
    return np.unpackbits(words.view(np.uint8), count=count).reshape(shape)


def _tens(genes: Genes) -> float:
    """The power of ten that makes every value of a stepped gene a whole number."""
    if genes.kind != "real" or not genes.step:
        return 1.0
    numbers = [genes.step, *np.unique(genes.low).tolist()]
    exponents = [Decimal(repr(number)).normalize().as_tuple().exponent for number in numbers]
    decimals = -min(0, *map(int, exponents))
    return 10.0 ** min(decimals, 300)
