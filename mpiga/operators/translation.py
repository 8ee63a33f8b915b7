"""Turn designs of one population's genome into designs of another's.

Genes go by name. Each function here fits the numbers of one gene, or its places among the values
of a choice, to the target's gene of that name.
"""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.random import Generator

from mpiga.errors import BadInput
from mpiga.genomes.genes import Genes
from mpiga.genomes.genome import Genome
from mpiga.options import Options
from mpiga.table import Array

_NUMBERS = {"integer", "real"}
Ends = Annotated[list[float], Meta(min_length=2, max_length=2)] | None


def join(values: Array, old: Genes, new: Genes, name: str) -> Array:
    """Genes as they are."""
    if values.shape[1] != new.width:
        raise BadInput(
            f"{name} has length {values.shape[1]}, and must get length {new.width}. Set "
            "translate to split, interpolate, midpoints or a function of your own."
        )
    return values


def split(
    values: Array, old: Genes, new: Genes, name: str, *, divide: list[str] | None = None
) -> Array:
    """Each value fills its share of the new length. One in `divide`, as a thickness, is cut up."""
    places = (2 * np.arange(new.width) + 1) * old.width // (2 * new.width)
    if name not in (divide or ()):
        return values[:, places]
    _check_numbers(new, name)
    return values[:, places] * (old.width / new.width)


def interpolate(values: Array, old: Genes, new: Genes, name: str) -> Array:
    """Straight lines from the first value to the last."""
    if old.width == new.width:
        return values
    _check_numbers(new, name)
    return _resampled(values, new.width)


def midpoints(values: Array, old: Genes, new: Genes, name: str, *, ends: Ends = None) -> Array:
    """Heights on a grid between two fixed `ends`. All count as shares of their range."""
    if new.length is None:
        return values
    _check_numbers(new, name)
    shares = (values - old.low) / np.where(old.high > old.low, old.high - old.low, 1)
    first, last = (np.full(len(values), end) for end in ends or (0, 1))
    finer = _resampled(np.column_stack((first, shares, last)), new.width + 2)[:, 1:-1]
    return new.low + finer * (new.high - new.low)


def _resampled(values: Array, width: int) -> Array:
    places = np.linspace(0, values.shape[1] - 1, width)
    below = places.astype(int)
    above = np.minimum(below + 1, values.shape[1] - 1)
    return values[:, below] + (places - below) * (values[:, above] - values[:, below])


def _check_numbers(genes: Genes, name: str) -> None:
    if genes.kind not in _NUMBERS:
        raise BadInput(f"{name} is of kind {genes.kind}, but must be integer or real.")


TRANSLATIONS: dict[str, Callable[..., Array]] = {
    "join": join,
    "split": split,
    "interpolate": interpolate,
    "midpoints": midpoints,
}


def built_in(
    kind: str, options: Options, sources: list[Genome], target: Genome
) -> Callable[[list[Array], Generator], Array]:
    """The function that makes designs of the target from the rows of each source.

    A gene comes from the first source that has it, or is random. Unnamed ones are put end to end.
    """
    fit = partial(TRANSLATIONS[kind], **options)
    if not any(name in source.parts for source in sources for name in target.parts):
        raise BadInput(
            "they have no gene of the same name. Set translate to a function of your own."
        )
    if unknown := set(options.get("divide") or ()) - target.parts.keys():
        raise BadInput(f"divide names {min(unknown)}, which is not a gene.")
    end_to_end = kind == "join" and not target.named

    def translate(rows: list[Array], rng: Generator) -> Array:
        designs = target.sample(len(rows[0]), rng).astype(float)
        offered: dict[str, list[tuple[Genes, Array]]] = {}
        for source, source_rows in zip(sources, rows, strict=True):
            for name, old, columns in source.split(source_rows.astype(float)):
                if end_to_end or name not in offered:
                    offered.setdefault(name, []).append((old, columns))
        for name, new, columns in target.split(designs):
            if parts := offered.get(name):
                values = np.hstack([_recoded(part, old, new, name) for old, part in parts])
                resize = fit if type(new) is Genes else join
                columns[:] = resize(values, parts[0][0], new, name)
        return target.snap(designs)

    return translate


def _recoded(values: Array, old: Genes, new: Genes, name: str) -> Array:
    """The columns that mean the same to the new gene."""
    if old.kind == new.kind == "choice":
        places = [
            new.encode([value] * new.length if new.length else value, name)[0]
            for value in old.values
        ]
        return np.array(places)[values.astype(int)]
    plain = type(old) is type(new) is Genes
    compatible = old.kind == new.kind or {old.kind, new.kind} == _NUMBERS
    if not (plain and compatible) and _described(old) != _described(new):
        raise BadInput(f"{name} is not alike in both. Set translate to a function of your own.")
    return values


def _described(value: Any) -> Any:
    """All that defines genes, in a form that can be compared."""
    if isinstance(value, Genome):
        return [(name, _described(genes)) for name, genes in value.parts.items()]
    if isinstance(value, Genes):
        return [_described(getattr(value, name)) for name in value.__dataclass_fields__]
    if isinstance(value, tuple):
        return list(map(_described, value))
    return value.tolist() if isinstance(value, np.ndarray) else value
