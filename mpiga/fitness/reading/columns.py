"""Read a column of the tables in a program's output, among whatever else it prints."""

import math
import re
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from mpiga.fitness.reading import tables
from mpiga.fitness.reading.layouts import (
    Layout,
    by_heading,
    by_number,
    cells_of,
    is_assignment,
    is_cut,
    is_missing,
    is_numbers,
    is_value,
    separator_of,
)
from mpiga.fitness.reading.number_text import NUMBER, Reading, Unreadable, found, required_number
from mpiga.fitness.reading.tables import SPACES, filled, is_comment, is_rule, split
from mpiga.fitness.reading.text_files import LONGEST_LINE, lines, plain

_REMARK = re.compile(r"\W*(?:warning|note|info)\b", re.I)
_UNITS = re.compile(r"(?:\s*(?:\([^()]*\)|\[[^\[\]]*\]|-(?!\S)))+\s*")
_SUMMARY = re.compile(r"(?:total|sum|mean|average):?", re.I)
_ROW_OR_SUMMARY = "which may be a row or a summary. Filter it out, or use pattern"
_WIDEST_FIELD = 30  # characters
_HEADING_LINES = 8  # the most lines of text between a label and its table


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
        self._is_parted = False  # whether a blank line has come since the last row or heading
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
            hint = "" if isinstance(self._column, int) else " just under exactly that heading"
            raise Unreadable(f"found no table of numbers{hint}")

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
        if not math.isfinite(value) or layout.is_labelled or layout.is_sentence(cells):
            return None
        self._recent.append(cells[layout.place])
        return value

    def _value(self, line: str, is_label: bool) -> float | None:
        """The value in a line if it is a row of the column's table, or else None."""
        if len(line) >= LONGEST_LINE:
            return self._pass_long_line(line[:1000])
        if is_rule(line) or self._is_banner(line):
            self._is_parted = True
        elif self._is_heading(line):
            self._is_done = self._has_label and bool(self._layout) and not self._is_open
            self._next_heading, self._text = "" if self._is_done else line, line
            self._is_parted = False
        elif is_label or self._is_comment(line):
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

    def _pass_long_line(self, start: str) -> float | None:
        """A line too long to split is text, or fails the call if it may be a row."""
        cells = cells_of(start)
        may_begin = isinstance(self._column, int) and is_numbers(cells, labelled=True)
        if may_begin or self._next_heading or (self._is_open and self._is_row(start)):
            raise Unreadable(f"a row is longer than {LONGEST_LINE:,} characters")
        self._is_open = False
        return None

    def _is_banner(self, line: str) -> bool:
        """Whether a line of stars is an ornament, and no row of numbers that overflowed."""
        if line.strip().strip("*") or (self._is_open and not self._is_parted):
            return False
        return len(line.strip()) > _WIDEST_FIELD or bool(self._layout and self._layout.width > 1)

    def _is_heading(self, line: str) -> bool:
        if isinstance(self._column, int):
            return bool(self._heading) and line.split() == self._heading.split()
        word = re.escape(" ".join(tables.uncommented(self._column).split())).replace(r"\ ", r"\s+")
        if not re.search(rf"(?<!\w){word}(?![\w(])", line):
            return False
        if self._is_open and self._layout and self._layout.fits(self._cells(line)):
            return not any(map(is_value, self._cells(line)))
        cells = cells_of(tables.uncommented(line))
        is_sentence = is_assignment(line) or line.rstrip().endswith(("!", "..."))
        return not is_value(cells[0] if cells else "") and not is_sentence

    def _is_comment(self, line: str) -> bool:
        """A row that begins with #DIV/0! or #### is none."""
        if not is_comment(line):
            return False
        cells = cells_of(line)
        is_in_table = self._is_open or bool(self._next_heading)
        return not (is_in_table and is_numbers(cells))

    def _pass_comment(self, line: str) -> None:
        """A comment is skipped, unless it is the heading of another table."""
        words = cells_of(tables.uncommented(line))
        if self._is_open and self._layout:
            self._is_done = self._is_parted and self._has_label
            is_heading = len(words) >= self._layout.width and not any(map(is_value, words))
            is_alike = is_comment(self._heading) or words[:1] == cells_of(self._heading)[:1]
            self._is_open = not (is_heading and is_alike)
        self._text = line if words else self._text

    def _is_first_row(self, line: str) -> bool:
        """Whether the line under a heading is a row, and the heading so no mere sentence."""
        cells = cells_of(line)
        if is_numbers(cells):
            return True
        if is_assignment(line):
            return False
        if separator_of(line) == SPACES and not (
            is_value(cells[0]) or is_numbers(cells, labelled=True)
        ):
            return False  # a sentence
        return any(map(is_value, cells)) and any(tables.headings(self._next_heading, line))

    def _is_unit_line(self, line: str) -> bool:
        """Whether the line under a heading holds its units, or its second line."""
        separator = separator_of(line)
        cells = split(line, separator)
        if self._is_parted or any(map(is_value, cells)):
            return False
        if separator != SPACES:
            return separator in self._next_heading
        return len(cells) < len(self._next_heading.split()) or bool(_UNITS.fullmatch(line))

    def _cells(self, line: str) -> list[str]:
        return split(line, self._layout.separator if self._layout else SPACES)

    def _is_row(self, line: str) -> bool:
        """Whether a line is meant as a row of the latest table, be it whole or damaged."""
        assert self._layout
        cells = self._cells(line)
        if not filled(cells):
            return True
        if self._layout.is_labelled:
            is_alike = self._layout.fits(cells) and any(map(is_value, cells))
            is_apart = self._is_parted and self._layout.separator == SPACES
            if is_alike and (is_apart or _SUMMARY.fullmatch(cells[0])):
                raise Unreadable(f"{found(line)}, {_ROW_OR_SUMMARY}")
            return is_alike or not self._is_parted
        if not cells[0] or is_value(cells[0]) or re.match(r"[-+.]*(?:\d|$)", cells[0]):
            return True
        if not self._layout.fits(cells):
            return False
        if is_missing(cells[0]):
            return True
        is_alike = self._layout.separator != SPACES or all(map(is_value, cells[1:] or cells))
        if is_alike and not self._is_parted:
            raise Unreadable(f"{found(line)}, {_ROW_OR_SUMMARY}")
        return False

    def _outside_table(self, line: str) -> float | None:
        """Take note of text, or of a row that no wanted heading stands over."""
        cells = cells_of(line)
        if self._lacks_rows():
            raise Unreadable(f"{found(line)} in place of a table's rows")
        layout, self._next_heading = self._layout, ""  # it was a sentence with the column's name
        if self._is_open and self._has_label and self._is_parted:
            self._is_done = True
        self._is_open = False
        if is_assignment(line) or not is_numbers(cells, labelled=not layout):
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
        words = self._text.split()
        is_alike = words[:1] == self._heading.split()[:1]
        is_paired = any(tables.headings(self._text, row))
        has_heading = (is_alike or is_paired) and not any(map(is_value, words))
        if layout.fits(self._cells(row)) and not has_heading:
            raise Unreadable(f"{found(self._text)} between rows. Filter it out, or use pattern")
        self._is_elsewhere, self._is_done = True, self._has_label

    def _begin_table(self, heading: str, row: str) -> float | None:
        self._next_heading = ""
        choice: tuple[str, int, int] | None
        if isinstance(self._column, int):
            choice = by_number(self._column, heading, row)
        else:
            choice = by_heading(self._column, heading, row)
        if not choice:
            self._is_open, self._is_elsewhere = False, True
            return None
        values = [is_value(cell) for cell in split(row, choice[0])]
        is_numeric = choice[0] == SPACES and all(values)
        self._layout, self._heading = Layout(*choice, not values[0], is_numeric), heading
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
            return line != self._heading or is_missing(cell)
        return is_value(cells[0])

    def _cell(self, row: str) -> float | None:
        layout, cells = self._layout, self._cells(row)
        assert layout
        if not filled(cells):  # a spreadsheet's empty row
            return None
        if not layout.fits(cells) or layout.is_unlike(cells):
            raise Unreadable(f"{found(row)}, a row that is cut short or unlike the others")
        cell = cells[layout.place]
        if row.endswith(cell) and is_cut(cell, self._recent):
            raise Unreadable(f"{found(row)}, a row that is cut short")
        self._recent.append(cell)
        self._is_parted, self._text_lines = False, 0
        text = tables.with_point(cell, layout.separator) if "," in cell else cell
        return required_number(text, self._spice)
