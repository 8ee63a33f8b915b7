"""What `show` and the end of a run print."""

import json
import shlex
import textwrap
from collections import Counter
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from mpiga.analysis.choosing import evenly
from mpiga.fitness.call_folders import FAILED
from mpiga.fitness.goal import PLAIN
from mpiga.fitness.read_folders import KEPT
from mpiga.genomes.expressions import Expression
from mpiga.store.lock import read_status
from mpiga.store.result import Design, Result
from mpiga.store.state import JobStatus, RunState
from mpiga.words import counted, duration, shown

_ENDINGS = {
    "generations": "the last generation is scored",
    "phases": "the last phase has ended",
    "evaluations": "the evaluations are used up",
    "target": "the target is reached",
    "stall": "the search has stopped improving",
    "time": "the time is spent",
    "exhaustion": "the search finds no new design to score",
}
SubmissionSummary = dict[str, Any] | None  # how a submitted run's jobs stand
_SHOWN_GENES, _SHOWN_CAUSES, _SHOWN_FRONT, _SHOWN_ITEMS = 200, 8, 12, 6


def _plain(value: Any) -> Any:
    """Put lists in place of a genome's arrays, and text in place of its formulas."""
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, np.ndarray | list):
        return list(map(_plain, value.tolist() if isinstance(value, np.ndarray) else value))
    return str(value) if isinstance(value, Expression) else value


def as_json(result: Result, submission: SubmissionSummary = None) -> str:
    state = result.saved.state
    facts = {
        "status": status_of(result, submission),
        **{name: getattr(result, name) for name in ("generations", "evaluations", "failures")},
        **_findings(result),
        "jobs": submission,
        "populations": {name: _findings(view) for name, view in result.populations.items()},
        "ended_by": state.ended_by,
        "seed": result.settings["seed"],
        "causes": msgspec.to_builtins(state.causes),
        "usage": msgspec.to_builtins(state.usage) | {"elapsed": state.elapsed},
    }
    text = json.dumps(facts, default=str)
    return json.dumps(json.loads(text, parse_constant=lambda _: None))  # JSON has no infinity


def _findings(result: Result) -> dict[str, Any]:
    leaders = [design._asdict() | {"genome": _plain(design.genome)} for design in result.leaders]
    within_limits = [design for design in leaders if not design["violation"]]
    return {
        "best": within_limits[0] if result.best else None,
        "front": within_limits if result.goal.several else None,
        "history": result.history,
        "nearest": leaders[0] if leaders and leaders[0]["violation"] else None,
        "reference": result.reference,
    }


def status_of(result: Result, submission: SubmissionSummary) -> str:
    """Say how a run stands. Between two of its jobs, a submitted one is still running."""
    if result.status == "finished" or not submission:
        return result.status
    if submission["failed"]:
        return "failed"
    return "running" if submission["running"] or submission["waiting"] else result.status


def _job_lines(submission: SubmissionSummary) -> list[str]:
    if not submission:
        return []
    counts: Counter[str] = Counter(submission["running"])
    running = [f"{name} × {count}" if count > 1 else name for name, count in counts.items()]
    state = f"{', '.join(running[:6]) or 'none'} running, {submission['waiting']:,} waiting"
    logs = f"scripts and logs in {shown(Path(submission['logs']))}"
    return [f"{submission['scheduler']}: {submission['error'] or state}", logs]


def as_text(result: Result, submission: SubmissionSummary = None, failures: bool = True) -> str:
    status = read_status(result.saved.paths)
    reason = submission["stopped"] if submission and submission["failed"] else status.message
    jobs = result.saved.state.usage.jobs
    interrupted = "was interrupted: start the same command again to go on"
    if jobs and not jobs[-1].ranks:
        interrupted = "is waiting for results: go on with mpiga.start"
    ending = {
        "finished": f"finished: {_ENDINGS.get(result.saved.state.ended_by or '')}",
        "running": "is running",
        "interrupted": interrupted,
        "failed": f"failed: {reason or 'see the log of its job'}",
    }[status_of(result, submission)]
    lines = [f"{shown(result.path)} {ending}", *_best_section(result)]
    lines += section("Each", _population_lines(result))
    lines += section("Search", _search_lines(result))
    if any(job.ranks for job in jobs):
        lines += section("Ranks", _usage_lines(result.saved.state, status))
    elif (told := max(status.calls, result.saved.state.usage.calls) - result.evaluations) > 0:
        lines += section("Next", [f"{counted(told, 'result')} told and saved so far"])
    lines += section("Jobs", _job_lines(submission))
    lines += section("Failures", _failure_lines(result) if failures else [])
    return "\n".join(lines)


def section(title: str, lines: list[str]) -> list[str]:
    """Indent lines, with a title in the margin of the first."""
    return [f"  {'' if number else title:<9} {line}" for number, line in enumerate(lines)]


def _best_section(result: Result) -> list[str]:
    if not result.leaders:
        reason = ": no final population has begun" if result.generations else ""
        return section("Best", [f"none yet{reason}"])
    if result.front:
        return section("Front", _front_lines(result, result.front))
    design = result.leaders[0]
    lines = [_results_text(result, design), *gene_lines(design.genome)]
    lines += _folder_lines(result, design.id)
    if not design.violation:
        return section("Best", lines)
    return section("Best", ["none: no design meets the limits"]) + section("Nearest", lines)


