"""What `show` and the end of a run print."""

import json
import shlex
import textwrap
from collections import Counter
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from mpiga.fitness.call_folders import FAILED
from mpiga.fitness.goal import PLAIN
from mpiga.fitness.read_folders import KEPT
from mpiga.genomes.expressions import Expression
from mpiga.store.lock import read_status
from mpiga.store.result import Design, Result
from mpiga.store.state import RunState, SlowCall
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
Jobs = dict[str, Any] | None  # how a submission stands
_SHOWN_GENES, _SHOWN_CAUSES, _SHOWN_FRONT, _SHOWN_ITEMS = 200, 8, 12, 6


def plain(value: Any) -> Any:
    """A genome with lists in place of arrays."""
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    if isinstance(value, np.ndarray | list):
        return list(map(plain, value.tolist() if isinstance(value, np.ndarray) else value))
    return str(value) if isinstance(value, Expression) else value


def as_json(result: Result, jobs: Jobs = None) -> str:
    state = result.saved.state
    counts = {
        name: getattr(result, name) for name in ("status", "generations", "evaluations", "failures")
    }
    counts["status"] = status_of(result, jobs)
    rest = {
        "jobs": jobs,
        "populations": {name: _answer(own) for name, own in result.populations.items()},
        "ended_by": state.ended_by,
        "seed": result.settings["seed"],
        "causes": msgspec.to_builtins(state.causes),
        "usage": msgspec.to_builtins(state.usage) | {"elapsed": state.elapsed},
    }
    whole = json.dumps(counts | _answer(result) | rest, default=str)
    return json.dumps(json.loads(whole, parse_constant=lambda _: None))  # JSON has no infinity


def _answer(result: Result) -> dict[str, Any]:
    def design(found: Design) -> dict[str, Any]:
        return found._asdict() | {"genome": plain(found.genome)}

    nearest = result.leaders[0] if result.leaders and result.leaders[0].violation else None
    return {
        "best": result.best and design(result.best),
        "front": None if result.front is None else [design(each) for each in result.front],
        "history": result.history,
        "nearest": nearest and design(nearest),
        "reference": result.reference,
    }


def status_of(result: Result, jobs: Jobs) -> str:
    """Between two of its jobs, a submitted run is still running."""
    if result.status == "finished" or not jobs:
        return result.status
    if jobs["failed"]:
        return "failed"
    return "running" if jobs["running"] or jobs["waiting"] else result.status


def _jobs(jobs: Jobs) -> list[str]:
    if not jobs:
        return []
    counts: Counter[str] = Counter(jobs["running"])
    running = [name + f" × {count}" * (count > 1) for name, count in counts.items()]
    state = f"{', '.join(running[:6]) or 'none'} running, {jobs['waiting']:,} waiting"
    lines = [f"{jobs['scheduler']}: {jobs['error'] or state}"]
    return [*lines, f"scripts and logs in {shown(Path(jobs['logs']))}"]


def as_text(result: Result, jobs: Jobs = None, failures: bool = True) -> str:
    state, status = result.saved.state, read_status(result.saved.paths)
    message = jobs["stopped"] if jobs and jobs["failed"] else status.get("message")
    ending = {
        "finished": f"finished: {_ENDINGS.get(state.ended_by or '')}",
        "running": "is running",
        "interrupted": "was interrupted: start the same command again to go on",
        "failed": f"failed: {message or 'see the log of its job'}",
    }[status_of(result, jobs)]
    work = [counted(result.generations, "generation"), counted(result.evaluations, "evaluation")]
    work += [f"{result.failures:,} failed"] if result.failures else []
    lines = [f"{shown(result.path)} {ending}", *_best(result)]
    lines += section("Each", _populations(result))
    lines += section(
        "Search", [f"{', '.join(work)}; seed {result.settings['seed']}", *_skipped(result)]
    )
    lines += section("Ranks", _usage(state, status))
    lines += section("Jobs", _jobs(jobs))
    lines += section("Failures", _failures(result) if failures else [])
    return "\n".join(lines)


def section(title: str, lines: list[str]) -> list[str]:
    return [f"  {'' if number else title:<9} {line}" for number, line in enumerate(lines)]


def _best(result: Result) -> list[str]:
    if not result.leaders:
        return section(
            "Best", ["none yet" + ": no final population has begun" * bool(result.generations)]
        )
    if result.front:
        return section("Front", _front(result, result.front))
    design = result.leaders[0]
    values = [_results(result, design), *gene_lines(design.genome), *_folder(result, design.id, "")]
    if not design.violation:
        return section("Best", values)
    return section("Best", ["none: no design meets the limits"]) + section("Nearest", values)


def _results(result: Result, design: Design) -> str:
    results = sorted(design.results.items(), key=lambda item: item[0] not in result.goal.directions)
    if len(results) == 2 and results[0][0] == PLAIN and results[0][1] == results[1][1]:
        results = results[1:]
    text = ", ".join(f"{name} = {result_text(value)}" for name, value in results)
    return f"weighted sum = {design.fitness:.10g}, of {text}" if result.goal.weights else text


