"""Paths, times and counts, as messages give them."""

import itertools
import os
from collections.abc import Iterable


def shown(path: os.PathLike[str]) -> str:
    """A path as short as it can be from where the command was typed."""
    return min(os.fspath(path), os.path.relpath(path), key=len)


def duration(seconds: float) -> str:
    for size, unit in ((2 * 86400, "days"), (5400, "h"), (120, "min")):
        if seconds >= size:
            return f"{seconds / {'days': 86400, 'h': 3600, 'min': 60}[unit]:.1f} {unit}"
    return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.2g} s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('s') else 's'}"


def first_few(names: Iterable[str]) -> str:
    return ", ".join(itertools.islice(names, 5))
