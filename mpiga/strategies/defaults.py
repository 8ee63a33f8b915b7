"""What `[algorithm]` leaves out. It never depends on the number of ranks or on `[stop]`."""

from mpiga.fitness.goal import Goal
from mpiga.fitness.read import FitnessSettings
from mpiga.genomes.genome import Genome
from mpiga.options import Method, Options

POPULATION = 100
# For each structure: its crossover, and its mutations, which are equally likely.
_STRUCTURES = {
    "permutation": ("order", ["inversion", "cycle", "swap"]),
    "list": ("different-cuts", ["alter", "alter", "insert", "delete"]),
    "tree": ("subtree", ["grow", "grow", "shrink", "hoist"]),
}
_TREES_MUTATED = 0.2  # of children: subtree crossover is upheaval enough
_MOST_SCREENED = 1_000_000  # genes in a population, above which its tries would fill the memory


def default_kind(scoring: FitnessSettings, table: Options, seeded: bool) -> str:
    """The strategy for a table that names none. If it sets any option, that is the classic GA.

    A later phase gets it too: its designs begin much alike, and their differences lead nowhere.
    """
    genome, goal = scoring.fitness.genome, scoring.fitness.goal
    if goal.several:
        return "nsga2" if len(goal.signs) <= 3 else "nsga3"
    suited = len(genome.segments) == 1 and not genome.kinds & {"list", "tree", "grammar"}
    untouched = table.keys() <= {"population", "start"}
    if suited and untouched and not (seeded or scoring.sampling.rescore):
        return "screened"
    return "generational"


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
