"""The real driver and scheduler on a simulated clock, which is charged their CPU time.

It tunes look-ahead in seconds, and shows where rank 0 saturates beyond the ranks that we have.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import numpy as np

import mpiga
from benchmarks import workload
from benchmarks.cases import CASES, Case, calls_for_each_evaluation, ideal_seconds, seconds
from tests.virtual_cluster import Call, VirtualRanks, run_on


def simulate(case: Case, folder: Path) -> tuple[mpiga.Result, float]:
    """The run, and the share of its time in which rank 0 was computing."""
    os.environ["CALL"] = case._replace(mean=0).call  # so that the fitness itself does not sleep
    ranks = VirtualRanks(
        case.ranks,
        lambda task: Call(workload.length(task.genomes[0], case.mean, case.sigma)),
        cpu_time=time.thread_time,
    )
    result = run_on(ranks, case.settings(folder))
    return result, 1 - ranks.waited / result.saved.state.elapsed


def measure(case: Case, seeds: int) -> str:
    figures = []
    for seed in range(1, seeds + 1):
        with tempfile.TemporaryDirectory() as folder:
            result, load = simulate(case._replace(seed=seed), Path(folder))
            gain = ideal_seconds(result, case) / seconds(result)
            busy = result.saved.state.usage.busy
            figures.append((gain, calls_for_each_evaluation(result), busy, load))
    gain, calls, busy, load = np.mean(figures, axis=0)
    return f"{gain:.2f}× | {calls:.2f}× | {busy:.0%} | {load:.0%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=4)
    parser.add_argument("--scale", action="store_true", help="from 256 to 4,096 ranks")
    given = parser.parse_args()
    cases = CASES
    if given.scale:
        cases = {
            f"{ranks:,} ranks, {mean:g} s calls": Case(2 * ranks, 8, ranks, mean)
            for mean in (0.3, 3)
            for ranks in (256, 1024, 4096)
        }
    print("| Case | Faster than ideal | Calls | Ranks busy | Rank 0 busy |\n|---|---|---|---|---|")
    for name, case in cases.items():
        print(f"| {name} | {measure(case, 1 if given.scale else given.seeds)} |", flush=True)


if __name__ == "__main__":
    main()
