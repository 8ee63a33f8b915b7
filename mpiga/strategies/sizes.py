"""Refuse a search that is too large for memory, before any of it is made."""

from collections.abc import Collection

from mpiga.errors import BadInput
from mpiga.fitness.sampling import Sampling
from mpiga.genomes.genome import Genome
from mpiga.strategies.search import Search

MOST_DESIGNS = 10_000_000
MOST_GENES = 1_000_000_000


def check_size(key: str, designs: int, genome: Genome) -> None:
    """Refuse a key of `[algorithm]` that gives one population too many designs."""
    limit = min(MOST_DESIGNS, MOST_GENES // genome.length)
    _check_count(f"algorithm.{key}", designs, "designs", limit)


def check_population(population: int, genome: Genome, sampling: Sampling) -> None:
    check_size("population", population, genome)
    _check_count("fitness.opponents", _count_games(population, sampling), "games", MOST_DESIGNS)


def _check_count(key: str, count: int, things: str, limit: int) -> None:
    if count > limit:
        raise BadInput(f"{key} gives {count:,} {things} at a time, but the limit is {limit:,}.")


def check_total_size(searches: Collection[Search]) -> None:
    """Refuse populations that pass the limits together."""
    designs = [search.strategy.designs_at_a_time for search in searches]
    genes = [count * search.genome.length for count, search in zip(designs, searches, strict=True)]
    games = [_count_games(search.strategy.population, search.sampling) for search in searches]
    for total, limit, things in (
        (sum(designs), MOST_DESIGNS, "designs"),
        (sum(genes), MOST_GENES, "genes"),
        (sum(games), MOST_DESIGNS, "games"),
    ):
        if total > limit:
            fault = f"the {len(searches)} populations have {total:,} {things} together"
            advice = "Use fewer populations, or lower algorithm.population."
            raise BadInput(f"{fault}, but the limit is {limit:,}. {advice}")


def _count_games(population: int, sampling: Sampling) -> int:
    """The games that a population plays in a generation: none, unless it has opponents."""
    opponents = population if sampling.opponents == "all" else int(sampling.opponents or 0)
    return population * opponents
