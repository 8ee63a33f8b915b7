"""Takeover time: the generations in which selection alone fills a population with its best."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from mpiga.genomes.read import read_genome
from mpiga.operators.breeding import Breeder
from mpiga.operators.read import read_operator
from mpiga.options import Options
from mpiga.strategies.competing import grid_mates
from mpiga.streams import stream
from mpiga.table import Array
from mpiga.usercode.library import Library

LONGEST = 500  # generations


def takeover(algorithm: Options, costs: Array) -> tuple[str, dict[str, Any]]:
    """The selection in words, its median time, and how often the best design dies out instead."""
    genome, library = read_genome({"kind": "bit", "length": 1})[0], Library(Path())
    selection = read_operator(algorithm["selection"], "selection", "selection", genome, library)
    scaling = None
    if algorithm.get("scaling"):
        scaling = read_operator(algorithm["scaling"], "scaling", "scaling", genome, library)
    breeder = Breeder(0, genome, selection, [], None, scaling)
    words = [f"{key} = {value:g}" for key, value in selection.options.items() if value]
    if algorithm.get("grid"):
        words.append(f"on a grid of {' × '.join(map(str, algorithm['grid']))}")
    rng = stream("takeover")
    trials = []
    for _ in range(max(3, min(41, 100_000 // algorithm["population"]))):
        trials.append(_trial(algorithm, breeder, costs, rng))
        times = [time for time in trials if time is not None]
        if times[:3] == [math.inf] * 3:
            break
    median = float(np.median(times or math.inf))
    return ", ".join([selection.kind, *words]), {
        "generations": median if median < math.inf else None,
        "lost": trials.count(None) / len(trials),
    }


def _trial(algorithm: Options, breeder: Breeder, costs: Array, rng: Generator) -> float | None:
    """The time that a single best design takes among some of `costs`, or None if it dies out."""
    count = algorithm["population"]
    objectives = rng.choice(costs, count)
    best = np.nextafter(objectives.min(), -np.inf) - abs(costs).max() * 1e-9
    objectives[objectives.argmin()] = best
    for generation in range(LONGEST):
        copies = np.count_nonzero(objectives == best)
        if copies in (0, count):
            return generation if copies else None
        population = {"objectives": objectives[:, None], "violation": np.zeros(count)}
        standing = breeder.standing(population)
        if grid := algorithm.get("grid"):
            radius, tournament = algorithm["radius"], breeder.selection.options
            mates = grid_mates(grid, radius, tournament, standing["rank"], np.arange(count), rng)
            objectives = np.minimum(objectives, objectives[mates])
        else:
            objectives = objectives[breeder.select(standing, count, rng)]
    return math.inf
