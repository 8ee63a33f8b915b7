"""Read the `[algorithm]` table."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any

from msgspec import Meta

from mpiga import options
from mpiga.errors import BadInput
from mpiga.fitness.read import FitnessSettings
from mpiga.genomes.genome import Genome
from mpiga.operators.breeding import Breeder, Operation
from mpiga.operators.operator import Operator
from mpiga.operators.read import check_stateless, read_operator
from mpiga.options import Chance, Count, Method, Options
from mpiga.strategies.baselines import HillClimbing, RandomSearch, SimulatedAnnealing
from mpiga.strategies.competing import BestSurvive, Cellular, ChildAgainstParent
from mpiga.strategies.defaults import default_kind, general_defaults, tuned_defaults
from mpiga.strategies.generational import Generational
from mpiga.strategies.messy import Messy
from mpiga.strategies.nsga2 import Nsga2
from mpiga.strategies.nsga3 import Nsga3
from mpiga.strategies.paes import Paes
from mpiga.strategies.schedules import read_scheduled
from mpiga.strategies.screened import Screened
from mpiga.strategies.sizes import MOST_DESIGNS, check_size, count_games
from mpiga.strategies.steady import SteadyState
from mpiga.strategies.strategy import Refinement, Strategy
from mpiga.usercode.library import Library

STRATEGIES: dict[str, type[Strategy]] = {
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


@dataclass(kw_only=True)
class AlgorithmTable:
    """The keys that every strategy has. Each strategy declares its own beside them."""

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


def read_strategy(
    table: Any, seed: int | str, scoring: FitnessSettings, library: Library, seeded: bool
) -> tuple[Strategy, Options]:
    """Also gives its table, with every default. It is `seeded` if an earlier phase begins it."""
    table = options.convert(table, dict[str, Any], "algorithm")
    table = {"kind": default_kind(scoring, table, seeded)} | table
    return read_scheduled(table, partial(_read, seed, scoring, library), scoring.fitness.goal)


def _read(
    seed: int | str, scoring: FitnessSettings, library: Library, table: Options
) -> tuple[Strategy, Options]:
    genome, goal = scoring.fitness.genome, scoring.fitness.goal
    kind = options.choose(table["kind"], STRATEGIES, "algorithm.kind")
    make, general = STRATEGIES[kind], general_defaults(genome, goal) | {"kind": kind}
    if make.goals == ("one goal" if goal.several else "several goals"):
        advice = " Use nsga2, nsga3 or paes, or set fitness.weights." * goal.several
        raise BadInput(f"algorithm.kind is {kind}, which needs {make.goals}.{advice}")
    population = options.convert(
        table.get("population", general["population"]), Count, "algorithm.population"
    )
    check_size("population", population, genome)
    if (games := count_games(population, scoring.sampling)) > MOST_DESIGNS:
        raise BadInput(
            f"fitness.opponents gives {games:,} games at a time, but the limit is {MOST_DESIGNS:,}."
        )
    hints = {"population": population, "grid": table.get("grid"), "genes": genome.length}
    hints["tuned"] = tuned_defaults(genome, population if "population" in table else None)
    defaults, own = general | make.defaults(general | hints), options.declared(make)
    mutating: Any = defaults.pop("mutations")
    mutations = [each["mutation"] for each in mutating]
    given = options.read(options.declared(AlgorithmTable) | own, defaults | table, "algorithm")

    def operator(family: str) -> Operator | None:
        if given[family] is None:
            return None
        found = read_operator(given[family], family, f"algorithm.{family}", genome, library)
        given[family] = found.resolved
        return found

    selection, scaling, mating = map(operator, ("selection", "scaling", "mating"))
    assert selection
    operations, given["operations"] = _read_operations(
        given["operations"], "algorithm.operations", genome, library
    )
    breeder = Breeder(
        seed, genome, selection, operations, scoring.feasible, scaling, given["sharing"], mating
    )
    refinement = Refinement(given["brood"], given["elite_crossover"])
    if given["local_search"] is not None:
        near, local = _read_local_search(given["local_search"], mutations, breeder, library)
        refinement = refinement._replace(local=near, tries=local["tries"], rounds=local["rounds"])
        given["local_search"] = local
    _check(given, breeder, refinement, goal.several)
    strategy = make(
        breeder,
        given["population"],
        scoring.sampling.rescore,
        refinement,
        **{key: given[key] for key in own},
    )
    return strategy, {key: value for key, value in given.items() if value is not None}


def _read_local_search(
    table: Any, default: list[Method], breeder: Breeder, library: Library
) -> tuple[Breeder, Options]:
    """What makes a design's neighbours, and the table with its defaults."""
    local = options.read(options.declared(LocalSearchTable), table, "algorithm.local_search")
    choices, where = local["mutation"] or default, "algorithm.local_search.mutation"
    tables = [{"mutation": each} for each in (choices if isinstance(choices, list) else [choices])]
    steps, tables = _read_operations(tables, where, breeder.genome, library)
    for mutation in (each for step in steps for each in step.mutation):
        check_stateless(mutation, where)
    near = replace(breeder, seed=f"{breeder.seed} local", operations=steps, mating=None)
    return near, local | {"mutation": [each["mutation"] for each in tables]}


