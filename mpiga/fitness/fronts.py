"""The usual test problems with several goals, all minimised (Deb et al. 2002, 2005)."""

from collections.abc import Callable
from typing import Annotated

import numpy as np
from msgspec import Meta

from mpiga.errors import BadInput
from mpiga.fitness.problem import Problem
from mpiga.genomes.kinds import MOST_GENES
from mpiga.table import Array

Length = Annotated[int, Meta(ge=2, le=MOST_GENES)]
_Score = Callable[[Array], tuple[Array, ...]]  # gives a column for each goal


def _problem(length: int, low: object, high: object, goals: int, score: _Score) -> Problem:
    """A problem on real genes, whose goals are called f1, f2 and so on."""
    genome = {"kind": "real", "length": length, "low": low, "high": high}
    names = [f"f{number}" for number in range(1, goals + 1)]
    goal = dict.fromkeys(names, "minimize")
    return Problem(genome, goal, lambda x: dict(zip(names, score(x), strict=True)))


def sch() -> Problem:
    return _problem(1, -1000, 1000, 2, lambda x: (x[:, 0] ** 2, (x[:, 0] - 2) ** 2))


def fon() -> Problem:
    def score(x: Array) -> tuple[Array, ...]:
        return tuple(1 - np.exp(-((x + side / 3**0.5) ** 2).sum(axis=1)) for side in (-1, 1))

    return _problem(3, -4, 4, 2, score)


def _zdt(length: int, shape: Callable[[Array, Array], Array]) -> Problem:
    def score(x: Array) -> tuple[Array, ...]:
        distance = 1 + 9 / (length - 1) * x[:, 1:].sum(axis=1)
        return x[:, 0].copy(), distance * (1 - shape(x[:, 0] / distance, x[:, 0]))

    return _problem(length, 0, 1, 2, score)


def zdt1(*, length: Length = 30) -> Problem:
    return _zdt(length, lambda ratio, _: np.sqrt(ratio))


def zdt2(*, length: Length = 30) -> Problem:
    return _zdt(length, lambda ratio, _: ratio**2)


def zdt3(*, length: Length = 30) -> Problem:
    return _zdt(length, lambda ratio, first: np.sqrt(ratio) + ratio * np.sin(10 * np.pi * first))


def zdt4(*, length: Length = 10) -> Problem:
    def score(x: Array) -> tuple[Array, ...]:
        distance = 1 + (x[:, 1:] ** 2 + 10 - 10 * np.cos(4 * np.pi * x[:, 1:])).sum(axis=1)
        return x[:, 0].copy(), distance * (1 - np.sqrt(x[:, 0] / distance))

    return _problem(length, [0] + [-5] * (length - 1), [1] + [5] * (length - 1), 2, score)


def zdt6(*, length: Length = 10) -> Problem:
    def score(x: Array) -> tuple[Array, ...]:
        first = 1 - np.exp(-4 * x[:, 0]) * np.sin(6 * np.pi * x[:, 0]) ** 6
        distance = 1 + 9 * x[:, 1:].mean(axis=1) ** 0.25
        return first, distance * (1 - (first / distance) ** 2)

    return _problem(length, 0, 1, 2, score)


def dtlz2(*, goals: Annotated[int, Meta(ge=2, le=30)] = 3, length: Length | None = None) -> Problem:
    if length and length < goals:
        raise BadInput(f"fitness.builtin.length is {length}, but must be at least {goals}.")

    def score(x: Array) -> tuple[Array, ...]:
        angles = x[:, : goals - 1].T * (np.pi / 2)
        radius = 1 + ((x[:, goals - 1 :] - 0.5) ** 2).sum(axis=1)
        points = np.cumprod([radius, *np.cos(angles)], axis=0)
        points[:-1] *= np.sin(angles)
        return tuple(points[::-1])

    return _problem(length or goals + 9, 0, 1, goals, score)


def tnk() -> Problem:
    def score(x: Array) -> dict[str, Array]:
        first, second = x.T.copy()
        wave = first**2 + second**2 - 1 - 0.1 * np.cos(16 * np.arctan2(first, second))
        return {"f1": first, "f2": second, "wave": wave, "disc": ((x - 0.5) ** 2).sum(axis=1)}

    genome = {"kind": "real", "length": 2, "low": 0, "high": np.pi}
    limits = {"wave": {"min": 0}, "disc": {"max": 0.5}}
    return Problem(genome, {"f1": "minimize", "f2": "minimize"}, score, limits)
