"""Compare the settings of a sweep over its seeds."""

import itertools
import math
from collections.abc import Callable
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


class _Achievement(NamedTuple):
    """How far one run came, and how soon. The way to a target that it missed is infinite."""

    objectives: Array  # of its best design or its front
    evaluations: int
    evaluations_to_target: float = math.inf
    seconds_to_target: float = math.inf  # in calls, since runs share their ranks


def compare(sweep: Sweep) -> dict[str, Any]:
    """Rank the settings, the best first, with their figures and tests: what `--json` prints."""
    labels = list(sweep.runs)
    outputs = [[run.output for run in runs] for runs in sweep.runs.values()]
    first = Result(outputs[0][0])
    target = first.settings["stop"].get("target") if sweep.target is None else sweep.target
    runs = [_achievement(Result(output), target) for seeds in outputs for output in seeds]
    costs = _final_costs([run.objectives for run in runs], first.goal.several)
    # Sooner at the target is better. Runs that never reach it go by where they ended.
    to_target = np.array([run.evaluations_to_target for run in runs])
    ties = places(np.where(np.isinf(to_target), costs, 0))
    ranks = stats.rankdata(places(to_target) * len(runs) + ties)
    runs_of = np.arange(len(runs)).reshape(len(labels), -1)  # a row for each setting
    order = ranks[runs_of].mean(axis=1).argsort(kind="stable").tolist()
    qualities = costs * (-1 if first.goal.several else first.goal.signs[0]) + 0.0
    settings = []
    for number in order:
        output = outputs[number][0]
        algorithm = Result(output).settings["algorithm"]
        setting: dict[str, Any] = {"setting": labels[number], "folder": str(output.parent)}
        setting |= {"kind": algorithm["kind"], "population": algorithm["population"]}
        setting["quality"] = _median(qualities[runs_of[number]])
        settings.append(setting | _effort([runs[run] for run in runs_of[number]], target))
    tests = rank_tests({labels[number]: ranks[runs_of[number]] for number in order})
    beaten = [test["significant"] for test in tests if test["better"] == labels[order[0]]]
    return {
        "seeds": len(outputs[0]),
        "quality": "hypervolume" if first.goal.several else "best fitness",
        "target": target,
        "settings": settings,
        "tests": tests,
        "winner": labels[order[0]] if beaten and all(beaten) else None,
    }


def _final_costs(fronts: list[Array], several_goals: bool) -> Array:
    """Give each run's best objective, or minus its hypervolume from one point beyond them all."""
    points = np.concatenate(fronts)
    if not (several_goals and len(points)):
        return np.array([front.min(initial=np.inf) for front in fronts])
    reference = beyond(points)
    return -np.array([hypervolume(front, reference) for front in fronts])


def _effort(runs: list[_Achievement], target: float | None) -> dict[str, Any]:
    """Sum up what one setting's runs spent, and how often they reached the target."""
    figures = {"evaluations": _median([run.evaluations for run in runs])}
    if target is not None:
        successes = sum(math.isfinite(run.evaluations_to_target) for run in runs)
        low, high = stats.binomtest(successes, len(runs)).proportion_ci(1 - LEVEL, "wilson")
        figures["success"] = {"share": successes / len(runs), "low": low, "high": high}
        figures["evaluations_to_target"] = _median([run.evaluations_to_target for run in runs])
        figures["seconds_to_target"] = _median([run.seconds_to_target for run in runs])
    return figures


def rank_tests(samples: dict[str, Array]) -> list[dict[str, Any]]:
    """Test each pair by Mann and Whitney's test and Holm's correction. List the better first."""
    pairs = list(itertools.combinations(samples, 2))
    tests = [stats.mannwhitneyu(samples[one], samples[other]) for one, other in pairs]
    raw = np.nan_to_num([test.pvalue for test in tests], nan=1)
    order = raw.argsort()
    corrected = np.empty(len(raw))
    corrected[order] = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1)).clip(0, 1)
    return [
        {"better": one, "worse": other, "p": p, "significant": p < LEVEL}
        for (one, other), p in zip(pairs, corrected.tolist(), strict=True)
    ]


def _achievement(result: Result, target: float | None) -> _Achievement:
    signs = result.goal.signs
    fitness = [design.fitness for design in result.leaders_within_limits]
    objectives = np.reshape(fitness, (-1, len(signs))) * signs
    if target is None or not (objectives <= target * signs).any():
        return _Achievement(objectives, result.evaluations)
    count = _evaluations_to(target, result)
    call_rows = result.take("designs", np.arange(count), ["call"])["call"]
    calls = result.take("calls", call_rows, ["start", "end"])
    seconds = float((calls["end"] - calls["start"]).sum())
    return _Achievement(objectives, result.evaluations, count, seconds)


