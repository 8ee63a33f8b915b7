"""Spell values as a simulator reads them: floats that fit, and the words of JSON and TOML."""

import json
from collections.abc import Callable, ItemsView, Iterator, ValuesView
from typing import Any

FLOAT_WIDTH = 20  # CalculiX, for one, ignores the characters after these
STRUCTURED = (".json", ".toml")


def rounded(value: Any) -> Any:
    """Round a float to as many digits as fit the width. Any other value is left alone."""
    if not isinstance(value, float):
        return value
    text = repr(float(value))
    digits = 17
    while len(text) > FLOAT_WIDTH:
        digits -= 1
        text = f"{value:.{digits}g}"
    return float(text)  # the largest floats round down at this width, so none overflows


class _ShortFloat(float):
    """Prints rounded, but keeps every digit for a format that asks for them."""

    def __repr__(self) -> str:
        return repr(rounded(self))


class _LowerBool(int):
    """Prints as `true` or `false`, but is still a number for a format that asks for one."""

    def __repr__(self) -> str:
        return json.dumps(bool(self))


def printable(value: Any, suffix: str) -> Any:
    """Make a value, and all that it holds, print as a file with this suffix needs it."""

    def convert(item: Any) -> Any:
        if isinstance(item, float):
            return _ShortFloat(item)
        if isinstance(item, bool) and suffix in STRUCTURED:
            return _LowerBool(item)
        return "null" if item is None and suffix == ".json" else item

    return _converted(value, convert)


def words(value: Any, suffix: str) -> list[str]:
    """Spell a value, or each item of a list."""
    if isinstance(value, list | tuple | Iterator):
        return [word for item in value for word in words(item, suffix)]
    return [str(printable(value, suffix))]


def as_json(value: Any, **options: Any) -> str:
    """Write JSON in which every float fits."""
    return json.dumps(_converted(value, rounded), **options)


def as_array(value: Any) -> Any:
    """Write a list or a table with its brackets. Any other value is left alone."""
    is_nested = isinstance(value, list | tuple | dict | Iterator)
    return as_json(value, ensure_ascii=False) if is_nested else value


def _converted(value: Any, convert: Callable[[Any], Any]) -> Any:
    """The value with `convert` applied to each item of its lists and tables, at any depth."""
    if isinstance(value, dict):
        return {key: _converted(item, convert) for key, item in value.items()}
    if isinstance(value, list | tuple | Iterator | ItemsView | ValuesView):
        items = [_converted(item, convert) for item in value]
        return tuple(items) if isinstance(value, tuple) else items
    return convert(value)
