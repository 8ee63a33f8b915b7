"""The plots. Users' names in them are never read as formulas."""

import io
import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from mpiga.analysis.choosing import evenly
from mpiga.analysis.landscape import Scatter
from mpiga.analysis.report.measures import Calls
from mpiga.genomes.genes import Genes
from mpiga.genomes.genome import Genome
from mpiga.operators.distance import diversity
from mpiga.store.result import Result
from mpiga.table import Array

Draw = Callable[[Any, Any], object]  # draws a design on axes
BLUE, ORANGE, GREY = "#0072b2", "#e69f00", "#b8b8b8"
CALL_COLOURS = {
    "call": BLUE,
    "guess that was used": "#009e73",
    "guess that was not": ORANGE,
    "failed call": "#b2182b",
}
HUGE = 1e100  # a penalty, and no value to plot
MOST_PANELS, MOST_POINTS = 16, 2000
_STYLE: Any = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "mpiga",
    "pdf.fonttype": 42,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "savefig.dpi": 200,
}


@contextmanager
def styled() -> Iterator[None]:
    """Set the plots' style, and hide warnings of missing glyphs and huge values."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):
        yield


def rendered(figure: Figure, file_format: str) -> bytes:
    data = io.BytesIO()
    figure.savefig(data, format=file_format)
    figure.set_layout_engine("none")  # it is laid out, and need not be for another format
    return data.getvalue()


def panels(
    count: int, most_columns: int, height: float = 2.8, width: float = 10
) -> tuple[Figure, list[Any]]:
    """Make a figure with a grid of axes. `height` is that of one row, in inches."""
    columns = min(count, most_columns)
    rows = math.ceil(count / columns)
    figure = Figure((width, height * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def _short(name: str, width: int = 24) -> str:
    """Cut the middle out of a long name, since names most often differ at an end."""
    return name if len(name) <= width else f"{name[: width // 2]}…{name[1 - width // 2 :]}"


def _along_generations(axes: Any, ylabel: str = "") -> None:
    axes.set(xlabel="generation", ylabel=ylabel)
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))


def _line(axes: Any, along: Array, values: Array, **style: Any) -> None:
    """Draw a line, with a gap where there is no value."""
    some = evenly(len(along), MOST_POINTS)
    values = np.where(abs(values) < HUGE, values, np.nan)
    axes.plot(along[some], values[some], marker="." if len(along) < 25 else "", **style)


def _log_scale(axes: Any) -> None:
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter("{x:g}")


def _choose_scale(axes: Any, values: Array) -> None:
    values = values[abs(values) < HUGE]
    if len(values) and 0 < 300 * values.min() < values.max():
        _log_scale(axes)


def progress(result: Result, along: Array, label: str) -> Figure:
    """Plot each goal's best and mean along generations, evaluations or time."""
    history, names = result.history_table, result.goal.names
    measures = ["hypervolume"] if result.goal.several else []
    if 0 < history["violation"][-1] < np.inf:  # no design is within the limits
        measures.append("violation")
    figure, all_axes = panels(len(names + measures), 1, 1.8 if measures else 2.8, 3.6)
    best, mean = (history[name].reshape(len(along), -1) for name in ("best", "mean"))
    best = np.where(history["violation"][:, None] == 0, best, np.nan)
    for column, (name, axes) in enumerate(zip(names, all_axes, strict=False)):
        _line(axes, along, best[:, column], color=BLUE, label="best")
        _line(axes, along, mean[:, column], color=ORANGE, label="mean")
        _choose_scale(axes, np.r_[best[:, column], mean[:, column]])
        axes.set_ylabel(_short(name))
    for name, axes in zip(measures, all_axes[len(names) :], strict=True):
        _line(axes, along, history[name], color=BLUE)
        axes.set_ylabel(name)
    all_axes[0].legend()
    for axes in all_axes:
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=along.dtype.kind == "i", min_n_ticks=1))
    all_axes[-1].set_xlabel(label)
    return figure


