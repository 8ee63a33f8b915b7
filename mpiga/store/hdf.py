"""Files of tables. Each is written once, whole, and every dataset in it has a checksum."""

import io
import os
import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from xxhash import xxh3_64

from mpiga.errors import BadInput, RunFailed, cannot_write
from mpiga.store.paths import sync_folder
from mpiga.table import Array, Table, column_blocks, size

FORMAT = 2
BLOCK = 16_000_000  # bytes that a reader holds at one time


@dataclass
class TableShape:
    """How many rows a table has, and an empty example of each column."""

    rows: int = 0
    columns: Table = field(default_factory=dict)

    def extend(self, block: Table) -> None:
        self.rows += size(block)
        for name, column in block.items():
            if name not in self.columns or column.shape[1:] > self.columns[name].shape[1:]:
                self.columns[name] = column[:0].copy()


Source = tuple[TableShape, Iterable[Table]]


def source(blocks: list[Table]) -> Source:
    shape = TableShape()
    for block in blocks:
        shape.extend(block)
    return shape, blocks


def _dataset(table: str, column: str) -> str:
    """A column's place in the file, with what HDF5 would read as a path escaped."""
    group, _, name = column.partition("/")
    if group != "results":
        return f"{table}/{column}"
    name = name.replace("%", "%25").replace("/", "%2F").replace("\0", "%00")
    return f"{table}/results/{ {'': '%', '.': '%2E'}.get(name, name) }"


class _DeferringFile(io.FileIO):
    """Keeps a failed write from the HDF5 library, which can crash on one, until it is done."""

    error: OSError | None = None

    def write(self, data: Any) -> int:
        left = memoryview(data).cast("B")
        try:
            while left:
                left = left[super().write(left) :]
        except OSError as error:
            self.error = error
        return memoryview(data).nbytes

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.error = error
            return 0

    def check(self) -> None:
        if self.error:
            raise self.error


def write(
    path: Path, temporary: Path, attributes: Mapping[str, Any], tables: Mapping[str, Source]
) -> None:
    """Replace `path` at one stroke. HDF5 lays the file out, and the rows are streamed into it."""
    index = [(table, name) for table, (shape, _) in tables.items() for name in shape.columns]
    listing = {
        "column": np.array([f"{table}/{name}".encode() for table, name in index]),
        "xxh3": np.zeros(len(index), np.uint64),
    }
    attributes = {
        **attributes,
        "columns_xxh3": np.uint64(xxh3_64(listing["column"].tobytes()).intdigest()),
    }
    tables = {**tables, "checksums": source([listing])}  # last, so that it is filled in by then
    try:
        with _DeferringFile(temporary, "w+") as file:
            offsets = _lay_out(file, attributes, tables)
            file.check()
            checksums = {place: xxh3_64() for place in offsets}
            for table, (shape, blocks) in tables.items():
                if table == "checksums":
                    listing["xxh3"][:] = [checksums[place].intdigest() for place in index]
                for batch in _batches(blocks):
                    for name, example in shape.columns.items():
                        pieces = column_blocks(batch, name, example.shape[1:])
                        column = np.concatenate(pieces, dtype=example.dtype)
                        data = column.reshape(-1).view(np.uint8)
                        checksums[table, name].update(data.data)
                        file.seek(offsets[table, name])
                        offsets[table, name] += file.write(data)
                    file.check()
            os.fsync(file.fileno())
        temporary.replace(path)
        sync_folder(path.parent)
    except OSError as error:
        raise cannot_write(path, error) from None
    finally:
        temporary.unlink(missing_ok=True)


def _batches(blocks: Iterable[Table]) -> Iterator[list[Table]]:
    """Group blocks, since a generation's rows are often too few to be worth a write."""
    batch, held = [], 0
    for block in blocks:
        batch.append(block)
        if (held := held + sum(column.nbytes for column in block.values())) > BLOCK // 8:
            yield batch
            batch, held = [], 0
    if batch:
        yield batch


