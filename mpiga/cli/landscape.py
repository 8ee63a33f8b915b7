"""`mpiga landscape`, once its designs are scored."""

import argparse
import json
import tomllib
from pathlib import Path
from typing import Any

from mpiga.analysis import landscape
from mpiga.analysis.loading import load
from mpiga.analysis.report import plots
from mpiga.cli.output import writing
from mpiga.errors import BadInput
from mpiga.settings.file import read_run_file
from mpiga.settings.read import read_settings
from mpiga.settings.variants import check_has_landscape
from mpiga.store.result import Result
from mpiga.words import shown

FREE_SAMPLES = 100_000


def free_samples(run: str) -> int:
    """Say how many designs to score unasked: many of a built-in problem, and none of a user's."""
    if not run.lower().endswith(".toml"):
        return 0
    run_file = read_run_file(run)
    settings = read_settings(run_file)
    if "builtin" in settings.resolved["fitness"]:
        return min(FREE_SAMPLES, 10**7 // settings.graph.final.genome.length + 3)
    if not _saved_heads(run_file.output):
        advice = "To score some at random, add: --samples 500"
        raise BadInput(f"{run} has scored no designs yet. {advice}")
    return 0


def print_landscape(flags: argparse.Namespace) -> None:
    runs, head, settings = _find_runs(flags.run)
    try:
        optimum = None if flags.optimum is None else tomllib.loads(f"x = {flags.optimum}")["x"]
    except tomllib.TOMLDecodeError:
        examples = "[1, 2] or { a = 1 }"
        raise BadInput(f"--optimum must be a design as a run file has it: {examples}.") from None
    check_has_landscape(settings["fitness"])
    scatters = landscape.scatters(runs, optimum)
    facts = landscape.measure(runs[0], scatters, settings["algorithm"], flags.order, flags.signal)
    plot: Path = flags.output or head.with_suffix(".landscape.png")
    file_format = plot.suffix.lower()[1:]
    if file_format not in ("png", "svg", "pdf"):
        raise BadInput(f"{plot} must end in .png, .svg or .pdf.")
    with plots.styled(), writing(plot, runs[0], binary=True) as image:
        image.write(plots.rendered(plots.landscape(scatters), file_format))
    print(json.dumps(facts) if flags.json else landscape.as_text(facts, shown(plot)))


def _find_runs(name: str) -> tuple[list[Result], Path, dict[str, Any]]:
    """Give the saved runs of a problem, any sample first, and the run's own head and settings."""
    if not name.lower().endswith(".toml"):
        run = load(name)
        return [run], run.path, run.settings
    run_file = read_run_file(name)
    settings = read_settings(run_file).resolved
    saved = map(load, _saved_heads(run_file.output))
    runs = [run for run in saved if _problem(run.settings) == _problem(settings)]
    if not runs:
        raise BadInput(f"{name} is another problem than was scored. Add: --fresh --samples 500")
    return runs, run_file.output, settings


def _saved_heads(output: Path) -> list[Path]:
    return [path for path in (output.with_suffix(".sample.h5"), output) if path.exists()]


def _problem(settings: dict[str, Any]) -> list[Any]:
    keys = ("function", "builtin", "command", "parameters", "goal")
    return [settings["genome"], *map(settings["fitness"].get, keys)]
