"""Contests: a design's fitness is its mean result against others of its generation."""

import numpy as np
from numpy.random import Generator

from mpiga.table import Array


def pairings(count: int, opponents: int | str, rng: Generator) -> Array:
    """Each design's opponents, one row a design. A design that is alone plays itself."""
    others = max(1, count - 1)
    if isinstance(opponents, str) or opponents >= others:
        return (np.arange(count)[:, None] + 1 + np.arange(others)) % count
    circle = rng.permutation(count)  # each plays those who follow it
    return circle[(circle.argsort()[:, None] + 1 + np.arange(opponents)) % count]


def mean_results(games: Array) -> Array:
    """Each design's means, from (design, game, result). It fails only if all of its games do."""
    played = np.isfinite(games[:, :, :1])
    counts = played.sum(axis=1)
    return np.where(played, games, 0).sum(axis=1) / np.where(counts, counts, np.nan)
