"""The real run loop and dispatcher on a simulated clock, which is charged their CPU time.

It tunes look-ahead in seconds, and shows where rank 0 saturates beyond the ranks that we have.
"""

import argparse
import heapq
import pickle
import tempfile
import time
from pathlib import Path

import numpy as np

import mpiga
from benchmarks import workload
from benchmarks.cases import CASES, Case, calls_for_each_evaluation, ideal_seconds, seconds
from mpiga.drivers.progress import Progress
from mpiga.engine.evolution import Evolution
from mpiga.engine.record import Record
from mpiga.execution.report import Report, report
from mpiga.fitness.calls import UNFINISHED, Outcome, Task
from mpiga.fitness.goal import Goal
from mpiga.settings.file import read_run_file
from mpiga.settings.read import read_settings
from mpiga.store.paths import RunPaths

MESSAGE = 2e-5  # seconds of rank 0's time to send or receive one, beside pickling


class SimulatedRanks:
    in_rank, crowding, restart = False, 1.0, 0.005

    def __init__(self, case: Case) -> None:
        self.case, self.ranks = case, list(range(case.ranks))
        self.waited = 0.0
        self._offset = 1 - time.thread_time()
        self._ends: list[tuple[float, int]] = []
        self._calls: dict[int, Outcome] = {}
        self._ready = [0.0] * case.ranks

    def now(self) -> float:
        return time.thread_time() + self._offset

    def _set(self, now: float) -> None:
        """What the other ranks would have done costs rank 0 nothing."""
        self._offset = now - time.thread_time()

    def send(self, rank: int, job: Task) -> None:
        pickle.dumps(job)
        now, x = self.now() + MESSAGE, job.genomes[0]
        start = max(now, self._ready[rank])
        end = start + workload.length(x, self.case.mean, self.case.sigma)
        scores = workload.LANDSCAPES[self.case.landscape](x)
        results = scores if isinstance(scores, dict) else {"fitness": scores}
        self._goal = Goal(dict.fromkeys(results, "minimize"), {})
        self._begin(rank, Outcome(1, start, end, 0.0, results, None))
        self._set(now)

    def _begin(self, rank: int, call: Outcome) -> None:
        self._calls[rank] = call
        heapq.heappush(self._ends, (call.end, rank))

    def cancel(self, rank: int) -> None:
        call, end = self._calls[rank], self.now() + 0.01
        if call.start < end < call.end:
            self._begin(rank, call._replace(end=end, results={}, failure=UNFINISHED))
            self._ready[rank] = end + self.restart

    def poll(self, wait: float, promptness: float) -> list[Report]:
        began = self.now()
        now = max(began, min(began + wait, self._ends[0][0] if self._ends else np.inf))
        self.waited += now - began
        messages = []
        while self._ends and self._ends[0][0] <= now:
            end, rank = heapq.heappop(self._ends)
            if rank in self._calls and self._calls[rank].end == end:
                messages.append(pickle.dumps(report(rank, [self._calls.pop(rank)], self._goal)))
        self._set(now + MESSAGE * len(messages))
        return [pickle.loads(message) for message in messages]


def simulate(case: Case, folder: Path) -> tuple[mpiga.Result, float]:
    """The run, and the share of its time in which rank 0 was computing."""
    given = read_run_file(case.settings(folder))
    paths, pool = RunPaths(given.output), SimulatedRanks(case)
    paths.folder.mkdir()
    record = Record(read_settings(given), paths)
    evolution = Evolution(record, pool, Progress(), 0.0, lambda *_: None)
    reason = evolution.run()
    load = 1 - pool.waited / evolution.elapsed
    evolution.finish(reason)
    return mpiga.load(given.output), load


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
