"""Choose some of a run's designs, by their ids."""

import itertools
from collections.abc import Iterator

import numpy as np

from mpiga.errors import BadInput, suggestion
from mpiga.operators.pareto import first_of_each, non_dominated
from mpiga.operators.ranking import ranks
from mpiga.store.result import Result
from mpiga.strategies.noise import WELL_SAMPLED
from mpiga.table import Array, Table, concat, size, take


def population(result: Result, name: str | None) -> Result:
    if name is None:
        return result
    if name not in result.populations:
        hint = suggestion(name, result.populations) if result.populations else "It has only one."
        raise BadInput(f"{result.path.name} has no population {name}. {hint}")
    return result.populations[name]


def chosen(
    result: Result,
    *,
    generation: int | None = None,
    best: int | None = None,
    front: bool = False,
    non_dominated: bool = False,
) -> Array:
    """With no choice, all that the run, or the population, scored."""
    if generation is not None:
        try:
            return result.generation(generation).ids
        except IndexError as error:
            raise BadInput(f"{error}.") from None
    if front:
        return np.array([design.id for design in result.leaders if not design.violation], int)
    if best or non_dominated:
        return _kept(result, best)
    return result.ids()


def _kept(result: Result, best: int | None) -> Array:
    """Within the limits: the best few, the best first, or else all that nothing dominates."""
    known: Table = {}
    scored = () if result.resampled else result.judged(result.goal)
    for block in itertools.chain(scored, _last_members(result)):  # it may hold what another scored
        block = {name: block[name] for name in ("id", "objectives", "violation")}
        block = take(block, np.flatnonzero(block["violation"] == 0))
        if size(block):
            known = concat([known, block]) if known else block
            known = take(known, np.flatnonzero(first_of_each(known["id"])))
            rows = (
                ranks(known).argsort(kind="stable")[:best]
                if best
                else np.flatnonzero(non_dominated(known["objectives"]))
            )
            known = take(known, rows)
    return known.get("id", np.empty(0, int))


def _last_members(result: Result) -> Iterator[Table]:
    """With their mean fitness, since one lucky sample does not make the best design."""
    for generation in result.history_table.get("generation", ())[-1:]:
        members = result.members(generation)
        members["objectives"] = (
            members.pop("fitness").reshape(-1, len(result.goal.signs)) * result.goal.signs
        )
        if result.settings["fitness"]["noisy"] and not result.goal.several and size(members):
            samples = 1 + result.take("designs", members["id"], ["sample"])["sample"]
            members = take(members, np.flatnonzero(samples >= min(WELL_SAMPLED, samples.max())))
        yield members
