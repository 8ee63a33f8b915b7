"""What the search keeps of the evaluations of earlier generations."""

from collections import ChainMap

import numpy as np

from mpiga.strategies import noise
from mpiga.strategies.search import Search
from mpiga.strategies.strategy import Adopted, read_only
from mpiga.table import Array, Table, grown

_NO_DESIGNS = Adopted(np.empty(0, np.int64), np.empty((0, 0)), np.empty((0, 0)))


class Past:
    """The tally of noisy samples, and the adopted designs of each fitness that a strategy reads."""

    def __init__(self, tally: noise.Tally, adopted: dict[int, Adopted]) -> None:
        self.tally = tally
        self._adopted = dict(adopted)
        self._buffers = dict(adopted)  # the same rows, and then room for more

    @classmethod
    def empty(cls, searches: list[Search]) -> Past:
        adopted = {}
        for search in searches:
            if search.strategy.reads_adopted:
                genomes = np.empty((0, search.genome.length), search.genome.dtype)
                values = np.empty((0, len(search.goal.needed)))
                adopted[search.fitness] = Adopted(_NO_DESIGNS.ids, genomes, values)
        return cls({}, adopted)

    def fork(self) -> Past:
        """A copy to add to. It shares the rows but not the room, so it moves them when it grows."""
        return Past(ChainMap({}, self.tally), self._adopted)

    def keeps_designs(self, search: Search) -> bool:
        return search.fitness in self._adopted

    def adopted(self, search: Search) -> Adopted:
        """What this search's strategy may read."""
        return self._adopted[search.fitness] if search.strategy.reads_adopted else _NO_DESIGNS

    def add_designs(self, search: Search, designs: Table, ids: Array, values: Array) -> None:
        """Append those that are new, which are those of a higher id. Their genomes are packed."""
        known = self._adopted[search.fitness].ids
        distinct, rows = np.unique(ids, return_index=True)
        if len(known):
            rows = rows[distinct > known[-1]]
        if not len(rows):
            return
        end = len(known) + len(rows)
        buffers = Adopted(*(grown(buffer, end, 0) for buffer in self._buffers[search.fitness]))
        new = Adopted(ids[rows], search.genome.unpack(designs["genome"][rows]), values[rows])
        for buffer, column in zip(buffers, new, strict=True):
            buffer[len(known) : end] = column
        self._buffers[search.fitness] = buffers
        self._adopted[search.fitness] = Adopted(*(read_only(buffer[:end]) for buffer in buffers))
