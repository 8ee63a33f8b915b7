"""Draw what each rank did, without look-ahead and with it."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

import mpiga
from benchmarks.cases import seconds
from mpiga.table import concat

KINDS = {
    "asked for by the search": "#27608f",
    "guessed, then used": "#4fae86",
    "guessed, wasted": "#e3a13b",
}


def draw(off: mpiga.Result, on: mpiga.Result, path: Path) -> None:
    figure = Figure(figsize=(9, 4.4), layout="constrained")
    panels = figure.subplots(2, sharex=True)
    for axes, result, title in zip(panels, (off, on), ("Without", "With"), strict=True):
        calls = concat(list(result.blocks("calls")))
        used = np.zeros(len(calls["rank"]), bool)
        used[concat(list(result.blocks("designs", ["call"])))["call"]] = True
        colours = np.array(list(KINDS.values()))[np.where(calls["guess"], 2 - used, 0)]
        zero = calls["start"].min()
        axes.hlines(
            calls["rank"], calls["start"] - zero, calls["end"] - zero, colours, linewidth=1.4
        )
        busy = result.saved.state["usage"]["busy"]
        axes.set_title(
            f"{title} look-ahead: {seconds(result):.0f} s, ranks {busy:.0%} busy", loc="left"
        )
        axes.set(ylabel="rank", xlim=(0, seconds(off)), ylim=(-1, calls["rank"].max() + 1))
        axes.spines[["top", "right"]].set_visible(False)
    panels[1].set_xlabel("seconds")
    panels[1].legend(
        handles=[Patch(color=c, label=k) for k, c in KINDS.items()],
        loc="center right",
        frameon=False,
    )
    figure.savefig(path, dpi=110)
