"""What the defaults reach for each evaluation, beside pymoo's defaults and CMA-ES.

Each seed has an instance of its own. The defaults were tuned on other instances and sizes.
"""

import tempfile
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from typing import Any

import cma
import ioh
import numpy as np
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.core import variable
from pymoo.core.mixed import MixedVariableGA
from pymoo.core.problem import ElementwiseProblem, Problem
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
        }
        return mpiga.run(settings | {"stop": {"evaluations": budget}}, progress=False).best.fitness


def pymoo(cost: Cost, genome: dict[str, Any], budget: int, seed: int) -> float:
    """With the operators that its manual gives for each kind of gene."""

    class Plain(Problem):
        def _evaluate(self, designs: Any, out: Any, **_: Any) -> None:
            out["F"] = np.array(cost(designs.astype(float if genome["kind"] == "real" else int)))

    class Mixed(ElementwiseProblem):
        def _evaluate(self, design: Any, out: Any, **_: Any) -> None:
            out["F"] = cost({name: np.array([value]) for name, value in design.items()})[0]

    if "genes" in genome:
        kinds = {"real": variable.Real, "integer": variable.Integer}
        genes = {
            name: variable.Choice(options=own["values"])
            if "values" in own
            else kinds[own["kind"]](bounds=(own["low"], own["high"]))
            for name, own in genome["genes"].items()
        }
        problem, algorithm = Mixed(vars=genes), MixedVariableGA()
    else:
        problem = Plain(n_var=genome["length"], xl=genome.get("low", 0), xu=genome.get("high", 1))
        operators = {
            "real": (),
            "bit": (BinaryRandomSampling(), TwoPointCrossover(), BitflipMutation()),
            "permutation": (PermutationRandomSampling(), OrderCrossover(), InversionMutation()),
        }[genome["kind"]]
        algorithm = GA(**dict(zip(("sampling", "crossover", "mutation"), operators, strict=False)))
    return float(minimize(problem, algorithm, ("n_eval", budget), seed=seed).F[0])


def cma_es(cost: Cost, genome: dict[str, Any], budget: int, seed: int) -> float:
    """Restarted with a doubled population whenever it stalls."""
    rng, values = np.random.default_rng(seed), []

    def note(designs: Any) -> list[float]:
        values.extend(scores := cost(np.array(designs)))
        return list(scores)

    options = {"bounds": [-5, 5], "maxfevals": budget, "seed": seed, "verbose": -9}
    with warnings.catch_warnings(action="ignore"):
        cma.fmin2(
            None,
            lambda: rng.uniform(-4, 4, genome["length"]),
            2,
            options,
            restarts=9,
            parallel_objective=note,
        )
    return min(values[:budget])


def _bbob(function: int, genes: int, seed: int) -> list[float]:
    problem = ioh.get_problem(function, seed, genes)
    genome = {"kind": "real", "length": genes, "low": -5, "high": 5}
    budgets = ((pymoo, 500), (ours, 250), (cma_es, 250))
    found = [
        tool(lambda x: problem(x.tolist()), genome, each * genes, seed) for tool, each in budgets
    ]
    return [max(1e-8, best - problem.optimum.y) for best in found]


def bbob(seeds: int) -> None:
    """The median error, with half of pymoo's 500 evaluations a gene."""
    print(
        "| Genes | mpiga reaches it | Not on | CMA-ES does | Against CMA-ES |\n" + "|---" * 5 + "|"
    )
    for genes in (5, 10, 20):
        cases = product(range(1, 25), [genes], range(FIRST_INSTANCE, FIRST_INSTANCE + seeds))
        with ProcessPoolExecutor() as pool:
            errors = np.reshape([*pool.map(_bbob, *zip(*cases, strict=True))], (24, seeds, 3))
        theirs, own, other = np.median(errors, axis=1).T
        lost = " ".join(map(str, np.flatnonzero(own > theirs) + 1))
        duel = (
            f"{np.sum(own < other)} won, {np.sum(own == other)} level, {np.sum(own > other)} lost"
        )
        reached, by_cma = np.sum([own <= theirs, other <= theirs], axis=1)
        print(f"| {genes} | {reached} of 24 | {lost} | {by_cma} | {duel} |", flush=True)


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


def _mixed(function: int, each: int) -> Callable[[int], tuple[Cost, dict[str, Any]]]:
    """A BBOB function, a third of whose genes are whole numbers and a third unordered choices."""

    def make(seed: int) -> tuple[Cost, dict[str, Any]]:
        problem, values = ioh.get_problem(function, seed, 3 * each), [2.0, -4.0, 0.0, 4.0, -2.0]
        kinds = [{"kind": kind, "low": -5, "high": 5} for kind in ("real", "integer")]
        genes = {
            f"x{n}": own
            for n, own in enumerate([*kinds, {"kind": "choice", "values": values}] * each)
        }

        def cost(designs: Any) -> Any:
            return (
                np.array(problem(np.transpose([designs[name] for name in genes]).tolist()))
                - problem.optimum.y
            )

        return cost, {"genes": genes}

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
    "Mixed Rastrigin, 12 genes": _mixed(3, 4),
    "Mixed Rosenbrock, 9 genes": _mixed(8, 3),
    "Mixed ridge, 15 genes": _mixed(13, 5),
    "Mixed Schaffer, 12 genes": _mixed(17, 4),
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
    main(__doc__, bbob, others, seeds=15)
