"""mpiga and its peers, each as its own manual sets it up. Each runs until the budget is spent."""

import itertools
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

import mpiga
from benchmarks.savings.problems import Simulator, pymoo_options
from mpiga.table import Array

BATCH = 32
PLAIN = "mpiga without the model"
PYSAMOO = Path(__file__).parents[2] / ".venv" / "pysamoo"


def settings(simulator: Simulator, algorithm: dict[str, Any]) -> dict[str, Any]:
    """The problem as a run file would state it."""
    problem = simulator.problem
    goals = [f"goal{number}" for number in range(problem.goals)]
    limits = [f"limit{number}" for number in range(problem.limits)]
    genome = {"kind": "real", "length": len(problem.low)}
    genome |= {"low": problem.low.tolist(), "high": problem.high.tolist()}
    if problem.genes:
        genome = {"genes": {f"x{number}": gene for number, gene in enumerate(problem.genes)}}

    def score(design: Any) -> dict[str, float]:
        results = simulator([*design.values()] if problem.genes else design)[0]
        return dict(zip(goals + limits, results, strict=True))

    fitness = {"function": score, "goal": dict.fromkeys(goals, "minimize")}
    return {
        "seed": simulator.case.seed,
        "fitness": fitness | {"limits": {name: {"max": 0} for name in limits}},
        "genome": genome,
        "algorithm": algorithm,
        "stop": {"evaluations": simulator.case.budget},
    }


def ours(simulator: Simulator, **algorithm: Any) -> None:
    """By ask and tell, so that the simulator sees each evaluation once, and in order."""
    table = settings(simulator, algorithm)
    score = table["fitness"].pop("function")
    with (
        tempfile.TemporaryDirectory() as folder,
        mpiga.start(table | {"output": f"{folder}/run.h5"}) as run,
    ):
        while designs := run.ask():
            for design in designs:
                run.tell(design, score(design.genome))


def without_model(simulator: Simulator) -> None:
    ours(simulator, kind="screened" if simulator.problem.goals == 1 else "nsga2")


def pymoo(simulator: Simulator, always_nsga2: bool = False) -> None:
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.algorithms.soo.nonconvex.ga import GA
    from pymoo.core.problem import Problem
    from pymoo.optimize import minimize

    problem = simulator.problem

    class Same(Problem):
        def _evaluate(self, designs: Array, out: dict[str, Array], **_: Any) -> None:
            out["F"], out["G"] = np.hsplit(simulator(designs), [problem.goals])

    same = Same(len(problem.low), problem.goals, problem.limits, xl=problem.low, xu=problem.high)
    algorithm = (NSGA2 if always_nsga2 or problem.goals > 1 else GA)(BATCH)
    minimize(same, algorithm, ("n_eval", simulator.case.budget), seed=simulator.case.seed)


def _in_unit_box(simulator: Simulator) -> Callable[[Array], Array]:
    """The simulator for one design whose genes go from 0 to 1. A repeat costs nothing."""
    low, high = simulator.problem.low, simulator.problem.high
    once = cache(lambda shares: simulator(low + np.clip(shares, 0, 1) * (high - low))[0])
    return lambda shares: once(tuple(shares))


def cobyqa(simulator: Simulator) -> None:
    """From random starts. It aims a little inside the limits, as it ends within a tolerance.

    The genes are scaled here, since with its own `scale` it solved none of the problems tried.
    """
    from scipy.optimize import NonlinearConstraint, minimize

    results, genes = _in_unit_box(simulator), len(simulator.problem.low)
    limits = NonlinearConstraint(lambda shares: results(shares)[1:], -np.inf, -2e-8)
    rng = np.random.default_rng(simulator.case.seed)
    for radius in itertools.cycle((0.5, 0.2, 0.1)):  # a start within it of a bound moves there
        minimize(
            lambda shares: results(shares)[0],
            rng.random(genes),
            method="COBYQA",
            bounds=[(0, 1)] * genes,
            constraints=limits,
            options={"initial_tr_radius": radius, "final_tr_radius": 1e-7},
        )


