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


def multi_grid(seeds: int) -> None:
    """One grid has `screened`, and ten times the evaluations that multi-grid used."""
    print("| Path | Multi-grid | Optimal | Most evaluations | One grid |\n|---|---|---|---|---|")
    for name, grid, toll in (("run", 128, 0), ("curved", 64, 2)):
        settings = tomllib.loads((ROOT / f"examples/multigrid/{name}.toml").read_text())
        bests, used = np.transpose([(r.best.fitness, r.evaluations) for r in runs(settings, seeds)])
        plain = {
            "fitness": {"builtin": {"kind": "shortest-path", "grid": grid, "toll": toll}},
            "algorithm": settings["algorithm"] | {"kind": "screened"},
            "stop": {"evaluations": 10 * int(used.max())},
        }
        one = np.median([result.best.fitness for result in runs(plain, seeds)])
        optimal = np.isclose(bests, best := _best_path(grid, toll)).mean()
        row = f"{np.median(bests):.4f} | {optimal:.0%} | {used.max():,.0f} | {one:.4f}"
        print(f"| Grid {grid}, toll {toll} (best {best:.4f}) | {row} |", flush=True)


def _best_path(grid: int, toll: float) -> float:
    """By dynamic programming."""
    heights = np.arange(grid + 1) / grid
    steps = np.hypot(1 / grid, heights[:, None] - heights) * (
        1 + toll * (heights[:, None] + heights) / 2
    )
    costs = steps[0]
    for _ in range(grid - 1):
        costs = (costs[:, None] + steps).min(axis=0)
    return 1 - costs[-1]


def messy(seeds: int) -> None:
    """The plain GA has a larger population, and twice the evaluations that messy used."""
    print("| Bits | Messy | Median evaluations | Plain | Its median |\n|---|---|---|---|---|")
    for length in (30, 60, 90, 120, 150):
        trap = {"kind": "trap", "length": length, "scattered": True, "scores": [2.7, 2.4, 0, 3]}
        settings: dict[str, Any] = {
            "fitness": {"builtin": trap},
            "algorithm": {"kind": "messy"},
            "stop": {"target": length, "generations": 5000},
        }
        bests, used = np.transpose([(r.best.fitness, r.evaluations) for r in runs(settings, seeds)])
        settings["algorithm"] = {"kind": "generational", "population": 8 * length}
        settings["stop"] = {"target": length, "evaluations": 2 * int(used.mean())}
        plain = np.array([result.best.fitness for result in runs(settings, seeds)])
        ours, theirs = (f"{np.sum(own == length)} of {seeds}" for own in (bests, plain))
        print(
            f"| {length} | {ours} | {np.median(used):,.0f} | {theirs} | {np.median(plain):g} |",
            flush=True,
        )


if __name__ == "__main__":
    main(__doc__, shortest_path, royal_road, multi_grid, messy, seeds=100)
