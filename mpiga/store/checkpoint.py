"""Write a run: a journal, a small head that is replaced, and sealed parts that never change."""

import json
import secrets
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import msgspec
import numpy as np

from mpiga.errors import writing_to
from mpiga.store import hdf
from mpiga.store.journal import Journal, replay
from mpiga.store.paths import RunPaths
from mpiga.store.saved import GROWING, Saved, part_name
from mpiga.store.state import RunState, SavedState
from mpiga.table import Table, concat, size, take

SMALL = 1_000_000  # bytes of rows that the head may carry from one checkpoint to the next
LARGE = 128_000_000  # bytes of rows that wait in memory


class Head(NamedTuple):
    """All that a checkpoint holds beside its growing tables."""

    settings: dict[str, Any]
    versions: dict[str, str]
    state: RunState
    tables: dict[str, Table]  # replaced at each checkpoint


class Checkpoint:
    """Takes a run's rows as they come, and writes its files."""

    def __init__(self, paths: RunPaths) -> None:
        self.paths = paths
        self.id = secrets.token_hex(8)
        self.damaged_records, self.finished = 0, False
        self._shapes = {table: hdf.TableShape() for table in GROWING}  # of the whole run
        self._tail: dict[str, list[Table]] = {table: [] for table in GROWING}
        self._tail_bytes = 0
        self._part_rows: list[dict[str, int]] = []
        self._part_bytes: list[int] = []
        self._journal: Journal | None = None
        self._journal_number = 0

    def resume(self, saved: Saved) -> Iterator[tuple[str, Table]]:
        """Take over a saved run, checking it and giving each block of its rows, calls first.

        Rows of a generation that a limit had cut are left out: the search asks for them again.
        """
        saved.check_parts()
        state = saved.state
        self.id, self._journal_number = state.id, state.journal
        self._part_rows, self._part_bytes = state.rows[:-1], list(state.part_bytes)
        for table in ("calls", "failures", "designs", "members"):
            sealed = saved.rows(table) - state.rows[-1][table]
            left = saved.rows(table) - state.unsettled.get(table, 0)
            for block in saved.blocks(table):
                block = take(block, slice(left))
                left -= size(block)
                if self._shapes[table].rows < sealed:
                    self._shapes[table].extend(block)
                else:
                    self.add(table, block)
                yield table, block
        for path in self.paths.journals():
            number = int(path.name.removeprefix("journal-"))
            for calls in replay(path) if number >= state.journal else ():
                self.damaged_records += calls is None
                if calls and "outcome" in calls:
                    self.add("calls", calls)
                    yield "journal", calls
                elif calls and "cause" in calls:
                    yield "verdicts", calls
            self._journal_number = max(self._journal_number, number)

    def add(self, table: str, block: Table) -> None:
        if size(block):
            self._shapes[table].extend(block)
            self._tail[table].append(block)
            self._tail_bytes += sum(column.nbytes + 100 for column in block.values())
            if self._tail_bytes > LARGE:
                self._seal()

    def rows(self, table: str) -> int:
        return self._shapes[table].rows

    @property
    def has_journal(self) -> bool:
        """Whether calls can be journalled, as they can from the job's first checkpoint on."""
        return self._journal is not None

    def append(self, record: Table) -> None:
        """Write to the journal."""
        if self._journal:
            self._journal.append(record)

    def sync(self, surely: bool = False) -> None:
        if self._journal:
            self._journal.sync(surely)

    def publish(self, head: Head) -> None:
        """Save all so far, and begin a new journal."""
        self._tail = {
            table: [concat(blocks)] if blocks else [] for table, blocks in self._tail.items()
        }
        self._tail_bytes = sum(
            column.nbytes for blocks in self._tail.values() for b in blocks for column in b.values()
        )
        if self._tail_bytes > SMALL:
            self._seal()
        tail = {table: hdf.source(blocks) for table, blocks in self._tail.items()}
        self._write_head(head, tail, self._part_rows, self._part_bytes, {})
        stale = self.paths.journals()
        self.close()
        with writing_to(self.paths.folder):
            self._journal = Journal(self.paths.journal(self._journal_number))
        for path in stale:
            path.unlink()

    def finish(self, head: Head, open_rows: list[tuple[str, Table]]) -> None:
        """Pack everything into the one file, with the rows of a generation that a limit cut."""
        unsettled = Counter[str]()
        for table, block in open_rows:
            self.add(table, block)
            unsettled[table] += size(block)
        all_rows = {table: (self._shapes[table], self._blocks(table)) for table in GROWING}
        self._write_head(head, all_rows, [], [], unsettled)
        self.finished = True
        self.close()

    def close(self) -> None:
        if self._journal:
            self._journal.close()
        self._journal = None

    def _blocks(self, table: str) -> Iterator[Table]:
        for number, rows in enumerate(self._part_rows):
            yield from hdf.Tables(self.paths.part(number)).blocks(table, rows[table])
        yield from self._tail[table]

    def _seal(self) -> None:
        number = len(self._part_rows)
        tables = {table: hdf.source(blocks) for table, blocks in self._tail.items()}
        name = _texts({"name": part_name(self.id, number)})
        path = self.paths.part(number)
        hdf.write(path, self.paths.folder / "writing", {}, tables | {"part": name})
        self._part_rows.append({table: shape.rows for table, (shape, _) in tables.items()})
        self._part_bytes.append(path.stat().st_size)
        self._tail, self._tail_bytes = {table: [] for table in GROWING}, 0

    def _write_head(
        self,
        head: Head,
        growing: Mapping[str, hdf.Source],
        part_rows: list[dict[str, int]],
        part_bytes: list[int],
        unsettled: dict[str, int],
    ) -> None:
        head_rows = {table: shape.rows for table, (shape, _) in growing.items()}
        state = SavedState(
            **msgspec.structs.asdict(head.state),
            id=self.id,
            journal=self._journal_number + 1,
            rows=[*part_rows, head_rows],
            part_bytes=part_bytes,
            unsettled=dict(unsettled),
        )
        texts = {"settings": head.settings, "versions": head.versions}
        texts["state"] = msgspec.to_builtins(state)
        tables = {name: hdf.source([table]) for name, table in head.tables.items()}
        tables["run"] = _texts({name: json.dumps(value) for name, value in texts.items()})
        attributes = {"seed": head.settings["seed"], "finished": int(bool(state.ended_by))}
        hdf.write(self.paths.head, self.paths.folder / "writing", attributes, {**tables, **growing})
        self._journal_number += 1


def _texts(texts: dict[str, str]) -> hdf.Source:
    return hdf.source([{name: np.array([text.encode()]) for name, text in texts.items()}])
