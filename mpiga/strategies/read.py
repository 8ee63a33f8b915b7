"""Read the `[algorithm]` table."""

from dataclasses import dataclass, replace
from functools import partial
from inspect import Parameter
from typing import Annotated, Any

from msgspec import Meta

from mpiga import options
from mpiga.errors import BadInput
from mpiga.fitness.goal import Goal
from mpiga.fitness.read import FitnessSettings
from mpiga.genomes.genome import Genome
from mpiga.operators.breeding import Breeder, Operation
from mpiga.operators.read import check_stateless, read_operator
from mpiga.options import Chance, Count, Method, Options
from mpiga.strategies.baselines import HillClimbing, RandomSearch, SimulatedAnnealing
from mpiga.strategies.breeding import BreedingStrategy, Refinement
from mpiga.strategies.competing import BestSurvive, Cellular, ChildAgainstParent
from mpiga.strategies.defaults import (
    POPULATION,
    breeding_defaults,
    default_kind,
    default_mutations,
    plain_kind,
)
from mpiga.strategies.generational import Generational
from mpiga.strategies.messy import Messy
from mpiga.strategies.modelled.strategy import Modelled, check_modelled
from mpiga.strategies.nsga2 import Nsga2
from mpiga.strategies.nsga3 import Nsga3
from mpiga.strategies.paes import Paes
from mpiga.strategies.schedules import read_scheduled
from mpiga.strategies.screened import Screened
from mpiga.strategies.sizes import check_population, check_size
from mpiga.strategies.steady import SteadyState
from mpiga.strategies.strategy import Hints, Strategy
from mpiga.usercode.library import Library

STRATEGIES: dict[str, type[Strategy]] = {
    "modelled": Modelled,
    "generational": Generational,
    "steady-state": SteadyState,
    "best-survive": BestSurvive,
    "child-against-parent": ChildAgainstParent,
    "screened": Screened,
    "cellular": Cellular,
    "nsga2": Nsga2,
    "nsga3": Nsga3,
    "paes": Paes,
    "messy": Messy,
    "random-search": RandomSearch,
    "hill-climbing": HillClimbing,
    "simulated-annealing": SimulatedAnnealing,
}
# These breed nothing, but take the keys of those that do, because their saved runs have them.
_IGNORE_THEIR_BREEDER = ("messy", "random-search")


@dataclass(kw_only=True)
class AlgorithmTable:
    """The keys that all breeding strategies have. Each declares its own beside them."""

    kind: str
    population: Count
    selection: Method
    operations: Annotated[list[Any], Meta(min_length=1, max_length=1000)]
    start: Any = None
    scaling: Method = None
    sharing: Annotated[float, Meta(gt=0, le=1)] | None = None
    mating: Method = None
    brood: Annotated[int, Meta(ge=1, le=1000)] = 1
    elite_crossover: bool = False
    local_search: dict[str, Any] | None = None


@dataclass(kw_only=True)
class OperationTable:
    chance: Chance | None = None
    crossover: Method = None
    mutation: Method = None


@dataclass(kw_only=True)
class LocalSearchTable:
    mutation: Method = None
    tries: Count = 4
    rounds: Annotated[int, Meta(ge=0, le=10_000)] = 3


def common_keys(kind: Any) -> dict[str, Parameter]:
    """The keys of `AlgorithmTable` that a kind of strategy takes."""
    keys = options.declared(AlgorithmTable)
    strategy_class = STRATEGIES.get(str(kind), BreedingStrategy)
    if issubclass(strategy_class, BreedingStrategy) or kind in _IGNORE_THEIR_BREEDER:
        return keys
    return {name: keys[name] for name in ("kind", "population", "start")}


def read_strategy(
    table: Any, seed: int | str, scoring: FitnessSettings, library: Library, seeded: bool
) -> tuple[Strategy, Options]:
    """The strategy, and its table with every default. An earlier phase begins a `seeded` one."""
    table = options.convert(table, dict[str, Any], "algorithm")
    table = {"kind": default_kind(scoring, table, seeded)} | table
    read = partial(_read_unscheduled, seed, scoring, library)
    return read_scheduled(table, read, scoring.fitness.goal.several)


def _read_unscheduled(
    seed: int | str, scoring: FitnessSettings, library: Library, table: Options
) -> tuple[Strategy, Options]:
    genome, goal = scoring.fitness.genome, scoring.fitness.goal
    kind = options.choose(table["kind"], STRATEGIES, "algorithm.kind")
    strategy_class = STRATEGIES[kind]
    _check_goals(kind, goal)
    population = options.convert(table.get("population", POPULATION), Count, "algorithm.population")
    check_population(population, genome, scoring.sampling)
    common, particular = common_keys(kind), options.declared(strategy_class)
    defaults = {"population": POPULATION}
    if "operations" in common:
        defaults |= breeding_defaults(genome, goal)
    defaults |= strategy_class.defaults(Hints(genome, goal, table, population))
    resolved = options.read(common | particular, defaults | table, "algorithm")
    check_size("children" if "children" in resolved else "population", _children(resolved), genome)
    fields: list[Any] = [seed, genome, goal, resolved["population"], scoring.feasible]
    if "operations" in common:
        breeder = _read_breeder(resolved, seed, scoring, library)
        refinement = _read_refinement(resolved, breeder, goal, library)
        _check_breeding(resolved, breeder, refinement, goal)
        if kind not in _IGNORE_THEIR_BREEDER:
            fields += [breeder, refinement, scoring.sampling.rescore]
    if strategy_class is Modelled:
        check_modelled(
            genome, scoring.sampling, plain_kind(goal) if goal.several else "generational"
        )
        plain = {"kind": plain_kind(goal), "population": resolved["population"]}
        fields += [_read_unscheduled(seed, scoring, library, plain)[0], scoring.sampling.noisy]
    strategy = strategy_class(*fields, **{key: resolved[key] for key in particular})
    return strategy, {key: value for key, value in resolved.items() if value is not None}


