"""Turn a method of the run file, built in or the user's own, into something to call."""

import inspect
import typing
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
from mpiga.usercode.library import Library

FAMILIES: dict[str, Mapping[str, Callable[..., Any]]] = {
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
    kind, table = options.split_method(method, where)
    segments: list[tuple[Columns, Any]] = [(ALL, genome)]
    if callable(kind) or (isinstance(kind, str) and ":" in kind):
        code = library.find(kind, where)
        own = code.load()
        parameters = inspect.signature(own).parameters
        kind, given = code.name, _own_options(parameters, table, family, where)
        function = _checked(code.guarded(own), family, kind, genome)
    else:
        kind, given = options.read_method(method, FAMILIES[family], where)
        function = FAMILIES[family][kind]
        parameters = inspect.signature(function).parameters
        if family in ("crossover", "mutation"):
            declared = (
                typing.get_args(parameters["genome"].annotation) if "genome" in parameters else ()
            )
            needs = declared[1] if declared else ("plain",)
            segments = [segment for segment in genome.segments if segment[1].suits & {*needs}]
            if not segments:
                words = " or ".join(IN_WORDS.get(need, f"{need} genes") for need in needs)
                raise BadInput(f"{where} is {kind}, which needs {words}.")
            _check_groups(given, segments[0][1], where)
    wants = tuple(name for name in list(parameters)[len(_FIXED[family]) :] if name in SUPPLIED)
    return Operator(kind, given, function, wants, segments)


def check_stateless(mutation: Operator, where: str) -> None:
    if {*mutation.wants} - {"genome", "pool"}:
        raise BadInput(f"{where} must be one that carries no state, and reads no fitness.")


def _check_groups(given: Options, genome: Genome, where: str) -> None:
    for key, sizes in (
        ("groups", given.get("groups")),
        ("layers", node_sizes(given.get("layers", []))),
    ):
        if isinstance(sizes, int) and genome.length % sizes:
            raise BadInput(
                f"{where}.{key} is {sizes}, which does not divide the {genome.length} genes."
            )
        if isinstance(sizes, list) and key in given and sum(sizes) != genome.length:
            raise BadInput(
                f"{where}.{key} covers {sum(sizes)} genes, but there are {genome.length}."
            )


def _own_options(
    parameters: Mapping[str, inspect.Parameter], table: Options, family: str, where: str
) -> Options:
    """Whatever follows the fixed parameters of a user's operator is an option, of any type."""
    fixed = _FIXED[family]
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
        children = genome.snap(children)
        for gene, genes, columns in genome.split(children):
            if isinstance(genes, Structure) and not genes.valid(columns):
                raise RunFailed(
                    f"{name} returned a design whose {gene} is not a valid {genes.kind}."
                )
        return children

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

    def weights(first: Array, *rest: Array, **given: Any) -> Array:
        answer = np.asarray(own(first.copy(), *rest, **given), float)
        if answer.shape != first.shape or not (answer >= 0).all():
            raise RunFailed(f"{name} must return {len(first)} numbers, none below 0.")
        return answer

    wrappers: dict[str, Callable[..., Any]]
    wrappers = {"selection": selection, "crossover": crossover, "mutation": mutation}
    return wrappers.get(family, weights)
