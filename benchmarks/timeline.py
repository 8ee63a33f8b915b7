"""Draw what each rank did, without look-ahead and with it."""

from pathlib import Path

import mpiga
from benchmarks.cases import seconds
from mpiga.analysis.report import plots
from mpiga.analysis.report.measures import Calls


def draw(off: mpiga.Result, on: mpiga.Result, path: Path) -> None:
    with plots.styled():
        figure, panels = plots.panels(2, 1, 2.3, 9)
        for axes, result, title in zip(panels, (off, on), ("Without", "With"), strict=True):
            plots.timeline(Calls(result), axes, seconds(off))
            busy = result.saved.state.usage.busy
            axes.set_title(
                f"{title} look-ahead: {seconds(result):.0f} s, {busy:.0%} busy", loc="left"
            )
        figure.savefig(path, dpi=110)
