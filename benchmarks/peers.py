"""The cluster workload on DEAP and pymoo, over `mpi4py.futures`, with the same operators."""

import json
import random
import sys
import time
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from mpi4py.futures import MPIPoolExecutor

from benchmarks.cases import Case
from benchmarks.workload import BOUND, GENES, simulate

Scorer = Callable[[Iterable[Any]], list[float]]


def with_deap(case: Case, score: Scorer) -> float:
    from deap import algorithms, base, creator, tools

    random.seed(case.seed)
    creator.create("Cost", base.Fitness, weights=(-1.0,))
    creator.create("Design", list, fitness=creator.Cost)
    toolbox, bounds = base.Toolbox(), {"eta": 20, "low": -BOUND, "up": BOUND}
    toolbox.register("mate", tools.cxSimulatedBinaryBounded, **bounds)
    toolbox.register("mutate", tools.mutPolynomialBounded, indpb=1 / GENES, **bounds)

    def scored(designs: list[Any]) -> list[Any]:
        for design, value in zip(designs, score(designs), strict=True):
            design.fitness.values = (value,)
        return designs

    rows = np.random.default_rng(case.seed).uniform(-BOUND, BOUND, (case.population, GENES))
    population = scored([creator.Design(row) for row in rows.tolist()])
    for _ in range(case.generations - 1):
        parents = tools.selTournament(population, case.population - 2, 2)
        children = algorithms.varAnd(parents, toolbox, 0.9, 1.0)
        population = tools.selBest(population, 2) + scored(children)
    return min(design.fitness.values[0] for design in population)


def with_pymoo(case: Case, score: Scorer) -> float:
    from pymoo.algorithms.soo.nonconvex.ga import GA
    from pymoo.core.problem import Problem
    from pymoo.operators.crossover.sbx import SBX
    from pymoo.operators.mutation.pm import PM
    from pymoo.optimize import minimize

    class Workload(Problem):
        def _evaluate(self, x: np.ndarray, out: dict[str, Any], *_: Any, **__: Any) -> None:
            out["F"] = np.array(score(x))

    problem = Workload(n_var=GENES, n_obj=1, xl=-BOUND, xu=BOUND)
    algorithm = GA(case.population, crossover=SBX(prob=0.9, eta=20), mutation=PM(prob=1, eta=20))
    return minimize(problem, algorithm, ("n_gen", case.generations), seed=case.seed).F[0]


def empty(case: Case, score: Scorer) -> float:
    return min(score(np.zeros((5000, GENES))))


def main(name: str, case: Case) -> None:
    times, calls = [], 0
    with MPIPoolExecutor() as pool:
        list(pool.map(simulate, np.zeros((2 * case.ranks, GENES))))  # every worker has imported

        def score(designs: Iterable[Any]) -> list[float]:
            nonlocal calls
            times.append(time.time())
            values = list(pool.map(simulate, [np.array(design) for design in designs]))
            times.append(time.time())
            calls += len(values)
            return values

        best = {"DEAP": with_deap, "pymoo": with_pymoo, "empty": empty}[name](case, score)
    seconds = times[-1] - times[0]
    print(json.dumps({"seconds": seconds, "best": best, "rate": calls / seconds}))


if __name__ == "__main__":
    main(sys.argv[1], Case(**json.loads(sys.argv[2])))
