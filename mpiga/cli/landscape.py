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
from mpiga.words import shown

FREE_SAMPLES = 100_000


def free_samples(run: str) -> int:
    """Of a built-in problem. A user's fitness is called only when they ask for it."""
    if not run.lower().endswith(".toml"):
        return 0
    given = read_run_file(run)
    settings = read_settings(given)
    if "builtin" in settings.resolved["fitness"]:
        return min(FREE_SAMPLES, 10**7 // settings.graph.final.genome.length + 3)
    if not (given.output.exists() or given.output.with_suffix(".sample.h5").exists()):
        raise BadInput(
            f"{run} has scored no designs yet. To score some at random, add: --samples 500"
        )
    return 0


def print_landscape(given: argparse.Namespace) -> None:
    if given.run.lower().endswith(".toml"):
        file = read_run_file(given.run)
        head, resolved = file.output, read_settings(file).resolved
        runs = [load(path) for path in (head.with_suffix(".sample.h5"), head) if path.exists()]
        if not (runs := [run for run in runs if _problem(run.settings) == _problem(resolved)]):
            raise BadInput(
                f"{given.run} is another problem than was scored. Add: --fresh --samples 500"
            )
    else:
        runs = [load(given.run)]
        head, resolved = runs[0].path, runs[0].settings
    try:
        optimum = given.optimum and tomllib.loads(f"x = {given.optimum}")["x"]
    except tomllib.TOMLDecodeError:
        raise BadInput(
            "--optimum must be a design as a run file has it: [1, 2] or { a = 1 }."
        ) from None
    check_has_landscape(resolved["fitness"])
    found = landscape.scatters(runs[0], runs, optimum)
    facts = landscape.measure(runs[0], found, resolved["algorithm"], given.order, given.signal)
    plot: Path = given.output or head.with_suffix(".landscape.png")
    if (form := plot.suffix.lower()[1:]) not in ("png", "svg", "pdf"):
        raise BadInput(f"{plot} must end in .png, .svg or .pdf.")
    with plots.styled(), writing(plot, runs[0], binary=True) as image:
        figure, all_axes = plots.panels(len(found), 3, 4, 5 * min(3, len(found)))
        for own, axes in zip(found, all_axes, strict=True):
            figures = "none" if own.correlation is None else f"{own.correlation:.2f}"
            plots.scatter(
                axes, own.distance, own.fitness, own.goal, f"FDC {figures}, against {own.against}"
            )
        image.write(plots.rendered(figure, form))
    print(json.dumps(facts) if given.json else landscape.as_text(facts, shown(plot)))


def _problem(settings: dict[str, Any]) -> list[Any]:
    keys = ("function", "builtin", "command", "parameters", "goal")
    return [settings["genome"], *map(settings["fitness"].get, keys)]
