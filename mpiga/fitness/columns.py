"""Read a column of the tables in a program's output, among whatever else it prints."""

import math
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from mpiga.fitness import tables
from mpiga.fitness.number_text import NO_VALUE, NUMBER, Reading, Unreadable, found, required_number
from mpiga.fitness.tables import SPACES, Headings, filled, is_comment, is_rule, split
from mpiga.fitness.text_files import LONGEST_LINE, lines, plain

_VALUE = re.compile(rf"(?:{NUMBER})(?:,\d+(?:[eE][-+]?\d+)?)?(?:[-+.\d]\S*|[^\W\d_]*,?)")
_NO_VALUE = re.compile(rf"[-+]?(?:{NO_VALUE})\S*")
_REMARK = re.compile(r"\W*(?:warning|note|info)\b", re.I)
_HEADING_LINES = 8  # the most lines of text between a label and its table


@dataclass
class Layout:
    """Where the wanted cell is in each row of one table."""

    separator: str
    place: int
    width: int
    is_labelled: bool  # its rows begin with a word

    def fits(self, cells: list[str]) -> bool:
        return filled(cells) <= self.width <= len(cells)

    def locate(self, line: str) -> tuple[int, int]:
        start = end = 0
        for cell in split(line, self.separator)[: self.place + 1]:
            start = max(line.find(cell, end), end)
            end = start + len(cell)
        return start, end


