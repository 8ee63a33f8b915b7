"""Read the `[fitness]` table."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from msgspec import Meta

from mpiga import options
from mpiga.errors import BadInput, RunFailed
from mpiga.fitness.builtin import PROBLEMS, Builtin, problem_of
from mpiga.fitness.call_folders import CallFolders
from mpiga.fitness.calls import Fitness
from mpiga.fitness.function import Function
from mpiga.fitness.goal import read_goal
from mpiga.fitness.read_folders import FolderTable, read_folders
from mpiga.fitness.sampling import Opponents, Sampling
from mpiga.genomes.genome import Genome
from mpiga.genomes.read import read_genome
from mpiga.options import Count, Duration, Method, Options
from mpiga.table import Array
from mpiga.usercode.code import Code
from mpiga.usercode.library import Library, callable_name

SOURCES = ("function", "builtin", "command")


@dataclass(kw_only=True)
class FitnessTable:
    function: Any = None
    builtin: Method = None
    goal: Any = None
    limits: Any = None
    weights: Any = None
    feasible: Any = None
    parameters: dict[str, Any] | None = None
    vectorized: bool = False
    noisy: bool = False
    dynamic: bool = False
    opponents: Opponents | None = None


@dataclass(kw_only=True)
class PolicyTable:
    timeout: Duration | None = None
    retries: Annotated[int, Meta(ge=0, le=1000)] = 1
    cores: Count = 1
    max_calls: Count | None = None
    look_ahead: bool = True


@dataclass(kw_only=True)
class CommandTable:
    command: str | list[str] | None = None
    outputs: dict[str, Any] | None = None
    fail_if: Any = None
    read: Any = None


class Policy(NamedTuple):
    """How calls are run. It may change between starts."""

    retries: int = 1
    cores: int = 1
    max_calls: int | None = None
    look_ahead: bool = True


class FitnessSettings(NamedTuple):
    fitness: Fitness
    policy: Policy
    sampling: Sampling
    feasible: Callable[[Array], Array] | None
    resolved: Options  # the fitness and genome tables

    def gives_the_same(self, other: "FitnessSettings") -> bool:
        """Whether the two can share their scores."""
        ours, theirs = (
            [own.resolved, own.fitness.genome.labels, own.fitness.goal.needed]
            for own in (self, other)
        )
        return ours == theirs


def read_fitness(
    table: Any, genome_table: Any, owner: str, seed: int, files: Path, library: Library
) -> FitnessSettings:
    """`files` is the run's own folder, where calls' folders are made and kept."""
    tables = (FitnessTable, PolicyTable, CommandTable, FolderTable)
    own, about_calls, about_command, about_folders = map(options.declared, tables)
    given = options.read(own | about_calls | about_command | about_folders, table, "fitness")
    sources = [name for name in SOURCES if given[name] is not None]
    if len(sources) != 1:
        found = f"has both {sources[0]} and {sources[1]}" if sources else "has nothing to call"
        raise BadInput(f"fitness {found}. Give one of function, builtin or command.")
    for name in table:
        if (name in about_command and sources != ["command"]) or (
            name in about_folders and sources == ["builtin"]
        ):
            raise BadInput(f"fitness.{name} needs fitness.command.")
    if given["vectorized"] and sources == ["command"]:
        raise BadInput("fitness.vectorized needs fitness.function.")
    sampling = Sampling(*(given[name] for name in Sampling._fields))
    for name in ("dynamic", "opponents"):
        if given[name] and (given["noisy"] or sources == ["builtin"]):
            raise BadInput(
                f"fitness.{name} cannot go with {'noisy' if given['noisy'] else 'builtin'}."
            )
    if given["timeout"] is not None:
        given["timeout"] = options.seconds(given["timeout"], "fitness.timeout")
    policy = Policy(**{name: given[name] for name in Policy._fields})
    parameters = given["parameters"] or {}

    if sources == ["builtin"]:
        if parameters:
            raise BadInput(
                "fitness.parameters cannot go with builtin, which takes its own options."
            )
        kind, chosen = options.read_method(given["builtin"], PROBLEMS, "fitness.builtin")
        given["builtin"] = {"kind": kind, **chosen}
        if name := chosen.get("file"):
            library.read(name, "fitness.builtin.file")
        problem = problem_of(given["builtin"], library.folder)
        if genome_table is not None:
            raise BadInput(f"genome cannot be set, because the built-in {kind} brings its own.")
        if given["goal"] not in (None, problem.goal):
            raise BadInput(f"fitness.goal cannot be set, because {kind} brings its own.")
        genome_table = problem.genome
        limits = options.convert(given["limits"] or {}, dict[str, Any], "fitness.limits")
        given["limits"] = (problem.limits or {}) | limits
        given["goal"] = problem.goal
    elif genome_table is None:
        raise BadInput("genome is missing. Add a [genome] table with a kind and a length.")
    genome, genome_table = read_genome(genome_table)
    goal = read_goal(given)
    given["limits"] = goal.limits

    fitness: Fitness
    if sources == ["builtin"]:
        fitness = Builtin(genome, goal, True, given["builtin"], library.folder)
    else:
        folders = _folders(given, genome, sampling, files, library)
        folders.kept /= owner
        if sources == ["command"]:
            from mpiga.fitness.read_command import read_command  # Jinja is slow to import

            fitness = read_command(given, genome, goal, seed, folders, library)
        else:
            folder_keys = [name for name in table if name in about_folders]
            code = _function(given, library)
            fitness = Function(
                genome, goal, given["vectorized"], code, seed, parameters, folder_keys
            )
            fitness.folders = folders
    fitness.timeout, fitness.owner = given["timeout"], owner
    feasible = given["feasible"] and _feasible(given["feasible"], genome, library)
    unused = about_folders.keys() - table.keys() if given["command"] is None else ()
    used = {name: v for name, v in given.items() if v is not None and name not in unused}
    resolved = {"fitness": used, "genome": genome_table}
    return FitnessSettings(fitness, policy, sampling, feasible or None, resolved)


def _folders(
    given: Options, genome: Genome, sampling: Sampling, files: Path, library: Library
) -> CallFolders:
    parameters = given["parameters"] or {}
    names = {"cores": given["cores"], "here": library.folder, "seed": None}
    names |= dict.fromkeys(
        ["generation"] * sampling.dynamic + ["opponent"] * bool(sampling.opponents)
    )
    if given["command"] or given["templates"]:
        for name in parameters.keys() & names.keys():
            raise BadInput(f"fitness.parameters.{name} has a name that templates already use.")
        for name in genome.parts.keys() & (names | parameters).keys():
            raise BadInput(f"genome.genes.{name} has a name that templates already use. Rename it.")
    texts = [value for value in parameters.values() if isinstance(value, str) and "/" in value]
    library.mentions.in_texts(texts if given["command"] else (), library.folder)
    table = FolderTable(**{name: given[name] for name in options.declared(FolderTable)})
    return read_folders(table, genome, parameters | names, files, library)


def _function(given: Options, library: Library) -> Code:
    reference = given["function"]
    if callable(reference) and given["timeout"]:
        reference = _importable(reference)
    return library.find(reference, "fitness.function")


def check_together(fitnesses: list[Fitness]) -> None:
    """A rank makes all of its calls in one place: in itself, or in a child."""
    if not all(own.in_rank for own in fitnesses) and not all(own.can_be_sent for own in fitnesses):
        raise BadInput(
            "populations mix a callable with a fitness that runs in a child process. Move the "
            'callable to a file of its own, and name it as "model.py:score".'
        )


def _importable(function: Any) -> str:
    """The name under which a child process, which a timeout can kill, finds a callable."""
    module, name = getattr(function, "__module__", ""), getattr(function, "__qualname__", "")
    if module == "__main__" or getattr(sys.modules.get(module), name, None) is not function:
        raise BadInput(
            f"fitness.timeout needs a function that can be imported, and {callable_name(function)} "
            'cannot. Move it to a file of its own, and name it as "model.py:score".'
        )
    return f"{module}:{name}"


def _feasible(reference: Any, genome: Genome, library: Library) -> Callable[[Array], Array]:
    code = library.find(reference, "fitness.feasible")
    fits = code.load()

    def each(rows: Array) -> Array:
        answers = [fits(design) for design in genome.designs(rows)]
        if any(answer is None or np.size(answer) != 1 for answer in answers):
            raise RunFailed(f"{code.name} must return True or False for one design.")
        return np.fromiter(map(bool, answers), bool)

    return code.guarded(each)
