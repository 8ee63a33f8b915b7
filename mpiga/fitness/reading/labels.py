"""Read the number after a label, or say why no number there is sure to be the label's."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from mpiga.fitness.reading import number_text, tables, text_files
from mpiga.fitness.reading.number_text import NO_VALUE, NUMBER, SCALED, Reading, Unreadable, excerpt
from mpiga.fitness.reading.text_files import Window, decoded, line_end, line_start

_REACH = 4096  # bytes of a line that are looked at, on either side of a label

# What makes a label part of a longer name: f10, Cd(r), Cl/Cd, max(Cd), U-235, k.eff. A decimal
# number that touches the label does not: it has filled its field.
_JOINED_BEFORE = re.compile(r"(?:\w|[^\W\d][-.(\[#]|[\w)][/*^])\Z")
_JOINED_AFTER = re.compile(r"(?!-?\d+\.\d)(?:[\w(\[]|[-./*^#][\w(]|'\s*=)")

_SIMPLE = re.compile(rf"(?:\s*[=:]\s*|\s+)({NUMBER})\s*")
_BRACKETS = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}|\b1/[^\W\d][\w/^*.-]*")
_LEADER = re.compile(r"\.{2,}|(?:\. ){2,}|[-_]{4,}(?=\s)|[-=]+>")
_ALONE = re.compile(rf"(?<![\w^/.#])(?<![\w^.#][-+])(?<!\*\*)({NUMBER})([^\W\d_]*)")
_ROW = re.compile(r"[-+]?\.?\d[^\s,;]*(?:[\s,;]+[-+]?\.?\d[^\s,;]*)*[\s,;]*")
_UNCERTAINTY = re.compile(rf"(?:\+/?-|±)\s*{NUMBER}")

# What may stand between a label and its number: marks, or words and then marks.
_MARKS = re.compile(
    r"""[\s)\]"'.%]*(?:(?:is|are|was|of|equals)\b)?\s*(?::?=+|[:,;|≈\uff1a])?[\s"'$€£~]*"""
)
_WORDS = re.compile(r"""[\s)\]"']*(?::(?=.*=))?[\w\s/^*.%°'"-]*[\w%°'".]\s*[=:|]?[\s$]*""")
_DENIAL = re.compile(rf"{NO_VALUE}|\b(?:not?|cannot|unknown|missing)\b|\s-\s", re.I)
_CONDITION = re.compile(
    r"\b(?:at|for|after|before|from|to|with|and|when|by|on|near|until|over|below|above|than"
    r"|exceeds|step|time|iteration|limit)\b|\w\s+(?:in|took)\s*\Z",
    re.I,
)
# What shows that digits are only a part of something.
_PART = re.compile(
    r"""[-+]\.?\d|[.:/'_]\d|[_^#]|\.\#   # 1.5-2.5, 1.2.3, 12:30, 3/4, 10^3, 1.#INF
    |\(\d+\)[eE]|-[^\W\d]                # 1.5(2)e3, 2-norm
    |\s+[eED]\s*[-+]?\d++(?!\s*[=:])     # 1.0 e 6, but not 1.0 E0= 2
    |\s*[x×*]+\s*10                      # 1.5 x 10^3
    |\s*(?:d|days?|h|hours?|m|min|minutes?)[ ,]*[\d.]+\s*(?:[hms]\b|hour|min|sec|[hm]\d)  # 0m1.5s
    |[⁰¹²³⁴-⁹⁻]|\s[-+]\s*[\d.]+[ij]\b    # 10³, 1.5 + 2i
    |\s*[=:]\s*\S|\s+AT\s+[-+.\d]        # mode 2: 50, LTspice's v(out)=1 AT 2e-3
    """,
    re.X,
)
_NOT_A_UNIT = re.compile(r"(?:[eEdD]|st|nd|rd|th)\b|[eEdD][-+]|[a-zA-Z]\d\d|[kKuUnpRx]\d")
_GROUPED = re.compile(r"[-+]?(?:\d+,\d|\d{1,3}[^\S\t]\d{3}(?!\d)|\d{1,3}\.\d{3},\d+(?![\d.]))")
_NAMES = re.compile(r"[^\W\d]\s*[,/]\s*[^\W\d][\w -]*[=:]\s*\Z")  # initial, final =


