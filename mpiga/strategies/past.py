"""What the search keeps of the evaluations of earlier generations."""

from collections import ChainMap

import numpy as np

from mpiga.strategies import noise
from mpiga.strategies.search import Search
from mpiga.strategies.strategy import Adopted, read_only
from mpiga.table import Array, Table

_NO_DESIGNS = Adopted(np.empty(0, np.int64), np.empty((0, 0)), np.empty((0, 0)))


class Past:
    """The tally of noisy samples, and the adopted designs of each fitness that a strategy reads."""

    def __init__(
        self, tally: noise.Tally, adopted: dict[int, Adopted], most: dict[int, int]
    ) -> None:
        self.tally = tally
        self._adopted = dict(adopted)
        self._most = most  # designs that are kept of each fitness

    @classmethod
    def empty(cls, searches: list[Search]) -> Past:
        adopted, most = {}, {}
        for search in sorted(searches, key=lambda search: search.strategy.remembers):
            if search.strategy.remembers:
                genomes = np.empty((0, search.genome.length), search.genome.dtype)
                values = np.empty((0, len(search.goal.needed)))
                adopted[search.fitness] = Adopted(_NO_DESIGNS.ids, genomes, values)
                most[search.fitness] = search.strategy.remembers
        return cls({}, adopted, most)

    def fork(self) -> Past:
        """A copy to add to."""
        return Past(ChainMap({}, self.tally), self._adopted, self._most)

    def keeps_designs(self, search: Search) -> bool:
        return search.fitness in self._adopted

    def adopted(self, search: Search) -> Adopted:
        """What this search's strategy may read."""
        if not (count := search.strategy.remembers):
            return _NO_DESIGNS
        return Adopted(*(column[-count:] for column in self._adopted[search.fitness]))

    def add_designs(self, search: Search, designs: Table, ids: Array, values: Array) -> None:
        """Append those that are new, which are those of a higher id. Their genomes are packed."""
        known = self._adopted[search.fitness].ids
        distinct, rows = np.unique(ids, return_index=True)
        if len(known):
            rows = rows[distinct > known[-1]]
        if not len(rows):
            return
        new = Adopted(ids[rows], search.genome.unpack(designs["genome"][rows]), values[rows])
        pairs = zip(self._adopted[search.fitness], new, strict=True)
        most = self._most[search.fitness]
        self._adopted[search.fitness] = Adopted(
            *(read_only(np.concatenate(pair)[-most:]) for pair in pairs)
        )
