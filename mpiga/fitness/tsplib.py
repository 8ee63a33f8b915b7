"""Read the distances between cities from a file in the format of TSPLIB 95 (Reinelt 1991)."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mpiga.errors import BadInput
from mpiga.table import Array

MOST_CITIES = 5000
_PI = 3.141592  # as TSPLIB has it
_EARTH_RADIUS = 6378.388


class Cities(NamedTuple):
    distances: Array  # from the row's city to the column's
    places: Array | None  # east and north, for a drawing


def _nearest_integer(values: Array) -> Array:
    return np.floor(values + 0.5)


def _gaps(places: Array) -> list[Array]:
    """For each axis, how far each city is from each other."""
    return [abs(axis[:, None] - axis) for axis in places.T]


def euclidean(places: Array) -> Array:
    """The rounded distances between points of a plane."""
    return _nearest_integer(np.hypot(*_gaps(places)))


def _norm(order: float, places: Array) -> Array:
    return np.linalg.norm(_gaps(places), order, axis=0)


def _geographical(places: Array) -> Array:
    """Kilometres, from latitudes and longitudes that are written as degrees.minutes."""
    minutes, degrees = np.modf(places)
    latitude, longitude = (_PI * (degrees + 5 * minutes / 3) / 180).T
    q1 = np.cos(longitude[:, None] - longitude)  # named as in TSPLIB's formula
    q2 = np.cos(latitude[:, None] - latitude)
    q3 = np.cos(latitude[:, None] + latitude)
    cosine = ((1 + q1) * q2 - (1 - q1) * q3) / 2
    return np.floor(_EARTH_RADIUS * np.arccos(cosine.clip(-1, 1)) + 1)


_METRICS: dict[str, Callable[[Array], Array]] = {
    "EUC_2D": euclidean,
    "EUC_3D": lambda places: _nearest_integer(_norm(2, places)),
    "CEIL_2D": lambda places: np.ceil(_norm(2, places)),
    "MAN_2D": lambda places: _nearest_integer(_norm(1, places)),
    "MAN_3D": lambda places: _nearest_integer(_norm(1, places)),
    "MAX_2D": lambda places: _nearest_integer(_norm(np.inf, places)),
    "MAX_3D": lambda places: _nearest_integer(_norm(np.inf, places)),
    "ATT": lambda places: np.ceil(np.sqrt(np.square(_gaps(places)).sum(axis=0) / 10)),
    "GEO": _geographical,
}

# Whether the file fills a cell, row by row. One triangle's columns are the other's rows.
_FORMATS: dict[str, Callable[[Array, Array], Array]] = {
    "FULL_MATRIX": lambda row, column: (row >= 0) & (column >= 0),
    "UPPER_ROW": np.less,
    "LOWER_ROW": np.greater,
    "UPPER_DIAG_ROW": np.less_equal,
    "LOWER_DIAG_ROW": np.greater_equal,
    "UPPER_COL": np.greater,
    "LOWER_COL": np.less,
    "UPPER_DIAG_COL": np.greater_equal,
    "LOWER_DIAG_COL": np.less_equal,
}


def read_tsplib(path: Path) -> Cities:
    """The cities of a file, in the order in which it lists them."""
    text = path.read_text("utf-8-sig", errors="replace") if path.is_file() else ""
    try:
        return _cities(_entries(text.upper()))
    except BadInput as error:
        raise BadInput(f"fitness.builtin.file names {path.name}, {error}") from None


def _entries(text: str) -> dict[str, str]:
    """The first word after each keyword, and the text of each section."""
    text = re.split(r"(?m)\bEOF\W*\Z|^[ \t]*EOF\b", text)[0]
    head, *sections = re.split(r"(?m)^[ \t]*(\w+_SECTION)[ \t]*:?", text)
    keywords = dict(re.findall(r"(?m)^[ \t]*(\w+)[ \t]*:[ \t]*(\w+)", head))
    return keywords | dict(zip(sections[::2], sections[1::2], strict=True))


def _cities(entries: dict[str, str]) -> Cities:
    if entries.get("TYPE") in ("SOP", "HCP", "TOUR"):
        raise BadInput(f"whose TYPE is {entries['TYPE']}, but must be TSP or ATSP.")
    kind = _choice(entries, "EDGE_WEIGHT_TYPE", [*_METRICS, "EXPLICIT"])
    if kind == "EXPLICIT":
        drawn = [name for name in ("DISPLAY_DATA_SECTION", "NODE_COORD_SECTION") if name in entries]
        return Cities(_matrix(entries), _places(entries, drawn[0], 2) if drawn else None)
    places = _places(entries, "NODE_COORD_SECTION", 3 if kind.endswith("3D") else 2)
    return Cities(_METRICS[kind](places), places[:, ::-1] if kind == "GEO" else places[:, :2])


def _entry(entries: dict[str, str], name: str) -> str:
    if not entries.get(name, "").strip():
        raise BadInput(f"which has no {name}, as a TSPLIB file must.")
    return entries[name]


def _choice(entries: dict[str, str], keyword: str, known: list[str]) -> str:
    word = _entry(entries, keyword)
    if word not in known:
        raise BadInput(f"whose {keyword} is {word}, but must be one of: {', '.join(known)}.")
    return word


def _dimension(stated: str) -> int:
    if not (re.fullmatch(r"\d{1,9}", stated) and 3 <= int(stated) <= MOST_CITIES):
        raise BadInput(f"which has {stated} cities, but must have from 3 to {MOST_CITIES:,}.")
    return int(stated)


def _numbers(words: list[str] | list[list[str]], section: str) -> Array:
    try:
        numbers = np.array(words, float)
    except ValueError as error:
        raise BadInput(f"whose {section} cannot be read: {error}.") from None
    if not np.isfinite(numbers).all():
        raise BadInput(f"whose {section} has a number that is not finite.")
    return numbers


def _places(entries: dict[str, str], section: str, axes: int) -> Array:
    lines = (line.partition("#")[0].split() for line in _entry(entries, section).splitlines())
    rows = [words[1 : 1 + axes] for words in lines if words]
    count = _dimension(entries.get("DIMENSION", str(len(rows))))
    if len(rows) != count:
        raise BadInput(f"which has {len(rows)} of its {count} cities.")
    if any(len(row) < axes for row in rows):
        raise BadInput(f"whose {section} needs a city's number and {axes} coordinates a line.")
    return _numbers(rows, section)


def _matrix(entries: dict[str, str]) -> Array:
    cities = np.arange(_dimension(_entry(entries, "DIMENSION")))
    form = _choice(entries, "EDGE_WEIGHT_FORMAT", [*_FORMATS])
    is_listed = _FORMATS[form](cities[:, None], cities)
    weights = _numbers(_entry(entries, "EDGE_WEIGHT_SECTION").split(), "EDGE_WEIGHT_SECTION")
    if len(weights) != is_listed.sum():
        needed = f"{is_listed.sum():,} for {len(cities):,} cities"
        raise BadInput(f"which has {len(weights):,} distances, but {form} needs {needed}.")
    distances = np.zeros(is_listed.shape)
    distances[is_listed] = weights
    return np.where(is_listed, distances, distances.T)
