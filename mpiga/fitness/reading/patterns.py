"""Read the numbers that a regular expression matches."""

import re
from collections.abc import Iterator
from pathlib import Path

from mpiga.fitness.reading.number_text import Reading, Unreadable, excerpt, required_number
from mpiga.fitness.reading.text_files import MARGIN, decoded, line_end, line_start, windows

_SHOWN = 200  # bytes of a line that are kept on either side of a number
_EXPONENT = re.compile(rb"[eED][-+]\d+")


def compiled(pattern: str) -> re.Pattern[bytes]:
    """The pattern, in which ^ and $ hold at each line, also one with a Windows line end."""
    return re.compile(re.sub(r"(?<!\\)\$$", r"\\r?$", pattern).encode(), re.MULTILINE)


def matches(path: Path, pattern: str) -> Iterator[tuple[re.Match[bytes], int]]:
    """Each match in the file, with the offset of the data searched. It fails if there is none."""
    size = path.stat().st_size
    searched_to = -1
    for data, offset, start, stop in windows(path):
        for match in compiled(pattern).finditer(data, max(start, searched_to - offset)):
            if match.start() >= stop:
                break
            if match.end() == len(data) < size - offset:
                raise Unreadable(f"a match is longer than {MARGIN:,} bytes")
            searched_to = offset + match.end()
            yield match, offset
    if searched_to < 0:
        raise Unreadable("")


def matched_number(match: re.Match[bytes], offset: int, spice: bool) -> Reading:
    """The number that is the match's first group, or all of it."""
    group = 1 if match.re.groups else 0
    data = match.string
    text = decoded(match[group] or b"")
    value = required_number(text, spice)
    start, end = match.span(group)
    if end == match.end() and (exponent := _EXPONENT.match(data, end)):
        whole = excerpt(text + exponent[0].decode())
        advice = r"Write (\S+) or ([-+.\deE]+) for the number"
        raise Unreadable(f"found {whole}, but the pattern leaves out the exponent. {advice}")
    before = decoded(data[line_start(data, start, _SHOWN) : start])
    line = before + text + decoded(data[end : line_end(data, end, _SHOWN)])
    return Reading(value, line, lambda _: (len(before), len(before + text)), offset + start)
