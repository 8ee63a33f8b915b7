"""Noisy fitness: a design that is asked for again gets another sample, and has their mean."""

from collections.abc import MutableMapping
from typing import NamedTuple

import numpy as np

from mpiga.fitness.goal import Goal
from mpiga.operators.ranking import best_row
from mpiga.table import Array, Table, take

WELL_SAMPLED = 5


class Samples(NamedTuple):
    """How often a design was sampled, how often that gave results, and their sum."""

    asked: int = 0
    scored: int = 0
    total: Array | float = 0.0


Tally = MutableMapping[bytes, Samples]  # by the key of a design's first sample


def sample_key(key: bytes, sample: int) -> bytes:
    """The key of a design's later sample. Applied twice, it gives back the first."""
    return (int.from_bytes(key) ^ sample).to_bytes(len(key))


def plan_samples(keys: list[bytes], tally: Tally, goal: Goal) -> list[tuple[int, int]]:
    """(row, sample number) for one sample of each design, and more of the best-looking survivor."""
    first_rows: dict[bytes, int] = {}
    for row, key in enumerate(keys):
        first_rows.setdefault(key, row)
    plan = [(row, tally.get(key, Samples()).asked) for key, row in first_rows.items()]
    if survivors := [key for key in first_rows if tally.get(key, Samples()).scored]:
        key = survivors[best_row(goal.judge(means(survivors, tally, goal)))]
        extra = range(1, WELL_SAMPLED - tally[key].scored)
        plan += [(first_rows[key], tally[key].asked + more) for more in extra]
    return plan


def plan_confirmation(keys: list[bytes], tally: Tally, goal: Goal) -> list[tuple[int, int]]:
    """If no design is well sampled even now, more samples of the one that looks best."""
    if not 0 < max(tally[key].scored for key in keys) < WELL_SAMPLED:
        return []
    row = best_row(goal.judge(means(keys, tally, goal)))
    asked, scored, _ = tally[keys[row]]
    return [(row, asked + more) for more in range(WELL_SAMPLED - scored)]


def add_samples(keys: list[bytes], values: Array, tally: Tally) -> None:
    for key, value in zip(keys, values, strict=True):
        asked, scored, total = tally.get(key, Samples())
        if np.isfinite(value).all():
            tally[key] = Samples(asked + 1, scored + 1, total + value)
        else:
            tally[key] = Samples(asked + 1, scored, total)


def merge(latest: Tally, tally: Tally) -> None:
    """Bring `tally` up to date. Where two populations sampled a design, more include fewer."""
    for key, samples in latest.items():
        if samples.asked > tally.get(key, Samples()).asked:
            tally[key] = samples


def means(keys: list[bytes], tally: Tally, goal: Goal) -> Array:
    result = np.full((len(keys), len(goal.needed)), np.nan)
    for row, key in enumerate(keys):
        _, scored, total = tally[key]
        if scored:
            result[row] = total / scored
    return result


def leader_row(population: Table) -> int:
    """The best of the designs that are well sampled, or else sampled most."""
    samples = population["samples"]
    trusted = np.flatnonzero(samples >= min(WELL_SAMPLED, samples.max()))
    return int(trusted[best_row(take(population, trusted))])
