"""Read a table of the run file against the signature that declares its options."""

import inspect
import math
import re
from collections.abc import Callable, Mapping
from enum import Enum, auto
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta

from mpiga.errors import BadInput, suggestion

Options = dict[str, Any]
Method = Any  # a name, or a table with `kind` and options

Count = Annotated[int, Meta(ge=1)]
Chance = Annotated[float, Meta(ge=0, le=1)]
Positive = Annotated[float, Meta(gt=0)]
NotNegative = Annotated[float, Meta(ge=0)]
Duration = float | str


class Edit(Enum):
    """What it means for a saved run when an option is edited. It goes in the option's type."""

    FREE = auto()  # the run goes on
    SCORES = auto()  # its scores may no longer hold
    SEARCH = auto()  # it is another run; so for any option that does not say


T = TypeVar("T")
Free = Annotated[T, Edit.FREE]
ChangesScores = Annotated[T, Edit.SCORES]

_PLAIN_WORDS = {
    "int": "a whole number",
    "float": "a number",
    "str": "text in quotes",
    "bool": "true or false",
    "array": "a list",
    "object": "a table",
}


def declared(target: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """The options of a function or dataclass: its keyword-only parameters."""
    parameters = inspect.signature(target).parameters
    return {name: p for name, p in parameters.items() if p.kind is p.KEYWORD_ONLY}


def with_edit(parameters: Mapping[str, inspect.Parameter], edit: Edit, table: Options) -> Options:
    """The values in `table`, or else the defaults, of the options that declare this `edit`."""
    chosen = {}
    for name, parameter in parameters.items():
        marks = getattr(parameter.annotation, "__metadata__", ())
        if next((mark for mark in marks if isinstance(mark, Edit)), Edit.SEARCH) is edit:
            chosen[name] = table.get(name, parameter.default)
    return chosen


def read(parameters: Mapping[str, inspect.Parameter], table: Any, where: str) -> Options:
    """Check `table` against declared options, and fill in their defaults."""
    table = convert(table, dict[str, Any], where)
    prefix = f"{where}." if where else ""
    for name in table:
        if name not in parameters:
            raise BadInput(f"{prefix}{name} is not a setting. {suggestion(name, parameters)}")
    options = {}
    for name, parameter in parameters.items():
        if name in table:
            options[name] = convert(table[name], parameter.annotation, prefix + name)
        elif parameter.default is parameter.empty:
            raise BadInput(f"{prefix}{name} is missing.")
        else:
            options[name] = parameter.default
    return options


def convert(value: Any, annotation: Any, where: str) -> Any:
    """Check one value against its type. A whole number may be written as 1e5."""
    if isinstance(value, float) and not math.isfinite(value):
        raise BadInput(f"{where} is {value}, but must be finite.")
    try:
        return msgspec.convert(value, annotation)
    except msgspec.ValidationError as error:
        if isinstance(value, float) and value.is_integer():
            return convert(int(value), annotation, where)
        raise BadInput(f"{where} is {value!r:.80}, but {_expectation(error)}.") from None


def _expectation(error: msgspec.ValidationError) -> str:
    def in_words(match: re.Match[str]) -> str:
        kinds = [kind for kind in match[1].split(" | ") if kind != "null"]
        return " or ".join(_PLAIN_WORDS.get(kind, kind) for kind in kinds)

    expected = re.sub(r", got `\w+`", "", str(error)).replace(" - at `$", " at `")
    return re.sub("`(.*?)`", in_words, expected).replace("Expected", "must be")


def listed(value: str | list[str] | None) -> list[str]:
    """For a key that takes one text or several."""
    return [value] if isinstance(value, str) else value or []


def choose(word: Any, known: Mapping[str, Any] | tuple[str, ...], where: str) -> str:
    """Check that `word` is one of the known names."""
    if convert(word, str, where) not in known:
        raise BadInput(f"{where} is {word!r}, which is not known. {suggestion(word, known)}")
    return str(word)


def split_method(method: Method, where: str) -> tuple[Any, Options]:
    """The kind and the options of `"name"` or `{ kind = "name", option = value }`."""
    if not isinstance(method, dict):
        return method, {}
    if "kind" not in method:
        raise BadInput(f"{where}.kind is missing.")
    return method["kind"], {name: value for name, value in method.items() if name != "kind"}


def read_method(
    method: Method, known: Mapping[str, Callable[..., Any]], where: str
) -> tuple[str, Options]:
    """The kind of a built-in method, and all of its options."""
    kind, table = split_method(method, where)
    kind = choose(kind, known, f"{where}.kind" if isinstance(method, dict) else where)
    return kind, read(declared(known[kind]), table, where)


def seconds(duration: Duration, where: str) -> float:
    """Read seconds, `"1h30m"`, or `"01:30:00"` with Slurm's optional `"2-"` for days."""
    text = str(duration).lower().replace(" ", "")
    number = r"(\d+\.?\d*(?:e[-+]?\d+)?|\.\d+)"
    match = re.fullmatch(r"(?:(\d+)-)?(\d+):([0-5]?\d):([0-5]?\d)", text) or re.fullmatch(
        rf"(?:{number}d)?(?:{number}h)?(?:{number}m(?:in)?)?(?:{number}s?)?", text
    )
    parts = match.groups("0") if match else ()
    total = sum(float(part) * unit for part, unit in zip(parts, (86400, 3600, 60, 1), strict=False))
    if total <= 0 or re.search(r"[dhmn][\d.]+$", text):  # 1h30 could mean minutes or seconds
        raise BadInput(
            f'{where} is {duration!r}, but must be a time above zero: 90, "10m", "1h30m" or '
            '"01:30:00".'
        )
    return total
