"""The kinds of gene. Each function's keyword parameters are its keys in the run file."""

import keyword
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from mpiga.errors import BadInput
from mpiga.genomes.coded import Coded
from mpiga.genomes.expressions import BOOLEAN, FUNCTIONS, NUMBER, Symbol
from mpiga.genomes.genes import Genes
from mpiga.genomes.grammars import make_grammar
from mpiga.genomes.permutations import Permutation
from mpiga.genomes.trees import Tree
from mpiga.options import Count, Positive, choose
from mpiga.table import Array

MOST_GENES = 10_000_000
Length = Annotated[int, Meta(ge=1, le=MOST_GENES)]
Bits = Annotated[int, Meta(ge=1, le=52)]
Integer = Annotated[int, Meta(ge=-(10**15), le=10**15)]  # exact as a float beside real genes
Real = Annotated[float, Meta(ge=-1e300, le=1e300)]
Integers = Integer | list[Integer]  # one for all genes, or one for each
Reals = Real | list[Real]


def bit(*, length: Length | None = None) -> Genes:
    """Genes that are 0 or 1."""
    return Genes("bit", length, *_bounds(length, 0, 1), step=1)


def integer(
    *, length: Length | None = None, low: Integers, high: Integers, step: Count = 1
) -> Genes:
    """Whole numbers from `low` to `high`, both included."""
    return Genes("integer", length, *_bounds(length, low, high), step=step)


def real(
    *,
    length: Length | None = None,
    low: Reals,
    high: Reals,
    step: Positive | None = None,
    scale: str = "linear",
) -> Genes:
    """Floats from `low` to `high`."""
    log = choose(scale, ("linear", "log"), "scale") == "log"
    if log and np.min(low, initial=1) <= 0:
        raise BadInput('low must be above 0 with scale = "log".')
    if log and step:
        raise BadInput('step cannot be combined with scale = "log". List the values as a choice.')
    lows, highs = _bounds(length, low, high)
    if step and max(abs(lows).max(), abs(highs).max()) > step * 1e15:
        raise BadInput("step is too fine for floats of this size. Leave it out.")
    return Genes("real", length, lows, highs, step=step or 0, log=log)


def choice(
    *, length: Length | None = None, values: Annotated[list[Any], Meta(min_length=1)]
) -> Genes:
    """Genes that each take one of `values`, which have no order."""
    if len({repr(value) for value in values}) < len(values):
        raise BadInput("values holds the same value twice.")
    bounds = _bounds(length, 0, len(values) - 1)
    return Genes("choice", length, *bounds, step=1, values=tuple(values))


def coded(
    gray: bool, *, length: Length | None = None, low: Reals, high: Reals, bits: Bits = 16
) -> Genes:
    """Numbers from `low` to `high`, each written in `bits` bits: plain binary, or Gray's code."""
    if (width := (length or 1) * bits) > MOST_GENES:
        raise BadInput(f"length gives {width:,} bits, but the limit is {MOST_GENES:,}.")
    bounds = _bounds(length, low, high)
    return Coded("bit", length, *_bounds(width, 0, 1), step=1, bits=bits, gray=gray, bounds=bounds)


def permutation(*, length: Length) -> Genes:
    """Each of 0 to `length` − 1, once."""
    return Permutation("permutation", length, *_bounds(length, 0, length - 1), step=1)


def tree(
    *,
    variables: list[str] | dict[str, str],
    functions: list[str] | None = None,
    constants: list[Real] | None = None,
    returns: str = NUMBER,
    max_depth: Annotated[int, Meta(ge=1, le=50)] = 8,
    max_nodes: Annotated[int, Meta(ge=1, le=10_000)] = 64,
) -> Genes:
    """A formula of `variables`, which are numbers unless a table gives their types."""
    types = variables if isinstance(variables, dict) else dict.fromkeys(variables, NUMBER)
    symbols = [Symbol("")]
    for name in dict.fromkeys(functions or ("add", "subtract", "multiply", "divide")):
        symbols.append(FUNCTIONS[choose(name, FUNCTIONS, "functions")])
    for name, kind in types.items():
        if not name.isidentifier() or keyword.iskeyword(name) or name in FUNCTIONS:
            raise BadInput(f"variables has {name!r}, which cannot be a name in a formula.")
        symbols.append(Symbol(name, gives=choose(kind, (NUMBER, BOOLEAN), f"variables.{name}")))
    for number in dict.fromkeys([1.0] if constants is None else constants):
        symbols.append(Symbol(repr(number).removesuffix(".0"), constant=number))
    needed = {kind for symbol in symbols for kind in symbol.takes}
    needed.add(choose(returns, (NUMBER, BOOLEAN), "returns"))
    leaves = {symbol.gives for symbol in symbols[1:] if not symbol.takes}
    if NUMBER in needed - leaves:
        raise BadInput("constants is empty, and no variable is a number, so no tree can end.")
    if BOOLEAN in needed - leaves:
        symbols += [Symbol(str(truth), gives=BOOLEAN, constant=truth) for truth in (False, True)]
    return Tree(
        "tree",
        None,
        *_bounds(max_nodes, 0, len(symbols) - 1),
        step=1,
        symbols=tuple(symbols),
        variables=tuple(types),
        returns=returns,
        max_depth=max_depth,
    )


def grammar(
    *,
    rules: Annotated[dict[str, Annotated[list[str], Meta(min_length=1)]], Meta(min_length=1)],
    start: str | None = None,
    length: Length = 64,
    max_depth: Annotated[int, Meta(ge=1, le=100)] = 12,
) -> Genes:
    """A text that `rules` derive from `start`, by default the first of them."""
    first = choose(next(iter(rules)) if start is None else start, rules, "start")
    return make_grammar({first: rules[first]} | rules, length, max_depth)


def _bounds(length: int | None, low: Any, high: Any) -> tuple[Array, Array]:
    width = length or 1
    for name, bound in (("low", low), ("high", high)):
        if isinstance(bound, list) and len(bound) != width:
            raise BadInput(f"{name} has {len(bound)} values, but length is {width}.")
    lows, highs = (np.full(width, bound, float) + 0.0 for bound in (low, high))
    if (lows > highs).any():
        gene = (lows > highs).argmax()
        raise BadInput(f"low is {lows[gene]:g}, which is above high, {highs[gene]:g}.")
    return lows, highs


KINDS: dict[str, Callable[..., Genes]] = {
    "bit": bit,
    "integer": integer,
    "real": real,
    "choice": choice,
    "binary": partial(coded, False),
    "gray": partial(coded, True),
    "permutation": permutation,
    "tree": tree,
    "grammar": grammar,
}