def _children(resolved: Options) -> int:
    return resolved.get("children") or resolved["population"]


def _check_goals(kind: str, goal: Goal) -> None:
    needs = STRATEGIES[kind].goals
    problem = f"algorithm.kind is {kind}, which needs {needs}."
    if needs == "one goal" and goal.several:
        raise BadInput(f"{problem} Use modelled, nsga2, nsga3 or paes, or set fitness.weights.")
    if needs == "several goals" and not goal.several:
        raise BadInput(problem)


def _read_breeder(
    resolved: Options, seed: int | str, scoring: FitnessSettings, library: Library
) -> Breeder:
    """Read the operators, and fill in their defaults in `resolved`."""
    genome, operators = scoring.fitness.genome, {}
    for family in ("selection", "scaling", "mating"):
        if resolved[family] is not None:
            where = f"algorithm.{family}"
            operators[family] = read_operator(resolved[family], family, where, genome, library)
            resolved[family] = operators[family].resolved
    tables, where = resolved["operations"], "algorithm.operations"
    operations, resolved["operations"] = _read_operations(tables, where, genome, library)
    selection, scaling = operators["selection"], operators.get("scaling")
    sharing, mating = resolved["sharing"], operators.get("mating")
    return Breeder(seed, genome, selection, operations, scoring.feasible, scaling, sharing, mating)


def _read_refinement(
    resolved: Options, breeder: Breeder, goal: Goal, library: Library
) -> Refinement:
    """Read the brood and the local search, and fill in the latter's defaults in `resolved`."""
    refinement = Refinement(resolved["brood"], resolved["elite_crossover"])
    if resolved["local_search"] is None:
        return refinement
    where = "algorithm.local_search"
    table = options.read(options.declared(LocalSearchTable), resolved["local_search"], where)
    usual = [operation["mutation"] for operation in default_mutations(breeder.genome, goal)]
    tables = [{"mutation": method} for method in _as_list(table["mutation"] or usual)]
    operations, tables = _read_operations(tables, f"{where}.mutation", breeder.genome, library)
    for operation in operations:
        for mutation in operation.mutation:
            check_stateless(mutation, f"{where}.mutation")
    resolved["local_search"] = table | {"mutation": [entry["mutation"] for entry in tables]}
    local = replace(breeder, seed=f"{breeder.seed} local", operations=operations, mating=None)
    return refinement._replace(local=local, tries=table["tries"], rounds=table["rounds"])


def _check_breeding(
    resolved: Options, breeder: Breeder, refinement: Refinement, goal: Goal
) -> None:
    """Refuse too many children, and what makes no sense together."""
    kind, children = resolved["kind"], _children(resolved)
    check_size("tries", children * resolved.get("tries", 1), breeder.genome)
    check_size("brood", children * refinement.brood, breeder.genome)
    check_size("local_search", children * refinement.tries, breeder.genome)
    if breeder.mating and not any(operation.crossover for operation in breeder.operations):
        raise BadInput("algorithm.mating needs an operation with a crossover.")
    works_on_children = refinement != Refinement() or breeder.sharing or breeder.mating
    if works_on_children and kind in _IGNORE_THEIR_BREEDER:
        raise BadInput(f"algorithm.kind is {kind}, which has no parents or children to work on.")
    if breeder.scaling and not ("merit" in breeder.wants or breeder.sharing):
        fault = f"changes no rank, and so nothing for {breeder.selection.kind} selection"
        raise BadInput(f"algorithm.scaling {fault}. Use it with roulette or stochastic-universal.")
    if goal.several and "merit" in breeder.wants:
        raise BadInput(f"algorithm.selection is {breeder.selection.kind}, which needs one goal.")
    if goal.several and (breeder.sharing or "surprise" in breeder.wants):
        feature = "sharing" if breeder.sharing else "scouting"
        raise BadInput(f"algorithm has {feature}, which needs one goal.")


def _read_operations(
    tables: list[Any], where: str, genome: Genome, library: Library
) -> tuple[list[Operation], list[Options]]:
    """The operations, and their tables with defaults. Those without a chance share what is left."""
    keys = options.declared(OperationTable)
    tables = [options.read(keys, table, f"{where}[{n}]") for n, table in enumerate(tables)]
    stated = [table["chance"] for table in tables if table["chance"] is not None]
    left, unstated = 1 - sum(stated), len(tables) - len(stated)
    if left < -1.001e-3 or (left > 1.001e-3 and not unstated):
        raise BadInput(f"{where} has chances that add up to {sum(stated):g}, not to 1.")
    operations = []
    for number, table in enumerate(tables):
        operators = {}
        for family in ("crossover", "mutation"):
            operators[family] = [
                read_operator(method, family, f"{where}[{number}].{family}", genome, library)
                for method in _as_list(table[family])
            ]
            if isinstance(table[family], list):
                table[family] = [operator.resolved for operator in operators[family]]
            elif operators[family]:
                table[family] = operators[family][0].resolved
        chance = max(0, left) / unstated if table["chance"] is None else table["chance"]
        operations.append(Operation(chance, **operators))
    return operations, tables


def _as_list(methods: Method) -> list[Method]:
    if methods is None:
        return []
    return methods if isinstance(methods, list) else [methods]
