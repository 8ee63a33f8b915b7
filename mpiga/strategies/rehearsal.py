"""What a search will ask for, found by running its first two generations on random scores."""

import math
from typing import NamedTuple

import numpy as np

from mpiga.strategies.graph import Graph, Population
from mpiga.strategies.search import Search
from mpiga.strategies.step import SearchState, Step


class RoundSize(NamedTuple):
    designs: int
    new: int


def alone(search: Search) -> Step:
    """A population's first generation, as if there were no other."""
    return SearchState(Graph([Population("", search, 0, math.inf, [])], search)).step()


def rehearse(search: Search) -> list[list[RoundSize]]:
    """The rounds of the first generation, and those of the second."""
    rng = np.random.default_rng(0)
    ids: dict[bytes, int] = {}

    def complete(step: Step) -> list[RoundSize]:
        sizes = []
        while requests := step.ask():
            known = len(ids)
            told = np.array([ids.setdefault(key, len(ids)) for key in requests[0].keys])
            step.tell([(told, rng.random((len(told), len(search.goal.needed))))])
            sizes.append(RoundSize(len(told), len(ids) - known))
        return sizes

    first = alone(search)
    return [complete(first), complete(first.following())]
