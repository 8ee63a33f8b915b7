"""The journal: each call as it ends, until a checkpoint holds it."""

import json
import os
import struct
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from xxhash import xxh3_64_intdigest

from mpiga.errors import writing_to
from mpiga.store.paths import sync_folder
from mpiga.table import Table

_MARK = b"\xf0mpiga\x01\n"
_FRAME = struct.Struct("<8sQQ")  # the mark, then the length and checksum of what follows


class Journal:
    """Appends records, which survive the process at once, and the node after the next `sync`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = path.open("xb", buffering=0)
        self._unsynced = self._named = False
        self._next_sync = time.monotonic() + 0.2

    def append(self, calls: Table) -> None:
        body = msgspec.msgpack.encode(
            {
                name: (column.dtype.str, column.shape, np.ascontiguousarray(column).data.cast("B"))
                for name, column in calls.items()
            }
        )
        left = memoryview(_FRAME.pack(_MARK, len(body), xxh3_64_intdigest(body)) + body)
        with writing_to(self.path):
            while left:
                left = left[self._file.write(left) :]
        self._unsynced = True

    def sync(self, surely: bool) -> None:
        """Flush to disk: `surely`, or in a hundredth of the time, which suits any slow call."""
        began = time.monotonic()
        if self._unsynced and (surely or began >= self._next_sync):
            with writing_to(self.path):
                os.fsync(self._file.fileno())
                if not self._named:
                    sync_folder(self.path.parent)
            self._unsynced, self._named = False, True
            self._next_sync = began + min(100 * (time.monotonic() - began), 5)

    def close(self) -> None:
        self._file.close()


def notes_record(notes: dict[str, Any]) -> Table:
    """A record of what has been learnt about the user's files."""
    return {"watched": np.array([json.dumps(notes).encode()])}


def replay(path: Path) -> Iterator[Table | None]:
    """Each record, and None for a damaged stretch. A torn last record is no damage."""
    data, start = path.read_bytes(), 0
    while start + _FRAME.size <= len(data):
        mark, length, checksum = _FRAME.unpack_from(data, start)
        end = start + _FRAME.size + length
        body = data[start + _FRAME.size : end]
        if mark == _MARK and xxh3_64_intdigest(body) == checksum:
            yield {
                name: np.frombuffer(raw, dtype).reshape(shape)
                for name, (dtype, shape, raw) in msgspec.msgpack.decode(body).items()
            }
            start = end
        else:
            start = data.find(_MARK, start + 1)
            if start >= 0 or end == len(data):
                yield None
            if start < 0:
                return


def records(journals: list[Path], column: str) -> Iterator[Table]:
    """The records of these journals that are whole, and have this column."""
    return (table for path in journals for table in replay(path) if table and column in table)
