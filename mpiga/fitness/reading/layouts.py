"""What one line of a program's output is, and how a table's rows give the wanted cell."""

import math
import re
from collections import deque

from mpiga.fitness.reading import tables
from mpiga.fitness.reading.number_text import NO_VALUE, NUMBER, Unreadable, excerpt, required_number
from mpiga.fitness.reading.tables import SPACES, Headings, filled, split

_VALUE = re.compile(rf"(?:{NUMBER})(?:,\d+(?:[eE][-+]?\d+)?)?(?:[-+.\d]\S*|[^\W\d_]*,?)")
_NO_VALUE = re.compile(rf"[-+]?(?:{NO_VALUE})\S*")
_TWO_NUMBERS = re.compile(r"\d\)? +\(*(?!\d\d:\d\d)[-+.\d]")  # but not a date and its time
_RUN_TOGETHER = re.compile(r"\d-\d*\.\d|\d\*{3}|\*{3}-?\d")  # Fortran's full fields
_SUMMARY = re.compile(r"(?:total|sum|mean|average):?", re.I)
_ROW_OR_SUMMARY = "which may be a row or a summary. Filter it out, or use pattern"


class Layout:
    """Knows the rows of one table from other lines, and reads the cell at `place` in them."""

    def __init__(self, separator: str, place: int, width: int, first_row: str) -> None:
        self._separator, self._place, self.width = separator, place, width
        are_values = [is_value(cell) for cell in self.cells(first_row)]
        self._is_labelled = not are_values[0]  # its rows begin with a word
        self._is_numeric = separator == SPACES and all(are_values)
        self._recent: deque[str] = deque(maxlen=5)  # the latest cells of the column

    def cells(self, line: str) -> list[str]:
        return split(line, self._separator)

    def fits(self, cells: list[str]) -> bool:
        return filled(cells) <= self.width <= len(cells)

    def is_row(self, line: str, is_parted: bool) -> bool:
        """Whether a line is meant as a row, even a damaged one. `is_parted`: after a blank line."""
        cells = self.cells(line)
        if not filled(cells):
            return True
        if self._is_labelled:
            is_alike = self.fits(cells) and any(map(is_value, cells))
            is_apart = is_parted and self._separator == SPACES
            if is_alike and (is_apart or _SUMMARY.fullmatch(cells[0])):
                raise Unreadable(f"found {excerpt(line)}, {_ROW_OR_SUMMARY}")
            return is_alike or not is_parted
        if not cells[0] or is_value(cells[0]) or re.match(r"[-+.]*(?:\d|$)", cells[0]):
            return True
        if not self.fits(cells):
            return False
        if _is_missing(cells[0]):
            return True
        is_alike = self._separator != SPACES or all(map(is_value, cells[1:] or cells))
        if is_alike and not is_parted:
            raise Unreadable(f"found {excerpt(line)}, {_ROW_OR_SUMMARY}")
        return False

    def may_be_row(self, line: str, is_heading: bool) -> bool:
        """Whether the text just above the first row may itself be a damaged row."""
        cells = self.cells(line)
        if not cells or tables.is_comment(line) or not self.fits(cells):
            return False
        if self._is_labelled:
            return not is_heading or _is_missing(cells[self._place])
        return is_value(cells[0])

    def value(self, row: str, spice: bool) -> float | None:
        """The number in a row, or None for a spreadsheet's empty row."""
        cells = self.cells(row)
        if not filled(cells):
            return None
        if not self.fits(cells) or self._is_unlike(cells):
            raise Unreadable(f"found {excerpt(row)}, a row that is cut short or unlike the others")
        cell = cells[self._place]
        if row.endswith(cell) and self._is_cut(cell):
            raise Unreadable(f"found {excerpt(row)}, a row that is cut short")
        self._recent.append(cell)
        text = tables.with_point(cell, self._separator) if "," in cell else cell
        return required_number(text, spice)

    def plain_value(self, line: str) -> float | None:
        """The number in a line that is surely a row of plain numbers, or else None.

        Most lines are, and telling each from headings, comments and text takes ten times as long.
        """
        cells = line.split(None if self._separator == SPACES else self._separator)
        if len(cells) != self.width or line[-1] != "\n" or '"' in line or "_" in line:
            return None
        try:
            float(cells[0])
            value = float(cells[self._place])
        except ValueError:
            return None
        if not math.isfinite(value) or self._is_labelled or self._is_unlike(cells):
            return None
        self._recent.append(cells[self._place])
        return value

    def _is_unlike(self, cells: list[str]) -> bool:
        """Whether a row has a number for its label, or is a sentence like "17 iterations done"."""
        if self._is_labelled:
            return self._separator == SPACES and bool(re.fullmatch(NUMBER, cells[0]))
        return self._is_numeric and len(cells) > 1 and cells[1].isalpha() and not is_value(cells[1])

    def _is_cut(self, cell: str) -> bool:
        """Whether the file's last cell lacks digits that a fixed format gave all those above it."""
        if re.search(r"[eEdD][-+]\d\d", cell):
            return False
        lengths = {len(above.strip().partition(".")[2]) for above in self._recent}
        return len(lengths) == 1 and max(3, len(cell.partition(".")[2])) < min(lengths) < 15

    def locate(self, line: str) -> tuple[int, int]:
        start = end = 0
        for cell in self.cells(line)[: self._place + 1]:
            start = max(line.find(cell, end), end)
            end = start + len(cell)
        return start, end


