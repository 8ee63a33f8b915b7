"""What a run will cost, from the time of one call of each fitness."""

import itertools
import math
from collections.abc import Callable

import numpy as np

from mpiga.analysis.summary import section
from mpiga.execution.runner import runs_in_rank
from mpiga.lookahead.planner import WORTHWHILE
from mpiga.settings.read import Settings
from mpiga.strategies.rehearsal import rehearse
from mpiga.table import Array
from mpiga.words import duration

# Unused guesses for each evaluation, with a rank for each design that is asked for at a time.
# They grow in step with the ranks. This fits `screened` on the cluster benchmark.
GUESSES = 2


def estimate(
    settings: Settings, ranks: int, seconds: list[float], generations: int, evaluations: int
) -> list[str]:
    """Tell the calls, time and idle share of what follows the saved generations and evaluations."""
    graph, policy = settings.graph, settings.policy
    at_once = min(ranks, policy.max_calls or ranks)
    # For each population: the new designs in each round of its first generation, and of a later.
    new_designs = [
        [[request.new for request in rounds] for rounds in rehearse(population.search)]
        for population in graph.populations
    ]
    most_rounds = max(len(rounds) for first_and_later in new_designs for rounds in first_and_later)

    def cost(generation: int) -> Array:
        """Give its calls, its wall time, and the time in its calls."""
        counts = np.zeros((most_rounds, len(seconds)))
        for number in graph.active(generation):
            first, later = new_designs[number]
            rounds = later if generation > graph.populations[number].begins else first
            counts[: len(rounds), graph.populations[number].search.fitness] += rounds
        calls = counts.sum(axis=1)
        busy = counts @ np.maximum(seconds, 1e-9)
        wall = np.ceil(calls / at_once) * busy / np.maximum(calls, 1)
        return np.maximum([calls.sum(), wall.sum(), busy.sum()], 1e-12)

    total, span = _until_stop(settings, cost, generations, evaluations)
    calls, wall, _ = total
    _, usual_wall, usual_busy = total if graph.named else cost(1)
    idle = 1 - usual_busy / (usual_wall * ranks) if usual_wall else 0
    idle_text = f"{abs(idle):.0%} of the ranks' time"
    if advice := graph.idle_advice(at_once):
        idle_text += f": {advice}"
    elif idle > 0.25 and at_once == ranks:
        idle_text += f"; a multiple of {ranks} new designs at a time would use them all"
    lines = section("Calls", [f"about {calls:,.0f}{span}, or fewer as designs repeat"])
    looks_ahead = (
        policy.look_ahead and graph.is_ever_guessed and not runs_in_rank(settings.fitnesses)
    )
    if looks_ahead and at_once > 1 and max(seconds) >= WORTHWHILE:
        at_a_time = np.mean([np.mean(later) for _, later in new_designs]) * len(graph.active(0))
        guesses = calls * GUESSES * at_once / max(1.0, at_a_time)
        lines[0] += f"; up to about {calls + guesses:,.0f} with"
        lines += section("", ["look-ahead's guesses, if calls differ widely in length"])
    hours = wall * ranks * policy.cores / 3600
    lines += section("Wall time", [f"{duration(wall)}{span} ({hours:,.2f} core-hours)"])
    return lines + section("Idle", [idle_text])


def _until_stop(
    settings: Settings, cost: Callable[[int], Array], generations: int, evaluations: int
) -> tuple[Array, str]:
    """Add up the costs of the generations to come. If they have no end, give one's, and say so."""
    stop, graph = settings.stop, settings.graph
    last = min(stop.generations or math.inf, graph.ends)
    changes = {generations, last}  # between two of these, every generation costs the same
    for population in graph.populations:
        changes |= {population.begins, population.begins + 1, population.ends}
    left = np.array([(stop.evaluations or math.inf) - evaluations, float(stop.time or math.inf)])
    total = np.zeros(3)
    for start, end in itertools.pairwise(sorted(at for at in changes if generations <= at <= last)):
        of_one = cost(int(start))
        count = max(0, min(end - start, *((left - total[:2]) / of_one[:2])))
        if math.isinf(count):
            return of_one, " a generation, until [stop] is met"
        total += count * of_one
    return total, ""