class ColumnReader:
    """Follows a column, given by heading or by number, through the lines of a file.

    With `label_at`, the byte at which a label's line starts, it reads only the table under that.
    """

    def __init__(self, column: str | int, spice: bool, label_at: int | None = None) -> None:
        self._column, self._spice = column, spice
        self._offset, self._has_label = label_at or 0, label_at is not None
        self._layout: Layout | None = None  # of the latest table
        self._heading = ""  # that table's
        self._next_heading = ""  # one that no row has followed yet
        self._text = ""  # the latest line that is no row
        self._text_lines = 0  # how many of those there have been since the last row
        self._is_open = False  # whether a row here would belong to the latest table
        self._is_parted = False  # whether a blank line has come since the last row
        self._is_elsewhere = False  # whether the rows here are another table's
        self._is_done = False
        self._recent: deque[str] = deque(maxlen=5)  # the latest cells of the column

    def read(self, path: Path) -> Iterator[Reading]:
        """Every cell of the column. There is at least one, or it fails."""
        running: Layout | None = None  # set while plain rows follow one another
        for below, line in enumerate(lines(path, self._offset)):
            value = self._quick_value(line, running) if running else None
            if value is None:
                line = plain(line)
                value = self._value(line, is_label=self._has_label and not below)
                running = self._layout if value is not None else None
                if self._is_done:
                    break
            if running and value is not None:
                yield Reading(value, line, running.locate, self._offset, below)
        if self._lacks_rows():
            raise Unreadable("its last table has no rows")
        if not self._layout:
            hint = "" if isinstance(self._column, int) else " with that heading"
            raise Unreadable(f"found no table{hint}")

    def _quick_value(self, line: str, layout: Layout) -> float | None:
        """The value in a row that is as plain as most are. Any other line needs `_value`."""
        cells = line.split(None if layout.separator == SPACES else layout.separator)
        if len(cells) != layout.width or line[-1] != "\n" or '"' in line or "_" in line:
            return None
        try:
            float(cells[0])
            value = float(cells[layout.place])
        except ValueError:
            return None
        self._recent.append(cells[layout.place])
        return value if math.isfinite(value) and not layout.is_labelled else None

    def _value(self, line: str, is_label: bool) -> float | None:
        """The value in a line if it is a row of the column's table, or else None."""
        if len(line) >= LONGEST_LINE:
            if self._next_heading or (self._is_open and self._is_row(line[:1000])):
                raise Unreadable(f"a row is longer than {LONGEST_LINE:,} characters")
            line = line[:1000]
        if is_rule(line):
            self._is_parted = True
        elif self._is_heading(line):
            self._is_done = self._has_label and bool(self._layout) and not self._is_open
            self._next_heading, self._text = "" if self._is_done else line, line
        elif is_label or (is_comment(line) and not _NO_VALUE.match(line.lstrip())):
            self._pass_comment(line)
        elif self._next_heading and self._is_first_row(line):
            return self._begin_table(self._next_heading, line)
        elif self._next_heading and self._is_unit_line(line):
            self._text = line
        elif self._is_open and self._is_row(line):
            return self._cell(line)
        elif not _REMARK.match(line):
            return self._outside_table(line)
        return None

    def _is_heading(self, line: str) -> bool:
        if isinstance(self._column, int):
            return bool(self._heading) and line.split() == self._heading.split()
        word = re.escape(" ".join(tables.uncommented(self._column).split())).replace(r"\ ", r"\s+")
        if not re.search(rf"(?<!\w){word}(?![\w(])", line):
            return False
        if self._is_open and self._layout and self._layout.fits(self._cells(line)):
            return not any(map(_is_value, self._cells(line)))
        cells = split(tables.uncommented(line), _separator(line))
        return not _is_value(cells[0] if cells else "") and not _is_assignment(line)

    def _pass_comment(self, line: str) -> None:
        """A comment is skipped, unless it is the heading of another table."""
        words = split(tables.uncommented(line), _separator(line))
        if self._is_open and self._layout:
            self._is_done = self._is_parted and self._has_label
            is_heading = len(words) >= self._layout.width and not any(map(_is_value, words))
            self._is_open = not (is_heading and is_comment(self._heading))
        self._text = line if words else self._text

    def _is_first_row(self, line: str) -> bool:
        """Whether the line under a heading is a row, and the heading so no mere sentence."""
        cells = split(line, _separator(line))
        if _is_numbers(cells):
            return True
        return any(map(_is_value, cells)) and any(tables.headings(self._next_heading, line))

    def _is_unit_line(self, line: str) -> bool:
        """Whether the line under a heading holds its units, or its second line."""
        separator = _separator(line)
        cells = split(line, separator)
        if any(map(_is_value, cells)):
            return False
        if separator != SPACES:
            return separator in self._next_heading
        return len(cells) < len(self._next_heading.split()) - 1 or bool(re.search(r"[(\[/]", line))

    def _cells(self, line: str) -> list[str]:
        return split(line, self._layout.separator if self._layout else SPACES)

    def _is_row(self, line: str) -> bool:
        """Whether a line is meant as a row of the latest table, be it whole or damaged."""
        assert self._layout
        cells = self._cells(line)
        if not filled(cells):
            return True
        if self._layout.is_labelled:
            return not self._is_parted or (self._layout.fits(cells) and any(map(_is_value, cells)))
        return not cells[0] or _is_value(cells[0]) or line.strip() in ("-", "+", ".")

    def _outside_table(self, line: str) -> float | None:
        """Take note of text, or of a row that no wanted heading stands over."""
        cells = split(line, _separator(line))
        if self._lacks_rows():
            raise Unreadable(f"{found(line)} in place of a table's rows")
        layout, self._next_heading = self._layout, ""  # it was a sentence with the column's name
        if self._is_open and self._has_label and self._is_parted:
            self._is_done = True
        self._is_open = False
        if _is_assignment(line) or not _is_numbers(cells, labelled=not layout):
            self._pass_text(line, cells)
        elif isinstance(self._column, int) and not layout:
            return self._begin_table(self._text, line)
        elif layout and not self._is_elsewhere and not self._is_done:
            self._check_is_another_table(line, layout)
        return None

    def _lacks_rows(self) -> bool:
        """Whether the table has begun anew, and no row has followed."""
        return bool(self._heading) and self._next_heading == self._heading and not self._is_open

    def _pass_text(self, line: str, cells: list[str]) -> None:
        self._text, self._is_elsewhere = line, False
        self._text_lines += 1
        if self._has_label and not self._layout and isinstance(self._column, int):
            is_next_title = any(re.fullmatch(NUMBER, cell) for cell in cells)
            if is_next_title or self._text_lines > _HEADING_LINES:
                raise Unreadable(f"{found(line)} in place of a table")

    def _check_is_another_table(self, row: str, layout: Layout) -> None:
        """Fail for rows after the table's end that may be more of it."""
        if isinstance(self._column, int) and not self._has_label:
            raise Unreadable("it has several tables. Add after, or give the column's heading")
        has_heading = not any(map(_is_value, self._text.split())) and any(
            tables.headings(self._text, row)
        )
        if layout.fits(self._cells(row)) and not has_heading:
            raise Unreadable(f"{found(self._text)} between rows. Filter it out, or use pattern")
        self._is_elsewhere, self._is_done = True, self._has_label

    def _begin_table(self, heading: str, row: str) -> float | None:
        self._next_heading = ""
        choice: tuple[str, int, int] | None
        if isinstance(self._column, int):
            choice = _numbered(self._column, heading, row)
        else:
            choice = _named(self._column, heading, row)
        if not choice:
            self._is_open, self._is_elsewhere = False, True
            return None
        is_labelled = not _is_value(split(row, choice[0])[0])
        self._layout, self._heading = Layout(*choice, is_labelled), heading
        if self._may_be_row(self._text):
            raise Unreadable(f"{found(self._text)}, which may be a row without a number")
        self._is_open, self._is_elsewhere = True, False
        self._recent.clear()
        return self._cell(row)

    def _may_be_row(self, line: str) -> bool:
        """Whether the text just above a table's first row may itself be a damaged row."""
        assert self._layout
        cells = self._cells(line)
        if not cells or is_comment(line) or not self._layout.fits(cells):
            return False
        cell = cells[self._layout.place]
        if self._layout.is_labelled:
            return line != self._heading or not cell or bool(_NO_VALUE.fullmatch(cell))
        return _is_value(cells[0])

    def _cell(self, row: str) -> float | None:
        layout, cells = self._layout, self._cells(row)
        assert layout
        if not filled(cells):  # a spreadsheet's empty row
            return None
        if not layout.fits(cells) or (layout.is_labelled and _is_numbered(cells, layout)):
            raise Unreadable(f"{found(row)}, a row that is cut short or unlike the others")
        cell = cells[layout.place]
        if row.endswith(cell) and _is_cut(cell, self._recent):
            raise Unreadable(f"{found(row)}, a row that is cut short")
        self._recent.append(cell)
        self._is_parted, self._text_lines = False, 0
        text = tables.with_point(cell, layout.separator) if "," in cell else cell
        return required_number(text, self._spice)


