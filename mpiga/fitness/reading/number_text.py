"""Numbers as programs print them: in C's, Fortran's or SPICE's notation."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal

# Fortran writes D for E, and drops the letter when the exponent has three digits.
NUMBER = r"[-+]?(?:\d*\.\d+[-+]\d{3}(?![\d.])|(?:\d+(?:\.\d*)?|\.\d+)(?:[eEdDqQ][-+]?\d+)?)"
# What programs print where they have no number.
NO_VALUE = (
    r"\*{2,}|#{3,}|\?{2,}|#N/A|#[A-Z/0]{3,}[!?]"
    r"|\b(?i:nan[qs]?|inf|infinity|n/?a|none|null|undefined|error|failed|diverged)\b"
)
# A scale letter, alone or before an electrical unit: 617p and 10uF, but not 12kg or 3m/s.
SCALED = re.compile(r"(?:(?i:meg|mil|[tgkmunpfxµμ])(?i:[fhvasw]|hz|ohms?|Ω)?|a)(?![\w/^])")

_NUMBER_AND_LETTERS = re.compile(rf"({NUMBER})([^\W\d_]*)")
_SCALE = re.compile(r"(?i:meg|mil|[tgkmunpfxµμ])|a$|")
_FACTORS = {
    "t": "1e12", "g": "1e9", "meg": "1e6", "x": "1e6", "k": "1e3", "": "1", "m": "1e-3",
    "mil": "25.4e-6", "u": "1e-6", "μ": "1e-6", "n": "1e-9", "p": "1e-12", "f": "1e-15",
    "a": "1e-18",
}  # fmt: skip


class Unreadable(Exception):
    """A file has no number where one is wanted. The text says what is there, and what to do."""


@dataclass(slots=True)
class Reading:
    """A number that was read, and where it stands."""

    value: float
    line: str
    locate: Callable[[str], tuple[int, int]]  # finds the number's start and end in the line
    offset: int  # a byte of the file
    lines_below: int = 0  # how far below that byte the line is


def number(text: str, spice: bool = False) -> float | None:
    """The finite number that is all of `text`, if it is one."""
    match = _NUMBER_AND_LETTERS.fullmatch(text.strip())
    if not match:
        return None
    digits, letters = match.groups()
    try:
        value = float(digits)
    except ValueError:
        value = float(re.sub(r"[dDqQ]|(?<=[\d.])(?=[-+])", "e", digits))
    if letters:
        # SPICE's M is a thousandth, which nobody means by MHz. A last E is an exponent cut short.
        if not spice or re.fullmatch(r"M(?i:hz|ohms?|Ω)|[eEdD]", letters):
            return None
        scale = _SCALE.findall(letters)[0].casefold()
        value = float(Decimal(repr(value)) * Decimal(_FACTORS[scale]))
    return value if math.isfinite(value) else None


def required_number(text: str, spice: bool) -> float:
    """The number that is all of `text`, or a failure that says what is there instead."""
    value = number(text, spice)
    if value is not None:
        return value
    match = _NUMBER_AND_LETTERS.fullmatch(text.strip())
    if match and not spice and SCALED.fullmatch(match[2]):
        raise scale_or_unit(text, match[2], "use pattern")
    raise Unreadable(f"found {excerpt(text)}")


def scale_or_unit(text: str, letters: str, for_unit: str) -> Unreadable:
    for_scale = f'If {letters} is a scale, add notation = "spice"'
    return Unreadable(f"found {excerpt(text)}. {for_scale}; if it is a unit, {for_unit}")


def excerpt(text: str) -> str:
    """The start of a text in quotes, or the word "nothing", for a message."""
    words = " ".join(text.strip()[:400].split())
    return repr(words[:60]) if words else "nothing"
