"""Turn a method of the run file, built in or the user's own, into something to call."""

import inspect
import typing
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mpiga import options
from mpiga.errors import BadInput, RunFailed
from mpiga.genomes.genome import Genome
from mpiga.options import Options
from mpiga.table import Array
from mpiga.usercode.library import Library, guarded

SUPPLIED = ("genome", "merit")  # an operator gets these if it has a parameter of the name


@dataclass(frozen=True)
class Operator:
    kind: str
    options: Options
    function: Callable[..., Any]
    supplied: Options
    takes_merit: bool

    def __call__(self, *arguments: Any, **merit: Array) -> Any:
        return self.function(*arguments, **self.supplied, **merit, **self.options)

    @property
    def resolved(self) -> Options:
        return {"kind": self.kind, **self.options}


def read_operator(
    method: options.Method,
    known: Mapping[str, Callable[..., Any]],
    family: str,
    where: str,
    genome: Genome,
    library: Library,
) -> Operator:
    """`family` is selection, crossover or mutation, and `known` its built-in methods."""
    kind, table = options.split_method(method, where)
    if callable(kind) or (isinstance(kind, str) and ":" in kind):
        code = library.find(kind, where)
        own = code.load()
        parameters = inspect.signature(own).parameters
        kind, given = code.name, _own_options(parameters, table, family, where)
        function = _checked(guarded(own, kind), family, kind, genome)
    else:
        kind, given = options.read_method(method, known, where)
        function = known[kind]
        parameters = inspect.signature(function).parameters
        needs = typing.get_args(parameters["genome"].annotation) if "genome" in parameters else ()
        if needs and genome.kinds.isdisjoint(needs[1]):
            raise BadInput(f"{where} is {kind}, which needs {' or '.join(needs[1])} genes.")
    supplied = {"genome": genome} if "genome" in parameters else {}
    return Operator(kind, given, function, supplied, "merit" in parameters)


def _own_options(
    parameters: Mapping[str, inspect.Parameter], table: Options, family: str, where: str
) -> Options:
    """Whatever follows the fixed parameters of a user's operator is an option, of any type."""
    fixed = {
        "selection": ("rank", "count", "rng"),
        "crossover": ("first", "second", "rng"),
        "mutation": ("genomes", "rng"),
    }[family]
    if len(parameters) < len(fixed):
        raise BadInput(f"{where} must take ({', '.join(fixed)}).")
    declared = {
        p.name: p.replace(annotation=Any)
        for p in list(parameters.values())[len(fixed) :]
        if p.name not in SUPPLIED and p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
    }
    options.read(declared, table, where)
    return table  # the defaults are the user's code, which is watched for edits


def _checked(own: Callable[..., Any], family: str, name: str, genome: Genome) -> Callable[..., Any]:
    """Give the user's operator arrays that do not overflow, and hold its answer to the genome."""

    def valid(children: Any, parents: Array) -> Array:
        children = np.asarray(children)
        if children.shape != parents.shape or children.dtype.kind not in "biuf":
            raise RunFailed(
                f"{name} must return numbers of shape {parents.shape}, one design a row."
            )
        if np.isnan(children).any():
            raise RunFailed(f"{name} returned NaN for a gene.")
        return np.ascontiguousarray(genome.snap(children))

    def wide(parents: Array) -> Array:
        return parents.astype(np.float64 if parents.dtype.kind == "f" else np.int64)

    def selection(rank: Array, count: int, rng: Any, **given: Any) -> Array:
        picks = np.asarray(own(rank.copy(), count, rng, **given))
        shaped = picks.shape == (count,) and picks.dtype.kind in "iu"
        if not shaped or picks.min() < 0 or picks.max() >= len(rank):
            raise RunFailed(f"{name} must return {count} row numbers below {len(rank)}.")
        return picks

    def crossover(first: Array, second: Array, rng: Any, **given: Any) -> tuple[Array, Array]:
        pair = own(wide(first), wide(second), rng, **given)
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise RunFailed(f"{name} must return two arrays of children.")
        return valid(pair[0], first), valid(pair[1], first)

    def mutation(genomes: Array, rng: Any, **given: Any) -> Array:
        return valid(own(wide(genomes), rng, **given), genomes)

    wrappers: dict[str, Callable[..., Any]]
    wrappers = {"selection": selection, "crossover": crossover, "mutation": mutation}
    return wrappers[family]
