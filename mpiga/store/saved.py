"""A checkpoint on disk, read as whole tables whether it is in parts or in one file."""

import json
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from mpiga.errors import BadInput
from mpiga.store.calls import SCORED
from mpiga.store.hdf import Tables, damaged
from mpiga.store.journal import records
from mpiga.store.migration import split_memory, upgrade_state
from mpiga.store.paths import RunPaths
from mpiga.store.state import SavedState
from mpiga.table import Array, Table, concat, take

GROWING = ("designs", "members", "calls", "failures")  # the tables that parts hold


class Saved:
    """Reads the head of a checkpoint at once, and its parts when their rows are asked for."""

    def __init__(self, paths: RunPaths) -> None:
        self.paths = paths
        try:
            self.head = Tables(paths.head)
        except OSError as error:
            raise BadInput(f"{paths.head} cannot be read: {error.strerror}.") from None
        texts = {name: json.loads(text[0]) for name, text in self.head.read("run").items()}
        self.settings: dict[str, Any] = texts["settings"]
        self.versions: dict[str, str] = texts["versions"]
        state = upgrade_state(texts["state"]) if self.head.format == 1 else texts["state"]
        self.state = msgspec.convert(state, SavedState)
        self.parts = len(self.state.rows) - 1
        self._verified: dict[int, set[str]] = {}

    @property
    def finished(self) -> bool:
        return self.state.ended_by is not None

    def rows(self, table: str) -> int:
        return sum(counts[table] for counts in self.state.rows)

    def start(self, population: str) -> Array | None:
        """The designs that the user gave it, if the run has such a population."""
        return self.head.read(population_table(population, "state/start")).get("genome")

    def strategy_state(self, population: str) -> tuple[Table, dict[str, Array]]:
        """A population's members, and its strategy's memory."""
        members = self.head.read(population_table(population, "state/population"))
        if self.head.format == 1:
            return split_memory(members)
        arrays = self.head.read(population_table(population, "state/memory"))
        memory = {name.removesuffix("/array"): column[0, ...] for name, column in arrays.items()}
        return members, memory

    def watched(self) -> dict[str, dict[str, Any]]:
        """The latest note on each file and callable that scores depend on, by kind and name."""
        journals = self.paths.journals() + self.paths.score_journals(self.state.id)
        latest = {kind: dict(notes) for kind, notes in self.state.watched.items()}
        for record in records(journals, "watched") if latest else ():
            for kind, notes in json.loads(record["watched"][0]).items():
                for name, note in notes.items():
                    if note["noted"] >= latest[kind].get(name, note)["noted"]:
                        latest[kind][name] = note
        return latest

    def has_scores(self) -> bool:
        """Whether any call has given results, even one that only a journal holds."""
        journals = self.paths.journals() + self.paths.score_journals()
        journalled = (SCORED in calls["outcome"] for calls in records(journals, "outcome"))
        return self.state.successes > 0 or any(journalled)

    def check_parts(self) -> None:
        for number, length in enumerate(self.state.part_bytes):
            if not (path := self.paths.part(number)).exists():
                raise damaged(path)
            if path.stat().st_size != length:
                raise damaged(path, "it has changed in length")

    def file(self, number: int) -> Tables:
        """A part or, after the last of them, the head."""
        if number == self.parts:
            return self.head
        path = self.paths.part(number)
        try:
            part = Tables(path, self._verified.setdefault(number, set()))
        except FileNotFoundError:
            raise damaged(path) from None
        except BadInput:
            raise damaged(path, "it is no longer a part of a run") from None
        if part.read("part")["name"][0].decode() != part_name(self.state.id, number):
            raise damaged(path, "it belongs elsewhere")
        return part

    def blocks(self, table: str, columns: list[str] | None = None) -> Iterator[Table]:
        for number, counts in enumerate(self.state.rows):
            if counts[table]:
                yield from self.file(number).blocks(table, counts[table], columns)

    def take(self, table: str, rows: Array, columns: list[str] | None = None) -> Table:
        starts = np.cumsum([0, *(counts[table] for counts in self.state.rows)])
        files = starts.searchsorted(rows, side="right") - 1
        if not len(rows):  # the columns alone
            return take(self.take(table, np.zeros(1, int), columns), slice(0))
        pieces = [
            self.file(number).read(table, columns, rows[files == number] - starts[number])
            for number in np.unique(files).tolist()
        ]
        return take(concat(pieces), files.argsort(kind="stable").argsort())


def populations_of(settings: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Each population's own settings. That of a plain run has no name."""
    return settings.get("populations") or {"": settings}


def population_table(population: str, table: str) -> str:
    return f"populations/{population}/{table}" if population else table


def strategy_tables(population: str, members: Table, memory: dict[str, Array]) -> dict[str, Table]:
    """What `Saved.strategy_state` reads. An array of any shape is the one row of its own table."""
    tables = {population_table(population, "state/population"): members}
    for name, array in memory.items():
        row = np.asarray(array)[None]
        tables[population_table(population, f"state/memory/{name}")] = {"array": row}
    return tables


def part_name(run_id: str, number: int) -> str:
    return f"{run_id}-{number}"
