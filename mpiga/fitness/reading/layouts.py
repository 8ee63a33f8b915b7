"""What one line of a program's output is, and where a table's rows have the wanted cell."""

import re
from collections import deque
from dataclasses import dataclass

from mpiga.fitness.reading import tables
from mpiga.fitness.reading.number_text import NO_VALUE, NUMBER, Unreadable, found
from mpiga.fitness.reading.tables import SPACES, Headings, filled, split

_VALUE = re.compile(rf"(?:{NUMBER})(?:,\d+(?:[eE][-+]?\d+)?)?(?:[-+.\d]\S*|[^\W\d_]*,?)")
_NO_VALUE = re.compile(rf"[-+]?(?:{NO_VALUE})\S*")
_TWO_NUMBERS = re.compile(r"\d\)? +\(*(?!\d\d:\d\d)[-+.\d]")  # but not a date and its time
_RUN_TOGETHER = re.compile(r"\d-\d*\.\d|\d\*{3}|\*{3}-?\d")  # Fortran's full fields


@dataclass
class Layout:
    """Where the wanted cell is in each row of one table."""

    separator: str
    place: int
    width: int
    is_labelled: bool  # its rows begin with a word
    is_numeric: bool  # spaces separate its cells, and its first row has no words

    def fits(self, cells: list[str]) -> bool:
        return filled(cells) <= self.width <= len(cells)

    def is_sentence(self, cells: list[str]) -> bool:
        """Whether a line only begins like a row of numbers, as "17 iterations done" does."""
        return self.is_numeric and len(cells) > 1 and cells[1].isalpha() and not is_value(cells[1])

    def is_unlike(self, cells: list[str]) -> bool:
        """Whether a row has a word where the first had a number, or a number for its label."""
        if self.is_labelled:
            return self.separator == SPACES and bool(re.fullmatch(NUMBER, cells[0]))
        return self.is_sentence(cells)

    def locate(self, line: str) -> tuple[int, int]:
        start = end = 0
        for cell in split(line, self.separator)[: self.place + 1]:
            start = max(line.find(cell, end), end)
            end = start + len(cell)
        return start, end


def by_heading(name: str, heading: str, row: str) -> tuple[str, int, int] | None:
    """The separator, the place and the row's width for a heading, or None if it is not there."""
    choices = [*tables.headings(heading, row)]
    for separator, titles in choices:
        places = Headings(titles).places(name)
        if len(places) > 1:
            raise Unreadable(f"several columns have that heading. Write column = {places[0] + 1}")
        if places:
            return separator, places[0], len(titles)
        if separator != SPACES and separator != "\t":
            break
    if not choices or Headings(cells_of(heading)).places(name):
        raise Unreadable(
            f"{found(row)}, whose cells do not pair with the headings. "
            "Give the column's number in that row"
        )
    return None


def by_number(column: int, heading: str, row: str) -> tuple[str, int, int]:
    """The separator, the place and the row's width for a column counted from 1."""
    separator = separator_of(row)
    cells = split(row, separator)
    titles = split(heading, separator)
    is_heading = len(titles) > 1 or len(heading.split()) == 1
    if separator == "," and is_heading and filled(cells) > len(titles) and "." not in row:
        raise Unreadable(f"{found(row)}, with more cells than headings. Has it decimal commas?")
    if any(map(_RUN_TOGETHER.search, cells[:column])):
        raise Unreadable(f"{found(row)}, whose cells run together. Use pattern")
    width = max(filled(cells), min(filled(titles), len(cells)))
    if column > width:
        raise Unreadable(f"{found(row)}, which has only {width} cells")
    return separator, column - 1, width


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


def is_cut(cell: str, above: deque[str]) -> bool:
    """Whether the file's last cell lacks digits that a fixed format gave all those above it."""
    if re.search(r"[eEdD][-+]\d\d", cell):
        return False
    lengths = {len(text.strip().partition(".")[2]) for text in above}
    return len(lengths) == 1 and max(3, len(cell.partition(".")[2])) < min(lengths) < 15


def is_missing(cell: str) -> bool:
    """Whether a cell is empty, or says that there is no number."""
    return not cell or bool(_NO_VALUE.fullmatch(cell))


def cells_of(line: str) -> list[str]:
    """The cells of a line that is seen by itself."""
    return split(line, separator_of(line))
