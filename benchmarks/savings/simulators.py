"""The examples that run CalculiX and ngspice, with more genes and no steps, for any peer."""

import tempfile
import tomllib
from collections.abc import Callable
from pathlib import Path

import numpy as np

from mpiga.settings.file import read_run_file
from mpiga.settings.read import read_settings
from mpiga.table import Array, byte_rows

EXAMPLES = Path(__file__).parents[2] / "examples"
_BETWEEN_STATIONS = "(h[i // 5] * (5 - i % 5) + h[(i + 4) // 5] * (i % 5)) / 5"
# Each one's example, its genes, and an edit of its template.
SIMULATORS = {
    "beam": (
        "calculix_beam",
        {"h": {"kind": "real", "length": 6, "low": 10, "high": 120}},
        ("root + (tip - root) * i / 25", _BETWEEN_STATIONS),
    ),
    "amplifier": (
        "ngspice_amplifier",
        {
            "collector": {"kind": "real", "low": 1e3, "high": 1e5, "scale": "log"},
            "emitter": {"kind": "real", "low": 100, "high": 1e4, "scale": "log"},
            "lower": {"kind": "real", "low": 1e4, "high": 1e6, "scale": "log"},
            "upper": {"kind": "real", "low": 1e5, "high": 1e7, "scale": "log"},
        },
        ("220k", "{{ upper }}"),
    ),
}
_FOLDERS: list[tempfile.TemporaryDirectory[str]] = []  # which last as long as the process


def simulator(name: str) -> tuple[int, Callable[[Array], Array]]:
    """Its genes, which go from 0 to 1, and what gives the goal and each limit's excess."""
    example, genes, edit = SIMULATORS[name]
    table = tomllib.loads((EXAMPLES / example / "run.toml").read_text())
    (template,) = table["fitness"]["templates"].values()
    _FOLDERS.append(tempfile.TemporaryDirectory())
    folder = Path(_FOLDERS[-1].name)
    (folder / template).write_text((EXAMPLES / example / template).read_text().replace(*edit))
    (folder / "run.toml").touch()
    run_file = read_run_file(folder / "run.toml")._replace(
        table=table | {"genome": {"genes": genes}}
    )
    settings = read_settings(run_file)
    search, (fitness,) = settings.graph.final, settings.fitnesses
    fitness.load()

    def results(shares: Array) -> Array:
        rows = []
        for genome in search.genome.spread(shares):
            design = {"genome": genome[None]}
            outcome = next(fitness.outcomes(search.task(byte_rows(search.keys(design)), design)))
            rows.append([outcome.results.get(result, np.nan) for result in search.goal.needed])
        values = np.array(rows)
        return np.hstack((search.goal.objectives(values), search.goal.excesses(values)))

    return search.genome.length, results
