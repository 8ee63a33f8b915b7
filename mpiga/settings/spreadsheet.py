"""Designs as CSV cells, both ways, with all that a spreadsheet may do to a file."""

import contextlib
import io
import json
import re
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from mpiga.errors import BadInput
from mpiga.fitness.reading import number_text, tables
from mpiga.fitness.reading.number_text import NO_VALUE, Unreadable
from mpiga.fitness.reading.tables import SPACES, Headings
from mpiga.genomes.genes import Genes
from mpiga.genomes.genome import Genome
from mpiga.table import Table

_FORMULA = ("=", "+", "-", "@", "\t", "\r", "'")


def cell(value: Any) -> str:
    """A choice or a text as a cell that no spreadsheet takes for a formula."""
    if not isinstance(value, str):
        return json.dumps(value, ensure_ascii=False, default=str)
    return f"'{value}" if value.startswith(_FORMULA) else value


def read_designs(path: Path, genome: Genome, results: list[str]) -> tuple[dict[str, Any], Table]:
    """Each design by its place in the file, and the `results` if it has them all."""
    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise BadInput(f"algorithm.start names {path}: {error.strerror}.") from None
    if "\0" in text:
        raise BadInput(f"{path.name} is not UTF-8 text. Save it as CSV UTF-8.")
    separator, header, rows = _find_header(io.StringIO(text).readlines(), genome.labels, path.name)
    headings = Headings(header, loose=True)
    if not all(headings.places(cell(name)) for name in results):
        results = []
    columns = {label: _column(headings, label, path.name) for label in [*genome.labels, *results]}
    designs: dict[str, Any] = {}
    scores: dict[str, list[float | None]] = {name: [] for name in results}
    for line, row in rows.items():
        if not _is_design(row, header, separator):
            continue
        where = f"{path.name}, row {line}"
        if separator == SPACES and len(row) != len(header):
            raise BadInput(f"{where} has {len(row)} cells, but the header has {len(header)}.")
        if tables.filled(row) > len(header):
            hint = "Does a comma serve two purposes?"
            raise BadInput(f"{where} has more cells than the header. {hint}")
        row += [""] * len(header)
        design = {}
        for name, genes in genome.parts.items():
            texts = {f"{where}: {label}": row[columns[label]] for label in genes.labels(name)}
            values = [_value(text, genes, separator, place) for place, text in texts.items()]
            design[name] = values[0] if genes.length is None else values
        designs[where] = design if genome.named else design["x"]
        for name, column in scores.items():
            column.append(_number(row[columns[name]]))
    if not designs:
        raise BadInput(f"{path.name} has a header, but no designs.")
    return designs, {name: np.array(column, float) for name, column in scores.items()}


def _find_header(
    lines: list[str], labels: list[str], file_name: str
) -> tuple[str, list[str], dict[int, list[str]]]:
    """The separator, the first row that names every gene, and the rows under it by number."""
    fewest_missing = labels
    fault = None
    for separator in (",", ";", "\t", SPACES):
        try:
            rows = list(tables.rows(lines, separator))
        except Unreadable as error:  # with the wrong separator, a wide row is one huge cell
            fault = error
            continue
        for place, row in enumerate(rows[:100]):
            header = _spaced_header(lines, place) if separator == SPACES else row
            headings = Headings(header, loose=True)
            missing = [label for label in labels if not headings.places(cell(label))]
            if not missing:
                return separator, header, _below(rows, place)
            fewest_missing = min(fewest_missing, missing, key=len)
    if fault and fewest_missing == labels:
        raise BadInput(f"{file_name} is not a CSV file: {fault}.")
    advice = "It needs a header with a column for each gene, and a cell under each heading."
    raise BadInput(f"{file_name} has no column {fewest_missing[0]}. {advice}")


def _spaced_header(lines: list[str], place: int) -> list[str]:
    """The headings of a line, if they pair with the cells of the next row."""
    below = (line for line in islice(lines, place + 1, None) if not tables.is_rule(line))
    row = next((line for line in below if not tables.is_comment(line)), "")
    return tables.spaced_headings(lines[place], row) or []


def _below(rows: list[list[str]], place: int) -> dict[int, list[str]]:
    """The rows under the header, but for those that repeat it."""
    numbered = enumerate(rows[place + 1 :], place + 2)
    return {line: row for line, row in numbered if len(row) <= 1 or row != rows[place]}


def _is_design(row: list[str], header: list[str], separator: str) -> bool:
    """Whether a row is more than a blank, an underline or a comment."""
    if tables.is_rule(" ".join(row)):
        return False
    if not tables.is_comment(row[0]) or re.match(NO_VALUE, row[0]):
        return True
    return separator != SPACES and len(row) >= len(header)  # its first cell may be a choice


def _column(headings: Headings, label: str, file_name: str) -> int:
    places = headings.places(cell(label))
    if len(places) > 1:
        raise BadInput(f"{file_name} has two columns called {label}.")
    return places[0]


def _number(text: str) -> float | None:
    text = text.replace(",", ".").replace("−", "-")
    try:
        return float(text)
    except ValueError:
        return number_text.number(text)


def _value(text: str, genes: Genes, separator: str, where: str) -> Any:
    """What a cell means for its gene, or the text itself if it means nothing."""
    if genes.kind in ("tree", "grammar"):
        return text.removeprefix("'")
    if genes.kind == "list":
        with contextlib.suppress(ValueError):
            return json.loads(text)
    if genes.kind == "choice":
        for normal in (str, tables.fold):
            matches = [choice for choice in genes.values if normal(cell(choice)) == normal(text)]
            if len(matches) == 1:
                return matches[0]
    number = _number(text)
    if number and tables.may_be_thousands(text, "." if separator == ";" else ","):
        thousands = round(1000 * number)
        has_bounds = genes.kind in ("integer", "real")
        if not has_bounds or genes.low.min() <= thousands <= genes.high.max():
            raise BadInput(f"{where} is {text}, which could mean {number:g} or {thousands}.")
    return text if number is None else number
