"""Read a column of the tables in a program's output, among whatever else it prints."""

import re
from collections.abc import Iterator
from pathlib import Path

from mpiga.fitness.reading import layouts, tables
from mpiga.fitness.reading.layouts import Layout, cells_of, is_assignment, is_numbers, is_value
from mpiga.fitness.reading.number_text import NUMBER, Reading, Unreadable, excerpt
from mpiga.fitness.reading.tables import SPACES, is_comment, is_rule
from mpiga.fitness.reading.text_files import LONGEST_LINE, lines, plain

_REMARK = re.compile(r"\W*(?:warning|note|info)\b", re.I)
_UNITS = re.compile(r"(?:\s*(?:\([^()]*\)|\[[^\[\]]*\]|-(?!\S)))+\s*")
_WIDEST_FIELD = 30  # characters
_HEADING_LINES = 8  # the most lines of text between a label and its table


class ColumnReader:
    """Follows a column, given by heading or by number, through the lines of a file.

    With `label_at`, the byte at which a label's line starts, it reads only the table under that.
    """

    def __init__(self, column: str | int, spice: bool, label_at: int | None = None) -> None:
        self._column, self._spice = column, spice
        self._offset = label_at or 0
        self._has_label = label_at is not None
        self._latest: Layout | None = None  # the latest table
        self._open: Layout | None = None  # the same, while a row here would belong to it
        self._heading = ""  # the latest table's
        self._next_heading = ""  # one that no row has followed yet
        self._text = ""  # the latest line that is no row
        self._text_lines = 0  # how many of those have come before the first table
        self._is_parted = False  # whether a blank line has come since the last row or heading
        self._is_elsewhere = False  # whether the rows here are another table's
        self._is_done = False

    def read(self, path: Path) -> Iterator[Reading]:
        """Every cell of the column. There is at least one, or it fails."""
        above: Layout | None = None  # set if the line above was a row
        for number, line in enumerate(lines(path, self._offset)):
            value = above.plain_value(line) if above else None
            if value is None:
                line = plain(line)
                value = self._value(line, is_label=self._has_label and number == 0)
                above = self._latest if value is not None else None
                if self._is_done:
                    break
            if above and value is not None:
                yield Reading(value, line, above.locate, self._offset, number)
        if self._lacks_rows():
            raise Unreadable("its last table has no rows")
        if not self._latest:
            hint = "" if isinstance(self._column, int) else " just under exactly that heading"
            raise Unreadable(f"found no table of numbers{hint}")

    def _value(self, line: str, is_label: bool) -> float | None:
        """The value in a line if it is a row of the column's table, or else None."""
        if len(line) >= LONGEST_LINE:
            self._pass_long_line(line[:1000])
        elif is_rule(line) or self._is_banner(line):
            self._is_parted = True
        elif self._is_heading(line):
            self._is_done = self._has_label and bool(self._latest) and not self._open
            self._next_heading = "" if self._is_done else line
            self._text = line
            self._is_parted = False
        elif is_label or self._is_comment(line):
            self._pass_comment(line)
        elif self._next_heading and self._is_first_row(line):
            return self._begin_table(self._next_heading, line)
        elif self._next_heading and self._is_unit_line(line):
            self._text = line
        elif self._open and self._open.is_row(line, self._is_parted):
            return self._read_row(line, self._open)
        elif not _REMARK.match(line):
            return self._outside_table(line)
        return None

    def _pass_long_line(self, start: str) -> None:
        """Take a line that is too long to split for text, or fail if it may be a row."""
        is_numeric = isinstance(self._column, int) and is_numbers(cells_of(start), labelled=True)
        may_begin = is_numeric or self._next_heading
        if may_begin or (self._open and self._open.is_row(start, self._is_parted)):
            raise Unreadable(f"a row is longer than {LONGEST_LINE:,} characters")
        self._open = None

    def _is_banner(self, line: str) -> bool:
        """Whether a line of stars is an ornament, and no row of numbers that overflowed."""
        if line.strip().strip("*") or (self._open and not self._is_parted):
            return False
        return len(line.strip()) > _WIDEST_FIELD or bool(self._latest and self._latest.width > 1)

    def _is_heading(self, line: str) -> bool:
        if isinstance(self._column, int):
            return bool(self._heading) and line.split() == self._heading.split()
        name = r"\s+".join(map(re.escape, tables.uncommented(self._column).split()))
        if not re.search(rf"(?<!\w){name}(?![\w(])", line):
            return False
        if self._open and self._open.fits(self._open.cells(line)):
            return not any(map(is_value, self._open.cells(line)))
        cells = cells_of(tables.uncommented(line))
        is_sentence = is_assignment(line) or line.rstrip().endswith(("!", "..."))
        return not (cells and is_value(cells[0])) and not is_sentence

    def _is_comment(self, line: str) -> bool:
        """Whether a line is a comment, and no row that begins with #DIV/0! or ####."""
        is_in_table = self._open or self._next_heading
        return is_comment(line) and not (is_in_table and is_numbers(cells_of(line)))

    def _pass_comment(self, line: str) -> None:
        """Skip a comment, but close the table if it is the heading of another."""
        words = cells_of(tables.uncommented(line))
        if self._open:
            self._is_done = self._is_parted and self._has_label
            is_heading = len(words) >= self._open.width and not any(map(is_value, words))
            is_alike = is_comment(self._heading) or words[:1] == cells_of(self._heading)[:1]
            if is_heading and is_alike:
                self._open = None
        if words:
            self._text = line

    def _is_first_row(self, line: str) -> bool:
        """Whether the line under a heading is a row, and the heading so no mere sentence."""
        cells = cells_of(line)
        if is_numbers(cells):
            return True
        if is_assignment(line):
            return False
        is_spaced = layouts.separator_of(line) == SPACES
        if is_spaced and not is_value(cells[0]) and not is_numbers(cells, labelled=True):
            return False  # a sentence
        return any(map(is_value, cells)) and any(tables.headings(self._next_heading, line))

    def _is_unit_line(self, line: str) -> bool:
        """Whether the line under a heading holds its units, or its second line."""
        cells = cells_of(line)
        if self._is_parted or any(map(is_value, cells)):
            return False
        separator = layouts.separator_of(line)
        if separator != SPACES:
            return separator in self._next_heading
        return len(cells) < len(self._next_heading.split()) or bool(_UNITS.fullmatch(line))

    def _outside_table(self, line: str) -> float | None:
        """Take note of text, or of a row that no wanted heading stands over."""
        cells = cells_of(line)
        if self._lacks_rows():
            raise Unreadable(f"found {excerpt(line)} in place of a table's rows")
        self._next_heading = ""  # it was a sentence with the column's name
        if self._open and self._has_label and self._is_parted:
            self._is_done = True
        self._open = None
        if is_assignment(line) or not is_numbers(cells, labelled=not self._latest):
            self._pass_text(line, cells)
        elif isinstance(self._column, int) and not self._latest:
            return self._begin_table(self._text, line)
        elif self._latest and not self._is_elsewhere and not self._is_done:
            self._pass_other_table(line, self._latest)
        return None

    def _lacks_rows(self) -> bool:
        """Whether the table has begun anew, and no row has followed."""
        return bool(self._heading) and self._next_heading == self._heading and not self._open

    def _pass_text(self, line: str, cells: list[str]) -> None:
        self._text = line
        self._is_elsewhere = False
        if self._has_label and not self._latest and isinstance(self._column, int):
            self._text_lines += 1
            is_next_title = any(re.fullmatch(NUMBER, cell) for cell in cells)
            if is_next_title or self._text_lines > _HEADING_LINES:
                raise Unreadable(f"found {excerpt(line)} in place of a table")

    def _pass_other_table(self, row: str, latest: Layout) -> None:
        """Skip rows after the table's end, or fail if they may be more of it."""
        if isinstance(self._column, int) and not self._has_label:
            raise Unreadable("it has several tables. Add after, or give the column's heading")
        text = self._text
        is_alike = text.split()[:1] == self._heading.split()[:1]
        is_paired = any(tables.headings(text, row))
        has_heading = (is_alike or is_paired) and not any(map(is_value, text.split()))
        if latest.fits(latest.cells(row)) and not has_heading:
            raise Unreadable(f"found {excerpt(text)} between rows. Filter it out, or use pattern")
        self._is_elsewhere = True
        self._is_done = self._has_label

    def _begin_table(self, heading: str, row: str) -> float | None:
        self._next_heading = ""
        if isinstance(self._column, int):
            self._open = layouts.by_number(self._column, heading, row)
        else:
            self._open = layouts.by_heading(self._column, heading, row)
        self._is_elsewhere = not self._open
        if not self._open:
            return None
        self._latest, self._heading = self._open, heading
        if self._open.may_be_row(self._text, is_heading=self._text == heading):
            raise Unreadable(f"found {excerpt(self._text)}, which may be a row without a number")
        return self._read_row(row, self._open)

    def _read_row(self, row: str, layout: Layout) -> float | None:
        value = layout.value(row, self._spice)
        if value is not None:
            self._is_parted = False
        return value
