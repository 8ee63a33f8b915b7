"""The kinds of gene. Each function's keyword parameters are its keys in the run file."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from mpiga.errors import BadInput
from mpiga.options import Count, Positive, choose
from mpiga.table import Array

MOST_GENES = 10_000_000
Length = Annotated[int, Meta(ge=1, le=MOST_GENES)]
Whole = Annotated[int, Meta(ge=-(10**15), le=10**15)]  # exact as a float beside real genes
Real = Annotated[float, Meta(ge=-1e300, le=1e300)]


@dataclass(frozen=True)
class Genes:
    """A run of genes of one kind: a whole unnamed genome, or one named gene."""

    kind: str
    length: int | None  # None for a named gene that is one plain value
    low: Array
    high: Array
    step: float = 0  # 0 for continuous genes
    log: bool = False
    values: tuple[Any, ...] = ()  # of a choice, which is held as its position among them

    @property
    def width(self) -> int:
        return self.length or 1

    def decode(self, columns: Array) -> Array:
        """The user's values, in a new array of a type that does not overflow."""
        if self.kind != "choice":
            return columns.astype(np.float64 if self.kind == "real" else np.int64)
        kinds = {type(value) for value in self.values}
        plain = kinds <= {int, float} or kinds in ({str}, {bool})
        values = np.array(self.values) if plain else np.fromiter(self.values, object)
        return values[columns.astype(np.intp)]

    def plain(self, columns: Array) -> list[list[Any]]:
        """The user's values as lists, each choice exactly as the run file wrote it."""
        if self.kind != "choice":
            return self.decode(columns).tolist()
        return np.fromiter(self.values, object)[columns.astype(np.intp)].tolist()


def bit(*, length: Length | None = None) -> Genes:
    """Genes that are 0 or 1."""
    return Genes("bit", length, *_bounds(length, 0, 1), step=1)


def integer(
    *,
    length: Length | None = None,
    low: Whole | list[Whole],
    high: Whole | list[Whole],
    step: Count = 1,
) -> Genes:
    """Whole numbers from `low` to `high`, both included."""
    return Genes("integer", length, *_bounds(length, low, high), step=step)


def real(
    *,
    length: Length | None = None,
    low: Real | list[Real],
    high: Real | list[Real],
    step: Positive | None = None,
    scale: str = "linear",
) -> Genes:
    """Floats from `low` to `high`."""
    log = choose(scale, ("linear", "log"), "scale") == "log"
    if log and np.min(low, initial=1) <= 0:
        raise BadInput('low must be above 0 with scale = "log".')
    if log and step:
        raise BadInput('step cannot be combined with scale = "log". List the values as a choice.')
    lows, highs = _bounds(length, low, high)
    if step and max(abs(lows).max(), abs(highs).max()) > step * 1e15:
        raise BadInput("step is too fine for floats of this size. Leave it out.")
    return Genes("real", length, lows, highs, step=step or 0, log=log)


def choice(
    *, length: Length | None = None, values: Annotated[list[Any], Meta(min_length=1)]
) -> Genes:
    """Genes that each take one of `values`, which have no order."""
    if len({repr(value) for value in values}) < len(values):
        raise BadInput("values holds the same value twice.")
    bounds = _bounds(length, 0, len(values) - 1)
    return Genes("choice", length, *bounds, step=1, values=tuple(values))


def _bounds(length: int | None, low: Any, high: Any) -> tuple[Array, Array]:
    width = length or 1
    for name, bound in (("low", low), ("high", high)):
        if isinstance(bound, list) and len(bound) != width:
            raise BadInput(f"{name} has {len(bound)} values, but length is {width}.")
    lows, highs = (np.full(width, bound, float) + 0.0 for bound in (low, high))
    if (lows > highs).any():
        gene = (lows > highs).argmax()
        raise BadInput(f"low is {lows[gene]:g}, which is above high, {highs[gene]:g}.")
    return lows, highs


KINDS: dict[str, Callable[..., Genes]] = {
    "bit": bit,
    "integer": integer,
    "real": real,
    "choice": choice,
}