def _evaluations_to(target: float, result: Result) -> int:
    """Count to the first design that reached it or, if designs are resampled, generation."""
    sign = result.goal.signs[0]
    if result.resampled:
        history = result.history_table
        reached = (history["best"] * sign <= target * sign) & (history["violation"] == 0)
        return int(history["evaluations"][reached].min(initial=result.evaluations))
    for designs in result.judged(result.goal):
        reached = (designs["objectives"][:, 0] <= target * sign) & (designs["violation"] == 0)
        if reached.any():
            return 1 + int(designs["id"][reached][0])
    return result.evaluations


def _median(values: Array | list[float]) -> dict[str, float | None]:
    """Give the median, and an interval from the values' order. None is infinite, or too few."""
    outside = int(stats.binom.ppf(LEVEL / 2, len(values), 0.5))
    low, high = np.sort(values)[[outside - 1, -outside]] if outside else (math.nan, math.nan)
    figures = {"median": np.median(values), "low": low, "high": high}
    return {name: float(value) if np.isfinite(value) else None for name, value in figures.items()}


def as_text(comparison: dict[str, Any]) -> str:
    """Lay out what `compare` gives as a table, and say what it shows."""
    settings, seeds, target = comparison["settings"], comparison["seeds"], comparison["target"]
    kinds = {setting["kind"] for setting in settings}
    rows = [["", *_cells(settings[0], comparison["quality"]), "setting"]]
    for place, setting in enumerate(settings, 1):
        label = setting["setting"]
        if len(kinds) > 1:
            label += f" ({setting['kind']}, {setting['population']:,} designs)"
        rows.append([str(place), *_cells(setting, comparison["quality"]).values(), label])
    aim = "" if target is None else f", with the target {target:g}"
    runs = f"{counted(len(settings), 'setting')} × {seeds} seeds{aim}"
    title = f"{runs}. Medians, with 95% intervals from 6 seeds on; - is never."
    table = [f"  {line}" for line in aligned(rows)]
    return "\n".join([title, *table, *(_verdict(comparison) if comparison["tests"] else [])])


def _cells(setting: dict[str, Any], quality_heading: str) -> dict[str, str]:
    """Write a setting's figures, by their headings."""
    quality = {quality_heading: _with_interval(setting["quality"], "{:.5g}".format)}
    if "success" not in setting:
        return quality | {"evaluations": f"{setting['evaluations']['median']:,.0f}"}
    return {
        "success": _with_interval(setting["success"], "{:.0%}".format),
        "evaluations to it": _with_interval(setting["evaluations_to_target"], "{:,.0f}".format),
        "call time to it": _with_interval(setting["seconds_to_target"], duration),
    } | quality


def _with_interval(figures: dict[str, float | None], write: Callable[[float], str]) -> str:
    middle, low, high = ("-" if value is None else write(value) for value in figures.values())
    return middle if low == high == "-" else f"{middle} ({low} to {high})"


def _verdict(comparison: dict[str, Any]) -> list[str]:
    """Say which settings beat which, and why a result may mean little."""
    settings, tests, seeds = comparison["settings"], comparison["tests"], comparison["seeds"]
    place_of = {setting["setting"]: place for place, setting in enumerate(settings, 1)}
    measure = comparison["quality"]
    if comparison["target"] is not None:
        measure = f"evaluations to the target, then {measure}"
    lines = [f"Rank tests on {measure}, corrected for {counted(len(tests), 'comparison')}:"]
    for label, its_tests in itertools.groupby(tests, lambda test: test["better"]):
        others: dict[str, list[str]] = {"beats": [], "does not differ significantly from": []}
        for test in its_tests:
            verb = "beats" if test["significant"] else "does not differ significantly from"
            others[verb].append(f"{place_of[test['worse']]} (p = {test['p']:.2g})")
        clauses = [f"{verb} {', '.join(names)}" for verb, names in others.items() if names]
        lines.append(f"  {place_of[label]} {'; it '.join(clauses)}.")
    winner = comparison["winner"]
    lines.append(f"The winner is: {winner}" if winner else "There is no winner.")
    if 2 * len(tests) / math.comb(2 * seeds, seeds) >= LEVEL:
        lines.append("So few seeds can show no difference. Raise sweep.seeds, and start it again.")
    if any(setting["quality"]["median"] is None for setting in settings):
        lines.append("A best fitness of - means that most runs found no design within the limits.")
    evaluations = [setting["evaluations"]["median"] for setting in settings]
    if comparison["target"] is None and max(evaluations) > 1.1 * min(evaluations):
        advice = "For a fair contest, use stop.evaluations."
        lines.append(f"The settings had unequal evaluations. {advice}")
    return lines
