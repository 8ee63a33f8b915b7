"""Compare the settings of a sweep over its seeds."""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from mpiga.analysis.summary import aligned
from mpiga.operators.pareto import beyond, hypervolume
from mpiga.operators.ranking import places
from mpiga.settings.variants import Sweep
from mpiga.store.result import Result
from mpiga.table import Array
from mpiga.words import counted, duration

LEVEL = 0.05  # the chance of calling any difference real that is not


class Outcome(NamedTuple):
    """Of one run. What it never reached is infinite."""

    objectives: Array  # of its best design or its front
    evaluations: int
    evaluations_to_target: float
    seconds_to_target: float  # in calls, since runs share their ranks


def compare(sweep: Sweep) -> dict[str, Any]:
    first = Result(next(iter(sweep.runs.values()))[0].output)
    goal = first.goal
    target = first.settings["stop"].get("target") if sweep.target is None else sweep.target
    outcomes = [
        [_outcome(Result(run.output), target) for run in own] for own in sweep.runs.values()
    ]
    everyone = np.concatenate([run.objectives for own in outcomes for run in own])
    reference = beyond(everyone) if goal.several and len(everyone) else None

    def cost(run: Outcome) -> float:
        if reference is not None:
            return -hypervolume(run.objectives, reference)
        return run.objectives.min(initial=np.inf)

    costs = np.array([[cost(run) for run in own] for own in outcomes])
    used, needed, seconds = np.array([[run[1:] for run in own] for own in outcomes]).transpose(
        2, 0, 1
    )
    # Sooner at the target is better. Runs that never reach it go by where they ended.
    ties = places(np.where(np.isinf(needed), costs, 0).ravel())
    ranks = stats.rankdata(places(needed.ravel()) * costs.size + ties).reshape(costs.shape)
    labels, order = list(sweep.runs), ranks.mean(axis=1).argsort(kind="stable").tolist()
    sign, settings = -1 if goal.several else goal.signs[0], []
    for own in order:
        output = sweep.runs[labels[own]][0].output
        algorithm = Result(output).settings["algorithm"]
        entry = {"setting": labels[own], "folder": str(output.parent)}
        entry |= {key: algorithm[key] for key in ("kind", "population")}
        facts: dict[str, Any] = {
            "quality": _median(costs[own] * sign + 0.0),
            "evaluations": _median(used[own]),
        }
        if target is not None:
            successes = int(np.isfinite(needed[own]).sum())
            low, high = stats.binomtest(successes, len(needed[own])).proportion_ci(
                1 - LEVEL, "wilson"
            )
            facts["success"] = {"share": successes / len(needed[own]), "low": low, "high": high}
            facts |= {
                "evaluations_to_target": _median(needed[own]),
                "seconds_to_target": _median(seconds[own]),
            }
        settings.append(entry | facts)
    tests = rank_tests({labels[own]: ranks[own] for own in order})
    beaten = [test["significant"] for test in tests if test["better"] == labels[order[0]]]
    return {
        "seeds": costs.shape[1],
        "quality": "hypervolume" if goal.several else "best fitness",
        "target": target,
        "settings": settings,
        "tests": tests,
        "winner": labels[order[0]] if beaten and all(beaten) else None,
    }


def rank_tests(samples: dict[str, Array]) -> list[dict[str, Any]]:
    """Mann and Whitney's for every pair, with Holm's correction. The better come first."""
    pairs = list(itertools.combinations(samples, 2))
    raw = np.nan_to_num(
        [stats.mannwhitneyu(samples[one], samples[other]).pvalue for one, other in pairs], nan=1
    )
    order, corrected = raw.argsort(), np.empty(len(raw))
    corrected[order] = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1)).clip(0, 1)
    return [
        {"better": one, "worse": other, "p": p, "significant": p < LEVEL}
        for (one, other), p in zip(pairs, corrected.tolist(), strict=True)
    ]


