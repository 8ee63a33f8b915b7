"""When each evaluation is done, on ranks whose calls last a log-normal time."""

import random
import tempfile
import time
from typing import Any

import numpy as np

from benchmarks.savings.methods import settings
from benchmarks.savings.problems import Case, Simulator
from mpiga.table import Array, concat
from tests.virtual_cluster import Call, VirtualRanks, run_on

MEDIAN_CALL = 60  # seconds


def timeline(case: Case, algorithm: dict[str, Any], ranks: int, sigma: float) -> Array:
    """The time by which each evaluation and all before it have ended, on the virtual clock."""
    simulator = Simulator(case._replace(budget=10**9))  # guesses are calls too
    table = settings(simulator, algorithm) | {"stop": {"evaluations": case.budget}}

    def script(task: Any) -> Call:
        return Call(MEDIAN_CALL * random.Random(task.keys.tobytes()).lognormvariate(0, sigma))

    with tempfile.TemporaryDirectory() as folder:
        cluster = VirtualRanks(ranks, script, cpu_time=time.thread_time)
        result = run_on(cluster, table | {"output": f"{folder}/run.h5"})
        calls = result.take("calls", concat(list(result.blocks("designs")))["call"])
    return np.maximum.accumulate(calls["end"]) - calls["start"].min()