def _results_text(result: Result, design: Design) -> str:
    """List a design's results, the goals first. Leave out a fitness that repeats the other."""
    results = sorted(design.results.items(), key=lambda item: item[0] not in result.goal.directions)
    if len(results) == 2 and results[0][0] == PLAIN and results[0][1] == results[1][1]:
        results = results[1:]
    text = ", ".join(f"{name} = {result_text(value)}" for name, value in results)
    return f"weighted sum = {design.fitness:.10g}, of {text}" if result.goal.weights else text


def result_text(value: float | list[float], digits: int = 10) -> str:
    """Write a result for people to read. A long array is summed up."""
    if not isinstance(value, list):
        return f"{value:.{digits}g}"
    if len(value) > _SHOWN_ITEMS:
        return f"{len(value):,} items from {np.nanmin(value):.6g} to {np.nanmax(value):.6g}"
    return f"[{', '.join(f'{item:.6g}' for item in value)}]"


def _population_lines(result: Result) -> list[str]:
    rows = [["population", "generations", "best, by its own fitness"]]
    for name, population in result.populations.items():
        numbers = population.generation_numbers
        if population.best:
            best = _results_text(population, population.best)
        elif population.front:
            best = f"a front of {len(population.leaders)}"
        else:
            best = "none within the limits" if population.leaders else "none yet"
        rows.append([name, f"{numbers[0]} to {numbers[-1]}" if len(numbers) else "", best])
    return aligned(rows) if result.populations else []


def aligned(rows: list[list[str]]) -> list[str]:
    """Lay out a table: every column to the right, but the last."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)][:-1]
    return ["  ".join([*map(str.rjust, row, widths), row[-1]]).rstrip() for row in rows]


def _front_lines(result: Result, front: list[Design]) -> list[str]:
    """Tabulate a few designs, spread evenly along the front."""
    rows = [["id", *result.goal.needed, "genome"]]
    for design in (front[place] for place in evenly(len(front), _SHOWN_FRONT)):
        values = [result_text(design.results[name], 6) for name in result.goal.needed]
        genes = textwrap.shorten("; ".join(gene_lines(design.genome)), 60, placeholder=" ...")
        rows.append([str(design.id), *values, genes])
    title = counted(len(front), "design")
    if result.reference:
        volume = result.history_table["hypervolume"][-1]
        title += f"; hypervolume {volume:.6g} from {_value_text(result.reference)}"
    command = f"mpiga export {shlex.quote(shown(result.path))} --front"
    return [title, *aligned(rows), f"all of it: {command}"]


def gene_lines(genome: Any) -> list[str]:
    """Write a design's genes as a run file would, but rounded, wrapped and cut short."""
    texts = _assignments(_plain(genome if isinstance(genome, dict) else {"x": genome}))
    return [line for text in texts for line in textwrap.wrap(text, 88, subsequent_indent="    ")]


def _assignments(genes: dict[str, Any]) -> list[str]:
    return [f"{name} = {_value_text(value)}" for name, value in genes.items()]


def _value_text(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(_assignments(value))} }}"
    if isinstance(value, list):
        more = [f"and {len(value) - _SHOWN_GENES:,} more"] if len(value) > _SHOWN_GENES else []
        return f"[{', '.join([*map(_value_text, value[:_SHOWN_GENES]), *more])}]"
    if isinstance(value, float):
        return f"{value:.7g}"
    return json.dumps(value, ensure_ascii=False, default=str)


def _folder_lines(result: Result, design_id: int, prefix: str = "") -> list[str]:
    kept = result.saved.paths.folder / KEPT
    if not kept.is_dir():
        return []
    name = prefix + result.keys(np.array([design_id]))[0]
    folders = (kept / fitness.population / name for fitness in result.fitness_views)
    return [f"files in {shown(folder)}" for folder in folders if folder.is_dir()]


def _search_lines(result: Result) -> list[str]:
    work = [counted(result.generations, "generation"), counted(result.evaluations, "evaluation")]
    if result.failures:
        work.append(f"{result.failures:,} failed")
    lines = [f"{', '.join(work)}; seed {result.settings['seed']}"]
    if skipped := result.saved.state.skipped:
        slots = result.saved.rows("members")
        share = f"{skipped / slots:.1%}"
        lines.append(f"pre-calculation left {skipped:,} of {slots:,} slots unscored ({share})")
    return lines


def _usage_lines(state: RunState, status: JobStatus) -> list[str]:
    usage = state.usage
    lines = []
    if usage.busy is not None:
        ranks = " then ".join(dict.fromkeys(str(job.ranks) for job in usage.jobs if job.end))
        calls = f"{counted(usage.calls, 'call')} in {duration(state.elapsed)}"
        lines.append(f"{ranks} scoring, busy {usage.busy:.0%} of the time; {calls}")
    if (later := status.calls - usage.calls) > 0:
        lines.append(f"{counted(later, 'call')} since the last checkpoint, safe in the journal")
    if usage.guesses_used or usage.guesses_wasted:
        used = counted(usage.guesses_used, "guess")
        lines.append(f"look-ahead: {used} used, {usage.guesses_wasted:,} wasted")
    slow = usage.slow if status.slow is None else status.slow
    return lines + [call.in_words() for call in slow[-3:]]


def _failure_lines(result: Result) -> list[str]:
    lines = []
    for group in result.saved.state.causes[:_SHOWN_CAUSES]:
        example = [*group.detail.splitlines()[-6:], *_folder_lines(result, group.id, FAILED)]
        lines += [f"{group.count:,} × {group.cause}", *(f"    {line}" for line in example)]
    if rest := result.saved.state.causes[_SHOWN_CAUSES:]:
        lines.append(f"{sum(group.count for group in rest):,} × other causes: see mpiga export")
    return lines
