"""Do the lecture's methods do what they are known for, and what does each cost?

For the `tours` part, set TSPLIB to a folder with berlin52.tsp, eil51.tsp and kroA100.tsp.
"""

import operator
import os
import random
import time
from typing import Any

import numpy as np

from benchmarks.parts import main
from benchmarks.published import runs
from mpiga.genomes.expressions import divide
from mpiga.operators.read import FAMILIES
from mpiga.strategies.read import STRATEGIES

SQUARE = {"kind": "real", "length": 2, "low": 0, "high": 1}
OPTIMA = {"eil51": 426, "berlin52": 7542, "kroA100": 21282}  # Reinelt (1991)


def vectorized(function: Any, goal: str) -> dict[str, Any]:
    return {"function": function, "goal": goal, "vectorized": True}


def deception(seeds: int) -> None:
    """Hutter's problem: two narrow strips, each worse than the plain, are best where they cross."""

    def score(x: np.ndarray) -> np.ndarray:
        first, second = (abs(x - 0.5) < 0.005).T
        return np.select([first & second, first, second], [4, 1, 2], 3)

    steady = {"kind": "steady-state", "children": 20, "replace": "random"}
    steady["operations"] = [{"chance": 0.5, "crossover": "one-point"}, {"mutation": "one-gene"}]
    print("| Method | Solved in 50,000 | Median evaluations |\n|---|---|---|")
    for name, changes in {
        "Tournaments of 2": {"selection": "tournament"},
        "FUSS": {"selection": "fitness-uniform"},
        "FUDS, with tournaments of 2": {"selection": "tournament", "replace": "fitness-uniform"},
    }.items():
        settings = {
            "fitness": vectorized(score, "maximize"),
            "genome": SQUARE,
            "algorithm": steady | changes,
        }
        stop = {"stop": {"target": 4, "evaluations": 50_000}}
        solved, used = np.transpose(
            [(r.best.fitness == 4, r.evaluations) for r in runs(settings | stop, seeds)]
        )
        print(f"| {name} | {solved.sum()} of {seeds} | {np.median(used):,.0f} |", flush=True)


def peaks(seeds: int) -> None:
    """Five peaks of falling height. One counts as held with three designs on its top tenth."""

    def score(x: np.ndarray) -> np.ndarray:
        return np.sin(5 * np.pi * x) ** 6 * (1 - x / 2)

    settings = {"fitness": vectorized(score, "maximize"), "genome": SQUARE | {"length": 1}}
    for sharing in (None, 0.1):
        algorithm = {"selection": "stochastic-universal", "sharing": sharing}
        algorithm["operations"] = [{"mutation": {"kind": "gaussian", "sigma": 0.003}}]
        held = [
            (
                (abs(result.generation(-1).genomes - np.linspace(0.1, 0.9, 5)) < 0.012).sum(axis=0)
                >= 3
            ).sum()
            for result in runs(
                settings | {"algorithm": algorithm, "stop": {"generations": 200}}, seeds
            )
        ]
        print(f"sharing = {sharing}: {np.mean(held):.1f} of 5 peaks held after 200 generations")


def tours(seeds: int) -> None:
    algorithm = {
        "kind": "child-against-parent",
        "population": 30,
        "operations": [{"crossover": "edge"}],
        "local_search": {"mutation": ["inversion", "cycle"], "tries": 20, "rounds": 60},
    }
    print("| Instance | Median above the optimum | Worst | Evaluations |\n|---|---|---|---|")
    for name, optimum in OPTIMA.items():
        builtin = {"kind": "travelling-salesman", "file": f"{os.environ['TSPLIB']}/{name}.tsp"}
        stop = {"target": optimum, "stall": 15, "generations": 100}
        settings = {"fitness": {"builtin": builtin}, "algorithm": algorithm, "stop": stop}
        gaps, used = np.transpose(
            [(r.best.fitness / optimum - 1, r.evaluations) for r in runs(settings, seeds)]
        )
        print(
            f"| {name} | {np.median(gaps):.1%} | {gaps.max():.1%} | {np.median(used):,.0f} |",
            flush=True,
        )


