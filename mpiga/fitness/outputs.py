"""Read results from what a simulator wrote. A number that is not there is never made up."""

import json
import math
import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from mpiga import options
from mpiga.errors import BadInput
from mpiga.fitness.answers import MOST_ITEMS
from mpiga.fitness.calls import STDOUT, CallFailed
from mpiga.fitness.reading import labels, patterns, text_files
from mpiga.fitness.reading.columns import ColumnReader
from mpiga.fitness.reading.json_keys import value_at
from mpiga.fitness.reading.number_text import Reading, Unreadable, excerpt, required_number
from mpiga.fitness.reading.text_files import decoded, matching, piece, title
from mpiga.table import Array

TAKES = ("last", "first", "min", "max", "mean", "all")

_LONGEST_NUMBER = 4096  # bytes, with the spaces before it
_SHOWN = 70  # characters on either side of a number that is explained
_PLURALS = {"match": "matches", "row": "rows"}


@dataclass(frozen=True, kw_only=True)
class Output:
    """Reads one result. With no `after`, `column`, `pattern` or `key`, it is the last line."""

    file: str | None = None
    after: str | None = None
    column: options.Count | str | None = None
    pattern: str | None = None
    key: str | None = None
    take: str | None = None
    notation: str | None = None

    def read(self, folder: Path) -> float | Array:
        """The result in a call's folder, or `CallFailed`."""
        with self._opened(folder) as path:
            return self._result(path)[0]

    def explain(self, folder: Path) -> list[str]:
        """A few lines that show a person which number `read` gives, and from where."""
        with self._opened(folder) as path:
            value, reading = self._result(path)
            choice = self._choice(path, value)
        source = title(str(path.relative_to(folder)))
        files = len(matching(folder, self.file or STDOUT))
        if files > 1:
            source += f" (the last of {files} files)"
        if self.key is not None:
            return [f"{source}, key {self.key}: {choice}"]
        line = text_files.line_number(path, reading.offset) + reading.lines_below
        return [f"{source}, line {line}: {choice}", *_underlined(reading)]

    @contextmanager
    def _opened(self, folder: Path) -> Iterator[Path]:
        """The file to read. What cannot be read in it fails the call."""
        name = self.file or STDOUT
        paths = matching(folder, name)
        if not paths:
            raise CallFailed(f"the command did not write {title(name)}")
        text_files.refuse_utf_16(paths[-1], name)
        try:
            yield paths[-1]
        except Unreadable as error:
            reason = f": {error}" if str(error) else ""
            raise CallFailed(f"{title(name)} has no number {self._place()}{reason}") from None

    def _place(self) -> str:
        places = {
            "in column": self.column,
            "after": self.after,
            "matching": self.pattern,
            "under the key": self.key,
        }
        phrases = [f"{words} {text!r}" for words, text in places.items() if text is not None]
        return " ".join(phrases) or "as its last line"

    def _result(self, path: Path) -> tuple[float | Array, Reading]:
        """The result, and the number that gave it, or for a mean or an array the last of them."""
        if self.key is None:
            return _take(self._readings(path), self.take or "last")
        value = value_at(path, self.key)
        items = value if isinstance(value, list) else [value]
        if not items:
            raise Unreadable("found an empty list")
        texts = (item if isinstance(item, str) else json.dumps(item) for item in items)
        take = self.take or ("all" if isinstance(value, list) else "last")
        return _take((self._as_number(text, 0) for text in texts), take)

    def _readings(self, path: Path) -> Iterator[Reading]:
        """The numbers to take from. Of a label's or a pattern's, only those that can be taken."""
        spice = self.notation == "spice"
        only_last = self.take in (None, "last")
        most = 1 if only_last or self.take == "first" else None
        if self.column is not None:
            start = labels.table_start(path, self.after) if self.after else None
            yield from ColumnReader(self.column, spice, start).read(path)
        elif self.after is not None:
            for occurrence in islice(labels.occurrences(path, self.after, only_last), most):
                yield labels.number_after(occurrence, spice)
        elif self.pattern is not None:
            matches = patterns.matches(path, self.pattern)
            chosen = deque(matches, maxlen=1) if only_last else matches
            for match, offset in islice(chosen, most):
                yield patterns.matched_number(match, offset, spice)
        else:
            start, end = text_files.last_line(path)
            line = decoded(piece(path, start, min(end, start + _LONGEST_NUMBER)))
            if end - start > _LONGEST_NUMBER:
                raise Unreadable(f"found {excerpt(line)}")
            yield self._as_number(line, start)

    def _as_number(self, text: str, offset: int) -> Reading:
        value = required_number(text, self.notation == "spice")
        return Reading(value, text.strip(), lambda line: (0, len(line)), offset)

    def _choice(self, path: Path, value: float | Array) -> str:
        """How the result was chosen, and among how many."""
        if self.key is not None:
            return f"a list of {len(value)}" if isinstance(value, np.ndarray) else repr(value)
        if self.pattern is not None:
            return _one_of(self.take, patterns.matches(path, self.pattern))
        label_take = self.take if self.column is None else "last"
        label = self.after and _one_of(label_take, labels.occurrences(path, self.after))
        if self.column is None:
            return label or "the last line"
        row = _one_of(self.take, self._readings(path), "row")
        return f"{row}, under {label}" if label else row


