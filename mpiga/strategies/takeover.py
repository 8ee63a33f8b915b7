"""Takeover time: the generations in which selection alone fills a population with its best."""

from pathlib import Path
from typing import Any

import numpy as np

from mpiga.genomes.read import read_genome
from mpiga.operators.breeding import Breeder
from mpiga.operators.read import read_operator
from mpiga.options import Options
from mpiga.strategies.competing import Cellular
from mpiga.strategies.strategy import Refinement
from mpiga.streams import stream
from mpiga.table import Array
from mpiga.usercode.library import Library

LONGEST = 500  # generations


def takeover(algorithm: Options, costs: Array) -> tuple[str, dict[str, Any]]:
    """The selection in words, its median time, and how often the best design dies out instead.

    Each trial's population has objectives that are drawn from `costs`, and a single best.
    """
    genome, count = read_genome({"kind": "bit", "length": 1})[0], algorithm["population"]
    selection, scaling = (
        algorithm.get(family)
        and read_operator(algorithm[family], family, family, genome, Library(Path()))
        for family in ("selection", "scaling")
    )
    assert selection
    breeder = Breeder(0, genome, selection, [], None, scaling)
    name = ", ".join(
        [
            selection.kind,
            *(f"{key} = {value:g}" for key, value in selection.options.items() if value),
        ]
    )
    cells = None
    if grid := algorithm.get("grid"):
        cells = Cellular(breeder, count, False, Refinement(), grid=grid, radius=algorithm["radius"])
        name += f", on a grid of {' × '.join(map(str, grid))}"
    rng, times, lost, trials = (
        stream("takeover"),
        list[float](),
        0,
        max(3, min(41, 100_000 // count)),
    )
    while lost + len(times) < trials and times[:3] != [np.inf] * 3:
        objectives = rng.choice(costs, count)
        best = objectives[objectives.argmin()] = (
            np.nextafter(objectives.min(), -np.inf) - abs(costs).max() * 1e-9
        )
        for generation in range(LONGEST):
            if (copies := np.count_nonzero(objectives == best)) in (0, count):
                lost += not copies
                times += [generation] * bool(copies)
                break
            standing = breeder.standing(
                {"objectives": objectives[:, None], "violation": np.zeros(count)}
            )
            if cells:
                objectives = np.minimum(
                    objectives, objectives[cells.mates(standing, np.arange(count), rng)]
                )
            else:
                objectives = objectives[breeder.select(standing, count, rng)]
        else:
            times.append(np.inf)
    median = float(np.median(times or np.inf))
    return name, {
        "generations": median if median < np.inf else None,
        "lost": lost / (lost + len(times)),
    }
