"""Test problems on bits and tours, made to show where a GA does well and where it is misled."""

import re
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from mpiga.errors import BadInput
from mpiga.fitness.problem import Problem
from mpiga.genomes.kinds import Length
from mpiga.streams import stream
from mpiga.table import Array

MOST_CITIES = 5000


def royal_road(*, levels: Annotated[int, Meta(ge=1, le=4)] = 1) -> Problem:
    """64 bits, where a whole block of ones scores its length. R1 has blocks of 8 alone.

    Each further level adds blocks twice as long, so R2 has 4 (Mitchell, Forrest and Holland 1992).
    """

    def score(packed: Array) -> Array:
        blocks = [(packed == 255).reshape(len(packed), -1, 2**level) for level in range(levels)]
        return np.sum([8.0 * own.shape[2] * own.all(axis=2).sum(axis=1) for own in blocks], axis=0)

    return Problem({"kind": "bit", "length": 64}, "maximize", score, optimum=[1] * 64)


def trap(
    *,
    length: Length = 30,
    order: Annotated[int, Meta(ge=2, le=100)] = 3,
    scattered: bool = False,
    scores: list[float] | None = None,
) -> Problem:
    """Blocks that score `order` if all ones, and otherwise the more the fewer ones they have.

    `scores` replaces that rule with a block's score for each number of ones.
    """
    if scores is not None and len(scores) != order + 1:
        raise BadInput(f"fitness.builtin.scores needs {order + 1} numbers: for 0 to {order} ones.")
    worth = np.array(scores or [*range(order)[::-1], order], float)
    if length % order:
        raise BadInput(f"fitness.builtin.length is {length}, but must be a multiple of {order}.")
    places = stream("trap", length).permutation(length) if scattered else np.arange(length)

    def score(packed: Array) -> Array:
        blocks = np.unpackbits(packed, axis=1)[:, places].reshape(len(packed), -1, order)
        return worth[blocks.sum(axis=2)].sum(axis=1)

    ones = [1.0] * length if worth.argmax() == order else None
    return Problem({"kind": "bit", "length": length}, "maximize", score, optimum=ones)


def travelling_salesman(
    *, file: str | None = None, cities: Annotated[int, Meta(ge=3, le=MOST_CITIES)] = 30
) -> Problem:
    """The length of a round trip through the cities of a TSPLIB `file`, or else random ones."""
    places = (
        _read_tsplib(Path(file)) if file else stream("cities", cities).random((cities, 2)) * 1000
    )
    count, (east, north) = len(places), places.T
    legs = np.floor(
        np.hypot(east[:, None] - east, north[:, None] - north) + 0.5
    )  # as TSPLIB rounds

    def score(tours: Array) -> Array:
        return legs.take(tours.astype(np.int32) * count + np.roll(tours, 1, axis=1)).sum(axis=1)

    def draw(tour: Array, axes: Any) -> None:
        axes.plot(*places[np.r_[tour, tour[0]]].T, marker="." if count < 100 else "", linewidth=1)
        axes.set_aspect("equal")

    return Problem({"kind": "permutation", "length": count}, "minimize", score, draw=draw)


def _read_tsplib(path: Path) -> Array:
    text = path.read_text(errors="replace").upper() if path.is_file() else ""
    head, _, body = text.partition("NODE_COORD_SECTION")
    said = f"fitness.builtin.file names {path.name}"
    if not (body and re.search(r"EDGE_WEIGHT_TYPE\s*:\s*EUC_2D", head)):
        raise BadInput(f"{said}, which is not a TSPLIB file of type EUC_2D.")
    try:
        lines = re.split(r"EOF|\w+_SECTION", body)[0].strip(": \r\n").splitlines()
        places = np.loadtxt(lines or ["none"], usecols=(1, 2), ndmin=2)
    except ValueError as error:
        raise BadInput(f"{said}, whose cities cannot be read: {error}") from None
    stated = re.search(r"DIMENSION\s*:\s*(\d+)", head)
    if stated and int(stated[1]) != len(places):
        raise BadInput(f"{said}, which has {len(places)} of its {stated[1]} cities.")
    if not 3 <= len(places) <= MOST_CITIES:
        raise BadInput(f"{said}, which must have from 3 to {MOST_CITIES:,} cities.")
    return places
