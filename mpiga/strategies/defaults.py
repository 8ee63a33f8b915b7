"""What `[algorithm]` leaves out. It never depends on the number of ranks or on `[stop]`."""

from mpiga.fitness.goal import Goal
from mpiga.genomes.genome import Genome
from mpiga.options import Method, Options

# For each structure: its crossover, and its mutations, which are equally likely.
_STRUCTURES = {
    "permutation": ("order", ["inversion", "cycle", "swap"]),
    "list": ("different-cuts", ["alter", "alter", "insert", "delete"]),
    "tree": ("subtree", ["grow", "grow", "shrink", "hoist"]),
}
_TREES_MUTATED = 0.2  # of children: subtree crossover is upheaval enough


def default_kind(goal: Goal) -> str:
    return "generational" if not goal.several else "nsga2" if len(goal.signs) <= 3 else "nsga3"


def general_defaults(genome: Genome, goal: Goal) -> Options:
    """Also `mutations`: the operations for a strategy that does no crossover."""
    sorts: dict[str, tuple[Method, list[Method]]] = {}
    for _, segment in genome.segments:
        if isinstance(segment, Genome):
            sorts["plain"] = _for_plain(segment, goal)
        else:
            sorts[segment.kind] = _STRUCTURES[segment.kind]
    crossover = [own for own, _ in sorts.values()]
    count = max(len(own) for _, own in sorts.values())
    mutations = [
        {"chance": 1 / count, "mutation": [own[number % len(own)] for _, own in sorts.values()]}
        for number in range(count)
    ]
    operations = [{"crossover": crossover} | each for each in mutations]
    if sorts.keys() == {"tree"}:
        operations = [{"chance": 1 - _TREES_MUTATED, "crossover": crossover}]
        operations += [each | {"chance": _TREES_MUTATED / count} for each in mutations]
    return {
        "population": 100,
        "selection": {"kind": "tournament", "size": 3},
        "operations": operations,
        "mutations": mutations,
    }


def _for_plain(genome: Genome, goal: Goal) -> tuple[Method, list[Method]]:
    if genome.ordered.any():
        mutation = {"kind": "polynomial", "eta": 20, "rate": min(0.5, 1 / genome.length)}
        if goal.several:  # a front also needs fine steps, to settle onto its limits
            return {"kind": "simulated-binary", "eta": 20}, [mutation, mutation | {"eta": 200}]
        return {"kind": "simulated-binary", "eta": 10}, [mutation]
    if genome.kinds == {
        "grammar"
    }:  # only its first codons count, each in the light of those before
        return "one-point", [{"kind": "reset", "rate": 0.05}]
    return "uniform", ["bit-flip" if genome.kinds == {"bit"} else "reset"]
