"""Tables: named columns of equal length. There is no object for a single design anywhere."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Table = dict[str, Array]


def size(table: Table) -> int:
    return len(next(iter(table.values()), ()))


def take(table: Table, rows: Array | slice) -> Table:
    """Pick rows by number (a copy) or by slice (a view)."""
    if isinstance(rows, slice):
        return {name: column[rows] for name, column in table.items()}
    return {name: column.take(rows, axis=0) for name, column in table.items()}


def put(table: Table, rows: Array, values: Table) -> None:
    """Overwrite rows in place."""
    for name, column in table.items():
        column[rows] = values[name]


def fitted(results: Array, shape: tuple[int, ...]) -> Array:
    """A column of results whose rows have this shape. Arrays are filled up with NaN, or cut."""
    if results.shape[1:] == shape:
        return results
    items = results if results.ndim > 1 else results[:, None]
    wide = np.full((len(results), math.prod(shape)), np.nan)
    wide[:, : items.shape[1]] = items[:, : wide.shape[1]]
    return wide if shape else wide[:, 0]


def trimmed(results: Array) -> Array:
    """A column of results without the last items that no row has. One item is no array."""
    if results.ndim == 1:
        return results
    length = int(np.flatnonzero(~np.isnan(results).all(axis=0)).max(initial=0)) + 1
    return fitted(results, (length,) if length > 1 else ())


def column_blocks(tables: Sequence[Table], name: str, shape: tuple[int, ...] = ()) -> list[Array]:
    """One column of each table. Named results come, go and vary in length: NaN fills the gaps."""
    blocks = [table[name] if name in table else np.full(size(table), np.nan) for table in tables]
    if not name.startswith("results/"):
        return blocks
    widest = max(shape, *(block.shape[1:] for block in blocks))
    return [fitted(block, widest) for block in blocks]


def concat(tables: Sequence[Table]) -> Table:
    if len(tables) == 1:
        return tables[0]
    names = dict.fromkeys(name for table in tables for name in table)
    return {name: np.concatenate(column_blocks(tables, name)) for name in names}


def nested(prefix: str, table: Table) -> Table:
    """The columns of `table`, named `prefix/name`."""
    return {f"{prefix}/{name}": column for name, column in table.items()}


def under(prefix: str, table: Table) -> Table:
    """The columns named `prefix/name`, without the prefix."""
    start = f"{prefix}/"
    return {name[len(start) :]: column for name, column in table.items() if name.startswith(start)}


def row_bytes(matrix: Array) -> list[bytes]:
    """Each row of a matrix as one bytes object."""
    row_type = f"V{matrix.shape[1] * matrix.itemsize}"
    return np.ascontiguousarray(matrix).view(row_type).ravel().tolist()


def byte_rows(rows: list[bytes]) -> Array:
    """A matrix of bytes with these rows: the reverse of `row_bytes`."""
    return np.frombuffer(b"".join(rows), np.uint8).reshape(len(rows), -1)


def widened(matrix: Array, example: Array) -> Array:
    """The matrix with as many columns as `example`, and its type. The spare ones hold 0."""
    if matrix.shape[1:] == example.shape[1:]:
        return matrix.astype(example.dtype, copy=False)
    wide = np.zeros((len(matrix), *example.shape[1:]), example.dtype)
    width = math.prod(matrix.shape[1:])
    wide[:, :width] = matrix.reshape(len(matrix), width)
    return wide


def objects(items: Iterable[Any]) -> Array:
    """A 1-D array of the items, even if they are lists."""
    return np.fromiter(items, object)


def grown(column: Array, rows: int, fill: float) -> Array:
    """`column`, or a copy at least twice as long if it has fewer than `rows` rows."""
    if rows <= len(column):
        return column
    longer = np.full((max(rows, 2 * len(column)), *column.shape[1:]), fill, column.dtype)
    longer[: len(column)] = column
    return longer
