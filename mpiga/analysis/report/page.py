"""Put a run's plots and tables on one page, which needs no other file and runs no script."""

import base64
import json
from collections.abc import Iterator
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, StrictUndefined
from matplotlib.figure import Figure

from mpiga.analysis import summary
from mpiga.analysis.choosing import evenly
from mpiga.analysis.report import measures, plots
from mpiga.operators.pareto import worst_unpenalised
from mpiga.store.result import Result
from mpiga.table import Table, size
from mpiga.words import counted

MOST_IN_MONTAGE = 25


class Plot(NamedTuple):
    """A figure, and its place on the page."""

    section: str
    name: str  # of its file
    caption: str
    figure: Figure
    wide: bool = True


def all_plots(result: Result, draw: plots.Draw | None) -> Iterator[Plot]:
    """Make every plot for which the run has something to show."""
    history = result.history_table
    calls = measures.Calls(result)
    samples = measures.samples(result)
    if draw and result.best:
        figure = plots.montage({"": result.best.genome}, draw, 3.3)
        yield Plot("Result", "best-design", "The best design", figure, wide=False)
    if result.front:
        yield from _front(result)
    if samples:
        seconds = calls.closed_at(history["generation"])
        unit, time_label = plots.time_unit(seconds[-1])
        for by, label, along in (
            ("generation", "generation", history["generation"]),
            ("evaluation", "evaluations", history["evaluations"]),
            ("time", time_label, seconds / unit),
        ):
            figure = plots.progress(result, along, label)
            yield Plot("Progress", f"fitness-by-{by}", f"Best and mean by {by}", figure, wide=False)
        figure = plots.spread_of_designs(result.genome, samples)
        caption = "The distance between designs: 0 when all are the same"
        yield Plot("Convergence", "diversity", caption, figure)
        caption = "Each gene's spread. Any bands hold the middle half and nine tenths."
        yield Plot("Convergence", "genes", caption, plots.spread_of_genes(result.genome, samples))
    if draw and samples:
        if not result.goal.several:
            figure = plots.montage(dict(_best_by_generation(result)), draw)
            yield Plot("Designs", "best-by-generation", "How the best design changed", figure)
        figure = plots.montage(dict(_random_members(result, max(samples))), draw)
        yield Plot("Designs", "montage", "Random members of the last generation", figure)
    if result.populations and history:
        figure = plots.populations(result)
        yield Plot("Populations", "populations", "Each one's best, by its own fitness", figure)
    has_had_ranks = result.saved.state.usage.busy is not None  # not if its results were told
    if has_had_ranks and calls.table and (span := float(calls.table["end"].max())):
        figure, (axes,) = plots.panels(1, 1, 1.6 + min(2.4, calls.table["rank"].max() / 10))
        plots.timeline(calls, axes, span)
        yield Plot("Ranks", "timeline", "White is idle. The time between jobs is left out.", figure)


def _front(result: Result) -> Iterator[Plot]:
    """Plot the front without its penalties, beside which nothing else could be seen."""
    points = np.array([design.fitness for design in result.leaders_within_limits])
    objectives = points * result.goal.signs
    shown = ((objectives <= worst_unpenalised(objectives)) & (abs(points) < plots.HUGE)).all(axis=1)
    caption = "The last population's front"
    if not shown.all():
        caption += f", without {counted(int((~shown).sum()), 'design')} with a penalty"
    if shown.any():
        figure = plots.front(result, points[shown])
        yield Plot("Result", "front", caption, figure, wide=len(result.goal.signs) > 2)


def _best_by_generation(result: Result) -> Iterator[tuple[str, Any]]:
    """Pick the best design of some of the generations in which it changed."""
    history = result.history_table
    changed = np.r_[True, np.diff(history["best"]) != 0] & np.isfinite(history["violation"])
    for number in history["generation"][changed][evenly(int(changed.sum()), 10)].tolist():
        members = result.members(number)
        slot = np.lexsort((members["fitness"] * result.goal.signs, members["violation"]))[0]
        yield _titled(result, members, slot, f"generation {number}")


def _random_members(result: Result, generation: int) -> Iterator[tuple[str, Any]]:
    members = result.members(generation)
    slots = np.random.default_rng(0).permutation(size(members))[:MOST_IN_MONTAGE]
    for slot in sorted(slots.tolist()):
        yield _titled(result, members, slot, f"slot {slot}")


def _titled(result: Result, members: Table, slot: int, name: str) -> tuple[str, Any]:
    """Give a title with a member's fitness, and its design."""
    fitness = ", ".join(f"{value:.4g}" for value in np.ravel(members["fitness"][slot]))
    return f"{name}: {fitness}", result.genome.designs(result.genomes(members["id"][[slot]]))[0]


def page(result: Result, drawn: list[Plot], submission: summary.SubmissionSummary) -> str:
    """Fill in `page.html`."""
    text = (files(__package__) / "page.html").read_text("utf-8")
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    sections: dict[str, list[Plot]] = {}
    for plot in drawn:
        sections.setdefault(plot.section, []).append(plot)
    return environment.from_string(text).render(
        result=result,
        status=summary.status_of(result, submission),
        summary=summary.as_text(result, submission, failures=False).partition("\n")[2],
        stalled=_stalled(result),
        sections=sections,
        address=_data_address,
        operations=measures.operations(result),
        causes=result.saved.state.causes,
        usage=result.saved.state.usage,
        settings=list(_setting_rows(result.settings | {"versions": result.saved.versions}, "")),
    )


def _data_address(plot: Plot) -> str:
    image = plots.rendered(plot.figure, "svg")
    return f"data:image/svg+xml;base64,{base64.b64encode(image).decode()}"


def _stalled(result: Result) -> int | None:
    """Count the generations since the best, or the hypervolume, last improved."""
    history = result.history_table
    if not (history and (history["violation"] == 0).any()):
        return None
    costs = -history["hypervolume"] if result.goal.several else history["best"] * result.goal.signs
    return len(costs) - 1 - int(np.where(history["violation"] == 0, costs, np.inf).argmin())


def _setting_rows(value: Any, key: str) -> Iterator[tuple[str, str]]:
    """List the settings that have a value by dotted key. Deeper tables are written as JSON."""
    most_dots = 2 if key.startswith(("populations", "genome")) else 1
    if isinstance(value, dict) and key.count(".") < most_dots:
        for name, item in value.items():
            yield from _setting_rows(item, f"{key}.{name}".lstrip("."))
    elif value not in (None, {}, [], ""):
        text = json.dumps(value, ensure_ascii=False)
        yield key, text if len(text) < 2000 else f"{text[:2000]} ..."
