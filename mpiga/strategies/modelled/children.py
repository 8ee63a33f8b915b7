"""A generation's children: fit the surrogate, make candidates, and take the most promising."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.random import Generator
from threadpoolctl import ThreadpoolController

from mpiga.models.space import Space
from mpiga.operators import breeding
from mpiga.operators.ranking import ranks
from mpiga.operators.survival import best_of_tries
from mpiga.strategies.modelled.attempts import Attempt
from mpiga.strategies.modelled.choosing import ExpectedFront, Spacing
from mpiga.strategies.modelled.region import Region, region_around
from mpiga.strategies.modelled.sources import Sources
from mpiga.strategies.modelled.surrogate import Surrogate, is_usable
from mpiga.strategies.strategy import Adopted
from mpiga.table import Table, concat, size, take

if TYPE_CHECKING:
    from mpiga.strategies.modelled.strategy import Modelled

TRIES, CROSSOVER_TRIES, NUDGE_TRIES = 16, 32, 16  # candidates for each child
MOST_CANDIDATE_GENES = 40_000  # from one source
SPARE_POINTS = 5  # beyond the space's width, without which no model is fitted
FLATTEN_NOW, FLATTEN_FOR_GOOD = 0.25, 0.1  # powers of the steepness, by which the region flattens
GAP, FRONT_GAP = 0.2, 0.02  # between children, in the usual distance between 200 in the region

_THREADS = ThreadpoolController()  # it finds the BLAS libraries that the imports above have loaded


class Chosen(NamedTuple):
    """The children that the surrogate chose, which may be fewer than were wanted."""

    children: Table
    region: Region
    misfit: float


def modelled_children(
    strategy: Modelled, attempt: Attempt, adopted: Adopted, quotas: dict[int, int], rng: Generator
) -> Chosen | None:
    """Make each operation's quota of children, unless too little is known to fit a model."""
    space, goal = Space(strategy.genome), strategy.goal
    usable = is_usable(adopted.values, goal)
    # Early on, the elite is only the better half of what is known.
    rows = np.flatnonzero(~np.isin(attempt.elite["id"], adopted.ids[~usable]))
    elite = take(attempt.elite, rows[: max(8, usable.sum() // 2)])
    if usable.sum() < space.width + SPARE_POINTS or not size(elite):
        return None
    # More threads would change the last digits, and gain nothing on matrices this small.
    with _THREADS.limit(limits=1), np.errstate(all="ignore"):
        known = {"point": space.points(adopted.genomes), "values": adopted.values, "usable": usable}
        elite["point"] = space.points(elite["genome"])
        centre = elite["point"].mean(axis=0) if goal.several else elite["point"][0]
        present = lasting = region_around(
            space, elite["point"], centre, attempt.region, strategy.population
        )
        surrogate = Surrogate(space, strategy, known, elite, present)
        if not goal.several:
            flattened = partial(present.flattened, surrogate.steepness, surrogate.directions)
            present, lasting = flattened(FLATTEN_NOW), flattened(FLATTEN_FOR_GOOD)
        sources = Sources(surrogate, present, elite, rng, strategy.best_rows)
        return Chosen(_choose(sources, known, quotas), lasting, surrogate.misfit)


def _choose(sources: Sources, known: Table, quotas: dict[int, int]) -> Table:
    """Take each source's children in turn. One that runs short leaves its room to the next."""
    space, goal = sources.surrogate.space, sources.surrogate.goal
    spacing = Spacing(known["point"], sources.region.centre, sources.region.axes)
    gap = (FRONT_GAP if goal.several else GAP) * space.width**0.5 * 200 ** (-1 / space.width)
    hoped = evolved = sources.evolved(min(2 * quotas[breeding.EVOLVED], 200))
    chosen, front = [], None
    if goal.several:
        scores = goal.judge(known["values"][known["usable"]])
        within = [table["objectives"][table["violation"] == 0] for table in (scores, evolved)]
        front = ExpectedFront(within[0], within[1], sources.elite["objectives"], sources.rng)
    elif space.numbers:
        solved = sources.solved(evolved)
        rows = spacing.take(solved, max(1, sum(quotas.values()) // 4), gap=1e-9)
        chosen.append(take(solved, rows))
        hoped = concat([take(solved, slice(-1)), evolved])
    makers: dict[int, tuple[Callable[[int, int], Table], int]] = {
        breeding.EVOLVED: (lambda *_: evolved, 1),
        breeding.NEAR_BEST: (partial(sources.near_best, hoped=hoped), TRIES),
        breeding.NEAR_MEAN: (sources.near_mean, TRIES),
        breeding.NUDGED: (sources.nudged, NUDGE_TRIES),
        breeding.CROSSED: (sources.crossed, CROSSOVER_TRIES),
    }
    share = 1 - sum(map(size, chosen)) / max(1, sum(quotas.values()))
    ends = np.rint(np.cumsum([quotas[operation] for operation in makers]) * share)
    for end, (make, tries) in zip(ends + sum(map(size, chosen)), makers.values(), strict=True):
        if (count := int(end) - sum(map(size, chosen))) <= 0:
            continue
        drawn = count + count // 2 + 2
        tries = min(tries, max(1, MOST_CANDIDATE_GENES // max(10, space.width) // drawn))
        candidates = make(drawn, tries)
        if front:
            rows = front.most_promising(candidates, count)[: 3 * drawn]
        else:
            rows = best_of_tries(ranks(candidates), tries)
        candidates = take(candidates, rows)
        chosen.append(take(candidates, spacing.take(candidates, count, gap)))
        if front:
            front.add(chosen[-1])
    return concat(chosen or [take(evolved, slice(0))])
