"""The engine with cheap fitness in one process, beside pygmo. Our checkpoints stay on.

pygmo gets its own C++ problem where it has one. Elsewhere it gets a Python problem, whose calls
are its documented way; its `sga` takes no batch evaluator.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from math import hypot
from pathlib import Path
from typing import Any, NamedTuple

import moocore
import numpy as np
import pygmo

import mpiga
import mpiga.drivers.one_run  # imports are not timed
from benchmarks.fronts import PAPER, front
from mpiga.fitness.builtin import PROBLEMS
from mpiga.options import split_method
from mpiga.settings.file import read_run_file
from mpiga.settings.read import read_settings


class Workload(NamedTuple):
    builtin: Any
    algorithm: dict[str, Any]
    generations: int
    peer_problem: Callable[[], Any]
    peer_algorithm: Callable[[int, int], Any]
    sign: int = 1  # pygmo minimises


class Path16:
    def fitness(self, x: np.ndarray) -> list[float]:
        length, before = 0.0, 0.0
        for height in (*x.tolist(), 16.0):
            length += hypot(1.0, height - before)
            before = height
        return [length / 16 - 1]

    def get_bounds(self) -> tuple[list[int], list[int]]:
        return [0] * 15, [16] * 15

    def get_nix(self) -> int:
        return 15


class OneMax:
    def fitness(self, x: np.ndarray) -> list[float]:
        return [-x.sum()]

    def get_bounds(self) -> tuple[list[int], list[int]]:
        return [0] * 1000, [1] * 1000

    def get_nix(self) -> int:
        return 1000


def generational(population: int, size: int, crossover: Any, mutation: Any) -> dict[str, Any]:
    return {
        "kind": "generational",
        "population": population,
        "elites": 2,
        "selection": {"kind": "tournament", "size": size},
        "operations": [
            {"chance": 0.9, "crossover": crossover, "mutation": mutation},
            {"chance": 0.1, "mutation": mutation},
        ],
    }


def sga(**options: Any) -> Callable[[int, int], Any]:
    return lambda generations, seed: pygmo.sga(gen=generations, seed=seed, **options)


WORKLOADS = {
    "Shortest path, grid 16, 2,500 × 40": Workload(
        {"kind": "shortest-path", "grid": 16},
        {
            "kind": "generational",
            "population": 2500,
            "elites": 0,
            "selection": {"kind": "tournament", "size": 5, "worst_wins": 0.25},
            "operations": [
                {"chance": 0.7, "crossover": "one-point"},
                {"chance": 0.2, "mutation": "one-gene"},
                {"chance": 0.1},
            ],
        },
        40,
        Path16,
        sga(cr=0.7, m=0.2 / 15, param_s=5, crossover="single", mutation="uniform"),
        -1,
    ),
    "One-max, 1,000 bits, 1,000 × 100": Workload(
        {"kind": "onemax", "length": 1000},
        generational(1000, 3, "uniform", "bit-flip"),
        100,
        OneMax,
        # Its mutation draws a bit afresh, so it takes twice the rate to flip as many.
        sga(cr=0.5, m=2 / 1000, param_s=3, crossover="binomial", mutation="uniform"),
        -1,
    ),
    "Rastrigin, 100 genes, 1,000 × 100": Workload(
        {"kind": "rastrigin", "length": 100},
        generational(1000, 3, "simulated-binary", "polynomial"),
        100,
        lambda: pygmo.rastrigin(100),
        sga(cr=0.9, eta_c=20, m=0.01, param_m=20, param_s=3, crossover="sbx"),
    ),
    **{
        f"NSGA-II, ZDT1, {population:,} × {generations}": Workload(
            "zdt1",
            PAPER | {"population": population},
            generations,
            lambda: pygmo.zdt(1, 30),
            lambda generations, seed: pygmo.nsga2(generations, 0.9, 20, 1 / 30, 20, seed),
        )
        for population, generations in ((100, 250), (2000, 50))
    },
}


def ours(workload: Workload, seed: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory(dir=".") as folder:
        settings = {
            "seed": seed,
            "output": Path(folder) / "run.h5",
            "fitness": {"builtin": workload.builtin},
            "algorithm": workload.algorithm,
            "stop": {"generations": workload.generations},
        }
        began = time.perf_counter()
        result = mpiga.run(settings, progress=False)
        seconds = time.perf_counter() - began
        return seconds, result.best.fitness if result.best else volume(front(result))


def search_alone(workload: Workload, seed: int) -> float:
    """Seconds for breeding, fitness and survival, with no hashes, cache, journal or checkpoint."""
    table = {"seed": seed, "fitness": {"builtin": workload.builtin}, "stop": {"generations": 1}}
    graph = read_settings(read_run_file(table | {"algorithm": workload.algorithm})).graph
    strategy, genome, goal = graph.final.strategy, graph.final.genome, graph.final.goal
    kind, options = split_method(workload.builtin, "builtin")
    score, began = PROBLEMS[kind](**options).score, time.perf_counter()
    rounds = strategy.start(graph.final.start)
    for generation in range(workload.generations):
        genomes = next(rounds)["genome"]
        scores = score(genome.pack(genomes))
        values = goal.values(scores if goal.several else {"fitness": scores}, len(genomes))
        ids = generation * len(genomes) + np.arange(len(genomes))
        try:
            rounds.send({"genome": genomes, "id": ids} | goal.judge(values))
        except StopIteration as end:
            rounds = strategy.step(end.value, generation + 1)
    return time.perf_counter() - began


def peer(workload: Workload, seed: int) -> tuple[float, float]:
    began = time.perf_counter()
    size = workload.algorithm["population"]
    population = pygmo.population(workload.peer_problem(), size, seed=seed)
    algorithm = pygmo.algorithm(workload.peer_algorithm(workload.generations - 1, seed))
    population = algorithm.evolve(population)
    seconds, scores = time.perf_counter() - began, population.get_f()
    return seconds, volume(scores) if scores.shape[
        1
    ] > 1 else workload.sign * population.champion_f[0]


def volume(scores: np.ndarray) -> float:
    return moocore.hypervolume(scores, ref=[1.1, 1.1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=7)
    seeds = parser.parse_args().seeds
    print("| Workload | mpiga | pygmo | Faster | Search alone | mpiga's result | pygmo's |")
    print("|---" * 7 + "|")
    ratios = []
    for name, workload in WORKLOADS.items():
        runs = [
            (*ours(workload, seed), *peer(workload, seed), search_alone(workload, seed))
            for seed in range(seeds)
        ]
        seconds, quality, peer_seconds, peer_quality, alone = np.median(runs, axis=0)
        ratios.append((peer_seconds / seconds, peer_seconds / alone))
        print(
            f"| {name} | {seconds:.3f} s | {peer_seconds:.3f} s | {ratios[-1][0]:.1f}× "
            f"| {ratios[-1][1]:.1f}× | {quality:.4g} | {peer_quality:.4g} |"
        )
    whole, alone = map(statistics.geometric_mean, zip(*ratios, strict=True))
    print(f"\nGeometric mean: {whole:.1f}×, and for the search alone {alone:.1f}×")


if __name__ == "__main__":
    main()
