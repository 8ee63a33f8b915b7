"""Random numbers keyed by their purpose, so that any draw can be made again at any time."""

from typing import Any

import numpy as np
from numpy.random.bit_generator import ISeedSequence
from xxhash import xxh3_128_digest

from mpiga.table import Array


class _Hashed(ISeedSequence):
    """Seeds a generator from a hash of its key, several times faster than `SeedSequence`."""

    def __init__(self, key: bytes) -> None:
        self.state = xxh3_128_digest(key, 0) + xxh3_128_digest(key, 1)

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Array:
        return np.frombuffer(self.state, dtype, n_words)


def stream(*key: int | str) -> np.random.Generator:
    """The generator for a key such as (seed, generation, purpose)."""
    return np.random.Generator(np.random.PCG64(_Hashed(repr(key).encode())))  # type: ignore[arg-type]


def different_pairs(choices: int, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Two random numbers below `choices`, `count` times. They differ, unless there is one only."""
    one = rng.integers(choices, size=count)
    return one, (one + rng.integers(1, max(2, choices), size=count)) % choices
