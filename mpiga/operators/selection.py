"""Selection: given each design's rank (0 is best), pick `count` parents."""

import math
from collections.abc import Callable
from typing import Annotated

import numpy as np
from msgspec import Meta
from numpy.random import Generator

from mpiga.options import Chance
from mpiga.streams import different_pairs
from mpiga.table import Array

Share = Annotated[float, Meta(gt=0, le=1)]
Seats = Annotated[int, Meta(ge=1, le=10_000)]


def random(rank: Array, count: int, rng: Generator) -> Array:
    """Any design, with equal chances."""
    return rng.integers(len(rank), size=count)


def top(rank: Array, count: int, rng: Generator) -> Array:
    """Always the best design."""
    return np.full(count, rank.argmin())


def truncation(rank: Array, count: int, rng: Generator, *, share: Share = 0.5) -> Array:
    """Any design among the best `share` of the population."""
    kept = rank.argsort(kind="stable")[: max(1, math.ceil(share * len(rank) - 1e-9))]
    return kept[rng.integers(len(kept), size=count)]


def roulette(rank: Array, count: int, rng: Generator, merit: Array) -> Array:
    """Chances in proportion to fitness."""
    return _spin(merit, count, rng)


def linear_rank(
    rank: Array, count: int, rng: Generator, *, pressure: Annotated[float, Meta(ge=1, le=2)] = 1.8
) -> Array:
    """Chances fall in a line with rank; the best design has `pressure` times the average."""
    # A duel of two different designs gives exactly these chances, and reads only two scores.
    one, other = different_pairs(len(rank), count, rng)
    better_wins = rng.random(count) < pressure / 2
    return np.where((rank[one] <= rank[other]) == better_wins, one, other)


def exponential_rank(rank: Array, count: int, rng: Generator, *, base: Share = 0.95) -> Array:
    """Each design has `base` times the chance of the one ranked above it."""
    return _spin(base**rank, count, rng)


def tournament(
    rank: Array, count: int, rng: Generator, *, size: Seats = 2, worst_wins: Chance = 0.0
) -> Array:
    """The best of `size` random designs or, with chance `worst_wins`, the worst."""
    return winners(rank, tournament_entrants(len(rank), count, rng, size), rng, worst_wins)


def winners(rank: Array, entrants: Array, rng: Generator, worst_wins: float) -> Array:
    """The winner of each tournament, whose entrants are a column."""
    # A key's high half is the entrant's rank and its low half the seat: the first of equals wins.
    keys = np.left_shift(rank.take(entrants), 32, dtype=np.int64)
    keys |= np.arange(entrants.size).reshape(entrants.shape)
    winner = keys.min(axis=0)
    if worst_wins:
        winner = np.where(rng.random(len(winner)) < worst_wins, keys.max(axis=0), winner)
    return entrants.take(winner & 0xFFFFFFFF)


def best_of(
    rank: Array, count: int, rng: Generator, *, size: Seats = 4, winners: Seats = 2
) -> Array:
    """The best `winners` of each tournament of `size`, dealt out so that they seldom mate."""
    winners = min(winners, size)
    entrants = tournament_entrants(len(rank), -(-count // winners), rng, size)
    best = np.take_along_axis(entrants, rank[entrants].argsort(axis=0, kind="stable")[:winners], 0)
    return best.ravel()[rng.permutation(best.size)[:count]]


def stochastic_universal(rank: Array, count: int, rng: Generator, merit: Array) -> Array:
    """Baker's roulette with evenly spaced pointers: each gets its due, to within one."""
    edges = merit.cumsum()
    pointers = (rng.random() + rng.permutation(count)) * (edges[-1] / count)
    return edges[:-1].searchsorted(pointers, side="right")


def fitness_uniform(rank: Array, count: int, rng: Generator, merit: Array) -> Array:
    """The design nearest to a fitness drawn evenly from the worst to the best (Hutter's FUSS)."""
    order = merit.argsort(kind="stable")
    levels, starts, sizes = np.unique(merit[order], return_index=True, return_counts=True)
    margin = np.ptp(levels) / max(1, len(levels) - 1) / 2  # so that the ends get a full share
    drawn = rng.uniform(levels[0] - margin, levels[-1] + margin, count)
    level = ((levels[1:] + levels[:-1]) / 2).searchsorted(drawn)
    return order[starts[level] + (rng.random(count) * sizes[level]).astype(int)]


def tournament_entrants(population: int, count: int, rng: Generator, size: int) -> Array:
    """Who meets whom, a column for each tournament. No score is needed to know it."""
    return rng.integers(population, size=(size, count))


def _spin(weights: Array, count: int, rng: Generator) -> Array:
    edges = weights.cumsum()
    return edges[:-1].searchsorted(rng.random(count) * edges[-1], side="right")


SELECTIONS: dict[str, Callable[..., Array]] = {
    "random": random,
    "top": top,
    "truncation": truncation,
    "roulette": roulette,
    "rank": linear_rank,
    "exponential-rank": exponential_rank,
    "tournament": tournament,
    "best-of": best_of,
    "stochastic-universal": stochastic_universal,
    "fitness-uniform": fitness_uniform,
}