class Occurrence(NamedTuple):
    """A line with a label in it, as the text up to the label's end and the rest."""

    path: Path
    label: str
    head: str
    rest: str
    offset: int  # of the line
    end: int  # of the label


def occurrences(path: Path, label: str, backwards: bool = False) -> Iterator[Occurrence]:
    """Each place where the label stands as whole words. There is at least one, or it fails."""
    name = label.rstrip(" \t=:") or label
    marks = label[len(name) :]
    is_seen = False
    longer_name = ""
    for window in text_files.windows(path, backwards):
        data, offset = window.data, window.offset
        for start, end in _spans(window, name.encode(), backwards):
            first, last = line_start(data, start, _REACH), line_end(data, end, _REACH)
            before, rest = decoded(data[first:start]), decoded(data[end:last])
            if last - end == _REACH:
                rest = rest.rstrip("0123456789+-.eEdD")  # it may be half of a number
            if not rest.startswith(marks) and not _is_failed_measurement(rest):
                continue
            joins_before = _JOINED_BEFORE.search(before[-2:]) and re.match(r"\w", label[0])
            joins_after = _JOINED_AFTER.match(rest) and re.match(r"\w", label[-1])
            if not (joins_before or joins_after):
                is_seen = True
                rest = rest.removeprefix(marks)
                yield Occurrence(path, label, before + label, rest, offset + first, offset + end)
            elif not longer_name:
                longer_name = before.split(" ")[-1] + name + re.split(r"[\s=:]", rest)[0]
    if not is_seen:
        hint = "which is another word. If it is meant, write all of it"
        raise Unreadable(f"found {excerpt(longer_name)}, {hint}" if longer_name else "")


def _spans(window: Window, name: bytes, backwards: bool) -> Iterator[tuple[int, int]]:
    low, high = window.start, window.stop + len(name) - 1
    find = window.data.rfind if backwards else window.data.find
    while (start := find(name, low, high)) >= 0:
        yield start, start + len(name)
        if backwards:
            high = start
        else:
            low = start + len(name)


def _is_failed_measurement(rest: str) -> bool:
    """Whether ngspice repeats a measurement here, numbers and all, to say that it failed."""
    return rest.rstrip().endswith("failed!")


def number_after(at: Occurrence, spice: bool) -> Reading:
    """The label's number: on the rest of its line, or alone under it."""
    line = at.head + at.rest
    if _is_failed_measurement(at.rest):
        raise Unreadable(f"the measurement failed: found {excerpt(line)}")
    match = _SIMPLE.fullmatch(at.rest)
    if not match:
        match = _ALONE.search(_masked(at.rest))
        if not match:
            return _number_under(at, spice)
        _check_gap(at, match)
        _check_complete(at, match, spice)
    start, end = match.span(1)
    if (spice or SCALED.match(at.rest, end)) and match.re is _ALONE:
        end = match.end()
    text, letters = at.rest[start:end], at.rest[match.end(1) : end]
    if letters and not spice:
        pattern = r"\s*".join(map(re.escape, (at.label + at.rest[:start]).split()))
        advice = f"write pattern = '{pattern}\\s*(\\S+){letters}\\b' in place of after"
        raise number_text.scale_or_unit(text, letters, advice)
    span = len(at.head) + start, len(at.head) + end
    return Reading(number_text.required_number(text, spice), line, lambda _: span, at.offset)


def table_start(path: Path, label: str) -> int:
    """The byte at which the label's last line starts, which must not itself be the row."""
    at = next(occurrences(path, label, backwards=True))
    cells = re.findall(r"[^\s=:,;]+", at.rest)
    if len(cells) > 1 and all(re.fullmatch(NUMBER, cell) for cell in cells):
        raise Unreadable(f"found {excerpt(at.rest)} beside the label, not under it. Use pattern")
    return at.offset


def _masked(text: str) -> str:
    """The text with spaces in place of brackets, what is in them, and rows of dots."""

    def blank(match: re.Match[str]) -> str:
        return " " * len(match[0])

    count = 1
    while count:
        text, count = _BRACKETS.subn(blank, text)
    return _LEADER.sub(blank, re.sub(r"[(\[{].*", blank, text))


