"""Turn a method of the run file, built in or the user's own, into something to call."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from mpiga import options
from mpiga.errors import BadInput, RunFailed
from mpiga.genomes.genes import Structure
from mpiga.genomes.genome import ALL, Columns, Genome
from mpiga.operators.crossover import CROSSOVERS, node_sizes
from mpiga.operators.mating import MATINGS
from mpiga.operators.mutation import MUTATIONS
from mpiga.operators.needs import IN_WORDS
from mpiga.operators.operator import KNOWN, Operator
from mpiga.operators.scaling import SCALINGS
from mpiga.operators.selection import SELECTIONS
from mpiga.operators.traits import TRAITS
from mpiga.options import Options
from mpiga.table import Array
from mpiga.usercode.code import parameters_of
from mpiga.usercode.library import Library

Function = Callable[..., Any]

FAMILIES: dict[str, Mapping[str, Function]] = {
    "selection": SELECTIONS,
    "crossover": CROSSOVERS,
    "mutation": MUTATIONS,
    "scaling": SCALINGS,
    "mating": MATINGS,
}
SUPPLIED = ("genome", *KNOWN, *TRAITS)
_FIXED = {  # the parameters that a user's own operator begins with
    "selection": ("rank", "count", "rng"),
    "crossover": ("first", "second", "rng"),
    "mutation": ("genomes", "rng"),
    "scaling": ("weights",),
    "mating": ("first", "second"),
}


def read_operator(
    method: options.Method, family: str, where: str, genome: Genome, library: Library
) -> Operator:
    """The operator that `method` names, with its options checked against the genome."""
    kind, table = options.split_method(method, where)
    segments: list[tuple[Columns, Any]] = [(ALL, genome)]
    if callable(kind) or (isinstance(kind, str) and ":" in kind):
        code = library.find(kind, where)
        loaded = code.load()
        parameters = parameters_of(loaded)
        _check_user_options(parameters, table, family, where)
        kind = code.name  # its defaults stay out of `table`: they are code, watched for edits
        function = _checked(code.guarded(loaded), family, kind, genome)
    else:
        kind, table = options.read_method(method, FAMILIES[family], where)
        function = FAMILIES[family][kind]
        parameters = dict(inspect.signature(function).parameters)
        if family in ("crossover", "mutation"):
            declared = function.__annotations__.get("genome")
            needs = getattr(declared, "__metadata__", [("plain",)])[0]
            segments = [segment for segment in genome.segments if segment[1].suits & {*needs}]
            if not segments:
                words = " or ".join(IN_WORDS.get(need, f"{need} genes") for need in needs)
                raise BadInput(f"{where} is {kind}, which needs {words}.")
            _check_groups(table, segments[0][1].length, where)
    wants = tuple(name for name in list(parameters)[len(_FIXED[family]) :] if name in SUPPLIED)
    return Operator(kind, table, function, wants, segments)


def check_stateless(mutation: Operator, where: str) -> None:
    if {*mutation.wants} - {"genome", "pool"}:
        raise BadInput(f"{where} must be one that carries no state, and reads no fitness.")


def _check_groups(table: Options, genes: int, where: str) -> None:
    key = "layers" if "layers" in table else "groups"
    sizes = node_sizes(table[key]) if key == "layers" else table.get(key)
    if isinstance(sizes, int) and genes % sizes:
        raise BadInput(f"{where}.{key} is {sizes}, which does not divide the {genes} genes.")
    if isinstance(sizes, list) and sum(sizes) != genes:
        raise BadInput(f"{where}.{key} covers {sum(sizes)} genes, but there are {genes}.")


def _check_user_options(
    parameters: Mapping[str, inspect.Parameter], table: Options, family: str, where: str
) -> None:
    """Hold `table` to the options of a user's operator: all parameters after the fixed ones."""
    fixed = _FIXED[family]
    if len(parameters) < len(fixed):
        raise BadInput(f"{where} must take ({', '.join(fixed)}).")
    declared = {
        p.name: p.replace(annotation=Any)
        for p in list(parameters.values())[len(fixed) :]
        if p.name not in SUPPLIED and p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
    }
    options.read(declared, table, where)


def _checked(function: Function, family: str, name: str, genome: Genome) -> Function:
    """Give the user's operator arrays that do not overflow, and hold its answer to the genome."""

    def valid(children: Any, parents: Array) -> Array:
        children = np.asarray(children)
        if children.shape != parents.shape or children.dtype.kind not in "biuf":
            raise RunFailed(
                f"{name} must return numbers of shape {parents.shape}, one design a row."
            )
        if np.isnan(children).any():
            raise RunFailed(f"{name} returned NaN for a gene.")
        children = genome.snap(children)
        for gene, genes, columns in genome.split(children):
            if isinstance(genes, Structure) and not genes.valid(columns):
                raise RunFailed(
                    f"{name} returned a design whose {gene} is not a valid {genes.kind}."
                )
        return children

    def widened(parents: Array) -> Array:
        return parents.astype(np.float64 if parents.dtype.kind == "f" else np.int64)

    def selection(rank: Array, count: int, rng: Any, **named: Any) -> Array:
        picks = np.asarray(function(rank.copy(), count, rng, **named))
        shaped = picks.shape == (count,) and picks.dtype.kind in "iu"
        if not shaped or picks.min() < 0 or picks.max() >= len(rank):
            raise RunFailed(f"{name} must return {count} row numbers below {len(rank)}.")
        return picks

    def crossover(first: Array, second: Array, rng: Any, **named: Any) -> tuple[Array, Array]:
        pair = function(widened(first), widened(second), rng, **named)
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise RunFailed(f"{name} must return two arrays of children.")
        return valid(pair[0], first), valid(pair[1], first)

    def mutation(genomes: Array, rng: Any, **named: Any) -> Array:
        return valid(function(widened(genomes), rng, **named), genomes)

    def weights(first: Array, *rest: Array, **named: Any) -> Array:
        answer = np.asarray(function(first.copy(), *rest, **named), float)
        if answer.shape != first.shape or not (answer >= 0).all():
            raise RunFailed(f"{name} must return {len(first)} numbers, none below 0.")
        return answer

    wrappers: dict[str, Function]
    wrappers = {"selection": selection, "crossover": crossover, "mutation": mutation}
    return wrappers.get(family, weights)