def _named(name: str, heading: str, row: str) -> tuple[str, int, int] | None:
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
    if not choices or Headings(split(heading, _separator(heading))).places(name):
        raise Unreadable(
            f"{found(row)}, whose cells do not pair with the headings. Give the column's number"
        )
    return None


def _numbered(column: int, heading: str, row: str) -> tuple[str, int, int]:
    """The separator, the place and the row's width for a column counted from 1."""
    separator = _separator(row)
    cells = split(row, separator)
    titles = split(heading, separator)
    is_heading = len(titles) > 1 or len(heading.split()) == 1
    if separator == "," and is_heading and filled(cells) > len(titles) and "." not in row:
        raise Unreadable(f"{found(row)}, with more cells than headings. Has it decimal commas?")
    width = max(filled(cells), min(filled(titles), len(cells)))
    if column > width:
        raise Unreadable(f"{found(row)}, which has only {width} cells")
    return separator, column - 1, width


def _separator(line: str) -> str:
    """The separator of a line that is seen by itself."""
    for separator in tables.SEPARATORS[:-1]:
        if separator in line:
            cells = split(line, separator)
            if len(cells) > 1 and not any(re.search(r"\d\)? +\(*[-+.\d]", cell) for cell in cells):
                return separator
    return SPACES


def _is_value(cell: str) -> bool:
    """Whether a cell holds a number, or what is printed in place of one."""
    is_word = cell.lower().startswith(("error", "failed", "diverged"))  # as likely a heading
    return bool(_VALUE.fullmatch(cell) or (_NO_VALUE.fullmatch(cell) and not is_word))


def _is_numbers(cells: list[str], labelled: bool = False) -> bool:
    """Whether cells are mostly numbers. If `labelled`, the first may be a word."""
    cells = [cell for cell in cells if cell]
    if not cells or not (labelled or _is_value(cells[0])):
        return False
    values = [cell for cell in cells if _is_value(cell) or _NO_VALUE.fullmatch(cell)]
    return 2 * len(values) >= len(cells) and any(map(_is_value, values))


def _is_numbered(cells: list[str], layout: Layout) -> bool:
    """Whether a row begins with a number, which shows that the first was a title and no row."""
    return layout.separator == SPACES and bool(re.fullmatch(NUMBER, cells[0]))


def _is_assignment(line: str) -> bool:
    return bool(re.search(r"[=:]\s+[-+]?\.?\d|\s=\s", line))


def _is_cut(cell: str, above: deque[str]) -> bool:
    """Whether the file's last cell lacks digits that a fixed format gave all those above it."""
    lengths = {len(text.strip().partition(".")[2]) for text in above}
    return len(lengths) == 1 and max(3, len(cell.partition(".")[2])) < min(lengths) < 15
