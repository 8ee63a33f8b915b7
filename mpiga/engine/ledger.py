"""The ledger: every design's results by its key. It is the cache, and holds no genomes."""

from collections.abc import Set
from itertools import repeat

import numpy as np

from mpiga.fitness.goal import Goal
from mpiga.store.calls import FAILED, SCORED
from mpiga.table import Array, Table, fitted, grown, size, trimmed, under

UNKNOWN = 0  # the entry that stands for every key which the ledger does not have


class LedgerView:
    """Answers questions about designs. Each key has an *entry*: its row in the ledger.

    A design is *settled* once it has results or has been given up, and *adopted* once the search
    has used it, which gives it an id.
    """

    def __init__(self, goals: list[Goal]) -> None:
        self.calls = self.successes = self.evaluations = 0
        self._entries = {b"": UNKNOWN}
        self._call = np.full(1, -1)  # that settled it
        self._guessed = np.zeros(1, bool)  # whether that call began as a guess
        self._id = np.full(1, -1)
        self._entry_by_id = np.empty(0, np.int64)
        self._results = {name: np.full(1, np.nan) for goal in goals for name in goal.needed}
        self._failed_call: dict[int, int] = {}  # the latest of each unsettled entry

    def find(self, keys: list[bytes]) -> Array:
        """The entry of each key, or `UNKNOWN`."""
        return np.fromiter(map(self._entries.get, keys, repeat(UNKNOWN)), np.int64, len(keys))

    def ids(self, entries: Array) -> Array:
        """The search's number for each design, or -1 until it is adopted."""
        return self._id[entries]

    def entries_of(self, ids: Array) -> Array:
        return self._entry_by_id[ids]

    def settling_calls(self, entries: Array) -> Array:
        return self._call[entries]

    def is_settled(self, entries: Array) -> Array:
        return self._call[entries] >= 0

    def count_guessed(self, entries: Array) -> int:
        return int(np.count_nonzero(self._guessed[entries]))

    @property
    def failed_so_far(self) -> Set[int]:
        """The entries that have had a failed call, and are not settled."""
        return self._failed_call.keys()

    def values(self, entries: Array, goal: Goal) -> Array:
        """The results that the goal needs, NaN for a design that failed or is not scored."""
        results = {name: self._results[name][entries] for name in goal.needed}
        return goal.scores(results, len(entries))

    def named_results(self, entries: Array, goal: Goal) -> Table:
        """All results of these designs. One that only a guess has given is left out."""
        results = {name: trimmed(column[entries]) for name, column in self._results.items()}
        return {
            name: column
            for name, column in results.items()
            if name in goal.needed or not np.isnan(column).all()
        }


class Ledger(LedgerView):
    """The side of the ledger that writes. A run shows others only its `LedgerView`."""

    def enter(self, keys: list[bytes]) -> Array:
        """The entry of each key, made if it is new."""
        next_free = iter(self._entries.__len__, -1)
        entries = np.fromiter(map(self._entries.setdefault, keys, next_free), np.int64, len(keys))
        count = len(self._entries)
        if count > len(self._id):
            self._call = grown(self._call, count, -1)
            self._id = grown(self._id, count, -1)
            self._guessed = grown(self._guessed, count, False)
            self._results = {name: grown(old, count, np.nan) for name, old in self._results.items()}
        return entries

    def first_unadopted(self, entries: Array) -> Array:
        """The rows of `entries` where a design that the search has never used first appears."""
        rows = (self._id[entries] < 0).nonzero()[0]
        unadopted = entries[rows]
        self._id[unadopted[::-1]] = rows[::-1]  # borrowed for a moment; the first row is set last
        first_rows = rows[self._id[unadopted] == rows]
        self._id[unadopted] = -1
        return first_rows

    def record(self, calls: Table, entries: Array) -> None:
        """Take in finished calls. Those with results settle their designs."""
        first_call = self.calls
        scored = (calls["outcome"] == SCORED).nonzero()[0]
        self.calls += size(calls)
        self.successes += len(scored)
        if len(scored) < len(entries):
            failed = np.flatnonzero((calls["outcome"] == FAILED) & ~self.is_settled(entries))
            failed_calls = (first_call + failed).tolist()
            self._failed_call.update(zip(entries[failed].tolist(), failed_calls, strict=True))
            self._guessed[entries[failed]] = calls["guess"][failed]
        scored_entries = entries[scored]
        self._guessed[scored_entries] = calls["guess"][scored]
        self.settle(scored_entries, first_call + scored)
        for name, values in under("results", calls).items():
            if name not in self._results:
                self._results[name] = np.full(len(self._id), np.nan)
            shape = max(self._results[name].shape[1:], values.shape[1:])
            self._results[name] = fitted(self._results[name], shape)
            self._results[name][scored_entries] = fitted(values[scored], shape)

    def settle(self, entries: Array, calls: Array) -> None:
        """Let these designs go by the calls with these numbers."""
        self._call[entries] = calls
        if self._failed_call:
            for entry in entries.tolist():
                self._failed_call.pop(entry, None)

    def give_up(self, entry: int) -> None:
        """Settle a design by its latest failed call or, if it has none, by the latest of all."""
        self._call[entry] = self._failed_call.pop(entry, self.calls - 1)

    def adopt(self, entries: Array) -> None:
        """Count these as evaluations. Until now, nothing but look-ahead could see them."""
        first_id = self.evaluations
        self.evaluations += len(entries)
        self._id[entries] = np.arange(first_id, self.evaluations)
        self._entry_by_id = grown(self._entry_by_id, self.evaluations, -1)
        self._entry_by_id[first_id : self.evaluations] = entries