def _lay_out(
    file: _DeferringFile, attributes: Mapping[str, Any], tables: Mapping[str, Source]
) -> dict[tuple[str, str], int]:
    """Create every dataset, unwritten, and give the place of each in the file."""
    plain = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    plain.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
    plain.set_fill_time(h5py.h5d.FILL_TIME_NEVER)
    plain.set_obj_track_times(False)
    links = h5py.h5p.create(h5py.h5p.LINK_CREATE)
    links.set_create_intermediate_group(True)
    links.set_char_encoding(h5py.h5t.CSET_UTF8)
    offsets = {}
    with h5py.File(file, "w", libver=("v108", "v108")) as h5:  # with checksums, for any reader
        h5.attrs.update({"mpiga_format": FORMAT, **attributes})
        for table, (shape, _) in tables.items():
            for name, example in shape.columns.items():
                kind = h5py.h5t.py_create(example.dtype)
                space = h5py.h5s.create_simple((shape.rows, *example.shape[1:]))
                place = _dataset(table, name).encode()
                dataset = h5py.h5d.create(h5.id, place, kind, space, dcpl=plain, lcpl=links)
                offsets[table, name] = dataset.get_offset() or 0
    return offsets


class Tables:
    """Reads one file as it was when it was opened, even if it has been replaced since."""

    def __init__(self, path: Path, verified: set[str] | None = None) -> None:
        self.path = path
        self._verified = set() if verified is None else verified  # columns, which it adds to
        self._file = path.open("rb")
        weakref.finalize(self, self._file.close)
        if self._file.read(8) != b"\x89HDF\r\n\x1a\n":
            raise _not_a_run(path)
        with self._open() as h5:
            if "mpiga_format" not in h5.attrs:
                raise _not_a_run(path)
            self.format = int(h5.attrs["mpiga_format"])
            if self.format > FORMAT:
                raise BadInput(f"{path} was written by a newer mpiga. Upgrade to read it.")
            listed = h5["checksums/column"][:]
            if xxh3_64(listed.tobytes()).intdigest() != h5.attrs["columns_xxh3"]:
                raise damaged(path, "its list of columns does not match its checksum")
            names = [name.decode() for name in listed]
            self._checksums = dict(zip(names, h5["checksums/xxh3"][:].tolist(), strict=True))

    @contextmanager
    def _open(self) -> Iterator[Any]:
        try:
            with h5py.File(self._file, "r") as h5:
                yield h5
        except (OSError, KeyError, RuntimeError, UnicodeError) as error:
            raise damaged(self.path, str(error).strip("'\"")) from None

    def columns(self, table: str) -> list[str]:
        start = f"{table}/"
        return [name.removeprefix(start) for name in self._checksums if name.startswith(start)]

    def read(self, table: str, columns: list[str] | None = None, rows: Any = slice(None)) -> Table:
        """Read columns of a table. `rows` is a slice, or row numbers in any order."""
        present = self.columns(table)
        with self._open() as h5:
            return {
                name: self._rows(h5[_dataset(table, name)], f"{table}/{name}", rows)
                for name in (present if columns is None else columns)
                if name in present
            }

    def blocks(self, table: str, rows: int, columns: list[str] | None = None) -> Iterator[Table]:
        """The first `rows` rows, a few megabytes at a time."""
        if rows:
            width = sum(first.nbytes for first in self.read(table, columns, slice(1)).values())
            step = max(1, BLOCK // max(1, width))
            for start in range(0, rows, step):
                yield self.read(table, columns, slice(start, min(rows, start + step)))

    def _rows(self, dataset: Any, name: str, rows: Any) -> Array:
        if name not in self._verified:
            checksum, step = xxh3_64(), max(1, BLOCK * len(dataset) // max(1, dataset.nbytes))
            for start in range(0, len(dataset), step):
                checksum.update(dataset[start : start + step].reshape(-1).view(np.uint8))
            if checksum.intdigest() != self._checksums[name]:
                raise damaged(self.path, f"{name} does not match its checksum")
            self._verified.add(name)
        if isinstance(rows, slice):
            return dataset[rows]
        wanted, order = np.unique(rows, return_inverse=True)
        # HDF5 is slow at scattered rows, so read the stretches that hold them.
        stretch = wanted // max(1, BLOCK // 16 * len(dataset) // max(1, dataset.nbytes))
        groups = np.split(wanted, np.flatnonzero(np.diff(stretch)) + 1) if len(wanted) else []
        pieces = [dataset[group[0] : group[-1] + 1][group - group[0]] for group in groups]
        return np.concatenate([dataset[:0], *pieces])[order]


def _not_a_run(path: Path) -> BadInput:
    return BadInput(f"{path} is not an mpiga run, or is damaged. It has been left as it is.")


def damaged(path: Path, why: str | None = None) -> RunFailed:
    return RunFailed(
        f"{path} is {f'damaged ({why})' if why else 'missing'}, and the run cannot be read "
        "without it. Restore it from a copy, or start again with --fresh, which moves the rest "
        "aside."
    )
