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

from mpiga.analysis.report.measures import Calls, evenly
from mpiga.genomes.genome import Genome
from mpiga.operators.distance import diversity
from mpiga.store.result import Result
from mpiga.table import Array

BLUE, ORANGE, GREY = "#0072b2", "#e69f00", "#b8b8b8"
CALLS = {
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
    """Warnings of missing glyphs and of huge values would help nobody."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):
        yield


def rendered(figure: Figure, form: str) -> bytes:
    figure.savefig(data := io.BytesIO(), format=form)
    figure.set_layout_engine("none")  # it is laid out, and need not be for another format
    return data.getvalue()


def panels(
    count: int, columns: int, height: float = 2.8, width: float = 10
) -> tuple[Figure, list[Any]]:
    rows = math.ceil(count / (columns := min(count, columns)))
    figure = Figure((width, height * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def _short(name: str, width: int = 24) -> str:
    """Long names most often differ at an end."""
    return name if len(name) <= width else f"{name[: width // 2]}…{name[1 - width // 2 :]}"


def _along_generations(axes: Any) -> None:
    axes.set_xlabel("generation")
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))


def _line(axes: Any, along: Array, values: Array, **style: Any) -> None:
    """A gap is left where there is no value."""
    some = evenly(len(along), MOST_POINTS)
    values = np.where(abs(values) < HUGE, values, np.nan)
    axes.plot(along[some], values[some], marker="." if len(along) < 25 else "", **style)


def _scale(axes: Any, values: Array) -> None:
    """Logarithmic for values that span powers of ten."""
    values = values[abs(values) < HUGE]
    if len(values) and 0 < 300 * values.min() < values.max():
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter("{x:g}")


def progress(result: Result, along: Array, label: str) -> Figure:
    history, names = result.history_table, result.goal.names
    more = ["hypervolume"] * result.goal.several
    more += ["violation"] * bool(0 < history["violation"][-1] < np.inf)  # none is within the limits
    figure, all_axes = panels(len(names + more), 1, 1.8 if more else 2.8, 3.6)
    best, mean = (history[name].reshape(len(along), -1) for name in ("best", "mean"))
    best = np.where(history["violation"][:, None] == 0, best, np.nan)
    for column, (name, axes) in enumerate(zip(names, all_axes, strict=False)):
        _line(axes, along, best[:, column], color=BLUE, label="best")
        _line(axes, along, mean[:, column], color=ORANGE, label="mean")
        _scale(axes, np.r_[best[:, column], mean[:, column]])
        axes.set_ylabel(_short(name))
    for name, axes in zip(more, all_axes[len(names) :], strict=True):
        _line(axes, along, history[name], color=BLUE)
        axes.set_ylabel(name)
    all_axes[0].legend()
    for axes in all_axes:
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=along.dtype.kind == "i", min_n_ticks=1))
    all_axes[-1].set_xlabel(label)
    return figure


def populations(result: Result) -> Figure:
    """A panel for each fitness, since their scores cannot be compared."""
    figure, all_axes = panels(len(shown := result.fitnesses[:MOST_PANELS]), 3)
    for first, axes in zip(shown, all_axes, strict=True):
        views = [
            own for own in result.populations.values() if own.settings["cache"] == first.population
        ]
        lines = []
        for own in views:
            if history := own.history_table:
                best = history["hypervolume" if own.goal.several else "best"]
                lines.append(np.where(history["violation"] == 0, best, np.nan))
                _line(axes, history["generation"], lines[-1], label=f" {own.population}")
        _scale(axes, np.concatenate([[], *lines]))
        _along_generations(axes)
        axes.set_ylabel("hypervolume" if first.goal.several else f"best {first.goal.names[0]}")
        if len(views) == 1:
            axes.set_title(first.population)
        elif len(views) <= 10:
            axes.legend(ncols=2)
    return figure


def spread_of_designs(genome: Genome, samples: dict[int, Array]) -> Figure:
    figure, (axes,) = panels(1, 1, 2.2)
    _line(
        axes,
        np.array([*samples]),
        np.array([diversity(genome, own) for own in samples.values()]),
        color=BLUE,
    )
    _along_generations(axes)
    axes.set(ylabel="mean distance", ylim=(0, None))
    return figure


def spread_of_genes(genome: Genome, samples: dict[int, Array]) -> Figure:
    """A panel for each of a few plain genes, or else one map of them all."""
    numbers = np.array([*samples])
    if (
        genome.length != len(genome.labels)
        or genome.length > MOST_PANELS
        or "permutation" in genome.kinds
    ):
        return _map_of_genes(genome, samples)
    figure, all_axes = panels(genome.length, 4, 1.9)
    parts = [genes for genes in genome.parts.values() for _ in range(genes.width)]
    along = numbers if len(numbers) > 1 else numbers + np.array([-0.5, 0.5])
    for column, (label, genes, axes) in enumerate(zip(genome.labels, parts, all_axes, strict=True)):
        values = [own[:, column] for own in samples.values()] * (len(along) // len(numbers))
        if genome.ordered[column]:
            low, lower, median, upper, high = np.transpose(
                [np.quantile(own, [0.05, 0.25, 0.5, 0.75, 0.95]) for own in values]
            )
            for band in ((low, high), (lower, upper)):
                axes.fill_between(along, *band, color=BLUE, alpha=0.25, linewidth=0)
            axes.plot(along, median, color=BLUE)
            if genes.log:
                axes.set_yscale("log")
                axes.yaxis.set_major_formatter("{x:g}")
            axes.update_datalim([(along[0], genome.low[column]), (along[0], genome.high[column])])
            axes.autoscale_view()
        else:
            names = [f" {value!s:.20}" for value in genes.values or (0, 1)]
            shares = [
                np.bincount(own.astype(int), minlength=len(names)) / len(own) for own in values
            ]
            axes.stackplot(along, np.transpose(shares), labels=names)
            axes.set_ylim(0, 1)
            if len(names) <= 10 and (not column or parts[column - 1] is not genes):
                axes.legend(fontsize=7, frameon=True, loc="lower right", labelspacing=0.1)
        axes.set_title(_short(label, 30), fontsize=9)
        _along_generations(axes)
    return figure


def _map_of_genes(genome: Genome, samples: dict[int, Array]) -> Figure:
    figure, (axes,) = panels(1, 1, 3.2)
    columns, spreads = evenly(genome.length, 400), []
    for rows in samples.values():
        steps = abs(genome.to_axis(rows) - genome.to_axis(np.roll(rows, 1, axis=0)))
        spreads.append(
            np.where(genome.ordered, steps / np.maximum(genome.span, 1e-300), steps > 0).mean(
                axis=0
            )[columns]
        )
    extent = min(samples) - 0.5, max(samples) + 0.5, genome.length - 0.5, -0.5
    image = axes.imshow(
        np.transpose(spreads), aspect="auto", extent=extent, vmin=0, interpolation="none"
    )
    figure.colorbar(image, label="mean distance")
    _along_generations(axes)
    axes.set_ylabel("gene")
    return figure


def front(result: Result, points: Array) -> Figure:
    """For over two goals, a line for each design."""
    names = result.goal.names
    figure, (axes,) = panels(1, 1, 4, 6 if len(names) == 2 else 10)
    if len(names) == 2:
        axes.scatter(*points.T, s=12, color=BLUE, rasterized=len(points) > MOST_POINTS)
        ways = result.goal.directions.values()
        axes.set(
            **{
                f"{axis}label": f"{_short(name, 50)} ({way})"
                for axis, name, way in zip("xy", names, ways, strict=True)
            }
        )
        return figure
    low, high = points.min(axis=0), points.max(axis=0)
    shares = (points[evenly(len(points), 300)] - low) / np.where(high > low, high - low, 1)
    axes.plot(shares.T, color=BLUE, alpha=0.3, linewidth=1)
    axes.set_xticks(
        range(len(names)), map("{}\n{:.3g} to {:.3g}".format, map(_short, names), low, high)
    )
    axes.set_ylabel("share of the front's range")
    return figure


def montage(designs: dict[str, Any], draw: Callable[[Any, Any], object], width: float) -> Figure:
    figure, all_axes = panels(len(designs), 5, 1.1 * width / min(5, len(designs)), width)
    for (title, design), axes in zip(designs.items(), all_axes, strict=True):
        axes.set(xticks=[], yticks=[])
        axes.spines[:].set(visible=True, color=GREY)
        draw(design, axes)
        axes.set_title(title.strip(), fontsize=8)
    return figure


def time_unit(seconds: float) -> tuple[float, str]:
    return (
        (3600, "hours") if seconds > 7200 else (60, "minutes") if seconds > 300 else (1, "seconds")
    )


def timeline(calls: Calls, axes: Any, span: float) -> None:
    shares, ranks = calls.timeline(span)
    colours = 1 - np.array([to_rgb(colour) for colour in CALLS.values()])
    unit, name = time_unit(span)
    picture = (1 - np.tensordot(shares, colours, (0, 0))).clip(0, 1)
    axes.imshow(
        picture, aspect="auto", extent=(0, span / unit, ranks - 0.5, -0.5), interpolation="none"
    )
    axes.set(xlabel=f"wall time in {name}", ylabel="rank")
    axes.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    seen = [
        Patch(color=CALLS[kind], label=kind)
        for kind, own in zip(CALLS, shares, strict=True)
        if own.max() > 1e-9
    ]
    axes.legend(handles=seen, ncols=4, loc="lower right", bbox_to_anchor=(1, 1))


def scatter(axes: Any, distance: Array, fitness: Array, name: str, title: str) -> None:
    some = evenly(len(distance), 10 * MOST_POINTS)
    fitness = np.where(abs(fitness) < HUGE, fitness, np.nan)
    alpha = max(0.1, min(1, 300 / len(some)))
    axes.scatter(
        distance[some], fitness[some], s=8, color=BLUE, alpha=alpha, linewidths=0, rasterized=True
    )
    axes.set(xlabel="distance", ylabel=name, title=title, xlim=(-0.02, None))
