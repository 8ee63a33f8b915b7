"""Write designs as CSV.

A row is encoded as a JSON array, less its brackets: as exact as `repr`, and several times as fast.
"""

from collections.abc import Iterable
from typing import IO, Any

import numpy as np
from msgspec import Raw, json

from mpiga.settings.spreadsheet import cell
from mpiga.store.export_table import ExportTable
from mpiga.store.result import Result
from mpiga.table import Array, objects

ROWS_AT_ONCE = 256  # few enough to stay in the processor's cache


def write_csv(result: Result, file: IO[str], only: Array | None = None) -> None:
    """Write all designs, or `only` those with these ids."""
    table = ExportTable(result)
    file.write(_lines([list(map(_raw_cell, table.titles))]))
    for block in table.blocks(result.ids() if only is None else only):
        columns = list(map(_encodable, block))
        for start in range(0, len(columns[0]), ROWS_AT_ONCE):
            cells = [column[start : start + ROWS_AT_ONCE].tolist() for column in columns]
            file.write(_lines(zip(*cells, strict=True)))


def _lines(rows: Iterable[Any]) -> str:
    lines = [array[1:-1] for array in map(json.encode, rows)]
    return b"\n".join([*lines, b""]).decode(errors="surrogatepass")


def _encodable(column: Array) -> Array:
    """Replace whatever JSON would write otherwise than CSV with its finished cell."""
    if column.dtype != object:
        finite = np.isfinite(column)
        return column if finite.all() else np.where(finite, column, objects([Raw(b"")]))
    values = column.tolist()
    # Repeats are found by identity, since 1.0 == True and a list has no hash.
    distinct = {id(value): value for value in values if type(value) is not int}
    cells = {identity: _raw_cell(value) for identity, value in distinct.items()}
    return objects(map(cells.get, map(id, values), values))


def _raw_cell(value: Any) -> Raw:
    text = "" if value is None or value != value else cell(value)
    if any(mark in text for mark in '",\r\n'):
        text = '"' + text.replace('"', '""') + '"'
    return Raw(text.encode(errors="surrogatepass"))