def populations(result: Result) -> Figure:
    """Plot each population's best, in a panel for each fitness, as those cannot be compared."""
    fitnesses = result.fitness_views[:MOST_PANELS]
    figure, all_axes = panels(len(fitnesses), 3)
    for first, axes in zip(fitnesses, all_axes, strict=True):
        all_views = result.populations.values()
        views = [view for view in all_views if view.settings["cache"] == first.population]
        lines = []
        for view in views:
            if history := view.history_table:
                best = history["hypervolume" if view.goal.several else "best"]
                lines.append(np.where(history["violation"] == 0, best, np.nan))
                _line(axes, history["generation"], lines[-1], label=f" {view.population}")
        _choose_scale(axes, np.concatenate([[], *lines]))
        measure = "hypervolume" if first.goal.several else f"best {first.goal.names[0]}"
        _along_generations(axes, ylabel=measure)
        if len(views) == 1:
            axes.set_title(first.population)
        elif len(views) <= 10:
            axes.legend(ncols=2)
    return figure


def spread_of_designs(genome: Genome, samples: dict[int, Array]) -> Figure:
    figure, (axes,) = panels(1, 1, 2.2)
    distances = [diversity(genome, rows) for rows in samples.values()]
    _line(axes, np.array(list(samples)), np.array(distances), color=BLUE)
    _along_generations(axes, ylabel="mean distance")
    axes.set_ylim(0, None)
    return figure


def spread_of_genes(genome: Genome, samples: dict[int, Array]) -> Figure:
    """Plot a panel for each of a few plain genes, or else one map of them all."""
    plain = genome.length == len(genome.labels) and "permutation" not in genome.kinds
    if not plain or genome.length > MOST_PANELS:
        return _map_of_genes(genome, samples)
    figure, all_axes = panels(genome.length, 4, 1.9)
    along: list[float] = list(samples)
    matrices = list(samples.values())
    if len(samples) == 1:  # a band needs two ends
        along = [along[0] - 0.5, along[0] + 0.5]
        matrices *= 2
    parts = [(genes, item) for genes in genome.parts.values() for item in range(genes.width)]
    for column, ((genes, item), axes) in enumerate(zip(parts, all_axes, strict=True)):
        values = [rows[:, column] for rows in matrices]
        if genome.ordered[column]:
            _bands(axes, along, values, genes.log)
            axes.update_datalim([(along[0], genome.low[column]), (along[0], genome.high[column])])
            axes.autoscale_view()
        else:
            _shares(axes, along, values, genes, legend=item == 0)
        axes.set_title(_short(genome.labels[column], 30), fontsize=9)
        _along_generations(axes)
    return figure


def _bands(axes: Any, along: list[float], values: list[Array], log: bool) -> None:
    quantiles = [np.quantile(sample, [0.05, 0.25, 0.5, 0.75, 0.95]) for sample in values]
    low, lower, median, upper, high = np.transpose(quantiles)
    for band in ((low, high), (lower, upper)):
        axes.fill_between(along, *band, color=BLUE, alpha=0.25, linewidth=0)
    axes.plot(along, median, color=BLUE)
    if log:
        _log_scale(axes)


def _shares(axes: Any, along: list[float], values: list[Array], genes: Genes, legend: bool) -> None:
    names = [f" {value!s:.20}" for value in genes.values or (0, 1)]
    counts = np.transpose([np.bincount(sample.astype(int), None, len(names)) for sample in values])
    axes.stackplot(along, counts / counts.sum(axis=0), labels=names)
    axes.set_ylim(0, 1)
    if legend and len(names) <= 10:
        axes.legend(fontsize=7, frameon=True, loc="lower right", labelspacing=0.1)


def _map_of_genes(genome: Genome, samples: dict[int, Array]) -> Figure:
    figure, (axes,) = panels(1, 1, 3.2)
    spreads = []
    for rows in samples.values():
        steps = abs(genome.to_axis(rows) - genome.to_axis(np.roll(rows, 1, axis=0)))
        distances = np.where(genome.ordered, steps / np.maximum(genome.span, 1e-300), steps > 0)
        spreads.append(distances.mean(axis=0)[evenly(genome.length, 400)])
    picture = np.transpose(spreads)
    extent = min(samples) - 0.5, max(samples) + 0.5, genome.length - 0.5, -0.5
    image = axes.imshow(picture, aspect="auto", extent=extent, vmin=0, interpolation="none")
    figure.colorbar(image, label="mean distance")
    _along_generations(axes, ylabel="gene")
    return figure


