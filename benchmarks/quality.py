"""What `screened` reaches on bits and permutations, beside pymoo's defaults.

Each seed has an instance of its own. The defaults were tuned on other instances and sizes.
"""

import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from typing import Any

import ioh
import numpy as np
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.core.problem import Problem
from pymoo.operators.crossover.ox import OrderCrossover
from pymoo.operators.crossover.pntx import TwoPointCrossover
from pymoo.operators.mutation.bitflip import BitflipMutation
from pymoo.operators.mutation.inversion import InversionMutation
from pymoo.operators.sampling.rnd import BinaryRandomSampling, PermutationRandomSampling
from pymoo.optimize import minimize

import mpiga
from benchmarks.parts import main

FIRST_INSTANCE = 41
Cost = Callable[[Any], Any]  # of many designs


def ours(cost: Cost, genome: dict[str, Any], budget: int, seed: int) -> float:
    fitness = {"function": lambda designs: cost(designs), "goal": "minimize", "vectorized": True}
    with tempfile.TemporaryDirectory() as folder:
        settings = {
            "seed": seed,
            "output": f"{folder}/run.h5",
            "fitness": fitness,
            "genome": genome,
            "algorithm": {"kind": "screened"},
        }
        return mpiga.run(settings | {"stop": {"evaluations": budget}}, progress=False).best.fitness


def pymoo(cost: Cost, genome: dict[str, Any], budget: int, seed: int) -> float:
    """With the operators that its manual gives for each kind of gene."""

    class Plain(Problem):
        def _evaluate(self, designs: Any, out: Any, **_: Any) -> None:
            out["F"] = np.array(cost(designs.astype(int)))

    problem = Plain(n_var=genome["length"], xl=0, xu=1)
    operators = {
        "bit": (BinaryRandomSampling(), TwoPointCrossover(), BitflipMutation()),
        "permutation": (PermutationRandomSampling(), OrderCrossover(), InversionMutation()),
    }[genome["kind"]]
    algorithm = GA(**dict(zip(("sampling", "crossover", "mutation"), operators, strict=True)))
    return float(minimize(problem, algorithm, ("n_eval", budget), seed=seed).F[0])


def _bits(number: int, length: int) -> Callable[[int], tuple[Cost, dict[str, Any]]]:
    def make(seed: int) -> tuple[Cost, dict[str, Any]]:
        problem = ioh.get_problem(number, 1, length, ioh.ProblemClass.PBO)
        return lambda x: -np.array(problem(x.tolist())), {"kind": "bit", "length": length}

    return make


def _order(sort: str, length: int) -> Callable[[int], tuple[Cost, dict[str, Any]]]:
    def make(seed: int) -> tuple[Cost, dict[str, Any]]:
        rng = np.random.default_rng(seed)
        places, flows, times = (
            rng.random((length, 2)),
            rng.random((length, length)) ** 4,
            rng.random((length, 8)),
        )
        apart = np.linalg.norm(places[:, None] - places, axis=2)

        def makespan(orders: Any) -> Any:
            ends = np.zeros((9, len(orders)))
            for jobs, machine in product(orders.T, range(8)):
                ends[machine + 1] = (
                    np.maximum(ends[machine + 1], ends[machine]) + times[jobs, machine]
                )
            return ends[-1]

        costs = {
            "tour": lambda x: apart[x, np.roll(x, 1, axis=1)].sum(axis=1),
            "assignment": lambda x: (flows * apart[x[:, :, None], x[:, None]]).sum(axis=(1, 2)),
            "flow shop": makespan,
        }
        return costs[sort], {"kind": "permutation", "length": length}

    return make


OTHERS = {
    "One-max, 100 bits": _bits(1, 100),
    "Leading ones, 50 bits": _bits(2, 50),
    "Autocorrelation (LABS), 40 bits": _bits(18, 40),
    "Ising torus, 64 bits": _bits(20, 64),
    "Independent set, 80 bits": _bits(22, 80),
    "Queens, 49 bits": _bits(23, 49),
    "Traps of 5, 50 bits": _bits(24, 50),
    "NK landscape, 60 bits": _bits(25, 60),
    "Tour of 40": _order("tour", 40),
    "Quadratic assignment of 20": _order("assignment", 20),
    "Flow shop of 25": _order("flow shop", 25),
}


def _other(name: str, seed: int) -> list[float]:
    return [tool(*OTHERS[name](seed), 3000, seed) for tool in (ours, pymoo)]


def others(seeds: int) -> None:
    """The mean cost after 3,000 evaluations each."""
    print("| Problem | mpiga | pymoo |\n|---|---|---|")
    with ProcessPoolExecutor() as pool:
        for name in OTHERS:
            found = pool.map(_other, [name] * seeds, range(FIRST_INSTANCE, FIRST_INSTANCE + seeds))
            print("| {} | {:.4g} | {:.4g} |".format(name, *np.mean([*found], axis=0)), flush=True)


if __name__ == "__main__":
    main(__doc__, others, seeds=15)
