"""Median curves of error against evaluations, and the saving of one over another."""

import contextlib
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.savings.methods import METHODS
from benchmarks.savings.problems import Case, Simulator, Spent
from mpiga.table import Array

FIRST_SEED = 101  # the search was tuned on lower ones
MOST_SAVING = 8


def errors(method: str, case: Case) -> Array:
    """Run a method, and give its error after each evaluation."""
    simulator = Simulator(case)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"), contextlib.suppress(Spent):
        METHODS[method](simulator)
    curve = simulator.problem.errors(simulator.results)
    return np.pad(curve, (0, case.budget - len(curve)), "edge")


def stored_errors(folder: Path, method: str, case: Case) -> Array:
    path = folder / f"{method} {' '.join(map(str, case))}.npy"
    if not path.exists():
        np.save(path, errors(method, case))
    return np.load(path)


@dataclass
class Curves:
    """Runs each method once on each case, and keeps its errors in `folder`."""

    folder: Path
    seeds: int
    pool = ProcessPoolExecutor()

    def medians(self, method: str, cases: list[Case]) -> list[Array]:
        seeds = range(FIRST_SEED, FIRST_SEED + self.seeds)
        runs = [
            [
                self.pool.submit(stored_errors, self.folder, method, case._replace(seed=seed))
                for seed in seeds
            ]
            for case in cases
        ]
        return [
            np.median([run.result() for run in of_case], axis=0).clip(case.least_error)
            for case, of_case in zip(cases, runs, strict=True)
        ]


def needed(ours: Array, theirs: Array) -> tuple[int, int]:
    """The evaluations that each needs to reach the worse of the two final errors.

    A method that finds no design within the limits counts as finding one at the very end.
    """
    level = min(max(ours[-1], theirs[-1]), np.finfo(float).max)
    first, second = (min(int(np.sum(curve > level)) + 1, len(curve)) for curve in (ours, theirs))
    return first, second


def saving(ours: Array, theirs: Array) -> float:
    we_need, they_need = needed(ours, theirs)
    return float(np.clip(they_need / we_need, 1 / MOST_SAVING, MOST_SAVING))
