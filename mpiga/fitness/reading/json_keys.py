"""Read one key of a JSON document, without loading a large document."""

import json
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from mpiga.fitness.reading.number_text import Unreadable
from mpiga.fitness.reading.text_files import decoded, last_line, piece

_LOADED = 2 << 20  # the most bytes that are parsed as a whole
_SCANNED = 1 << 20  # bytes at a time
_LONGEST_KEY = 4096
_IS_MARK = bytes(code in b'[]{}",:' for code in range(256))
_DEPTH_CHANGE = np.array([(code in b"[{") - (code in b"]}") for code in range(256)], np.int8)

Span = tuple[int, int]  # of bytes


def value_at(path: Path, key: str) -> Any:
    """The value of a key of the file's document, or of its last line. Dots lead inwards."""
    try:
        try:
            return _in_document(path, (0, path.stat().st_size), key)
        except ValueError:
            return _in_document(path, last_line(path), key)
    except ValueError, RecursionError:
        raise Unreadable("it is not valid JSON") from None
    except LookupError:
        raise Unreadable("") from None


def _in_document(path: Path, span: Span, key: str) -> Any:
    if "." in key:
        with suppress(LookupError):
            return _descend(path, span, [key])
    return _descend(path, span, key.split("."))


def _descend(path: Path, span: Span, parts: list[str]) -> Any:
    if span[1] - span[0] > _LOADED:
        if not parts:
            raise Unreadable("its value is too large")
        return _descend(path, _member(path, span, parts[0]), parts[1:])
    value = json.loads(decoded(piece(path, *span)))
    for part in parts:
        if not isinstance(value, list | dict):
            raise KeyError(part)
        value = value[_index(part)] if isinstance(value, list) else value[part]
    return value


def _index(part: str) -> int:
    if not part.removeprefix("-").isdecimal():
        raise KeyError(part)
    return int(part)


def _member(path: Path, span: Span, part: str) -> Span:
    """Where a large table or list has the value of a key or an index."""
    head = piece(path, span[0], span[0] + _SCANNED)
    text = head.removeprefix(b"\xef\xbb\xbf").lstrip()
    if not text.startswith((b"[", b"{")):
        raise ValueError("neither a table nor a list")
    members = _members(path, span[0] + len(head) - len(text), span[1])
    if text.startswith(b"{"):
        return _value_of_key(path, members, part)
    try:
        index = _index(part)
        if index < 0:
            return deque(members, maxlen=-index)[index]
        return [*islice(members, index, index + 1)][0]  # noqa: RUF015 (too few is an IndexError)
    finally:
        deque(members, maxlen=0)  # a document that is cut short, or is one of many, fails here


def _value_of_key(path: Path, members: Iterator[Span], key: str) -> Span:
    spellings = {json.dumps(key, ensure_ascii=escaped).encode() for escaped in (True, False)}
    matches = {}
    with path.open("rb") as file:
        for start, stop in members:  # a key, and then its value
            value = next(members, (stop, stop))
            file.seek(start)
            if file.read(min(stop - start, _LONGEST_KEY)).strip() in spellings:
                matches[key] = value
    return matches[key]


def _members(path: Path, start: int, stop: int) -> Iterator[Span]:
    """What lies between the commas and colons of the table or list that opens at `start`."""
    previous = start  # the latest comma or colon, or else the opening bracket
    depth = 0
    in_text = False
    escaped = b""  # a backslash that ended the last block
    for offset in range(start, stop, _SCANNED):
        data = escaped + piece(path, offset, min(offset + _SCANNED, stop))
        data = data.replace(b"\\\\", b"__").replace(b'\\"', b"__")[len(escaped) :]
        escaped = b"\\" if data.endswith(b"\\") else b""
        places = np.flatnonzero(np.frombuffer(data.translate(_IS_MARK), bool))
        marks = np.frombuffer(data, np.uint8)[places]
        quoted = np.logical_xor.accumulate(marks == ord('"')) ^ in_text
        depths = depth + np.cumsum(np.where(quoted, 0, _DEPTH_CHANGE[marks]))
        is_between = ((marks == ord(",")) | (marks == ord(":"))) & ~quoted & (depths == 1)
        ends = places[depths == 0]
        end = ends[0] if len(ends) else len(data)
        for place in (offset + places[is_between & (places < end)]).tolist():
            yield previous + 1, place
            previous = place
        if len(ends):
            closed = offset + int(end)
            if piece(path, closed + 1, min(closed + _SCANNED, stop)).strip():
                raise ValueError("more follows the document")
            yield previous + 1, closed
            return
        if len(marks):
            depth, in_text = int(depths[-1]), bool(quoted[-1])
    raise ValueError("the document is cut short")
