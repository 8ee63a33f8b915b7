"""Fill in input decks and command lines with Jinja, leaving every other byte as it is."""

import re
from collections.abc import Mapping
from functools import partial
from itertools import pairwise
from pathlib import PurePath
from typing import Any

import jinja2
import jinja2.meta
from jinja2 import nodes

from mpiga.errors import BadInput, suggestion
from mpiga.fitness.calls import CallFailed
from mpiga.fitness.spelling import STRUCTURED, as_array, as_json, printable, rounded, words

HOLE = re.compile("\0(\\d+)\0")  # stands for a value in a command, by its number

_WIDE_TEXT = re.compile(rb"\A(\xff\xfe|\xfe\xff)|\{\0+[{%]")  # a byte order mark, or a wide {{
_AFTER_KEY = re.compile(r"""("\s*:|^\s*[\w."'-]+\s*=)\s*\Z""", re.MULTILINE)
_RAW_HINT = "If the braces are the file's own, put them between {% raw %} and {% endraw %}."
_RARE_SPACES = [chr(code) for code in range(0x2000, 0x200B)]
_TEXT_FILTERS = {
    *("capitalize", "center", "e", "escape", "format", "join", "lower", "pprint", "replace"),
    *("safe", "string", "title", "trim", "upper"),
}


def field(value: Any, spec: str) -> str:
    """Format a value for a fixed-width column, which it must fit."""
    if spec.endswith("d") and isinstance(value, float) and value.is_integer():
        value = int(value)
    if not re.search(r"\.\d|[a-zA-Z%]$", spec):  # only a width, and no number of digits
        value = rounded(value)
    text = format(value, spec)
    width = re.match(r"(?:.?[<>=^])?[-+ ]?#?0?(\d+)", spec)
    if width and len(text) > int(width[1]):
        raise CallFailed(f'{text} is too wide for field("{spec}")')
    return text


class Template:
    """An input deck, which is filled in for each design and written to the file `target`."""

    def __init__(self, source: bytes, name: str, target: str = "") -> None:
        self.name = name
        self._arguments = source, name, target  # a compiled template cannot be pickled
        self._suffix = PurePath(target).suffix.lower()
        if _WIDE_TEXT.search(source):
            fault = "is in UTF-16 or UTF-32, which cannot be filled in"
            hint = "If the program needs the other encoding, convert it in the command with iconv."
            raise BadInput(f"{name} {fault}. Save it as UTF-8. {hint}")
        text = source.decode(errors="surrogateescape")
        # Jinja rewrites line ends, so a carriage return travels as a space that the text lacks.
        self._return_mark = next(space for space in _RARE_SPACES if space not in text)
        environment = self._environment()
        try:
            tree = environment.parse(text.replace("\r", self._return_mark))
            _refuse_literal_arrays(tree, text.split("\n"))
            _spell_operands(tree)
            if self._suffix in STRUCTURED:
                _bracket_lists(tree)
            tree.set_environment(environment)
            self.names = jinja2.meta.find_undeclared_variables(tree)
            self._template = environment.from_string(tree)
        except jinja2.TemplateSyntaxError as error:
            problem = str(error.message).rstrip(".")
            raise BadInput(f"{name}, line {error.lineno}: {problem}. {_RAW_HINT}") from None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments

    def filled(self, names: Mapping[str, Any]) -> bytes:
        return self.render(names).encode(errors="surrogateescape")

    def check(self, known: list[str]) -> None:
        """Refuse a template that uses a name that is not among the `known`."""
        if unknown := sorted(self.names.difference(known)):
            hint = f"{suggestion(unknown[0], known)} {_RAW_HINT}"
            raise BadInput(f"{self.name} uses {unknown[0]}, which is not defined. {hint}")

    def render(self, names: Mapping[str, Any]) -> str:
        try:
            return self._template.render(names).replace(self._return_mark, "\r")
        except (CallFailed, jinja2.TemplateError, ArithmeticError, TypeError, ValueError) as error:
            raise CallFailed(f"{self.name}: {error}") from None

    def _environment(self) -> jinja2.Environment:
        environment = jinja2.Environment(
            undefined=jinja2.StrictUndefined,
            keep_trailing_newline=True,
            finalize=self._write,
            comment_start_string="\0{#",  # no comments: ${#list} is shell, and must come through
            comment_end_string="#}\0",
        )
        spell = partial(printable, suffix=self._suffix)
        environment.filters.update(field=field, _printable=spell, _array=as_array)
        environment.policies["json.dumps_function"] = as_json
        return environment

    def _write(self, value: Any) -> str:
        return " ".join(words(value, self._suffix))


