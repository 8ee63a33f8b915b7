"""Choose some of a run's designs, by their ids."""

from collections.abc import Iterator

import numpy as np

from mpiga.errors import BadInput, suggestion
from mpiga.operators.pareto import first_of_each, non_dominated
from mpiga.operators.ranking import ranks
from mpiga.store.result import Result
from mpiga.strategies.noise import WELL_SAMPLED
from mpiga.table import Array, Table, concat, size, take


def evenly(count: int, most: int) -> Array:
    """Choose at most so many of `count` places, evenly from the first to the last."""
    return np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(int))


def population(result: Result, name: str | None) -> Result:
    """Find the population that the user names. With no name, it is the whole run."""
    if name is None:
        return result
    if name not in result.populations:
        hint = suggestion(name, result.populations) if result.populations else "It has only one."
        raise BadInput(f"{result.path.name} has no population {name}. {hint}")
    return result.populations[name]


def chosen(
    result: Result, generation: int | None, best: int | None, front: bool, non_dominated: bool
) -> Array:
    """Give the ids that the flags of `export` ask for: by default, of all that was scored."""
    if generation is not None:
        try:
            return result.generation(generation).ids
        except IndexError as error:
            raise BadInput(f"{error}.") from None
    if front:
        return np.array([design.id for design in result.leaders_within_limits], int)
    if best or non_dominated:
        return _best_ids(result, best)
    return result.ids()


def _best_ids(result: Result, count: int | None) -> Array:
    """Find the `count` best within the limits, in order, or else all that nothing dominates."""
    best: Table = {}
    for block in _candidates(result):
        block = {name: block[name] for name in ("id", "objectives", "violation")}
        block = take(block, np.flatnonzero(block["violation"] == 0))
        if size(block):
            best = concat([best, block]) if best else block
            best = take(best, np.flatnonzero(first_of_each(best["id"])))
            if count:
                best = take(best, ranks(best).argsort(kind="stable")[:count])
            else:
                best = take(best, np.flatnonzero(non_dominated(best["objectives"])))
    return best.get("id", np.empty(0, int))


def _candidates(result: Result) -> Iterator[Table]:
    """Give the scored designs, and then the last members, which another population may have scored.

    Where designs are resampled only the members' means count: one lucky sample makes no best.
    """
    goal = result.goal
    if not result.resampled:
        yield from result.judged(goal)
    if len(result.generation_numbers):
        members = result.members(result.generation_numbers[-1])
        members["objectives"] = members["fitness"].reshape(-1, len(goal.signs)) * goal.signs
        if result.settings["fitness"]["noisy"] and not goal.several and size(members):
            samples = 1 + result.take("designs", members["id"], ["sample"])["sample"]
            members = take(members, np.flatnonzero(samples >= min(WELL_SAMPLED, samples.max())))
        yield members
