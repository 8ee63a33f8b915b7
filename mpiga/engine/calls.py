"""Every call of a run on its way in: to the journal, to the ledger, and into the usage."""

import time

import numpy as np

from mpiga.engine.ledger import Ledger
from mpiga.engine.usage import Usage
from mpiga.fitness.calls import Failure
from mpiga.store.calls import STOPPED, describe_calls, verdict_table
from mpiga.store.checkpoint import Checkpoint
from mpiga.store.state import UsageSummary
from mpiga.table import Array, Table, byte_rows, row_bytes


class CallLog:
    """Settles designs: by the calls that scored them, or by giving them up."""

    def __init__(self, ledger: Ledger, checkpoint: Checkpoint, usage: UsageSummary | None) -> None:
        self.usage = Usage(usage)
        self._ledger = ledger
        self._checkpoint = checkpoint
        self._failures: dict[int, Failure] = {}  # by entry, until the search adopts them
        self._verdicts: dict[bytes, Failure] = {}  # those that even a resume must not undo

    def add(self, calls: Table, entries: Array | None = None) -> None:
        self._checkpoint.append(calls)
        self._checkpoint.add("calls", calls)
        self.usage.add(calls)
        if entries is None:
            entries = self._ledger.enter(row_bytes(calls["key"]))
        self._ledger.record(calls, entries)

    def recall(self, calls: Table, in_latest_job: bool) -> Array:
        """Take in calls that the checkpoint has already, and give their entries."""
        entries = self._ledger.enter(row_bytes(calls["key"]))
        self._ledger.record(calls, entries)
        self.usage.recall(calls, in_latest_job)
        return entries

    def give_up(self, key: bytes, failure: Failure, for_good: bool) -> None:
        entry = int(self._ledger.enter([key])[0])
        if entry not in self._ledger.failed_so_far:  # every design goes by a call, however short
            now = np.array([time.time()])
            call = describe_calls(byte_rows([key]), np.array([STOPPED]))
            self.add(call | {"start": now, "end": now})
        if for_good:
            self._checkpoint.append(verdict_table({key: failure}))
            self._verdicts[key] = failure
        self._ledger.give_up(entry)
        self._failures[entry] = failure

    @property
    def unadopted_failures(self) -> int:
        return len(self._failures)

    def take_failures(self, entries: Array) -> dict[int, Failure]:
        """Hand over why these designs were given up, as far as they were."""
        if not self._failures:
            return {}
        failed = self._failures.keys() & set(entries.tolist())
        return {entry: self._failures.pop(entry) for entry in failed}

    def open_verdicts(self) -> Table:
        """The verdicts that a checkpoint must keep: on designs that are not among its rows."""
        ids = self._ledger.ids(self._ledger.find([*self._verdicts]))
        for key, design in zip([*self._verdicts], ids, strict=True):
            if 0 <= design < self._checkpoint.rows("designs"):
                del self._verdicts[key]
        return verdict_table(self._verdicts) if self._verdicts else {}
