"""How time grows with ten times the size, for every strategy, genome kind and command."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

import mpiga
from benchmarks.parts import main
from mpiga.strategies.read import STRATEGIES

USUAL = {"population": 500, "genes": 20, "generations": 20}
MIXED = {
    "a": {"kind": "real", "low": 1, "high": 9, "scale": "log"},
    "b": {"kind": "choice", "values": ["x", "y"]},
}


def genomes(genes: int) -> dict[str, dict[str, Any]]:
    bounds = {"length": genes, "low": 0, "high": 1000}
    return {
        **{kind: {"kind": kind} | bounds for kind in ("real", "integer", "gray")},
        **{kind: {"kind": kind, "length": genes} for kind in ("bit", "permutation")},
        "choice": {"kind": "choice", "length": genes, "values": [*"abcde"]},
        "named": {
            "genes": {f"{name}{n}": MIXED[name] for name in MIXED for n in range(genes // 2)}
        },
        "list": {"genes": MIXED, "length": {"max": genes // 2}},
        "tree": {"kind": "tree", "variables": ["x"], "max_nodes": 3 * genes, "max_depth": 12},
        "grammar": {
            "kind": "grammar",
            "length": 3 * genes,
            "rules": {"a": ["<a>+<a>", "(<a>)", "x", "y"]},
        },
    }


def _by(kind: str) -> dict[str, Any]:
    return {"algorithm": {"kind": kind}}


# The modelled search has a benchmark of its own: savings cost.
CASES: dict[str, tuple[str, dict[str, Any]]] = {
    **{f"{kind} genes": (kind, {}) for kind in ("gray", "permutation", "list", "tree", "grammar")},
    **{f"{kind} genes": (kind, _by("screened")) for kind in ("integer", "bit", "choice", "named")},
    **{kind: ("real", _by(kind)) for kind in STRATEGIES if kind != "modelled"},
    "steady-state, most-similar": (
        "real",
        {"algorithm": {"kind": "steady-state", "replace": "most-similar"}},
    ),
    "sharing": ("real", {"algorithm": {"sharing": 0.1}}),
    "scouting": ("real", {"algorithm": {"operations": [{"mutation": "scouting"}]}}),
    "edge crossover": ("permutation", {"algorithm": {"operations": [{"crossover": "edge"}]}}),
    "8 islands": ("real", _by("screened") | {"islands": {"count": 8}}),
    "noisy": ("real", _by("generational") | {"fitness": {"noisy": True}}),
}


def _engine_seconds(name: str, population: int, genes: int, generations: int) -> tuple[float, int]:
    """With random scores, so that no search converges and runs out of new designs."""
    kind, tables = CASES[name]
    rng = np.random.default_rng(0)
    algorithm = {"population": population} | tables.get("algorithm", {})
    several = STRATEGIES[algorithm.get("kind", "screened")].goals == "several goals"
    goal = dict.fromkeys("ab"[: 1 + several], "minimize")

    def score(designs: Any) -> Any:
        count = len(designs["a0"] if isinstance(designs, dict) else designs)
        return {name: rng.random(count) for name in goal}

    fitness = {"function": score, "goal": goal, "vectorized": True} | tables.get("fitness", {})
    with tempfile.TemporaryDirectory() as folder:
        run = {
            "seed": 1,
            "output": f"{folder}/run.h5",
            "genome": genomes(genes)[kind],
            "stop": {"generations": generations},
        }
        began = time.process_time()
        result = mpiga.run(
            tables | run | {"fitness": fitness, "algorithm": algorithm}, progress=False
        )
        return time.process_time() - began, result.evaluations


def engine(seeds: int) -> None:
    print(
        f"| Case | Usual | An evaluation | {' | '.join(f'10× {axis}' for axis in USUAL)} |\n"
        + "|---" * 6
        + "|"
    )
    for name in CASES:
        usual, evaluations = min(_engine_seconds(name, **USUAL) for _ in range(seeds + 1))
        larger = [_engine_seconds(name, **USUAL | {axis: 10 * USUAL[axis]})[0] for axis in USUAL]
        ratios = " | ".join(f"{seconds / usual:.1f}×" for seconds in larger)
        print(
            f"| {name} | {usual:.2f} s | {1e6 * usual / evaluations:.0f} µs | {ratios} |",
            flush=True,
        )


def _wall(folder: str, *words: str, launcher: tuple[str, ...] = ()) -> float:
    began = time.perf_counter()
    command = [*launcher, sys.executable, "-m", "mpiga", *words]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def commands(seeds: int) -> None:
    """Whole processes, with `screened`. Resuming adds one generation."""
    usual = {"population": 1000, "genes": 20, "generations": 100}
    words = {
        "run": ["run.toml"],
        "resume": ["run.toml"],
        "show": ["show", "run.toml"],
        "export": ["export", "run.toml"],
        "report": ["report", "run.toml"],
    }
    print(f"| Size | {' | '.join(words)} |\n" + "|---" * 6 + "|")
    for axis in (None, *usual):
        size, times = usual | ({axis: 10 * usual[axis]} if axis else {}), []
        with tempfile.TemporaryDirectory() as folder:
            for name, own in words.items():
                Path(folder, "run.toml").write_text(
                    f"fitness.builtin = {{ kind = 'rastrigin', length = {size['genes']} }}\n"
                    f"algorithm.population = {size['population']}\n"
                    f"stop.generations = {size['generations'] + (name != 'run')}\nseed = 1"
                )
                times.append(f"{_wall(folder, *own):.1f} s")
        print(
            f"| {f'10× {axis}' if axis else '1,000 × 100, 20 genes'} | {' | '.join(times)} |",
            flush=True,
        )


def start(seeds: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        _wall(folder, "init")
        print(f"--help: {min(_wall(folder, '--help') for _ in range(3)):.2f} s")
        print(f"The run that init writes: {_wall(folder, 'run.toml'):.2f} s")
        for command in ("check", "show", "export", "report", "landscape"):
            print(f"{command}: {_wall(folder, command, 'run.toml'):.2f} s")
        launcher = ("mpirun", "-n", "64")
        print(
            f"That run on 64 ranks: {_wall(folder, 'run.toml', '--fresh', launcher=launcher):.1f} s"
        )
        began = time.perf_counter()
        subprocess.run([*launcher, sys.executable, "-c", "import numpy, mpi4py.MPI"], check=True)
        print(f"64 ranks that only import NumPy and mpi4py: {time.perf_counter() - began:.1f} s")


if __name__ == "__main__":
    main(__doc__, engine, commands, start, seeds=2)
