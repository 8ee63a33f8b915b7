"""Published experiments, repeated over many seeds."""

import tempfile
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import mpiga
from benchmarks.parts import main

ROOT = Path(__file__).parent.parent


def runs(settings: dict[str, Any], seeds: int) -> Iterator[mpiga.Result]:
    for seed in range(seeds):
        with tempfile.TemporaryDirectory() as folder:
            own = {"seed": seed, "output": Path(folder) / "run.h5"}
            yield mpiga.run(settings | own, progress=False)


def shortest_path(seeds: int) -> None:
    print("| Grid | Population × generations | Optimal | Median |\n|---|---|---|---|")
    for grid, population, generations in ((8, 2500, 40), (16, 2500, 40), (16, 4000, 50)):
        settings = tomllib.loads((ROOT / "run.toml").read_text())
        settings["fitness"]["builtin"]["grid"] = grid
        settings["algorithm"]["population"] = population
        settings["stop"]["generations"] = generations
        bests = np.array([result.best.fitness for result in runs(settings, seeds)])
        optimal = np.isclose(bests, 1 - 2**0.5).mean()
        print(
            f"| {grid} | {population:,} × {generations} | {optimal:.0%} | {np.median(bests):.4f} |"
        )


def royal_road(seeds: int) -> None:
    """The published counts include repeats of a design, which we make no call for."""
    mutation = {"kind": "bit-flip", "rate": 0.005}
    algorithms = {
        "GA, published 61,334": {
            "population": 128,
            "elites": 0,
            "selection": "stochastic-universal",
            "scaling": "sigma",
            "operations": [
                {"chance": 0.7, "crossover": "one-point", "mutation": mutation},
                {"mutation": mutation},
            ],
        },
        "Hill climbing, published 6,179": {
            "kind": "hill-climbing",
            "operations": [{"mutation": "one-gene"}],
        },
    }
    print("| Royal road R1 | Designs tried | Distinct |\n|---|---|---|")
    for name, algorithm in algorithms.items():
        settings = {
            "fitness": {"builtin": "royal-road"},
            "algorithm": algorithm,
            "stop": {"target": 64},
        }
        counts = [
            (result.saved.rows("members"), result.evaluations) for result in runs(settings, seeds)
        ]
        (tried, distinct), error = (
            np.mean(counts, axis=0),
            np.std(counts, axis=0)[0] / (seeds - 1) ** 0.5,
        )
        print(f"| {name} | {tried:,.0f} ± {error:,.0f} | {distinct:,.0f} |", flush=True)


if __name__ == "__main__":
    main(__doc__, shortest_path, royal_road, seeds=100)
