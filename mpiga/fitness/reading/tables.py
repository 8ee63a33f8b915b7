"""Tables in text: their cells, their headings, and which heading belongs to which cell."""

import csv
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator

from mpiga.fitness.reading.number_text import Unreadable, excerpt

SPACES = " "
SEPARATORS = ("|", ";", "\t", ",", SPACES)

_COMMENT = re.compile(r"\s*(?:#+|%+|//)")
_RULE = re.compile(r"[\s|]*|[\s|+:#%,;]*(?:--|==|__)[-=_\s|+:,;]*")
_WORD = re.compile(r""""[^"]*"|'[^']*'(?!\S)|\S+""")
_WORD_AND_UNIT = re.compile(rf"(?:{_WORD.pattern})(?:\s+(?:\([^()]*\)|\[[^\[\]]*\])(?!\S))?")
_COMPONENT = re.compile(r"[^\s()]+")  # of a vector such as (1 2 3)
_PHRASE = re.compile(r"\S+(?: \S+)*")
_UNIT = re.compile(r"(?:\s\([^()]*\)|\s?\[(?!\d+\])[^\[\]]*\])\Z")


def is_rule(line: str) -> bool:
    """Whether a line is blank, or only underlines another."""
    return bool(_RULE.fullmatch(line))


def is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line))


def uncommented(line: str) -> str:
    """The line with spaces in place of the mark that makes it a comment."""
    mark = _COMMENT.match(line)
    return " " * mark.end() + line[mark.end() :] if mark else line


def rows(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """The cells of each row. A quoted cell may hold separators, and a CSV's even line ends."""
    if separator == SPACES:
        yield from ([_unquoted(word[0]) for word in _words(line)] for line in lines)
        return
    if separator == "|":
        lines = (line.strip().removeprefix("|").removesuffix("|") for line in lines)
    try:
        yield from csv.reader(lines, delimiter=separator, skipinitialspace=True)
    except csv.Error as error:
        raise Unreadable(str(error)) from None


def split(line: str, separator: str) -> list[str]:
    """The cells of one line, without the spaces around them."""
    return [cell.strip() for cell in next(rows([line.rstrip("\n")], separator))]


def _words(line: str) -> list[re.Match[str]]:
    pattern = _COMPONENT if "(" in line and '"' not in line else _WORD
    return list(pattern.finditer(line))


def _unquoted(word: str) -> str:
    return word[1:-1] if len(word) > 1 and word[0] == word[-1] and word[0] in "\"'" else word


def filled(cells: list[str]) -> int:
    """How many cells there are before the empty ones at the end."""
    return next((n for n in range(len(cells), 0, -1) if cells[n - 1].strip()), 0)


def spaced_headings(heading: str, row: str) -> list[str] | None:
    """A heading for each cell of a row that spaces separate, or None if they cannot be paired.

    A heading may itself hold a space. Then the number of cells, and their places, must tell.
    """
    heading = uncommented(heading)
    if re.fullmatch(r'\s*\(".*"\)\s*', heading):  # Fluent
        heading = heading.replace('("', ' "', 1).rstrip()[:-1]
    cells = _words(row)
    words = list((_COMPONENT if "(" in row else _WORD_AND_UNIT).finditer(heading))
    phrases = list(_PHRASE.finditer(heading))
    if len(words) == len(cells) and not _leaves_cells_bare(phrases, words, cells):
        return [_unquoted(word[0]) for word in words]
    if len(phrases) == len(cells) and all(map(_is_near, phrases[1:], cells[1:])):
        return [phrase[0] for phrase in phrases]
    return None


def _overlap(heading: re.Match[str], cell: re.Match[str]) -> bool:
    return heading.start() < cell.end() and cell.start() < heading.end()


def _is_near(heading: re.Match[str], cell: re.Match[str]) -> bool:
    """Whether a heading is over a cell, or a comment's mark has pushed it just past that."""
    return heading.start() <= cell.end() + 1 and cell.start() < heading.end()


def _leaves_cells_bare(
    phrases: list[re.Match[str]], words: list[re.Match[str]], cells: list[re.Match[str]]
) -> bool:
    """Whether each phrase stands over one cell, so that the other cells have no heading."""
    if not 2 <= len(phrases) < len(cells) or all(map(_overlap, words, cells)):
        return False
    is_padded = "  " in cells[0].string.strip()
    return is_padded and all(map(_overlap, phrases, cells))


def headings(heading: str, row: str) -> Iterator[tuple[str, list[str]]]:
    """Each separator that gives a row as many cells as there are headings, with those headings."""
    for separator in SEPARATORS[:-1]:
        if separator in row and separator in heading:
            titles, cells = split(uncommented(heading), separator), split(row, separator)
            if filled(cells) <= filled(titles) <= len(cells):
                yield separator, titles[: filled(titles)]
    if spaced := spaced_headings(heading, row):
        yield SPACES, spaced


def fold(name: str) -> str:
    """A name without what a spreadsheet or a typist may change."""
    return "".join(unicodedata.normalize("NFKC", name).split()).casefold().removeprefix("'")


class Headings:
    """Finds a column by its heading, with or without its unit, and if `loose` in any case."""

    def __init__(self, titles: list[str], loose: bool = False) -> None:
        self._spell = fold if loose else lambda name: " ".join(name.split())
        self._exact: dict[str, list[int]] = defaultdict(list)
        self._alike: dict[str, list[int]] = defaultdict(list)
        self._without_unit: dict[str, list[int]] = defaultdict(list)
        for place, title in enumerate(titles):
            title = _unquoted((title if place else uncommented(title)).strip())
            self._exact[title].append(place)
            self._alike[self._spell(title)].append(place)
            self._without_unit[self._spell(_UNIT.sub("", title))].append(place)

    def places(self, name: str) -> list[int]:
        """The columns that have this heading, from 0."""
        spelt = self._spell(uncommented(name))
        return self._exact.get(name) or self._alike.get(spelt) or self._without_unit.get(spelt, [])


def may_be_thousands(cell: str, mark: str) -> bool:
    """Whether a cell such as 1,250 could be a whole number with this mark between its groups."""
    return bool(re.fullmatch(rf"\s*[-+]?[1-9]\d{{0,2}}[{mark}]\d{{3}}\s*", cell))


def with_point(cell: str, separator: str) -> str:
    """A cell with a decimal point in place of a decimal comma, if the comma surely is one."""
    if separator != ";" and may_be_thousands(cell, ","):
        raise Unreadable(f"found {excerpt(cell)}, whose comma may mark decimals or thousands")
    return cell if "." in cell else re.sub(r"(?<=\d),(?=\d)", ".", cell, count=1)