def result_text(value: float | list[float], digits: int = 10) -> str:
    """A result for people to read. A long array is summed up."""
    if not isinstance(value, list):
        return f"{value:.{digits}g}"
    if len(value) > _SHOWN_ITEMS:
        return f"{len(value):,} items from {np.nanmin(value):.6g} to {np.nanmax(value):.6g}"
    return f"[{', '.join(f'{item:.6g}' for item in value)}]"


def _populations(result: Result) -> list[str]:
    rows = [["population", "generations", "best, by its own fitness"]]
    for name, own in result.populations.items():
        numbers = own.history_table.get("generation", np.empty(0))
        found = "none within the limits" if own.leaders else "none yet"
        if own.best or own.front:
            found = _results(own, own.best) if own.best else f"a front of {len(own.leaders)}"
        rows.append([name, f"{numbers[0]} to {numbers[-1]}" if len(numbers) else "", found])
    return aligned(rows) if rows[1:] else []


def aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)][:-1]
    return ["  ".join([*map(str.rjust, row, widths), row[-1]]).rstrip() for row in rows]


def _front(result: Result, front: list[Design]) -> list[str]:
    """A table of designs spread evenly along it."""
    names = result.goal.needed
    places = np.unique(np.linspace(0, len(front) - 1, _SHOWN_FRONT).round().astype(int))
    rows = [["id", *names, "genome"]]
    for design in (front[place] for place in places):
        genes = textwrap.shorten("; ".join(gene_lines(design.genome)), 60, placeholder=" ...")
        rows.append(
            [str(design.id), *(result_text(design.results[name], 6) for name in names), genes]
        )
    title = counted(len(front), "design")
    if reference := result.reference:
        volume = result.history_table["hypervolume"][-1]
        title += f"; hypervolume {volume:.6g} from {_value(reference)}"
    return [
        title,
        *aligned(rows),
        f"all of it: mpiga export {shlex.quote(shown(result.path))} --front",
    ]


def gene_lines(genome: Any) -> list[str]:
    genes = plain(genome if isinstance(genome, dict) else {"x": genome})
    texts = [f"{name} = {_value(value)}" for name, value in genes.items()]
    return [line for text in texts for line in textwrap.wrap(text, 88, subsequent_indent="    ")]


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{name} = {_value(item)}' for name, item in value.items())} }}"
    if isinstance(value, list):
        more = [f"and {len(value) - _SHOWN_GENES:,} more"] if len(value) > _SHOWN_GENES else []
        return f"[{', '.join([*map(_value, value[:_SHOWN_GENES]), *more])}]"
    return (
        f"{value:.7g}"
        if isinstance(value, float)
        else json.dumps(value, ensure_ascii=False, default=str)
    )


def _folder(result: Result, design: int, prefix: str) -> list[str]:
    kept = result.saved.paths.folder / KEPT
    if not kept.is_dir():
        return []
    name = prefix + result.keys(np.array([design]))[0]
    folders = (kept / own.population / name for own in result.fitnesses)
    return [f"files in {shown(folder)}" for folder in folders if folder.is_dir()]


def _skipped(result: Result) -> list[str]:
    if not (skipped := result.saved.state.skipped):
        return []
    slots = result.saved.rows("members")
    return [f"pre-calculation left {skipped:,} of {slots:,} slots unscored ({skipped / slots:.1%})"]


def _usage(state: RunState, status: dict[str, Any]) -> list[str]:
    usage, lines = state.usage, []
    if usage.busy is not None:
        ranks = " then ".join(dict.fromkeys(str(job.ranks) for job in usage.jobs if job.end))
        lines.append(
            f"{ranks} scoring, busy {usage.busy:.0%} of the time; "
            f"{counted(usage.calls, 'call')} in {duration(state.elapsed)}"
        )
    if (later := status.get("calls", 0) - usage.calls) > 0:
        lines.append(f"{counted(later, 'call')} since the last checkpoint, safe in the journal")
    if usage.guesses_used or usage.guesses_wasted:
        used = counted(usage.guesses_used, "guess")
        lines.append(f"look-ahead: {used} used, {usage.guesses_wasted:,} wasted")
    slow = msgspec.convert(status["slow"], list[SlowCall]) if "slow" in status else usage.slow
    return lines + [call.in_words() for call in slow[-3:]]


def _failures(result: Result) -> list[str]:
    causes, lines = result.saved.state.causes, []
    for group in causes[:_SHOWN_CAUSES]:
        lines.append(f"{group.count:,} × {group.cause}")
        first = [*group.detail.splitlines()[-6:], *_folder(result, group.id, FAILED)]
        lines += [f"    {line}" for line in first]
    if rest := causes[_SHOWN_CAUSES:]:
        lines.append(f"{sum(group.count for group in rest):,} × other causes: see mpiga export")
    return lines