class CommandTemplate(Template):
    """A command or an argument, whose values are kept apart until their places are known."""

    _values: list[list[str]]

    def with_holes(self, names: Mapping[str, Any]) -> tuple[str, list[list[str]]]:
        """Give the text with a `HOLE` for each value, and the words of each value."""
        self._values = []
        return self.render(names), self._values

    @jinja2.pass_context  # or Jinja would write constants once, when it compiles
    def _write(self, context: Any, value: Any) -> str:  # type: ignore[override]
        self._values.append([fill(word, self._values) for word in words(value, self._suffix)])
        return f"\0{len(self._values) - 1}\0"


def fill(text: str, values: list[list[str]]) -> str:
    """Put each value's words into its hole, as they are."""
    return HOLE.sub(lambda hole: " ".join(values[int(hole[1])]), text)


def _refuse_literal_arrays(tree: nodes.Template, lines: list[str]) -> None:
    """Stop at an array of Modelica, Mathematica or C, whose braces Jinja would swallow."""
    for output in tree.find_all(nodes.Output):
        for node in output.nodes:
            if _is_array(node, lines[node.lineno - 1]):
                message = "{{ }} holds an array or a constant, and would lose its braces"
                raise jinja2.TemplateSyntaxError(message, node.lineno)


def _is_array(node: nodes.Node, line: str) -> bool:
    if isinstance(node, nodes.Neg | nodes.Pos):
        return _is_array(node.node, line)
    if isinstance(node, nodes.BinExpr):  # {{1/3}} is an array, and {{ 1/3 }} a calculation
        unspaced = re.search(r"\{\{(?! )[-+*/()\d. eE]+\}\}", line)
        return bool(unspaced) and _is_array(node.left, line) and _is_array(node.right, line)
    if isinstance(node, nodes.Const):  # {{ "{" }} is a way to write a brace
        return bool(re.fullmatch(r"[^{}]*\w[^{}]*", str(node.value)))
    return isinstance(node, nodes.Tuple)


def _spell_operands(tree: nodes.Template) -> None:
    """Pass what an operator, a filter or `str.format` turns into text through `printable`."""
    spelled = partial(_filtered, name="_printable")
    for node in list(tree.find_all(nodes.Expr)):
        if isinstance(node, nodes.Concat):
            node.nodes = [spelled(operand) for operand in node.nodes]
        elif isinstance(node, nodes.Mod):
            node.right = spelled(node.right)
        elif isinstance(node, nodes.Filter | nodes.Call) and _makes_text(node):
            node.args = [spelled(argument) for argument in node.args]
            if node.dyn_args:
                node.dyn_args = spelled(node.dyn_args)
            if node.dyn_kwargs:
                node.dyn_kwargs = spelled(node.dyn_kwargs)
            for keyword in node.kwargs:
                keyword.value = spelled(keyword.value)
            if isinstance(node, nodes.Filter) and node.node:
                node.node = spelled(node.node)


def _makes_text(node: nodes.Filter | nodes.Call) -> bool:
    if isinstance(node, nodes.Call):
        return isinstance(node.node, nodes.Getattr) and node.node.attr == "format"
    if node.name == "map" and node.args and isinstance(node.args[0], nodes.Const):
        return node.args[0].value in _TEXT_FILTERS
    return node.name in _TEXT_FILTERS


def _bracket_lists(tree: nodes.Template) -> None:
    """Write a list that is a key's value in JSON or TOML as an array."""
    for output in tree.find_all(nodes.Output):
        for index, (before, node) in enumerate(pairwise(output.nodes), start=1):
            if isinstance(before, nodes.TemplateData) and _AFTER_KEY.search(before.data):
                output.nodes[index] = _filtered(node, "_array")


def _filtered(node: nodes.Expr, name: str) -> nodes.Expr:
    return nodes.Filter(node, name, [], [], None, None, lineno=node.lineno)