def regression(seeds: int) -> None:
    """Both evaluate trees with NumPy on 200 points, with the same functions, limits and chances."""
    from deap import algorithms, base, creator, gp, tools

    x, y = np.random.default_rng(0).uniform(-3, 3, (2, 200))
    truth = x**4 / 10 - x * x * y + y**3 / 2 + x - 1 / (1 + y * y)

    def error(formula: Any) -> float:
        return min(float(np.mean(abs(formula(x, y) - truth))), 1e9)

    primitives = gp.PrimitiveSet("formula", 2)
    for function in (np.add, np.subtract, np.multiply, divide):
        primitives.addPrimitive(function, 2)
    primitives.addTerminal(1.0)
    creator.create("Error", base.Fitness, weights=(-1.0,))
    creator.create("Tree", gp.PrimitiveTree, fitness=creator.Error)
    toolbox = base.Toolbox()
    toolbox.register("evaluate", lambda tree: (error(gp.compile(tree, primitives)),))
    toolbox.register("select", tools.selTournament, tournsize=3)
    toolbox.register("mate", gp.cxOnePointLeafBiased, termpb=0.1)
    toolbox.register(
        "mutate", gp.mutUniform, expr=lambda pset, type_: gp.genGrow(pset, 0, 2), pset=primitives
    )
    for name in ("mate", "mutate"):
        toolbox.decorate(
            name, gp.staticLimit(len, 64), gp.staticLimit(operator.attrgetter("height"), 8)
        )

    settings = {
        "fitness": vectorized(lambda formulas: list(map(error, formulas)), "minimize"),
        "genome": {"kind": "tree", "variables": ["x", "y"]},
        "algorithm": {
            "population": 500,
            "operations": [{"chance": 0.8, "crossover": "subtree"}, {"mutation": "grow"}],
        },
        "stop": {"generations": 40},
    }
    figures, ours = [], runs(settings, seeds)
    for seed in range(seeds):
        began = time.perf_counter()
        best, between = next(ours).best.fitness, time.perf_counter()
        random.seed(seed)
        population = [creator.Tree(gp.genHalfAndHalf(primitives, 1, 4)) for _ in range(500)]
        hall = tools.HallOfFame(1)
        with np.errstate(all="ignore"):
            algorithms.eaSimple(population, toolbox, 0.8, 0.2, 39, halloffame=hall, verbose=False)
        figures.append(
            (between - began, best, time.perf_counter() - between, hall[0].fitness.values[0])
        )
    seconds, best, peer_seconds, peer_best = np.median(figures, axis=0)
    print(f"mpiga: {seconds:.2f} s, error {best:.3f}")
    print(f"DEAP: {peer_seconds:.2f} s, error {peer_best:.3f}")


def costs(seeds: int) -> None:
    """Each method's time for each evaluation, with a trivial fitness and 30 genes."""
    reals = {"kind": "real", "length": 30, "low": -1, "high": 1}
    sorts = {
        "bit-flip": {"kind": "bit", "length": 30},
        "order edge": {"kind": "permutation", "length": 30},
        "different-cuts insert delete alter": reals | {"length": {"max": 30}},
        "subtree grow hoist shrink": {"kind": "tree", "variables": ["x"]},
    }
    genomes = {kind: genome for kinds, genome in sorts.items() for kind in kinds.split()}
    cases: dict[str, tuple[Any, Any]] = {
        kind: (reals, {"kind": kind})
        for kind, make in STRATEGIES.items()
        if make.goals != "several goals" and kind != "modelled"
    }
    for rule in ("parent", "most-similar", "fitness-uniform"):
        cases[f"replace {rule}"] = reals, {"kind": "steady-state", "replace": rule}
    cases |= {kind: (reals, {"selection": kind}) for kind in FAMILIES["selection"]}
    cases |= {f"mating {kind}": (reals, {"mating": kind}) for kind in FAMILIES["mating"]}
    cases |= {
        str(extra): (reals, extra)
        for extra in ({"sharing": 0.1}, {"brood": 3}, {"local_search": {}})
    }
    cases["schedule"] = reals, {"elites": {"by": "diversity", "points": [[0, 1], [1, 5]]}}
    cases["gray"] = reals | {"kind": "gray"}, {}
    cases["grammar"] = {"kind": "grammar", "rules": {"a": ["<a>+<a>", "(<a>)", "x", "y"]}}, {}
    for family in ("crossover", "mutation"):
        for kind in FAMILIES[family]:
            method = {"kind": kind} | ({"layers": [2, 10]} if kind == "montana-davis" else {})
            cases[kind] = genomes.get(kind, reals), {"operations": [{family: method}]}
    noise, each = np.random.default_rng(0), {}
    fitness = vectorized(lambda designs: noise.random(len(designs)), "minimize")
    for name, (genome, algorithm) in cases.items():
        settings = {
            "fitness": fitness,
            "genome": genome,
            "algorithm": algorithm,
            "stop": {"generations": 150},
        }
        times = []
        for _ in range(2):
            began = time.process_time()
            slots = [
                max(
                    r.evaluations,
                    r.generations
                    * r.settings["algorithm"].get(
                        "children", r.settings["algorithm"]["population"]
                    ),
                )
                for r in runs(settings, 1)
            ]
            times.append((time.process_time() - began) / slots[0])
        each[name] = min(times)
    plain = each["generational"]
    print(f"The plain GA takes {1e6 * plain:.1f} µs a design. Over three times that:")
    print(
        ", ".join(f"{name} {cost / plain:.0f}×" for name, cost in each.items() if cost > 3 * plain)
    )


if __name__ == "__main__":
    main(__doc__, deception, peaks, tours, regression, costs, seeds=9)