def cma_es(simulator: Simulator, surrogate: bool = False) -> None:
    """Restarted with a doubled population. Limits go into its augmented Lagrangian."""
    import cma

    results, problem = _in_unit_box(simulator), simulator.problem
    rng = np.random.default_rng(simulator.case.seed)
    start = partial(rng.uniform, 0.1, 0.9, len(problem.low))
    options = {"bounds": [0, 1], "seed": simulator.case.seed, "verbose": -9, "verb_log": 0}
    if surrogate:
        cma.fmin_lq_surr2(lambda x: results(x)[0], start, 0.2, options, restarts=9)
    elif problem.limits:
        goal, limits = (lambda x: results(x)[0]), (lambda x: list(results(x)[1:]))
        cma.fmin_con2(goal, start, 0.2, limits, options=options, restarts=9)
    else:
        cma.fmin2(lambda x: results(x)[0], start, 0.2, options, restarts=9)


def dycors(simulator: Simulator) -> None:
    import scipy.spatial  # noqa: F401, which must not see the names below

    np.int, np.float = int, float  # names that pySOT still uses
    sys.modules.setdefault("imp", ModuleType("imp"))  # which pyDOE2 imports, and never uses
    from poap.controller import SimTeamController
    from pySOT.experimental_design import SymmetricLatinHypercube
    from pySOT.optimization_problems import OptimizationProblem
    from pySOT.strategy import DYCORSStrategy
    from pySOT.surrogate import RBFInterpolant

    problem, genes = simulator.problem, len(simulator.problem.low)

    class Same(OptimizationProblem):
        dim, lb, ub = genes, problem.low, problem.high
        int_var, cont_var = np.array([], int), np.arange(genes)

        def __init__(self) -> None:
            pass

        def eval(self, design: Array) -> float:
            return simulator(design)[0, 0]

    np.random.seed(simulator.case.seed)
    same = Same()
    controller = SimTeamController(same.eval, lambda *_: 1.0, BATCH)
    controller.strategy = DYCORSStrategy(
        simulator.case.budget,
        same,
        SymmetricLatinHypercube(genes, max(BATCH, 2 * genes + 2)),
        RBFInterpolant(genes, problem.low, problem.high),
        asynchronous=False,
        batch_size=BATCH,
    )
    controller.run()


def install_pysamoo() -> None:
    """It pins an older pymoo, so it gets an environment of its own."""
    if not PYSAMOO.exists():
        subprocess.check_call([sys.executable, "-m", "venv", PYSAMOO])
        subprocess.check_call([PYSAMOO / "bin" / "python", "-m", "pip", "install", "-q", "pysamoo"])


def pysamoo(simulator: Simulator) -> None:
    case = simulator.case
    arguments = json.dumps([case.name, pymoo_options(case), BATCH, case.budget, case.seed])
    command = [PYSAMOO / "bin" / "python", "-P", Path(__file__).with_name("pysamoo_peer.py")]
    printed = subprocess.run([*command, arguments], capture_output=True, text=True, check=True)
    simulator(json.loads(printed.stdout.splitlines()[-1]))


METHODS: dict[str, Callable[[Simulator], None]] = {
    "mpiga": partial(ours, population=BATCH),
    "mpiga, default": ours,
    "mpiga, 64": partial(ours, population=64),
    "mpiga, 128": partial(ours, population=128),
    PLAIN: without_model,
    "pymoo": pymoo,
    "NSGA-II": partial(pymoo, always_nsga2=True),
    "COBYQA": cobyqa,
    "CMA-ES": cma_es,
    "lq-CMA-ES": partial(cma_es, surrogate=True),
    "DYCORS": dycors,
    "SSA-NSGA-II": pysamoo,
}
