"""Published experiments, repeated over many seeds."""

import argparse
import tempfile
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import mpiga

ROOT = Path(__file__).parent.parent


def runs(settings: dict[str, Any], seeds: int) -> Iterator[mpiga.Result]:
    for seed in range(seeds):
        with tempfile.TemporaryDirectory() as folder:
            own = {"seed": seed, "output": Path(folder) / "run.h5"}
            yield mpiga.run(settings | own, progress=False)


def shortest_path() -> None:
    print("| Grid | Population × generations | Optimal | Median |\n|---|---|---|---|")
    for grid, population, generations in ((8, 2500, 40), (16, 2500, 40), (16, 4000, 50)):
        settings = tomllib.loads((ROOT / "run.toml").read_text())
        settings["fitness"]["builtin"]["grid"] = grid
        settings["algorithm"]["population"] = population
        settings["stop"]["generations"] = generations
        bests = np.array([result.best.fitness for result in runs(settings, 100)])
        optimal = np.isclose(bests, 1 - 2**0.5).sum()
        print(f"| {grid} | {population:,} × {generations} | {optimal}% | {np.median(bests):.4f} |")


def main() -> None:
    parts = {part.__name__: part for part in (shortest_path,)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts)
    given = parser.parse_args()
    for name in [given.part] if given.part else parts:
        parts[name]()
        print()


if __name__ == "__main__":
    main()
