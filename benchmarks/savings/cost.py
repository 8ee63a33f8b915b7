"""What the model itself costs, on a fitness that takes no time."""

import itertools
import tempfile
import time
from typing import Any

import numpy as np

import mpiga
from mpiga.table import Array


def rastrigin(designs: Array) -> Array:
    return (designs**2 + 10 - 10 * np.cos(2 * np.pi * designs)).sum(axis=1)


def generation_seconds(
    genes: int, goals: int, limits: int, algorithm: dict[str, Any], evaluations: int
) -> Array:
    """The processor time of each generation. Each result is Rastrigin's, shifted differently."""
    names = [f"result{number}" for number in range(goals + limits)]
    times = [time.process_time()]

    def score(designs: Array) -> dict[str, Array]:
        times.append(time.process_time())
        return {name: rastrigin(designs - 0.37 * (n + 1) ** 0.5) for n, name in enumerate(names)}

    fitness = {"function": score, "vectorized": True}
    fitness |= {"goal": dict.fromkeys(names[:goals], "minimize")}
    fitness |= {"limits": {name: {"max": 15 * genes} for name in names[goals:]}}
    genome = {"kind": "real", "length": genes, "low": -5, "high": 5}
    table = {"seed": 1, "fitness": fitness, "genome": genome, "algorithm": algorithm}
    with tempfile.TemporaryDirectory() as folder:
        table |= {"output": f"{folder}/run.h5", "stop": {"evaluations": evaluations}}
        mpiga.run(table, progress=False)
    return np.array([end - start for start, end in itertools.pairwise(times)])
