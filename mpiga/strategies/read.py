"""Read the `[algorithm]` table, with defaults that suit the genome."""

from dataclasses import dataclass
from typing import Annotated, Any

from msgspec import Meta

from mpiga import options
from mpiga.errors import BadInput
from mpiga.fitness.goal import Goal
from mpiga.fitness.read import Scoring
from mpiga.genomes.genome import Genome
from mpiga.operators.breeding import Breeder, Operation
from mpiga.operators.crossover import CROSSOVERS
from mpiga.operators.mutation import MUTATIONS
from mpiga.operators.read import Operator, read_operator
from mpiga.operators.selection import SELECTIONS
from mpiga.options import Chance, Count, Method, Options
from mpiga.strategies.generational import Generational
from mpiga.strategies.nsga2 import Nsga2
from mpiga.strategies.nsga3 import Nsga3
from mpiga.strategies.paes import Paes
from mpiga.strategies.strategy import Strategy
from mpiga.usercode.library import Library

STRATEGIES: dict[str, type[Strategy]] = {
    "generational": Generational,
    "nsga2": Nsga2,
    "nsga3": Nsga3,
    "paes": Paes,
}
MOST_DESIGNS = 10_000_000
MOST_GENES_IN_A_POPULATION = 1_000_000_000


@dataclass(kw_only=True)
class AlgorithmTable:
    """The keys that every strategy has. Each strategy declares its own beside them."""

    kind: str
    population: Count
    selection: Method
    operations: Annotated[list[Any], Meta(min_length=1, max_length=1000)]
    start: Any = None


@dataclass(kw_only=True)
class OperationTable:
    chance: Chance | None = None
    crossover: Method = None
    mutation: Method = None


def defaults(genome: Genome, goal: Goal, table: Options) -> Options:
    """What the user's `table` leaves out. It never depends on the ranks or on `[stop]`."""
    crossover: Method = "uniform"
    mutation: Method = "bit-flip" if genome.kinds == {"bit"} else "reset"
    if genome.ordered.any():
        crossover = {"kind": "simulated-binary", "eta": 20 if goal.several else 10}
        mutation = {"kind": "polynomial", "eta": 20, "rate": min(0.5, 1 / genome.length)}
    goals = len(goal.signs)
    general = {
        "kind": "generational" if goals == 1 else "nsga2" if goals <= 3 else "nsga3",
        "population": options.convert(table.get("population", 100), Count, "algorithm.population"),
        "selection": {"kind": "tournament", "size": 3},
        "operations": [{"chance": 1.0, "crossover": crossover, "mutation": mutation}],
    }
    strategy = STRATEGIES[options.choose((general | table)["kind"], STRATEGIES, "algorithm.kind")]
    return general | strategy.defaults(genome, general | {"mutation": mutation})


def read_strategy(
    table: Any, seed: int, scoring: Scoring, library: Library
) -> tuple[Strategy, Options]:
    """The strategy, and its table with every default filled in."""
    genome, goal = scoring.fitness.genome, scoring.fitness.goal
    table = options.convert(table, dict[str, Any], "algorithm")
    table = defaults(genome, goal, table) | table
    make = STRATEGIES[table["kind"]]
    if make.several_goals != goal.several:
        others = [name for name, known in STRATEGIES.items() if known.several_goals]
        raise BadInput(
            f"algorithm.kind is {table['kind']}, which needs "
            + (
                f"one goal. Use {', '.join(others)}, or set fitness.weights."
                if goal.several
                else "several goals."
            )
        )
    own = options.declared(make)
    given = options.read(options.declared(AlgorithmTable) | own, table, "algorithm")
    population, limit = (
        given["population"],
        min(MOST_DESIGNS, MOST_GENES_IN_A_POPULATION // genome.length),
    )
    for key in ("population", "children"):
        if given.get(key, 0) > limit:
            raise BadInput(f"algorithm.{key} is {given[key]:,}, but the limit is {limit:,}.")

    where = "algorithm.selection"
    selection = read_operator(given["selection"], SELECTIONS, "selection", where, genome, library)
    if selection.takes_merit and goal.several:
        raise BadInput(f"{where} is {selection.kind}, which needs one goal.")
    operations = _read_operations(given["operations"], genome, library)
    breeder = Breeder(seed, genome, selection, operations, scoring.feasible)
    return make(
        breeder, population, scoring.noisy, **{name: given[name] for name in own}
    ), given | {
        "selection": selection.resolved,
        "operations": [
            {
                "chance": operation.chance,
                "crossover": operation.crossover and operation.crossover.resolved,
                "mutation": operation.mutation and operation.mutation.resolved,
            }
            for operation in operations
        ],
    }


def _read_operations(tables: list[Any], genome: Genome, library: Library) -> list[Operation]:
    operations = []
    for number, table in enumerate(tables):
        where = f"algorithm.operations[{number}]"
        given = options.read(options.declared(OperationTable), table, where)
        if given["chance"] is None and len(tables) > 1:
            raise BadInput(f"{where}.chance is missing.")
        steps: list[Operator | None] = [
            None
            if given[family] is None
            else read_operator(given[family], known, family, f"{where}.{family}", genome, library)
            for family, known in (("crossover", CROSSOVERS), ("mutation", MUTATIONS))
        ]
        operations.append(Operation(1.0 if given["chance"] is None else given["chance"], *steps))
    if abs((total := sum(operation.chance for operation in operations)) - 1) > 1.001e-3:
        raise BadInput(f"algorithm.operations has chances that add up to {total:g}, not to 1.")
    return operations
