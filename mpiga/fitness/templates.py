"""Fill in input decks and command lines with Jinja, leaving every other byte as it is."""

import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

import jinja2
import jinja2.meta

from mpiga.errors import BadInput, suggestion
from mpiga.fitness.calls import CallFailed

_NUMBERS = re.compile(r"[-+.\deE ]*\d[-+.\deE ]*")
_HOLE = re.compile("\0(\\d+)\0")


def field(value: Any, spec: str) -> str:
    """Format a value for a fixed-width column, which it must fit."""
    if spec.endswith("d") and isinstance(value, float) and value.is_integer():
        value = int(value)
    text = format(value, spec)
    width = re.match(r"(?:.?[<>=^])?[-+ ]?#?0?(\d+)", spec)
    if width and len(text) > int(width[1]):
        raise CallFailed(f'{text} is too wide for field("{spec}")')
    return text


def _words(value: Any) -> list[str]:
    if isinstance(value, list | tuple | Iterator):
        return [word for item in value for word in _words(item)]
    return [str(value)]


class Template:
    """An input deck. A list is written as its items, with spaces between."""

    def __init__(self, source: bytes, name: str, target: str = "") -> None:
        self._source, self.name, self._target = source, name, target
        text = source.decode(errors="surrogateescape")
        # Jinja rewrites line ends, so a carriage return travels as a space that the text lacks.
        self._return = next(chr(code) for code in range(0x2000, 0x200B) if chr(code) not in text)
        environment = jinja2.Environment(
            undefined=jinja2.StrictUndefined,
            keep_trailing_newline=True,
            finalize=self._write,
            comment_start_string="\0{#",  # no comments: ${#list} is shell, and must come through
            comment_end_string="#}\0",
        )
        environment.filters["field"] = field
        try:
            tree = environment.parse(text.replace("\r", self._return))
            self.names = jinja2.meta.find_undeclared_variables(tree)
            self._template = environment.from_string(tree)
        except jinja2.TemplateSyntaxError as error:
            raise BadInput(f"{name}, line {error.lineno}: {error.message}") from None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._source, self.name, self._target)

    def filled(self, names: Mapping[str, Any]) -> bytes:
        return self.render(names).encode(errors="surrogateescape")

    def check(self, known: list[str]) -> None:
        for name in sorted(self.names.difference(known)):
            raise BadInput(
                f"{self.name} uses {name}, which is not defined. {suggestion(name, known)}"
            )

    def _write(self, value: Any) -> str:
        return " ".join(_words(value))

    def render(self, names: Mapping[str, Any]) -> str:
        try:
            return self._template.render(names).replace(self._return, "\r")
        except (CallFailed, jinja2.TemplateError, ArithmeticError, TypeError, ValueError) as error:
            raise CallFailed(f"{self.name}: {error}") from None


class CommandTemplate(Template):
    """Renders with a numbered hole for each value, which is filled once its place is known."""

    _filled: list[list[str]]

    @jinja2.pass_context  # or Jinja would write constants once, when it compiles
    def _write(self, context: Any, value: Any) -> str:  # type: ignore[override]
        self._filled.append([self._fill(word) for word in _words(value)])
        return f"\0{len(self._filled) - 1}\0"

    def _fill(self, text: str) -> str:
        return _HOLE.sub(lambda hole: " ".join(self._filled[int(hole[1])]), text)

    def _render(self, names: Mapping[str, Any]) -> str:
        self._filled = []
        return self.render(names)

    def arguments(self, names: Mapping[str, Any]) -> list[str]:
        """One argument or, if the text is nothing but a hole with a list in it, one for each."""
        text = self._render(names)
        hole = _HOLE.fullmatch(text)
        return self._filled[int(hole[1])] if hole else [self._fill(text)]

    def shell(self, names: Mapping[str, Any]) -> str:
        """A shell command in which each value is only text, whatever quotes stand around it."""
        line, quote, texts = "", "", set(_words(list(names.values())))
        comment = False
        for token in re.findall("\0\\d+\0|\\\\[^\0']|.", self._render(names), re.DOTALL):
            starts = token == "#" and not quote and line[-1:] in " \t\n;"
            if comment := (comment or starts) and not token.endswith("\n"):
                continue
            if hole := _HOLE.fullmatch(token):
                token = _quoted(self._filled[int(hole[1])], quote, texts)
            elif token in "'\"" and quote in ("", token):
                quote = "" if quote else token
            line += token
        return line


def _quoted(words: list[str], quote: str, texts: set[str]) -> str:
    """Numbers that the template has joined with spaces stay separate. Gene `texts` never do."""
    if quote == '"':
        return re.sub(r'([$`"\\])', r"\\\1", " ".join(words))
    if quote == "'":
        return " ".join(words).replace("'", "'\\''")
    return " ".join(
        word if _NUMBERS.fullmatch(word) and word not in texts else shlex.quote(word)
        for word in words
    )
