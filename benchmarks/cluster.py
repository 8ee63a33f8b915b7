"""Time to the answer on 64 real ranks, from the first call to the last.

With no argument it runs every part, which takes about half an hour.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import mpiga
from benchmarks import timeline
from benchmarks.cases import CASES, Case, calls_for_each_evaluation, ideal_seconds, seconds
from benchmarks.parts import main
from mpiga.table import concat

_JOB = "import json, sys, mpiga; mpiga.run(json.loads(sys.argv[1]), progress=False)"

NO_GAIN = {
    "Cheap calls (0.1 ms), 2 ranks": Case(128, 150, 2, 1e-4, way="compute"),
    "Equal calls, 16 ranks": Case(34, 25, 16, 0.1, 0.0),
    "Population 1,000 on 4 ranks": Case(1000, 3, 4, 0.012),
    "8 ranks that compute on 2 cores": Case(32, 15, 8, 0.03, way="compute"),
}


def mpirun(ranks: int, case: Case, *arguments: str, python: str = sys.executable) -> str:
    launcher = ["mpirun", "-n", str(ranks)] if ranks else []
    command = [*launcher, python, *arguments]
    return subprocess.check_output(command, env=os.environ | {"CALL": case.call}, text=True)


@contextmanager
def ours(case: Case) -> Iterator[mpiga.Result]:
    with tempfile.TemporaryDirectory() as folder:
        settings = case.settings(Path(folder))
        mpirun(case.ranks, case, "-c", _JOB, json.dumps(settings))
        yield mpiga.load(settings["output"])


def timed(case: Case) -> float:
    with ours(case) as result:
        return seconds(result)


def peer(name: str, case: Case) -> dict[str, float]:
    """One more rank than we have, since `mpi4py.futures` keeps its first for the master."""
    words = ["-m", "mpi4py.futures", "-m", "benchmarks.peers", name, json.dumps(case._asdict())]
    return json.loads(mpirun(case.ranks + 1, case, *words).splitlines()[-1])


def ideal(seeds: int) -> None:
    print("| Case | mpiga | Ideal | Faster | Calls |\n|---|---|---|---|---|")
    for number, (name, case) in enumerate(CASES.items()):
        figures = []
        for seed in range(1, 1 + (seeds if number < 2 else 1)):
            with ours(case._replace(seed=seed)) as result:
                calls = calls_for_each_evaluation(result)
                figures.append((seconds(result), ideal_seconds(result, case), calls))
        took, bound, calls = np.mean(figures, axis=0)
        each = ", ".join(f"{b / t:.2f}" for t, b, _ in figures) if len(figures) > 1 else ""
        gain = f"{bound / took:.2f}×" + (f" ({each})" if each else "")
        print(f"| {name} | {took:.1f} s | {bound:.1f} s | {gain} | {calls:.2f}× |", flush=True)


def peers(seeds: int) -> None:
    case = Case()
    print("| Tool | Time | Against mpiga | Best fitness |\n|---|---|---|---|")
    with ours(case) as on, ours(case._replace(look_ahead=False)) as off:
        assert on.history == off.history
        timeline.draw(off, on, Path("docs/timeline.png"))
        rows = {
            name: {"seconds": seconds(result), "best": result.best.fitness}
            for name, result in (("mpiga", on), ("mpiga, look_ahead = false", off))
        }
    for name, row in (rows | {name: peer(name, case) for name in ("DEAP", "pymoo")}).items():
        ratio = row["seconds"] / rows["mpiga"]["seconds"]
        print(f"| {name} | {row['seconds']:.1f} s | {ratio:.2f}× | {row['best']:.3g} |")


def propulate(seeds: int) -> None:
    """Both with their GA's defaults. Propulate needs NumPy 1, so it gets its own venv."""
    python = os.environ.get("PROPULATE_PYTHON", ".venv/propulate/bin/python")
    if not Path(python).exists():
        subprocess.check_call([sys.executable, "-m", "venv", ".venv/propulate"])
        subprocess.check_call([python, "-m", "pip", "install", "-q", "propulate", "numpy<2"])
    print("| Seed | Fitness to reach | mpiga | Propulate |\n|---|---|---|---|")
    for seed in range(1, seeds + 1):
        case = Case(population=None, generations=40, seed=seed, kind="generational")
        with ours(case) as result, tempfile.TemporaryDirectory() as folder:
            designs = concat(list(result.blocks("designs")))
            calls = result.take("calls", designs["call"])
            # A guess counts from when all before it are scored, since only then is it adopted.
            times = np.maximum.accumulate(calls["end"]) - calls["start"].min()
            words = ["-m", "benchmarks.propulate_peer", str(seed), str(len(times)), folder]
            theirs = json.loads(mpirun(case.ranks, case, *words, python=python).splitlines()[-1])
        curves = [(times, designs["results/fitness"]), np.transpose(theirs)]
        target = max(values.min() for _, values in curves)  # the best that both reach
        first, second = (at[(values <= target).argmax()] for at, values in curves)
        print(f"| {seed} | {target:.3g} | {first:.1f} s | {second:.1f} s |", flush=True)


def overheads(seeds: int) -> None:
    print("| Case | With look-ahead | Without | Ratio |\n|---|---|---|---|")
    for name, case in NO_GAIN.items():
        pairs = [
            [timed(case._replace(look_ahead=on)) for on in (True, False)] for _ in range(seeds)
        ]
        on, off = np.median(pairs, axis=0)
        print(f"| {name} | {on:.2f} s | {off:.2f} s | {on / off:.2f} |", flush=True)
    busy = Case(32, 5, 2, 0.05, 0.0, way="compute")
    gain = timed(busy._replace(ranks=0)) / timed(busy)
    print(f"\n2 ranks against one process, 50 ms of computing a call: {gain:.2f}×")
    empty = Case(2000, 20, 2, 0.0)
    with ours(empty) as result:
        rate = result.evaluations / seconds(result)
    theirs = peer("empty", empty._replace(ranks=1))["rate"]
    print(f"Empty calls a second on 2 ranks: {rate:,.0f}; mpi4py.futures: {theirs:,.0f}")


if __name__ == "__main__":
    main(__doc__, ideal, peers, propulate, overheads, seeds=3)
