"""The ledger: every design's results by its key. It is the cache, and holds no genomes."""

import numpy as np

from mpiga.fitness.goal import Goal
from mpiga.table import Array, Table, fitted, grown, row_bytes, size, trimmed, under

# How a call ended. A check reruns a design that once worked, and its results are not used.
SCORED, FAILED, STOPPED, CHECKED = range(4)


class Ledger:
    """Each key has an entry: a row of the arrays below."""

    def __init__(self, goals: list[Goal]) -> None:
        self.index: dict[bytes, int] = {}
        self.call = np.empty(0, np.int64)  # the call that settled it, or -1
        self.guessed = np.empty(0, bool)  # whether that call began as a guess
        self.id = np.empty(0, np.int64)  # the search's number for it, or -1 until it is used
        self.by_id = np.empty(0, np.int64)  # the entry of each id
        self.results: Table = {name: np.empty(0) for goal in goals for name in goal.needed}
        self.calls = self.successes = self.evaluations = 0

    def entries(self, keys: list[bytes]) -> Array:
        """The entry of each key, made if it is new."""
        next_free = iter(self.index.__len__, -1)
        entries = np.fromiter(map(self.index.setdefault, keys, next_free), np.int64, len(keys))
        if (count := len(self.index)) > len(self.id):
            self.call, self.id = grown(self.call, count, -1), grown(self.id, count, -1)
            self.guessed = grown(self.guessed, count, False)
            self.results = {name: grown(old, count, np.nan) for name, old in self.results.items()}
        return entries

    def unused(self, entries: Array) -> Array:
        """The rows of `entries` where a design that the search has never used first appears."""
        rows = (self.id[entries] < 0).nonzero()[0]
        fresh = entries[rows]
        self.id[fresh[::-1]] = rows[::-1]  # borrowed as a notepad: the first row is written last
        first = rows[self.id[fresh] == rows]
        self.id[fresh] = -1
        return first

    def record(self, calls: Table, entries: Array | None = None) -> int:
        """Take in finished calls, and give the number of the first."""
        if entries is None:
            entries = self.entries(row_bytes(calls["key"]))
        first, scored = self.calls, (calls["outcome"] == SCORED).nonzero()[0]
        self.calls += size(calls)
        self.successes += len(scored)
        entries = entries[scored]
        self.call[entries] = first + scored
        self.guessed[entries] = calls["guess"][scored]
        for name, values in under("results", calls).items():
            if name not in self.results:
                self.results[name] = np.full(len(self.id), np.nan)
            shape = max(self.results[name].shape[1:], values.shape[1:])
            self.results[name] = fitted(self.results[name], shape)
            self.results[name][entries] = fitted(values[scored], shape)
        return first

    def adopt(self, entries: Array) -> None:
        """Count these as evaluations. Until now, nothing but look-ahead could see them."""
        first, self.evaluations = self.evaluations, self.evaluations + len(entries)
        self.id[entries] = np.arange(first, self.evaluations)
        self.by_id = grown(self.by_id, self.evaluations, -1)
        self.by_id[first : self.evaluations] = entries

    def named_results(self, entries: Array, goal: Goal) -> Table:
        """Without those that none of these designs has, which may be known only from a guess."""
        results = {name: trimmed(column[entries]) for name, column in self.results.items()}
        return {
            name: column
            for name, column in results.items()
            if name in goal.needed or not np.isnan(column).all()
        }

    def answer(self, entries: Array, goal: Goal) -> tuple[Array, Array]:
        """What the search is told of designs that it has adopted."""
        return self.id[entries], self.values(entries, goal)

    def values_by_key(self, keys: Array, goal: Goal) -> Array:
        """As `values`, for designs that are known only by their keys."""
        return self.values(self.entries(row_bytes(keys)), goal)

    def values(self, entries: Array, goal: Goal) -> Array:
        """The results that the goal needs, NaN for a design that failed or is not scored."""
        results = {name: self.results[name][entries] for name in goal.needed}
        return goal.scores(results, len(entries))
