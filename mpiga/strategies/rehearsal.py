"""What a search will ask for, found by running its first two generations on random scores."""

import math
from typing import NamedTuple

import numpy as np

from mpiga.strategies.graph import Graph, Population
from mpiga.strategies.search import Search
from mpiga.strategies.step import Step


class Round(NamedTuple):
    designs: int
    new: int


def alone(search: Search) -> Step:
    """A population's first generation, as if there were no other."""
    return Step.first(Graph([Population("", search, 0, math.inf, [])], search))


def rehearse(search: Search) -> list[list[Round]]:
    rng, ids = np.random.default_rng(0), dict[bytes, int]()
    step, rounds = alone(search), list[list[Round]]()
    for generation in range(2):
        step = step.following() if generation else step
        rounds.append([])
        while requests := step.ask():
            known = len(ids)
            told = np.array([ids.setdefault(key, len(ids)) for key in requests[0].keys])
            step.tell([(told, rng.random((len(told), len(search.goal.needed))))])
            rounds[-1].append(Round(len(told), len(ids) - known))
    return rounds
