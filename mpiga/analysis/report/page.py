"""Put a run's plots and tables on one page, which needs no other file and runs no script."""

import base64
import json
from collections.abc import Callable, Iterator
from importlib.resources import files
from typing import Any, NamedTuple

import jinja2
import numpy as np
from matplotlib.figure import Figure

from mpiga.analysis import summary
from mpiga.analysis.report import measures, plots
from mpiga.operators.pareto import worst_unpenalised
from mpiga.store.result import Result
from mpiga.table import Array
from mpiga.words import counted

Draw = Callable[[Any, Any], object]
MONTAGE = 25


class Plot(NamedTuple):
    section: str
    name: str  # of its file
    caption: str
    figure: Figure
    wide: bool = True


def all_plots(result: Result, draw: Draw | None) -> Iterator[Plot]:
    history, calls = result.history_table, measures.Calls(result)
    samples = measures.samples(result)
    if draw and result.best:
        figure = plots.montage({"": result.best.genome}, draw, 3.3)
        yield Plot("Result", "best-design", "The best design", figure, wide=False)
    if result.front:
        yield from _front(result, np.array([design.fitness for design in result.front]))
    if samples:
        seconds = calls.closed_at(history["generation"])
        unit, name = plots.time_unit(seconds[-1])
        for file, label, along in (
            ("generation", "generation", history["generation"]),
            ("evaluation", "evaluations", history["evaluations"]),
            ("time", f"wall time in {name}", seconds / unit),
        ):
            figure = plots.progress(result, along, label)
            yield Plot(
                "Progress", f"fitness-by-{file}", f"Best and mean by {file}", figure, wide=False
            )
        caption = "The distance between designs: 0 when all are the same"
        yield Plot(
            "Convergence", "diversity", caption, plots.spread_of_designs(result.genome, samples)
        )
        caption = "Each gene's spread. Any bands hold the middle half and nine tenths."
        yield Plot("Convergence", "genes", caption, plots.spread_of_genes(result.genome, samples))
    if draw and samples:
        yield from _montages(result, draw, max(samples))
    if result.populations and history:
        yield Plot(
            "Populations",
            "populations",
            "Each one's best, by its own fitness",
            plots.populations(result),
        )
    if calls.table and (span := float(calls.table["end"].max())):
        figure, (axes,) = plots.panels(1, 1, 1.6 + min(2.4, calls.table["rank"].max() / 10))
        plots.timeline(calls, axes, span)
        yield Plot("Ranks", "timeline", "White is idle. The time between jobs is left out.", figure)


def _front(result: Result, points: Array) -> Iterator[Plot]:
    """Plot the front without its penalties, beside which nothing else could be seen."""
    objectives = points * result.goal.signs
    shown = ((objectives <= worst_unpenalised(objectives)) & (abs(points) < plots.HUGE)).all(axis=1)
    caption = "The last population's front"
    if not shown.all():
        caption += f", without {counted(int((~shown).sum()), 'design')} with a penalty"
    if shown.any():
        figure = plots.front(result, points[shown])
        yield Plot("Result", "front", caption, figure, len(result.goal.signs) > 2)


def _montages(result: Result, draw: Draw, latest: int) -> Iterator[Plot]:
    def design(number: Any) -> Any:
        return result.genome.designs(result.rows(np.array([number])))[0]

    def shown(fitness: Any) -> str:
        return ", ".join(f"{value:.4g}" for value in np.ravel(fitness))

    if not result.goal.several:
        bests, history = {}, result.history_table
        changed = np.r_[True, np.diff(history["best"]) != 0] & np.isfinite(history["violation"])
        for number in history["generation"][changed][measures.evenly(changed.sum(), 10)].tolist():
            members = result.members(number)
            row = np.lexsort((members["fitness"] * result.goal.signs, members["violation"]))[0]
            bests[f"generation {number}: {shown(members['fitness'][row])}"] = design(
                members["id"][row]
            )
        yield Plot(
            "Designs",
            "best-by-generation",
            "How the best design changed",
            plots.montage(bests, draw, 2 * min(5, len(bests))),
        )
    last = result.members(latest)
    rows = np.sort(np.random.default_rng(0).permutation(len(last["id"]))[:MONTAGE]).tolist()
    designs = {
        f"slot {row}: {shown(last['fitness'][row])}": design(last["id"][row]) for row in rows
    }
    yield Plot(
        "Designs",
        "montage",
        "Random members of the last generation",
        plots.montage(designs, draw, 2 * min(5, len(rows))),
    )


def page(result: Result, drawn: list[Plot], jobs: summary.Jobs) -> str:
    def address(plot: Plot) -> str:
        return (
            "data:image/svg+xml;base64,"
            + base64.b64encode(plots.rendered(plot.figure, "svg")).decode()
        )

    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    template = environment.from_string((files(__package__) / "page.html").read_text("utf-8"))
    sections = {
        plot.section: [own for own in drawn if own.section == plot.section] for plot in drawn
    }
    state = result.saved.state
    return template.render(
        result=result,
        status=summary.status_of(result, jobs),
        summary=summary.as_text(result, jobs, failures=False).partition("\n")[2],
        stalled=_stalled(result),
        sections=sections,
        address=address,
        operations=measures.operations(result),
        causes=state.causes,
        usage=state.usage,
        settings=list(_flat(result.settings | {"versions": result.saved.versions}, "")),
    )


def _stalled(result: Result) -> int | None:
    """Generations since the best, or the hypervolume, last improved."""
    history = result.history_table
    if not (history and (history["violation"] == 0).any()):
        return None
    costs = -history["hypervolume"] if result.goal.several else history["best"] * result.goal.signs
    return len(costs) - 1 - int(np.where(history["violation"] == 0, costs, np.inf).argmin())


def _flat(value: Any, key: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict) and key.count(".") < 1 + key.startswith(("populations", "genome")):
        for name, item in value.items():
            yield from _flat(item, f"{key}.{name}".lstrip("."))
    elif value not in (None, {}, [], ""):
        text = json.dumps(value, ensure_ascii=False)
        yield key, text if len(text) < 2000 else f"{text[:2000]} ..."