def by_heading(name: str, heading: str, row: str) -> Layout | None:
    """The layout for the column with this name, or None if the heading line has no such column."""
    choices = list(tables.headings(heading, row))
    for separator, titles in choices:
        places = Headings(titles).places(name)
        if len(places) > 1:
            raise Unreadable(f"several columns have that heading. Write column = {places[0] + 1}")
        if places:
            return Layout(separator, places[0], len(titles), row)
        if separator not in (SPACES, "\t"):
            break
    if not choices or Headings(cells_of(heading)).places(name):
        fault = f"found {excerpt(row)}, whose cells do not pair with the headings"
        raise Unreadable(f"{fault}. Give the column's number in that row")
    return None


def by_number(column: int, heading: str, row: str) -> Layout:
    """The layout for a column that is counted from 1."""
    separator = separator_of(row)
    cells = split(row, separator)
    titles = split(heading, separator)
    is_heading = len(titles) > 1 or len(heading.split()) == 1
    if separator == "," and is_heading and filled(cells) > len(titles) and "." not in row:
        fault = f"found {excerpt(row)}, with more cells than headings"
        raise Unreadable(f"{fault}. Has it decimal commas?")
    if any(map(_RUN_TOGETHER.search, cells[:column])):
        raise Unreadable(f"found {excerpt(row)}, whose cells run together. Use pattern")
    width = max(filled(cells), min(filled(titles), len(cells)))
    if column > width:
        raise Unreadable(f"found {excerpt(row)}, which has only {width} cells")
    return Layout(separator, column - 1, width, row)


def separator_of(line: str) -> str:
    """The separator of a line that is seen by itself."""
    if " " in line.strip() and "\t" not in line.strip():
        line = line.strip()  # its tabs only indent it
    for separator in tables.SEPARATORS[:-1]:
        if separator in line:
            cells = split(line, separator)
            if len(cells) > 1 and not any(map(_TWO_NUMBERS.search, cells)):
                return separator
    return SPACES


def is_value(cell: str) -> bool:
    """Whether a cell holds a number, or what is printed in place of one."""
    is_word = cell.lower().startswith(("error", "failed", "diverged"))  # as likely a heading
    return bool(_VALUE.fullmatch(cell) or (_NO_VALUE.fullmatch(cell) and not is_word))


def is_numbers(cells: list[str], labelled: bool = False) -> bool:
    """Whether cells are mostly numbers. If `labelled`, the first may be a word."""
    cells = [cell for cell in cells if cell]
    if not cells or not (labelled or is_value(cells[0])):
        return False
    values = [cell for cell in cells if is_value(cell) or _NO_VALUE.fullmatch(cell)]
    return 2 * len(values) >= len(cells) and any(map(is_value, values))


def is_assignment(line: str) -> bool:
    return bool(re.search(r"[=:]\s+[-+]?\.?\d|\s=\s", line))


def _is_missing(cell: str) -> bool:
    return not cell or bool(_NO_VALUE.fullmatch(cell))


def cells_of(line: str) -> list[str]:
    """The cells of a line that is seen by itself."""
    return split(line, separator_of(line))
