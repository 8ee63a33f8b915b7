"""What `[algorithm]` leaves out. It never depends on the number of ranks or on `[stop]`."""

from mpiga.fitness.goal import Goal
from mpiga.fitness.read import FitnessSettings
from mpiga.fitness.sampling import Sampling
from mpiga.genomes.coded import Coded
from mpiga.genomes.genome import Genome
from mpiga.models.space import can_be_modelled, width_of
from mpiga.options import Method, Options

POPULATION = 100
# For each structure: its crossover, and its mutations, which are equally likely.
_STRUCTURES = {
    "permutation": ("order", ["inversion", "cycle", "swap"]),
    "list": ("different-cuts", ["alter", "alter", "insert", "delete"]),
    "tree": ("subtree", ["grow", "grow", "shrink", "hoist"]),
}
_TREES_MUTATED = 0.2  # of children: subtree crossover is upheaval enough
KEYS_OF_ALL = {"population", "start"}  # the keys that every strategy has
_WIDEST_MODELLED, _LARGEST_MODELLED = 64, 512  # columns of the model, and the population
_MOST_SCREENED = 1_000_000  # genes in a population, above which its tries would fill the memory


def default_kind(scoring: FitnessSettings, table: Options, seeded: bool) -> str:
    """The strategy for a table that names none. A key that only the classic GA has asks for that.

    In a `seeded` phase the designs begin much alike, and `screened` would go nowhere.
    """
    genome, goal, sampling = scoring.fitness.genome, scoring.fitness.goal, scoring.sampling
    if "front" in table or (table.keys() <= KEYS_OF_ALL and _suits_model(genome, sampling, table)):
        return "modelled"
    is_plain = len(genome.segments) == 1 and not genome.kinds & {"list", "tree", "grammar"}
    if goal.several or (
        is_plain and table.keys() <= KEYS_OF_ALL and not (seeded or sampling.rescore)
    ):
        return plain_kind(goal)
    return "generational"


def _suits_model(genome: Genome, sampling: Sampling, table: Options) -> bool:
    """Whether `modelled` measures better, and takes under two seconds a generation."""
    population = table.get("population")
    if sampling.dynamic or sampling.opponents or not can_be_modelled(genome):
        return False
    if isinstance(population, int) and population > _LARGEST_MODELLED:
        return False
    is_coded = any(isinstance(genes, Coded) for genes in genome.parts.values())
    return width_of(genome) <= _WIDEST_MODELLED and not is_coded


def plain_kind(goal: Goal) -> str:
    """The best strategy for these goals that fits no model of each result."""
    if not goal.several:
        return "screened"
    return "nsga2" if len(goal.signs) <= 3 else "nsga3"


def tuned_defaults(genome: Genome, population: int | None) -> Options:
    """The defaults of `screened`, which benchmarks/quality.py measures."""
    tuned: Options = {"population": 36, "selection": {"kind": "tournament", "size": 6}, "tries": 1}
    if genome.kinds == {"permutation"} and len(genome.segments) == 1:
        moves = [{"mutation": kind} for kind in _STRUCTURES["permutation"][1]]
        crossover = {"chance": 0.55, "crossover": "order"}
        return tuned | {"population": 24, "operations": [crossover, *moves]}
    if not all(isinstance(segment, Genome) for _, segment in genome.segments):
        return tuned
    if not genome.ordered.any():
        mutation = "bit-flip" if genome.kinds == {"bit"} else "reset"
        kinds = ("uniform", "multi-point")
        return tuned | {"operations": [{"crossover": kind, "mutation": mutation} for kind in kinds]}
    size = population or min(100, 18 + round(1.2 * genome.length))
    tuned["selection"]["size"] = min(max(2, size // 3), 14)
    across = {"kind": "differential", "weight": [0.6, 1.5], "pull": [0.6, 1], "rate": 1}
    # Genes on steps soon agree in all designs, and only mutation then moves them.
    along = {"kind": "polynomial", "rate": (1 if genome.any_stepped else 0.4) / genome.length}
    operations = [
        {"crossover": across},
        {"chance": 0.6, "crossover": {"kind": "uniform", "bias": 0.4}, "mutation": along},
    ]
    tries = 6 if size * genome.length <= _MOST_SCREENED else 1
    return tuned | {"population": size, "tries": tries, "operations": operations}


def breeding_defaults(genome: Genome, goal: Goal) -> Options:
    """The selection and the operations of a strategy that names none."""
    operators, mutations = _operators(genome, goal), default_mutations(genome, goal)
    crossovers = [crossover for crossover, _ in operators.values()]
    if operators.keys() == {"tree"}:
        operations = [{"chance": 1 - _TREES_MUTATED, "crossover": crossovers}]
        operations += [table | {"chance": _TREES_MUTATED / len(mutations)} for table in mutations]
    else:
        operations = [{"crossover": crossovers} | table for table in mutations]
    return {"selection": {"kind": "tournament", "size": 3}, "operations": operations}


def default_mutations(genome: Genome, goal: Goal) -> list[Options]:
    """Equally likely operations that only mutate, each with a mutation for every sort of gene."""
    sorts = [mutations for _, mutations in _operators(genome, goal).values()]
    count = max(map(len, sorts))
    return [
        {"chance": 1 / count, "mutation": [sort[number % len(sort)] for sort in sorts]}
        for number in range(count)
    ]


def _operators(genome: Genome, goal: Goal) -> dict[str, tuple[Method, list[Method]]]:
    """The crossover and the mutations for each sort of gene that the genome has."""
    operators = {}
    for _, segment in genome.segments:
        if isinstance(segment, Genome):
            operators["plain"] = _plain_operators(segment, goal)
        else:
            operators[segment.kind] = _STRUCTURES[segment.kind]
    return operators


def _plain_operators(genome: Genome, goal: Goal) -> tuple[Method, list[Method]]:
    if genome.ordered.any():
        mutation = {"kind": "polynomial", "eta": 20, "rate": min(0.5, 1 / genome.length)}
        if goal.several:  # a front also needs fine steps, to settle onto its limits
            return {"kind": "simulated-binary", "eta": 20}, [mutation, mutation | {"eta": 200}]
        return {"kind": "simulated-binary", "eta": 10}, [mutation]
    if genome.kinds == {"grammar"}:  # each codon counts in the light of those before it
        return "one-point", [{"kind": "reset", "rate": 0.05}]
    return "uniform", ["bit-flip" if genome.kinds == {"bit"} else "reset"]
