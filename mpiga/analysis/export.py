"""Designs as CSV."""

import csv
from typing import IO, Any

import msgspec

from mpiga.settings.spreadsheet import cell
from mpiga.store.export_table import ExportTable
from mpiga.store.result import Result
from mpiga.table import Array


def write_csv(result: Result, file: IO[str], only: Array | None = None) -> None:
    """All designs, or `only` those with these ids."""
    export_table, writer = ExportTable(result), csv.writer(file, lineterminator="\n")
    writer.writerow(map(cell, export_table.titles))
    for columns in export_table.blocks(result.ids() if only is None else only):
        writer.writerows(zip(*map(_cells, columns), strict=True))


def _cells(column: Array) -> list[Any]:
    if column.dtype != object:  # several times as fast as repr, and as exact
        return msgspec.json.encode(column.tolist())[1:-1].decode().replace("null", "").split(",")
    return [
        value if value is None or type(value) is int else None if value != value else cell(value)
        for value in column.tolist()
    ]
