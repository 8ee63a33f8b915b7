"""What a run will cost, from the time of one call of each fitness."""

import itertools
import math

import numpy as np

from mpiga.analysis.summary import section
from mpiga.execution.runner import runs_in_rank
from mpiga.lookahead.planner import WORTHWHILE
from mpiga.settings.read import Settings
from mpiga.strategies.rehearsal import rehearse
from mpiga.table import Array
from mpiga.words import duration

# Unused guesses for each evaluation, with a rank for each design that is asked for at a time.
# They grow in step with the ranks. This fits the default algorithm on the cluster benchmark.
GUESSES = 2


def estimate(
    settings: Settings, ranks: int, seconds: list[float], generations: int, evaluations: int
) -> list[str]:
    """For what is left after the saved generations and evaluations."""
    stop, graph = settings.stop, settings.graph
    at_once = min(ranks, settings.policy.max_calls or ranks)
    rounds = [rehearse(own.search) for own in graph.populations]

    def cost(generation: int) -> Array:
        """Its calls, its wall time, and the time in its calls."""
        counts = np.zeros((max(len(own) for both in rounds for own in both), len(seconds)))
        for number in graph.active(generation):
            population = graph.populations[number]
            own = rounds[number][generation > population.begins]
            counts[: len(own), population.search.fitness] += [each.new for each in own]
        calls, busy = counts.sum(axis=1), counts @ np.maximum(seconds, 1e-9)
        wall = np.ceil(calls / at_once) * busy / np.maximum(calls, 1)
        return np.maximum([calls.sum(), wall.sum(), busy.sum()], 1e-12)

    last = min(stop.generations or math.inf, graph.ends)
    changes = {at for own in graph.populations for at in (own.begins, own.begins + 1, own.ends)}
    edges = sorted({generations, last} | {at for at in changes if generations < at < last})
    left = np.array([(stop.evaluations or math.inf) - evaluations, float(stop.time or math.inf)])
    total, span = np.zeros(3), ""
    for start, end in itertools.pairwise(edges if generations < last else ()):
        each = cost(int(start))
        count = max(0, min(end - start, *((left - total[:2]) / each[:2])))
        if math.isinf(count):
            total, span = each, " a generation, until [stop] is met"
        else:
            total += count * each
    calls, wall, _ = total
    _, usual_wall, usual_busy = total if graph.named else cost(1)
    idle, advice = 1 - usual_busy / (usual_wall * ranks) if usual_wall else 0, ""
    if idle > 0.25 and at_once == ranks:
        advice = f"; a multiple of {ranks} new designs at a time would use them all"
    hours = wall * ranks * settings.policy.cores / 3600
    lines = section("Calls", [f"about {calls:,.0f}{span}, or fewer as designs repeat"])
    looks_ahead = settings.policy.look_ahead and not runs_in_rank(settings.fitnesses)
    if looks_ahead and at_once > 1 and max(seconds) >= WORTHWHILE:
        designs = np.mean([sum(each.new for each in later) / len(later) for _, later in rounds])
        at_a_time = max(1.0, designs * len(graph.active(0)))
        guesses = calls * GUESSES * at_once / at_a_time
        lines[0] += f"; up to about {calls + guesses:,.0f} with"
        lines += section("", ["look-ahead's guesses, if calls differ widely in length"])
    lines += section("Wall time", [f"{duration(wall)}{span} ({hours:,.2f} core-hours)"])
    lines += section("Idle", [f"{abs(idle):.0%} of the ranks' time{advice}"])
    return lines
