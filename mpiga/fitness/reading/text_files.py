"""Find the files that a call wrote, and read them in pieces, as they may hold gigabytes."""

import glob
import io
import re
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from mpiga.errors import BadInput
from mpiga.fitness.calls import STDERR, STDOUT, CallFailed

BLOCK = 8 << 20  # bytes searched at a time
MARGIN = 1 << 20  # bytes in view on either side of a block
LONGEST_LINE = 500_000  # characters

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_TO_ASCII = str.maketrans(
    dict.fromkeys(map(chr, range(0x2500, 0x2571)), "-")  # the lines and corners of boxes
    | dict.fromkeys("│┃║", "|")
    | {"\u2212": "-", "\ufeff": ""}
)
_UTF_16 = re.compile(rb"\A(?:\xff\xfe|\xfe\xff|\0?(?:[\t-~]\0){2})|(?:[ -~]\0){8}")
_NUMBER_IN_NAME = re.compile(r"((?:^-)?\d+(?:\.\d+)?(?:[eE][-+]\d{1,3})?)")


def matching(folder: Path, pattern: str) -> list[Path]:
    """The files of a name that may have wildcards, in natural order."""
    if (folder / pattern).is_file():
        return [folder / pattern]
    if not has_wildcards(pattern):
        return []
    for spelling in (pattern.replace("[", glob.escape("[")), pattern):  # brackets as text first
        paths = [path for path in folder.glob(spelling) if path.name not in (STDOUT, STDERR)]
        if files := [path for path in paths if path.is_file()]:
            return sorted(files, key=lambda path: (_natural_key(path.relative_to(folder)), path))
    return []


def _natural_key(path: Path) -> list[list[str | Decimal]]:
    """A key that sorts the numbers in names by value: 1e-05, 0.25, 0.5, 2, 10."""
    names = map(_NUMBER_IN_NAME.split, path.parts)
    return [[Decimal(text) if n % 2 else text for n, text in enumerate(name)] for name in names]


def has_wildcards(pattern: str) -> bool:
    return "*" in pattern or "?" in pattern


def check_wildcards(pattern: str, where: str) -> None:
    if any("**" in part and part != "**" for part in Path(pattern).parts):
        raise BadInput(f"{where} is {pattern!r}, but ** must stand alone, as in **/log.")


def title(name: str) -> str:
    """What a message calls a file."""
    return {STDOUT: "standard output", STDERR: "standard error"}.get(name, name)


def refuse_utf_16(path: Path, name: str) -> None:
    """Fail the call for a file in which no search would find anything."""
    if _UTF_16.search(piece(path, 0, 4096)):
        advice = "Convert it to UTF-8 in the command, as with iconv"
        raise CallFailed(f"{title(name)} is UTF-16 text. {advice}")


def tail(folder: Path, files: list[str]) -> str:
    """The last lines of each file that has any, under its name. Of a wildcard's, the last file."""
    parts = []
    for path in dict.fromkeys(path for name in files for path in matching(folder, name)[-1:]):
        size = path.stat().st_size
        text = decoded(piece(path, size - 1500, size).replace(b"\0", b""))
        if last_lines := text.strip().splitlines()[-10:]:
            parts.append(f"End of {title(str(path.relative_to(folder)))}:")
            parts += [f"  {line}" for line in last_lines]
    return "\n".join(parts)


def plain(text: str) -> str:
    """The text without a terminal's colours, and with ASCII's minus and table borders."""
    text = _COLOUR.sub("", text) if "\x1b" in text else text
    return text if text.isascii() else text.translate(_TO_ASCII)


def decoded(data: bytes) -> str:
    return plain(data.decode(errors="replace"))


def piece(path: Path, start: int, stop: int) -> bytes:
    with path.open("rb") as file:
        file.seek(max(start, 0))
        return file.read(stop - file.tell())


class Window(NamedTuple):
    """A block of a file, `data[start:stop]`, with its margins. `data` begins at `offset`."""

    data: bytes
    offset: int
    start: int
    stop: int


def windows(path: Path, backwards: bool = False) -> Iterator[Window]:
    starts = range(0, path.stat().st_size, BLOCK)
    for start in reversed(starts) if backwards else starts:
        offset = max(start - MARGIN, 0)
        data = piece(path, offset, start + BLOCK + MARGIN)
        yield Window(data, offset, start - offset, min(start - offset + BLOCK, len(data)))


def lines(path: Path, offset: int = 0) -> Iterator[str]:
    """The lines from a byte on, with their ends. A longer one is cut to `LONGEST_LINE`."""
    with path.open("rb") as file, io.TextIOWrapper(file, "utf-8", "replace") as text:
        file.seek(offset)
        while line := text.readline(LONGEST_LINE):
            yield line
            while line and line[-1] != "\n":
                line = text.readline(LONGEST_LINE)


def last_line(path: Path) -> tuple[int, int]:
    """The bytes at which the last line that is not blank starts and ends."""
    end = 0
    for data, offset, _, stop in windows(path, backwards=True):
        if not end:
            stop = len(data[:stop].rstrip())
            end = offset + stop if stop else 0
        if start := line_start(data, stop, stop):
            return offset + start, end
    return 0, end


def line_start(data: bytes, place: int, reach: int) -> int:
    """Where the line through a byte starts, looking back no more than `reach`."""
    low = max(place - reach, 0)
    low = max(data.rfind(b"\n", low, place) + 1, low)
    return max(data.rfind(b"\r", low, place) + 1, low)


def line_end(data: bytes, place: int, reach: int) -> int:
    """Where the line through a byte ends, looking ahead no more than `reach`."""
    high = min(place + reach, len(data))
    for mark in (b"\n", b"\r"):
        if (end := data.find(mark, place, high)) >= 0:
            high = end
    return high


def line_number(path: Path, place: int) -> int:
    """The line, counted from 1, that a byte is on."""
    count = 1
    for data, offset, start, stop in windows(path):
        if offset + start >= place:
            break
        count += data.count(b"\n", start, min(stop, place - offset))
    return count