def _take(readings: Iterator[Reading], take: str) -> tuple[float | Array, Reading]:
    """What `take` makes of one or more numbers. All are read, so that a bad one fails."""
    if take in ("min", "max"):
        choose = min if take == "min" else max
        chosen = choose(readings, key=attrgetter("value"))
        return chosen.value, chosen
    first = last = next(readings)
    count = 0

    def values() -> Iterator[float]:  # one at a time, as there may be millions
        nonlocal count, last
        for last in chain([first], readings):
            count += 1
            yield last.value

    if take == "all":
        array = np.fromiter(islice(values(), MOST_ITEMS + 1), float)
        if count > MOST_ITEMS:
            advice = "Print fewer, or take one of them"
            raise CallFailed(f"an output has more than {MOST_ITEMS:,} numbers. {advice}")
        return array, last
    if take == "mean":
        try:
            return math.fsum(values()) / count, last
        except OverflowError:
            raise Unreadable("its numbers are too large to add up") from None
    others = deque(readings, maxlen=1)
    chosen = others[0] if others and take == "last" else first
    return chosen.value, chosen


def _one_of(take: str | None, candidates: Iterator[Any], noun: str = "match") -> str:
    count = sum(1 for _ in candidates)
    if count == 1:
        return f"the only {noun}"
    which = "all" if take == "all" else f"the {take or 'last'} of"
    ending = ", ending here" if take in ("all", "mean") else ""
    return f"{which} {count:,} {_PLURALS[noun]}{ending}"


def _underlined(reading: Reading) -> list[str]:
    """A reading's line, and under it a mark for each character of the number."""
    start, end = reading.locate(reading.line)
    before, after = reading.line[:start].lstrip(), reading.line[end:].rstrip()
    if len(before) > _SHOWN:
        before = "..." + before[-_SHOWN:]
    if len(after) > _SHOWN:
        after = after[:_SHOWN] + "..."
    line = re.sub(r"\s", " ", before + reading.line[start:end] + after)
    return [f"  {line}", "  " + " " * len(before) + "^" * (end - start)]


def read_output(table: Any, where: str) -> Output:
    """Check one entry of `fitness.outputs`."""
    output = Output(**options.read(options.declared(Output), table, where))
    label_or_column = output.after if output.column is None else output.column
    ways = [way for way in (label_or_column, output.pattern, output.key) if way is not None]
    if len(ways) > 1 or "" in (*ways, output.after):
        choice = "one of after, column, pattern or key, with some text"
        raise BadInput(f"{where} takes {choice}. Only after and column go together.")
    if output.take is not None:
        options.choose(output.take, TAKES, f"{where}.take")
        if not ways:
            raise BadInput(f"{where}.take needs after, column, pattern or key.")
    if output.notation is not None:
        options.choose(output.notation, ("spice",), f"{where}.notation")
    text_files.check_wildcards(output.file or "", f"{where}.file")
    try:
        patterns.compiled(output.pattern or "")
    except re.error as error:
        raise BadInput(f"{where}.pattern is not a regular expression: {error}.") from None
    return output
