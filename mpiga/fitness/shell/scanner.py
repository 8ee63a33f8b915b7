"""Move through the text of a shell command, and collect its rewritten form."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from mpiga.fitness.calls import CallFailed
from mpiga.fitness.shell.texts import Texts

WORD_END = r"(?=[\s;&|()<>]|\Z)"
_BLANKS = r"(?:[ \t]|\\\n)*(?:#[^\n]*)?"


class Scanner:
    """Keeps the place in a command, and the code so far. Patterns are regular expressions."""

    def __init__(self, text: str, texts: Texts) -> None:
        self.text = text
        self.place = 0
        self._texts = texts
        self.pieces: list[str] = []  # of the code

    def write(self, code: str) -> int:
        """Add a piece of code, and give the number by which it can be rewritten."""
        self.pieces.append(code)
        return len(self.pieces) - 1

    def rewrite(self, number: int, code: str) -> None:
        self.pieces[number] = code

    def since(self, start: int) -> str:
        return self.text[start : self.place]

    def peek(self, pattern: str) -> re.Match[str] | None:
        return re.compile(pattern, re.DOTALL).match(self.text, self.place)

    def skip(self, pattern: str) -> str:
        """Pass over the text that matches here, if any, and give it."""
        match = self.peek(pattern)
        if not match:
            return ""
        self.place = match.end()
        return match[0]

    def copy(self, pattern: str) -> str:
        text = self.skip(pattern)
        self.write(text)
        return text

    def blanks(self) -> None:
        if self.skip(_BLANKS):
            self.write(" ")

    def is_next(self, pattern: str) -> bool:
        return bool(self.peek(f"(?>{_BLANKS})(?:{pattern})"))

    def token(self, pattern: str) -> str:
        """Copy the next token if it matches. Blanks and comments go only with a token."""
        if not self.is_next(pattern):
            return ""
        self.blanks()
        return self.copy(pattern)

    def expect(self, pattern: str, name: str = "") -> None:
        if not self.is_next(pattern):
            raise self.missing(name or pattern.lstrip("\\"))
        self.token(pattern)

    def missing(self, what: str) -> CallFailed:
        before = self._texts.shown(self.since(0))[-30:]
        advice = "Mend it, or move it to a script"
        return CallFailed(f"fitness.command needs {what} after {before!r}. {advice}")

    @contextmanager
    def reading(self, text: str) -> Iterator[None]:
        """Read another text for a while, such as what stands between backticks."""
        outer = self.text, self.place
        self.text, self.place = text, 0
        yield
        self.text, self.place = outer
