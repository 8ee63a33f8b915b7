"""Draw error against simulations, for a real simulator, a problem with limits, and a front."""

from pathlib import Path

import numpy as np

from benchmarks.savings.curves import Curves
from benchmarks.savings.problems import Case
from mpiga.analysis.report import plots

COLOURS = {"mpiga": "#0b62c4", "pymoo": "#d9730d", "COBYQA": "#3c9d4e", "CMA-ES": "#9451b8"}
BEAM = {"mpiga, default": "mpiga", "NSGA-II": "pymoo", "CMA-ES": "CMA-ES", "COBYQA": "COBYQA"}
PANELS = [  # the title, the case, and each method with its label
    ("CalculiX beam: share of excess mass", Case("beam", budget=400), BEAM),
    ("G7, with 8 limits: error", Case("g7"), ["mpiga", "pymoo", "COBYQA"]),
    ("ZDT1 front: hypervolume missing", Case("zdt1"), ["mpiga", "pymoo"]),
]
LEAST_SHOWN = 1e-4


def draw(curves: Curves, path: Path) -> None:
    with plots.styled():
        figure, panels = plots.panels(3, 3, 3, 11)
        for axes, (title, case, methods) in zip(panels, PANELS, strict=True):
            errors = np.array([curves.medians(method, [case])[0] for method in methods])
            if case.name == "beam":
                errors = errors / errors.min() - 1
            elif case.name == "zdt1":
                errors -= 1 - (0.1 + 2 / 3 + 0.11) / 1.1**2  # what the true front leaves
            for method, curve in zip(methods, errors.clip(LEAST_SHOWN), strict=True):
                label = BEAM.get(method, method)
                width = 2.4 if label == "mpiga" else 1.3
                simulations = np.arange(1, len(curve) + 1)
                axes.plot(simulations, curve, label=label, color=COLOURS[label], linewidth=width)
            axes.set(yscale="log", xlabel="simulations", xlim=(0, case.budget))
            axes.set_title(title, loc="left")
            axes.yaxis.set_major_formatter("{x:g}")
            axes.yaxis.set_minor_formatter("")
            axes.legend(loc="center right", bbox_to_anchor=(1, 0.35))
        figure.savefig(path, dpi=110)