def _outcome(result: Result, target: float | None) -> Outcome:
    signs, within = result.goal.signs, [own.fitness for own in result.leaders if not own.violation]
    objectives = np.reshape(within, (-1, len(signs))) * signs
    if target is None or not (objectives <= target * signs).any():
        return Outcome(objectives, result.evaluations, math.inf, math.inf)
    history, bar = result.history_table, target * signs[0]
    if result.resampled:
        reached = (history["best"] * signs[0] <= bar) & (history["violation"] == 0)
        count = int(np.r_[history["evaluations"][reached], result.evaluations][0])
    else:
        hits = (
            own["id"][(own["objectives"][:, 0] <= bar) & (own["violation"] == 0)]
            for own in result.judged(result.goal)
        )
        count = 1 + int(next(ids[0] for ids in hits if len(ids)))
    calls = result.take(
        "calls", result.take("designs", np.arange(count), ["call"])["call"], ["start", "end"]
    )
    return Outcome(
        objectives, result.evaluations, count, float((calls["end"] - calls["start"]).sum())
    )


def _median(values: Array) -> dict[str, float | None]:
    """With an interval from the order of the values alone. None is for infinite, or too few."""
    ordered, outside = np.sort(values), int(stats.binom.ppf(LEVEL / 2, len(values), 0.5))
    low, high = ordered[[outside - 1, -outside]] if outside else (math.nan, math.nan)
    figures = {"median": np.median(ordered), "low": low, "high": high}
    return {name: float(value) if np.isfinite(value) else None for name, value in figures.items()}


def as_text(comparison: dict[str, Any]) -> str:
    settings, seeds, target = comparison["settings"], comparison["seeds"], comparison["target"]
    columns: dict[str, tuple[str, Any]] = {
        comparison["quality"]: ("quality", "{:.5g}".format),
        "evaluations": ("evaluations", None),
    }
    if target is not None:
        columns = {
            "success": ("success", "{:.0%}".format),
            "evaluations to it": ("evaluations_to_target", "{:,.0f}".format),
            "call time to it": ("seconds_to_target", duration),
            comparison["quality"]: columns[comparison["quality"]],
        }
    rows, mixed = [["", *columns, "setting"]], len({own["kind"] for own in settings}) > 1
    for place, own in enumerate(settings, 1):
        rows.append(
            [
                str(place),
                *(_figure(own[key], form) for key, form in columns.values()),
                own["setting"],
            ]
        )
        rows[-1][-1] += f" ({own['kind']}, {own['population']:,} designs)" * mixed
    aim = "" if target is None else f", with the target {target:g}"
    runs = f"{counted(len(settings), 'setting')} × {seeds} seeds{aim}"
    lines = [f"{runs}. Medians, with 95% intervals from 6 seeds on; - is never."]
    return "\n".join([*lines, *(f"  {line}" for line in aligned(rows)), *_verdict(comparison)])


def _figure(figures: dict[str, float | None], form: Any) -> str:
    if not form:
        return f"{figures['median']:,.0f}"
    middle, low, high = ("-" if value is None else form(value) for value in figures.values())
    return middle if low == high == "-" else f"{middle} ({low} to {high})"


def _verdict(comparison: dict[str, Any]) -> list[str]:
    settings, tests, seeds = comparison["settings"], comparison["tests"], comparison["seeds"]
    if not tests:
        return []
    numbers = {own["setting"]: place for place, own in enumerate(settings, 1)}
    by = (
        "evaluations to the target, then " * (comparison["target"] is not None)
        + comparison["quality"]
    )
    lines = [f"Rank tests on {by}, corrected for {counted(len(tests), 'comparison')}:"]
    for label, place in list(numbers.items())[:-1]:
        parts = []
        for significant, words in ((True, "beats"), (False, "does not differ significantly from")):
            own = [
                f"{numbers[t['worse']]} (p = {t['p']:.2g})"
                for t in tests
                if t["better"] == label and t["significant"] == significant
            ]
            parts += [f"{words} {', '.join(own)}"] * bool(own)
        lines.append(f"  {place} {'; it '.join(parts)}.")
    lines.append(
        f"The winner is: {comparison['winner']}" if comparison["winner"] else "There is no winner."
    )
    if 2 * len(tests) / math.comb(2 * seeds, seeds) >= LEVEL:
        lines.append("So few seeds can show no difference. Raise sweep.seeds, and start it again.")
    if any(own["quality"]["median"] is None for own in settings):
        lines.append("A best fitness of - means that most runs found no design within the limits.")
    used = [own["evaluations"]["median"] for own in settings]
    if comparison["target"] is None and max(used) > 1.1 * min(used):
        lines.append(
            "The settings had unequal evaluations. For a fair contest, use stop.evaluations."
        )
    return lines