def _check(given: Options, breeder: Breeder, refinement: Refinement, several_goals: bool) -> None:
    """Refuse what makes no sense together."""
    children = given.get("children") or given["population"]
    for key, factor in (
        ("children", 1),
        ("tries", given.get("tries", 1)),
        ("brood", refinement.brood),
        ("local_search", refinement.tries),
    ):
        check_size(key if key in given else "population", children * factor, breeder.genome)
    if breeder.mating and not any(way.crossover for way in breeder.operations):
        raise BadInput("algorithm.mating needs an operation with a crossover.")
    if not STRATEGIES[given["kind"]].breeds and (
        refinement != Refinement() or breeder.sharing or breeder.mating
    ):
        raise BadInput(
            f"algorithm.kind is {given['kind']}, which has no parents or children to work on."
        )
    if breeder.scaling and not ("merit" in breeder.wants or breeder.sharing):
        raise BadInput(
            f"algorithm.scaling changes no rank, and so nothing for {breeder.selection.kind} "
            "selection. Use it with roulette or stochastic-universal."
        )
    if several_goals and "merit" in breeder.wants:
        raise BadInput(f"algorithm.selection is {breeder.selection.kind}, which needs one goal.")
    if several_goals and (breeder.sharing or "surprise" in breeder.wants):
        raise BadInput(
            f"algorithm has {'sharing' if breeder.sharing else 'scouting'}, which needs one goal."
        )


def _read_operations(
    tables: list[Any], place: str, genome: Genome, library: Library
) -> tuple[list[Operation], list[Options]]:
    """Those without a chance share what the others leave."""
    read = [
        options.read(options.declared(OperationTable), table, f"{place}[{n}]")
        for n, table in enumerate(tables)
    ]
    stated = [given["chance"] for given in read if given["chance"] is not None]
    left = 1 - sum(stated)
    if left < -1.001e-3 or (len(stated) == len(read) and left > 1.001e-3):
        raise BadInput(f"{place} has chances that add up to {sum(stated):g}, not to 1.")
    operations = []
    for number, given in enumerate(read):
        steps = []
        for family in ("crossover", "mutation"):
            method, where = given[family], f"{place}[{number}].{family}"
            methods = method if isinstance(method, list) else [] if method is None else [method]
            steps.append([read_operator(each, family, where, genome, library) for each in methods])
            resolved = [operator.resolved for operator in steps[-1]]
            given[family] = resolved if isinstance(method, list) else next(iter(resolved), None)
        chance = (
            max(0, left) / (len(read) - len(stated)) if given["chance"] is None else given["chance"]
        )
        operations.append(Operation(chance, *steps))
    return operations, read
