"""What a run will cost, from the time of one call."""

import math

import numpy as np

from mpiga.analysis.summary import section
from mpiga.settings.read import Settings
from mpiga.strategies.step import Search, Step
from mpiga.words import duration


def estimate(
    settings: Settings, ranks: int, seconds: float, generations: int, evaluations: int
) -> list[str]:
    """For what is left after the saved generations and evaluations."""
    stop, at_once = settings.stop, min(ranks, settings.policy.max_calls or ranks)
    # The calls, and the waves of them, of the first generation and of each later one.
    first, later = (
        np.array([sum(rounds), sum(math.ceil(count / at_once) for count in rounds)])
        for rounds in _new_designs(settings.search)
    )
    first, later = first * (not generations), np.maximum(later, 1)
    most_waves = float(stop.time or math.inf) / max(seconds, 1e-9)
    left = np.array([(stop.evaluations or math.inf) - evaluations, most_waves]).clip(0)
    more = min((stop.generations or math.inf) - max(1, generations), *((left - first) / later))
    span = "" if math.isfinite(more) else " a generation, until [stop] is met"
    calls, waves = later if span else np.minimum(first + max(0, more) * later, left)
    wall, idle = min(waves, calls) * seconds, 1 - later[0] / (later[1] * ranks)
    advice = ""
    if idle > 0.25 and at_once == ranks:
        advice = f"; a multiple of {ranks} new designs at a time would use them all"
    hours = wall * ranks * settings.policy.cores / 3600
    lines = section("Calls", [f"about {calls:,.0f}{span}, or fewer as designs repeat"])
    lines += section("Wall time", [f"{duration(wall)}{span} ({hours:,.2f} core-hours)"])
    lines += section("Idle", [f"{idle:.0%} of the ranks' time{advice}"])
    if settings.policy.look_ahead and at_once > 1:
        lines += section(
            "", ["Uneven calls leave more idle, which look-ahead fills with extra calls."]
        )
    return lines


def _new_designs(search: Search) -> list[list[int]]:
    """In each round of the first two generations, found by running them on random scores."""
    rng, ids = np.random.default_rng(0), dict[bytes, int]()
    step, counts = Step(search, 0, {}, {}), list[list[int]]()
    for generation in range(2):
        step = step.following() if generation else step
        counts.append([])
        while request := step.ask():
            known = len(ids)
            told = np.array([ids.setdefault(key, len(ids)) for key in request.keys])
            step.tell(told, rng.random((len(told), len(search.goal.needed))))
            counts[-1].append(len(ids) - known)
    return counts
