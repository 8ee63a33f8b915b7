"""Designs as CSV cells, both ways, with all that a spreadsheet may do to a file."""

import contextlib
import csv
import io
import json
import math
import re
import unicodedata
from pathlib import Path
from typing import Any

import numpy as np

from mpiga.errors import BadInput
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
    try:
        separator, rows, first = _find_header(text, genome.labels, path.name)
    except csv.Error as error:
        raise BadInput(f"{path.name} is not a CSV file: {error}.") from None
    header = rows[first]
    columns = {label: _column(header, label, path.name) for label in genome.labels}
    has_results = {_fold(name) for name in results} <= set(map(_fold, header))
    scores = {name: _column(header, name, path.name) for name in results if has_results}
    designs: dict[str, Any] = {}
    values: dict[str, list[float]] = {name: [] for name in scores}
    for line, row in enumerate(rows[first + 1 :], first + 2):
        if not "".join(row).strip():
            continue
        where = f"{path.name}, row {line}"
        if "".join(row[len(header) :]).strip():
            raise BadInput(
                f"{where} has more cells than the header. Does a comma serve two purposes?"
            )
        row += [""] * len(header)
        design = {}
        for name, genes in genome.parts.items():
            own = [
                _value(row[columns[label]], genes, separator, f"{where}: {label}")
                for label in genes.labels(name)
            ]
            design[name] = own[0] if genes.length is None else own
        designs[where] = design if genome.named else design["x"]
        for name, column in scores.items():
            score = _number(row[column])
            values[name].append(math.nan if score is None else score)
    if not designs:
        raise BadInput(f"{path.name} has a header, but no designs.")
    return designs, {name: np.array(column) for name, column in values.items()}


def _fold(name: str) -> str:
    return "".join(unicodedata.normalize("NFKC", name).split()).casefold().removeprefix("'")


def _find_header(text: str, labels: list[str], name: str) -> tuple[str, list[list[str]], int]:
    """The separator, the rows, and the place among them of the first that names every gene."""
    nearest = labels
    for separator in ",;\t":
        rows = list(csv.reader(io.StringIO(text), delimiter=separator))
        for place, row in enumerate(rows[:100]):
            names = set(map(_fold, row))
            missing = [label for label in labels if _fold(label) not in names]
            if not missing:
                return separator, rows, place
            nearest = min(nearest, missing, key=len)
    raise BadInput(
        f"{name} has no column {nearest[0]}. It needs a header with a column for each gene."
    )


def _column(header: list[str], label: str, name: str) -> int:
    exact = [place for place, title in enumerate(header) if title.strip() == cell(label)]
    places = exact or [place for place, title in enumerate(header) if _fold(title) == _fold(label)]
    if len(places) > 1:
        raise BadInput(f"{name} has two columns called {label}.")
    return places[0]


def _number(text: str) -> float | None:
    try:
        return float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        return None


def _value(text: str, genes: Genes, separator: str, where: str) -> Any:
    """What a cell means for its gene, or the text itself if it means nothing."""
    number = _number(text)
    if genes.kind in ("tree", "grammar"):
        return text.removeprefix("'")
    if genes.kind == "list":
        with contextlib.suppress(ValueError):
            return json.loads(text)
    if genes.kind == "choice":
        for same in (str, _fold):
            if len(found := [v for v in genes.values if same(cell(v)) == same(text)]) == 1:
                return found[0]
    mark = "." if separator == ";" else ","
    if number and re.fullmatch(rf"\s*[-+]?[1-9]\d{{0,2}}[{mark}]\d{{3}}\s*", text):
        thousands = round(1000 * number)
        if (
            genes.kind not in ("integer", "real")
            or genes.low.min() <= thousands <= genes.high.max()
        ):
            raise BadInput(f"{where} is {text}, which could mean {number:g} or {thousands}.")
    return text if number is None else number
