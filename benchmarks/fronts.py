"""Several goals: the published convergence and spread, and hypervolume beside pymoo."""

from typing import Any

import moocore
import numpy as np
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.algorithms.moo.nsga3 import NSGA3
from pymoo.core.problem import Problem
from pymoo.optimize import minimize
from pymoo.util.ref_dirs import get_reference_directions

import mpiga
from benchmarks.parts import main
from benchmarks.published import runs
from mpiga.fitness.builtin import PROBLEMS
from mpiga.fitness.goal import read_goal

EVALUATIONS = 25_000
# Deb, Pratap, Agarwal and Meyarivan (2002): NSGA-II's convergence and spread, PAES's convergence.
PUBLISHED = {
    "sch": (0.0034, 0.478, 0.0013),
    "fon": (0.0019, 0.378, 0.151),
    "zdt1": (0.0335, 0.390, 0.082),
    "zdt2": (0.0724, 0.431, 0.126),
    "zdt3": (0.1145, 0.739, 0.024),
    "zdt4": (0.5131, 0.703, 0.855),
    "zdt6": (0.2966, 0.668, 0.085),
}
MUTATION = {"kind": "polynomial", "eta": 20}
PAPER = {
    "kind": "nsga2",
    "population": 100,
    "operations": [
        {"chance": 0.9, "crossover": {"kind": "simulated-binary", "eta": 20}, "mutation": MUTATION},
        {"chance": 0.1, "mutation": MUTATION},
    ],
}


def front(result: mpiga.Result) -> np.ndarray:
    return np.array([design.fitness for design in result.front])


def our_fronts(builtin: Any, algorithm: dict[str, Any], seeds: int) -> list[np.ndarray]:
    settings = {"fitness": {"builtin": builtin}, "algorithm": algorithm}
    return [
        front(result) for result in runs(settings | {"stop": {"evaluations": EVALUATIONS}}, seeds)
    ]


def true_front(name: str) -> np.ndarray:
    """500 points at even distances along it."""
    problem, along = PROBLEMS[name](), np.linspace(0, 1, 200_001)
    x = np.zeros((len(along), problem.genome["length"]))
    if name == "fon":
        x[:] = (2 * along[:, None] - 1) / 3**0.5
    else:
        x[:, 0] = 2 * along if name == "sch" else along**2
    points = moocore.filter_dominated(np.column_stack(list(problem.score(x).values())))
    points = points[points[:, 0].argsort()]
    steps = np.linalg.norm(np.diff(points, axis=0), axis=1)
    length = np.concatenate(([0], np.where(steps < 0.02, steps, 0).cumsum()))  # not across gaps
    return points[length.searchsorted(np.linspace(0, length[-1], 500))]


def convergence(found: np.ndarray, true: np.ndarray) -> float:
    return np.linalg.norm(found[:, None] - true, axis=2).min(axis=1).mean()


def spread(found: np.ndarray, true: np.ndarray) -> float:
    gaps = np.linalg.norm(np.diff(found, axis=0), axis=1)
    ends = np.linalg.norm(found[[0, -1]] - true[[0, -1]], axis=1).sum()
    return (ends + abs(gaps - gaps.mean()).sum()) / (ends + gaps.sum())


def published(seeds: int) -> None:
    print("| Problem | Convergence | published | Spread | published | PAES | published |")
    print("|---" * 7 + "|")
    for name, figures in PUBLISHED.items():
        true, found = true_front(name), our_fronts(name, PAPER, seeds)
        climbed = our_fronts(name, {"kind": "paes"}, max(1, seeds // 5))
        measures = zip((convergence, spread, convergence), (found, found, climbed), strict=True)
        ours = [np.mean([measure(each, true) for each in fronts]) for measure, fronts in measures]
        cells = [f"{mine:.4f} | {theirs}" for mine, theirs in zip(ours, figures, strict=True)]
        print(f"| {name.upper()} | {' | '.join(cells)} |", flush=True)


def pymoo_front(name: str, options: dict[str, int], kind: str, seed: int) -> np.ndarray:
    """pymoo's own defaults, on our formula for the problem."""
    problem = PROBLEMS[name](**options)
    goal, genome = read_goal({"goal": problem.goal, "limits": problem.limits}), problem.genome

    class Same(Problem):
        def _evaluate(self, x: np.ndarray, out: dict[str, Any], *_: Any, **__: Any) -> None:
            judged = goal.judge(goal.values(problem.score(x), len(x)))
            out["F"], out["G"] = judged["objectives"], judged["violation"]

    goals, ones = len(problem.goal), np.ones(genome["length"])
    same = Same(len(ones), goals, 1, xl=ones * genome["low"], xu=ones * genome["high"])
    if kind == "nsga2":
        algorithm = NSGA2(100)
    else:
        parts = {2: 99, 3: 12, 5: 4}[goals]
        algorithm = NSGA3(get_reference_directions("das-dennis", goals, n_partitions=parts), 100)
    return minimize(same, algorithm, ("n_eval", EVALUATIONS), seed=seed).pop.get("F")


def beside_pymoo(seeds: int) -> None:
    cases = [(name, {}, "nsga2") for name in (*PUBLISHED, "tnk", "dtlz2")]
    cases += [("zdt1", {}, "nsga3"), ("dtlz2", {}, "nsga3"), ("dtlz2", {"goals": 5}, "nsga3")]
    print("| Problem | Algorithm | mpiga | pymoo |\n|---|---|---|---|")
    for name, options, kind in cases:
        ours = our_fronts({"kind": name, **options}, {"kind": kind}, seeds)
        theirs = [pymoo_front(name, options, kind, seed) for seed in range(seeds)]
        reference = np.full(ours[0].shape[1], {"sch": 4.4, "tnk": 1.2}.get(name, 1.1))
        volumes = [
            [moocore.hypervolume(each, ref=reference) for each in side] for side in (ours, theirs)
        ]
        first, second = np.median(volumes, axis=1)
        print(
            f"| {name.upper()}, {len(reference)} goals | {kind} | {first:.4f} | {second:.4f} |",
            flush=True,
        )


if __name__ == "__main__":
    main(__doc__, published, beside_pymoo, seeds=10)