def _check_gap(at: Occurrence, match: re.Match[str]) -> None:
    """Fail unless what stands between a label and a number is marks, or finishes the label."""
    masked = match.string
    gap = re.sub(r"\s{2,}", "  ", masked[: match.start()])
    if _MARKS.fullmatch(gap):
        return
    if _DENIAL.search(gap) or not _WORDS.fullmatch(gap):
        raise Unreadable(f"found {excerpt(at.rest)}")
    if _rows_under(at):
        raise Unreadable(f"found {excerpt(at.rest)} above a table. To read the table, add column")
    later = _UNCERTAINTY.sub("", masked[match.end() :])
    is_assigned = gap.rstrip().endswith(("=", ":"))
    is_only = not _ALONE.search(later)
    if _CONDITION.search(gap):
        is_sure = is_only and is_assigned and gap.endswith(" ")
    elif is_assigned:
        is_sure = not re.search("[=:]", later)
    else:
        is_sure = is_only and (gap.endswith(("  ", "\t")) or "." in match[1])
    if not is_sure:
        full_label = (at.label + at.rest[: match.start()]).strip()
        advice = f'For {match[1]}, write after = "{full_label}"; or use pattern'
        raise Unreadable(f"found {excerpt(at.rest)}. {advice}")


def _check_complete(at: Occurrence, match: re.Match[str], spice: bool) -> None:
    """Fail if the digits may be a part of something else, or one of several results."""
    start, end = match.span(1)
    earlier, later = match.string[:start], match.string[match.end() :]
    if (
        (start == 0 and at.label[-1].isalnum() and at.rest[0] != "-")  # PM2.5
        or re.search(r"[=:]\s*[(\[{][^a-zA-Z]*\d", at.rest[:start])  # = (1 2 3) 4
        or _PART.match(at.rest, end)
        or _NOT_A_UNIT.match(at.rest, end)
        or _GROUPED.match(at.rest, start)
        or (spice and not match[2] and SCALED.match(later.lstrip()))  # 617 ps
        or (re.fullmatch(r"[^=:]*\w\s*", earlier) and re.search("[=:]", later))  # of 2 parts: 5
        or (_NAMES.search((at.head + earlier)[-80:]) and _ALONE.match(later.lstrip(" \t,/")))
    ):
        raise Unreadable(f"found {excerpt(at.rest)}. Use pattern to say which digits are meant")


def _rows_under(at: Occurrence) -> list[tuple[int, str]]:
    """Up to two rows of numbers just under a label, each with how far below it is."""
    rows: list[tuple[int, str]] = []
    next_lines = islice(text_files.lines(at.path, at.end), 1, 12)
    for below, line in enumerate(map(text_files.plain, next_lines), 1):
        if not rows and tables.is_rule(line):
            continue
        if len(rows) == 2 or not _ROW.fullmatch(re.sub(NO_VALUE, "0", line[:_REACH].strip())):
            break
        rows.append((below, line.rstrip()))
    return rows


def _number_under(at: Occurrence, spice: bool) -> Reading:
    rows = _rows_under(at)
    if not rows or _DENIAL.search(at.rest) or re.search(r"[=:]\s*\S", at.rest):
        hint = ". For a number in brackets or in a word, use pattern"
        raise Unreadable(f"found {excerpt(at.rest)}" + (hint if re.search(r"\d", at.rest) else ""))
    below, row = rows[0]
    cells = list(re.finditer(r"[^\s,;]+", row))
    heading = (at.head + at.rest).strip("#% \t")
    is_one_heading = not re.search(r"\s\s|[\t,;]", heading.replace(at.label, "label"))
    is_alone = len(cells) == 1 and is_one_heading
    is_pair = len(cells) == 2 and heading == at.label and below > 1
    if len(rows) == 1 and (is_alone or (is_pair and _is_over_first(at, *cells))):
        value = number_text.required_number(cells[0][0], spice)
        return Reading(value, row, lambda _: cells[0].span(), at.end, below)
    if at.label in re.split(r"""[\s,;"']+""", heading) and heading != at.label:
        raise Unreadable(f'it may head a column. Write column = "{at.label}" in place of after')
    raise Unreadable("several numbers are under it. Add column = 1, 2, … to choose")


def _is_over_first(at: Occurrence, value: re.Match[str], uncertainty: re.Match[str]) -> bool:
    """Whether a lone heading stands over a value, and not over the uncertainty beside it."""
    is_over = value.start() < len(at.head) < uncertainty.start()
    return is_over and "." in value[0] and uncertainty[0].startswith("0.")
