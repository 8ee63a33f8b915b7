"""Read the `[fitness]` table."""

import itertools
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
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
from mpiga.fitness.told import Told
from mpiga.genomes.genome import Genome
from mpiga.genomes.read import read_genome
from mpiga.options import ChangesScores, Count, Duration, Free, Method, Options
from mpiga.table import Array
from mpiga.usercode.code import Code
from mpiga.usercode.library import Library, callable_name

SOURCES = ("function", "builtin", "command")
_TO_OWN_FILE = 'to a file of its own, and name it as "model.py:score"'


@dataclass(kw_only=True)
class FitnessTable:
    function: ChangesScores[Any] = None
    builtin: Method = None
    goal: Any = None
    limits: Any = None
    weights: Any = None
    feasible: Any = None
    parameters: ChangesScores[dict[str, Any] | None] = None
    vectorized: Free[bool] = False
    noisy: bool = False
    dynamic: bool = False
    opponents: Opponents | None = None
    timeout: Free[Duration | None] = None


@dataclass(frozen=True, kw_only=True)
class Policy:
    """How calls are run. It may change between starts."""

    retries: Free[Annotated[int, Meta(ge=0, le=1000)]] = 1
    cores: Free[Count] = 1
    max_calls: Free[Count | None] = None
    look_ahead: Free[bool] = True


@dataclass(kw_only=True)
class CommandTable:
    command: ChangesScores[str | list[str] | None] = None
    outputs: ChangesScores[dict[str, Any] | None] = None
    fail_if: ChangesScores[Any] = None
    read: ChangesScores[Any] = None


_COMMAND_OPTIONS, _FOLDER_OPTIONS = options.declared(CommandTable), options.declared(FolderTable)
CALL_OPTIONS = _COMMAND_OPTIONS | _FOLDER_OPTIONS  # what a call runs, and in what folder
POLICY_OPTIONS = options.declared(Policy)
FITNESS_OPTIONS = options.declared(FitnessTable) | POLICY_OPTIONS | CALL_OPTIONS


class FitnessSettings(NamedTuple):
    """All that the `[fitness]` and `[genome]` tables say."""

    fitness: Fitness
    policy: Policy
    sampling: Sampling
    feasible: Callable[[Array], Array] | None
    resolved: Options  # the two tables, with their defaults

    def gives_the_same(self, other: FitnessSettings) -> bool:
        """Whether the two can share their scores."""
        return (
            self.resolved == other.resolved
            and self.fitness.genome.labels == other.fitness.genome.labels
            and self.fitness.goal.needed == other.fitness.goal.needed
        )


def read_fitness(
    table: Any, genome_table: Any, owner: str, seed: int, files: Path, library: Library
) -> FitnessSettings:
    """Read both tables. `files` is the run's own folder, where calls' folders are made and kept."""
    values = options.read(FITNESS_OPTIONS, table, "fitness")
    source = _source(values, table)
    if values["timeout"] is not None:
        values["timeout"] = options.seconds(values["timeout"], "fitness.timeout")
    if source == "builtin":
        genome_table = _fill_in_builtin(values, genome_table, library)
    elif genome_table is None:
        raise BadInput("genome is missing. Add a [genome] table with a kind and a length.")
    genome, genome_table = read_genome(genome_table)
    goal = read_goal(values)
    values["limits"] = goal.limits
    sampling = Sampling(*(values[name] for name in Sampling._fields))

    fitness: Fitness
    if source is None:
        fitness = Told(genome, goal, False)
    elif source == "builtin":
        fitness = Builtin(genome, goal, True, values["builtin"], library.folder)
    else:
        folders = _folders(values, genome, sampling, files, library)
        folders = replace(folders, kept=folders.kept / owner)
        if source == "command":
            from mpiga.fitness.read_command import read_command  # Jinja is slow to import

            fitness = read_command(values, genome, goal, seed, folders, library)
        else:
            folder_keys = [name for name in table if name in _FOLDER_OPTIONS]
            code = _function(values["function"], values["timeout"], library)
            call = code, seed, values["parameters"] or {}, folder_keys
            fitness = Function(genome, goal, values["vectorized"], *call, folders=folders)
    fitness = replace(fitness, timeout=values["timeout"], owner=owner)
    policy = Policy(**{name: values[name] for name in POLICY_OPTIONS})
    feasible = _feasible(values["feasible"], genome, library) if values["feasible"] else None
    unused = set() if source == "command" else _FOLDER_OPTIONS.keys() - table.keys()
    used = {name: v for name, v in values.items() if v is not None and name not in unused}
    resolved = {"fitness": used, "genome": genome_table}
    return FitnessSettings(fitness, policy, sampling, feasible, resolved)


