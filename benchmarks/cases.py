"""The cluster workloads, and the ideal generational scheduler that they are measured against."""

import heapq
from pathlib import Path
from typing import Any, NamedTuple

import mpiga
from benchmarks import workload


class Case(NamedTuple):
    population: int | None = 128  # None for no [algorithm] at all
    generations: int = 30
    ranks: int = 64
    mean: float = 0.3
    sigma: float = 1.0
    landscape: str = "smooth"
    way: str = "sleep"
    look_ahead: bool = True
    seed: int = 1
    islands: int = 1
    kind: str | None = None  # with no population: an algorithm with all of its defaults

    @property
    def call(self) -> str:
        return f"{self.landscape} {self.mean} {self.sigma} {self.way}"

    def settings(self, folder: Path) -> dict[str, Any]:
        bound = workload.BOUND
        algorithm = {
            "kind": "generational",
            "population": self.population and self.population // self.islands,
            "elites": 2,
            "selection": {"kind": "tournament", "size": 2},
            "operations": [
                {"chance": 0.9, "crossover": "simulated-binary", "mutation": "polynomial"},
                {"chance": 0.1, "mutation": "polynomial"},
            ],
        }
        goal: Any = "minimize"
        if self.landscape == "two-goals":
            goal = {"f1": "minimize", "f2": "minimize"}
            algorithm = {"kind": "nsga2", "population": self.population}
        return {
            "seed": self.seed,
            "output": str(folder / "run.h5"),
            "fitness": {
                "function": f"{workload.__file__}:simulate",
                "goal": goal,
                "look_ahead": self.look_ahead,
            },
            "genome": {"kind": "real", "length": workload.GENES, "low": -bound, "high": bound},
            "algorithm": algorithm if self.population else {"kind": self.kind},
            "islands": {"count": self.islands} if self.islands > 1 else None,
            "stop": {"generations": self.generations},
        }


CASES = {
    "Tournaments of 2, population 128": Case(),
    "`screened`": Case(population=None, kind="screened"),
    "σ = 0.3": Case(sigma=0.3),
    "Population 64": Case(population=64),
    "Population 256": Case(population=256),
    "A rugged fitness": Case(landscape="rugged"),
    "4 islands of 32, in a ring": Case(islands=4),
    "NSGA-II": Case(landscape="two-goals"),
}


def ideal_seconds(result: mpiga.Result, case: Case) -> float:
    """The run's own designs on as many workers, with no overhead, a generation at a time."""
    free, generation = [0.0] * case.ranks, 0
    for block in result.blocks("designs"):
        for x, born in zip(block["genome"], block["generation"], strict=True):
            if born > generation:
                free, generation = [max(free)] * case.ranks, born
            heapq.heapreplace(free, free[0] + workload.length(x, case.mean, case.sigma))
    return max(free)


def seconds(result: mpiga.Result) -> float:
    """From the first call's start to the last one's end."""
    (job,) = result.saved.state.usage.jobs
    return job.end - job.start


def calls_for_each_evaluation(result: mpiga.Result) -> float:
    return result.saved.rows("calls") / result.evaluations
