"""Read numbers from what a simulator wrote. A number that is not there is never made up."""

import json
import math
import mmap
import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mpiga import options
from mpiga.errors import BadInput
from mpiga.fitness.calls import STDERR, STDOUT, CallFailed

# Fortran writes D for E, and drops the letter when the exponent has three digits.
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eEdDqQ][-+]?\d+|[-+]\d{3}(?![\d.]))?"
_NO_VALUE = (
    r"\*{2,}|#{3,}|\?{2,}|\b(?:nan[qs]?|inf|infinity|n/?a|none|null|undefined|error|failed)\b"
)
_FIRST = re.compile(
    rf"(?P<none>{_NO_VALUE}|=\s*[^-+.\d\s=>(\[\"'$])|(?<![\w^/.])(?<![\w^]-){_NUMBER}", re.I
)
_ROW = re.compile(rf"\s*{_NUMBER}(?:[\s,;]+{_NUMBER})*\s*")
_CUT_SHORT = re.compile(r"[eEdD][-+]|[ED] \d|[eEdD]?$(?<=[eEdD])|\.?#|\.\d")  # 1.5E+, 1.#INF, 1.2.3
_WINDOW = 4096


def number(text: str) -> float | None:
    """The finite number that is all of `text`, if it is one."""
    text = text.strip()
    if not re.fullmatch(_NUMBER, text):
        return None
    value = float(re.sub(r"[dDqQ]|(?<=[\d.])(?=[-+])", "e", text))
    return value if math.isfinite(value) else None


@contextmanager
def contents(path: Path) -> Iterator[Any]:
    """A file's bytes, without reading a log of gigabytes into memory."""
    with path.open("rb") as file:
        if not path.stat().st_size:
            yield b""
        else:
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                yield data


def _text(data: bytes) -> str:
    """Without a terminal's colours, whose codes hold digits."""
    return re.sub(r"\x1b\[[\d;]*m", "", data.decode(errors="replace")).replace("\u2212", "-")


@dataclass(frozen=True, kw_only=True)
class Output:
    """Where one result is. With no `after`, `pattern` or `key`, it is the last line."""

    file: str | None = None
    after: str | None = None
    pattern: str | None = None
    key: str | None = None

    def read(self, folder: Path) -> float:
        name = self.file or "standard output"
        path = folder / (self.file or STDOUT)
        if not path.is_file():
            raise CallFailed(f"the command did not write {name}")
        with contents(path) as data:
            if self.after is not None:
                place, found = f"after {self.after!r}", self._after(data, self.after)
            elif self.pattern is not None:
                place, found = f"matching {self.pattern!r}", self._match(data, self.pattern)
            elif self.key is not None:
                place, found = f"under the key {self.key!r}", self._key(data, self.key, name)
            else:
                lines = _text(data[-_WINDOW:]).strip().splitlines()
                place, found = "as its last line", lines[-1] if lines else ""
        value = number(found)
        if value is None:
            seen = f": found {found.strip()[:60]!r}" if found.strip() else ""
            raise CallFailed(f"{name} has no number {place}{seen}")
        return value

    @staticmethod
    def _after(data: Any, label: str) -> str:
        """The first number on the rest of the label's line, or a row of numbers under it."""
        start = data.rfind(label.encode())
        if start < 0:
            return ""
        start += len(label.encode())
        line, *below = _text(data[start : start + _WINDOW]).splitlines() or [""]
        if not _FIRST.search(line):
            under = next((text for text in below if text.strip(" \t-=")), "")
            line = under if _ROW.fullmatch(under) else line
        match = _FIRST.search(line)
        if not match or match["none"] or _CUT_SHORT.match(line, match.end()):
            return line
        if re.match(r"[-+]?\d+,\d", line[match.start() :]):  # 1,5 or 1,500: a pattern can tell
            return line
        return match[0]

    @staticmethod
    def _match(data: Any, pattern: str) -> str:
        """The last match's first group, or all of it."""
        pattern = re.sub(r"(?<!\\)\$$", r"\\r?$", pattern)
        last = deque(re.finditer(pattern.encode(), data, re.MULTILINE), maxlen=1)
        return _text(last[0][min(1, last[0].re.groups)] or b"") if last else ""

    @staticmethod
    def _key(data: Any, key: str, name: str) -> str:
        """A key of a JSON document, or of the last line; dots lead into tables and lists."""
        for document in (data[:], data[:].rstrip().rpartition(b"\n")[2]):
            try:
                value = json.loads(_text(document).lstrip("\ufeff"))
                break
            except ValueError:
                continue
        else:
            raise CallFailed(f"{name} is not valid JSON")
        try:
            for part in [key] if key in value else key.split("."):
                value = value[int(part) if isinstance(value, list) else part]
        except (LookupError, TypeError, ValueError):
            return ""
        return str(value)


def read_output(table: Any, where: str) -> Output:
    output = Output(**options.read(options.declared(Output), table, where))
    ways = [way for way in (output.after, output.pattern, output.key) if way is not None]
    if len(ways) > 1 or "" in ways:
        raise BadInput(f"{where} takes one of after, pattern or key, with some text.")
    try:
        re.compile((output.pattern or "").encode())
    except re.error as error:
        raise BadInput(f"{where}.pattern is not a regular expression: {error}.") from None
    return output


def tail(folder: Path, files: list[str]) -> str:
    """The last lines of each file that has any, under its name."""
    parts = []
    for name in files:
        if (folder / name).is_file():
            with contents(folder / name) as data:
                lines = _text(data[-1500:]).strip().splitlines()[-10:]
            title = {STDOUT: "standard output", STDERR: "standard error"}.get(name, name)
            parts += [f"End of {title}:", *(f"  {line}" for line in lines)] if lines else []
    return "\n".join(parts)
