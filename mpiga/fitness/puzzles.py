"""Test problems on bits and tours, made to show where a GA does well and where it is misled."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from mpiga.errors import BadInput
from mpiga.fitness.problem import Problem
from mpiga.fitness.tsplib import MOST_CITIES, Cities, euclidean, read_tsplib
from mpiga.genomes.kinds import Length
from mpiga.streams import stream
from mpiga.table import Array


def royal_road(*, levels: Annotated[int, Meta(ge=1, le=4)] = 1) -> Problem:
    """64 bits, where a full block of ones scores its length. R1 has blocks of 8 alone.

    Each further level adds blocks twice as long, so R2 has 4 (Mitchell, Forrest and Holland 1992).
    """

    def score(packed: Array) -> Array:
        total = np.zeros(len(packed))
        for level in range(levels):
            is_complete = (packed == 255).reshape(len(packed), -1, 2**level).all(axis=2)
            total += 8 * 2**level * is_complete.sum(axis=1)
        return total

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

    optimum = [1.0] * length if worth.argmax() == order else None
    return Problem({"kind": "bit", "length": length}, "maximize", score, optimum=optimum)


def travelling_salesman(
    *, file: str | None = None, cities: Annotated[int, Meta(ge=3, le=MOST_CITIES)] = 30
) -> Problem:
    """The length of a round trip through the cities of a TSPLIB `file`, or else random ones."""
    distances, places = read_tsplib(Path(file)) if file else _random_cities(cities)
    count = len(distances)

    def score(tours: Array) -> Array:
        legs = np.roll(tours, 1, axis=1).astype(np.int32) * count + tours
        return distances.take(legs).sum(axis=1)

    draw = None if places is None else partial(_draw_tour, places)
    return Problem({"kind": "permutation", "length": count}, "minimize", score, draw=draw)


def _random_cities(count: int) -> Cities:
    places = stream("cities", count).random((count, 2)) * 1000
    return Cities(euclidean(places), places)


def _draw_tour(places: Array, tour: Array, axes: Any) -> None:
    axes.plot(*places[np.r_[tour, tour[0]]].T, marker="." if len(tour) < 100 else "", linewidth=1)
    axes.set_aspect("equal")