def _source(values: Options, table: Options) -> str | None:
    """Which key says what to call, if any. Raise for other keys that do not go with it."""
    sources = [name for name in SOURCES if values[name] is not None]
    if len(sources) > 1:
        advice = "Give one of function, builtin or command."
        raise BadInput(f"fitness has both {sources[0]} and {sources[1]}. {advice}")
    source = sources[0] if sources else None
    for name in table:
        lacks_command = name in _COMMAND_OPTIONS and source != "command"
        if lacks_command or (name in _FOLDER_OPTIONS and source in ("builtin", None)):
            raise BadInput(f"fitness.{name} needs fitness.command.")
    if values["vectorized"] and source == "command":
        raise BadInput("fitness.vectorized needs fitness.function.")
    for name, other in itertools.product(("dynamic", "opponents"), ("noisy", "builtin")):
        if values[name] and values[other]:
            raise BadInput(f"fitness.{name} cannot go with {other}.")
    return source


def _fill_in_builtin(values: Options, genome_table: Any, library: Library) -> Options:
    """Put a built-in problem's options, goal and limits among the values, and give its genome."""
    if values["parameters"]:
        raise BadInput("fitness.parameters cannot go with builtin, which takes its own options.")
    kind, chosen = options.read_method(values["builtin"], PROBLEMS, "fitness.builtin")
    values["builtin"] = {"kind": kind, **chosen}
    if name := chosen.get("file"):
        library.read(name, "fitness.builtin.file")
    problem = problem_of(values["builtin"], library.folder)
    if genome_table is not None:
        raise BadInput(f"genome cannot be set, because the built-in {kind} brings its own.")
    if values["goal"] not in (None, problem.goal):
        raise BadInput(f"fitness.goal cannot be set, because {kind} brings its own.")
    limits = options.convert(values["limits"] or {}, dict[str, Any], "fitness.limits")
    values["limits"] = (problem.limits or {}) | limits
    values["goal"] = problem.goal
    return problem.genome


def _folders(
    values: Options, genome: Genome, sampling: Sampling, files: Path, library: Library
) -> CallFolders:
    parameters = values["parameters"] or {}
    names = {"cores": values["cores"], "here": library.folder, "seed": None}
    if sampling.dynamic:
        names["generation"] = None
    if sampling.opponents:
        names["opponent"] = None
    if values["command"] or values["templates"]:
        fault = "has a name that templates already use"
        if taken := parameters.keys() & names.keys():
            raise BadInput(f"fitness.parameters.{min(taken)} {fault}.")
        if taken := genome.parts.keys() & (names | parameters).keys():
            raise BadInput(f"genome.genes.{min(taken)} {fault}. Rename it.")
    if values["command"]:
        paths = [value for value in parameters.values() if isinstance(value, str) and "/" in value]
        library.mentions.in_texts(paths, library.folder)
    table = FolderTable(**{name: values[name] for name in _FOLDER_OPTIONS})
    return read_folders(table, genome, parameters | names, files, library)


def check_together(fitnesses: list[Fitness]) -> None:
    """Refuse a mix of fitnesses, since a rank makes all calls in itself, or all in a child."""
    needs_child = not all(fitness.in_rank for fitness in fitnesses)
    if needs_child and not all(fitness.can_be_sent for fitness in fitnesses):
        fault = "populations mix a callable with a fitness that runs in a child process"
        raise BadInput(f"{fault}. Move the callable {_TO_OWN_FILE}.")


def _function(reference: Any, timeout: float | None, library: Library) -> Code:
    """Find the function. A timeout needs a child to kill, and that must import it by name."""
    if callable(reference) and timeout:
        module, name = getattr(reference, "__module__", ""), getattr(reference, "__qualname__", "")
        if module == "__main__" or getattr(sys.modules.get(module), name, None) is not reference:
            needed = f"a function that can be imported, and {callable_name(reference)} cannot"
            raise BadInput(f"fitness.timeout needs {needed}. Move it {_TO_OWN_FILE}.")
        reference = f"{module}:{name}"
    return library.find(reference, "fitness.function")


def _feasible(reference: Any, genome: Genome, library: Library) -> Callable[[Array], Array]:
    code = library.find(reference, "fitness.feasible")
    fits = code.load()

    def are_feasible(rows: Array) -> Array:
        answers = [fits(design) for design in genome.designs(rows)]
        if any(answer is None or np.size(answer) != 1 for answer in answers):
            raise RunFailed(f"{code.name} must return True or False for one design.")
        return np.fromiter(map(bool, answers), bool)

    return code.guarded(are_feasible)
