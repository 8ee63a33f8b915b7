"""Read the `[algorithm]` table, with defaults that suit the genome."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from msgspec import Meta

from mpiga import options
from mpiga.errors import BadInput
from mpiga.genomes.genome import Genome
from mpiga.operators.breeding import Breeder, Operation
from mpiga.operators.crossover import CROSSOVERS
from mpiga.operators.mutation import MUTATIONS
from mpiga.operators.read import Operator, read_operator
from mpiga.operators.selection import SELECTIONS
from mpiga.options import Chance, Count, Method, Options
from mpiga.strategies.generational import Generational
from mpiga.strategies.strategy import Strategy
from mpiga.table import Array
from mpiga.usercode.library import Library

STRATEGIES: dict[str, Callable[..., Strategy]] = {"generational": Generational}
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


def defaults(genome: Genome, population: Any) -> Options:
    """These never depend on the number of ranks or on `[stop]`."""
    crossover: Method = "uniform"
    mutation: Method = "bit-flip" if genome.kinds == {"bit"} else "reset"
    if genome.ordered.any():
        crossover = {"kind": "simulated-binary", "eta": 10}
        mutation = {"kind": "polynomial", "eta": 20, "rate": min(0.5, 1 / genome.length)}
    return {
        "kind": "generational",
        "population": 100,
        "elites": min(2, population // 2) if isinstance(population, int) else 2,
        "selection": {"kind": "tournament", "size": 3},
        "operations": [{"chance": 1.0, "crossover": crossover, "mutation": mutation}],
    }


def read_strategy(
    table: Any,
    seed: int,
    genome: Genome,
    feasible: Callable[[Array], Array] | None,
    library: Library,
) -> tuple[Strategy, Options]:
    """The strategy, and its table with every default filled in."""
    table = options.convert(table, dict[str, Any], "algorithm")
    table = defaults(genome, table.get("population")) | table
    make = STRATEGIES[options.choose(table["kind"], STRATEGIES, "algorithm.kind")]
    own = options.declared(make)
    given = options.read(options.declared(AlgorithmTable) | own, table, "algorithm")
    population = given["population"]
    if population > (limit := min(MOST_DESIGNS, MOST_GENES_IN_A_POPULATION // genome.length)):
        raise BadInput(f"algorithm.population is {population:,}, but the limit is {limit:,}.")

    where = "algorithm.selection"
    selection = read_operator(given["selection"], SELECTIONS, "selection", where, genome, library)
    operations = _read_operations(given["operations"], genome, library)
    breeder = Breeder(seed, genome, selection, operations, feasible)
    return make(breeder, population, **{name: given[name] for name in own}), given | {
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
