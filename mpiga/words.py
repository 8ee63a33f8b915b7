"""Paths, times and counts, as messages give them."""

import itertools
import os
from collections.abc import Iterable


def shown(path: os.PathLike[str]) -> str:
    """A path as short as it can be from where the command was typed."""
    return min(os.fspath(path), os.path.relpath(path), key=len)


def duration(seconds: float) -> str:
    for unit, length, fewest in (("days", 86400, 2), ("h", 3600, 1.5), ("min", 60, 2)):
        if seconds >= fewest * length:
            return f"{seconds / length:.1f} {unit}"
    return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.2g} s"


def counted(count: int, noun: str) -> str:
    plural = f"{noun}es" if noun.endswith("s") else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"


def first_few(names: Iterable[str]) -> str:
    return ", ".join(itertools.islice(names, 5))
