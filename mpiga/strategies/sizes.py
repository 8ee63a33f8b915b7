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
    if designs > (limit := min(MOST_DESIGNS, MOST_GENES // genome.length)):
        raise BadInput(
            f"algorithm.{key} gives {designs:,} designs at a time, but the limit is {limit:,}."
        )


def check_population(population: int, genome: Genome, sampling: Sampling) -> None:
    check_size("population", population, genome)
    if (games := _count_games(population, sampling)) > MOST_DESIGNS:
        raise BadInput(
            f"fitness.opponents gives {games:,} games at a time, but the limit is {MOST_DESIGNS:,}."
        )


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
            raise BadInput(
                f"the {len(searches)} populations have {total:,} {things} together, but the limit "
                f"is {limit:,}. Use fewer populations, or lower algorithm.population."
            )


def _count_games(population: int, sampling: Sampling) -> int:
    """The games that a population plays in a generation: none, unless it has opponents."""
    opponents = population if sampling.opponents == "all" else int(sampling.opponents or 0)
    return population * opponents