def front(result: Result, points: Array) -> Figure:
    """Plot each design of a front as a point or, with over two goals, as a line."""
    names = result.goal.names
    figure, (axes,) = panels(1, 1, 4, 6 if len(names) == 2 else 10)
    if len(names) == 2:
        axes.scatter(*points.T, s=12, color=BLUE, rasterized=len(points) > MOST_POINTS)
        labels = [f"{_short(name, 50)} ({way})" for name, way in result.goal.directions.items()]
        axes.set(xlabel=labels[0], ylabel=labels[1])
        return figure
    low, high = points.min(axis=0), points.max(axis=0)
    shares = (points[evenly(len(points), 300)] - low) / np.where(high > low, high - low, 1)
    axes.plot(shares.T, color=BLUE, alpha=0.3, linewidth=1)
    ranges = map("{}\n{:.3g} to {:.3g}".format, map(_short, names), low, high)
    axes.set_xticks(range(len(names)), ranges)
    axes.set_ylabel("share of the front's range")
    return figure


def montage(designs: dict[str, Any], draw: Draw, inches: float = 2) -> Figure:
    """Draw each design under its title, in a panel so many inches wide."""
    figure, all_axes = panels(len(designs), 5, 1.1 * inches, inches * min(5, len(designs)))
    for (title, design), axes in zip(designs.items(), all_axes, strict=True):
        axes.set(xticks=[], yticks=[])
        axes.spines[:].set(visible=True, color=GREY)
        draw(design, axes)
        axes.set_title(title.strip(), fontsize=8)
    return figure


def time_unit(seconds: float) -> tuple[float, str]:
    """Choose the unit for an axis this long, in seconds, and give the axis's label."""
    if seconds > 7200:
        return 3600, "wall time in hours"
    return (60, "wall time in minutes") if seconds > 300 else (1, "wall time in seconds")


def timeline(calls: Calls, axes: Any, span: float) -> None:
    """Draw what each rank did in the run's first `span` seconds."""
    shares, ranks = calls.timeline(span)
    inks = 1 - np.array([to_rgb(colour) for colour in CALL_COLOURS.values()])
    picture = (1 - np.tensordot(shares, inks, (0, 0))).clip(0, 1)
    unit, label = time_unit(span)
    extent = 0, span / unit, ranks - 0.5, -0.5
    axes.imshow(picture, aspect="auto", extent=extent, interpolation="none")
    axes.set(xlabel=label, ylabel="rank")
    axes.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    patches = [Patch(color=colour, label=kind) for kind, colour in CALL_COLOURS.items()]
    seen = [patches[kind] for kind in np.flatnonzero(shares.max(axis=(1, 2)) > 1e-9)]
    axes.legend(handles=seen, ncols=4, loc="lower right", bbox_to_anchor=(1, 1))


def landscape(scatters: list[Scatter]) -> Figure:
    """Plot each goal's fitness against the distance from the best design."""
    figure, all_axes = panels(len(scatters), 3, 4, 5 * min(3, len(scatters)))
    for scatter, axes in zip(scatters, all_axes, strict=True):
        fitness = np.where(abs(scatter.fitness) < HUGE, scatter.fitness, np.nan)
        points = np.array([scatter.distance, fitness])[:, evenly(len(fitness), 10 * MOST_POINTS)]
        alpha = max(0.1, min(1, 300 / len(fitness)))
        axes.scatter(*points, s=8, color=BLUE, alpha=alpha, linewidths=0, rasterized=True)
        correlation = "none" if scatter.correlation is None else f"{scatter.correlation:.2f}"
        title = f"FDC {correlation}, against {scatter.against}"
        axes.set(xlabel="distance", ylabel=scatter.goal, title=title, xlim=(-0.02, None))
    return figure
