"""Whatever the ranks, the order of arrival, the failures and the restarts, a run is the same."""

import contextlib
import functools
import random
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import REALS, outcome
from virtual_cluster import Call, VirtualRanks, run_on

import mpiga
from mpiga.fitness.calls import UNFINISHED, Failure
from mpiga.store.calls import CHECKED, SCORED

PHASES = {
    "populations": {
        "coarse": {"generations": 2, "fitness": {"parameters": {"shift": 1}}},
        "fine": {"final": True},
    },
    "edges": [{"source": "coarse", "target": "fine"}],
}
RUNS = {
    "default": {},
    "generational": {"algorithm": {"kind": "generational", "population": 8}},
    "several rounds": {"algorithm": {"population": 4, "local_search": {"tries": 2, "rounds": 1}}},
    "noisy": {"fitness": {"noisy": True}},
    "two goals": {"fitness": {"goal": {"cost": "minimize", "size": "maximize"}}},
    "islands": {"islands": {"count": 2, "every": 2}},
    "phases": PHASES,
    "evaluations": {"stop": {"evaluations": 29}},
    "stall": {"stop": {"stall": 2, "generations": 8}},
}


class Killed(BaseException):
    pass


def melts(x):
    return int(abs(x.sum()) * 1e6) % 6 == 0


def score(x, shift=0):
    if melts(x):
        raise ValueError("it melted")
    return {"cost": ((x - shift) ** 2).sum(), "size": x[0]}


def run_settings(name, folder, **policy):
    run = {"algorithm": {"population": 6}, "stop": {"generations": 5}} | RUNS[name]
    fitness = {"function": score, "goal": {"cost": "minimize"}} | run.get("fitness", {}) | policy
    return run | {"seed": 4, "output": Path(folder) / "run.h5", "genome": REALS, "fitness": fitness}


@functools.cache
def unbroken(name):
    with tempfile.TemporaryDirectory() as folder:
        return outcome(mpiga.run(run_settings(name, folder), progress=False))


class Mishaps:
    """A script of calls: uneven lengths, stray kills, failures that pass, and a lasting outage."""

    def __init__(self, seed, spread, chance, outage_after):
        self.random, self.spread, self.chance = random.Random(seed), spread, chance
        self.calls_until_outage = outage_after
        self.have_failed = set()

    def __call__(self, task):
        seconds, draw = 0.2 * self.random.lognormvariate(0, self.spread), self.random.random()
        self.calls_until_outage -= 1
        if self.calls_until_outage < 0:
            return Call(seconds / 10, Failure("no licence"))
        if draw < self.chance:
            return Call(seconds, UNFINISHED)
        key = task.keys.tobytes()
        can_be_mended = key not in self.have_failed and not melts(task.genomes[0])  # by one retry
        if draw < 2 * self.chance and can_be_mended:
            self.have_failed.add(key)
            return Call(seconds, Failure("the node hiccuped"))
        return Call(seconds)


jobs = st.fixed_dictionaries(
    {
        "ranks": st.integers(1, 12),
        "look_ahead": st.booleans(),
        "seed": st.integers(0, 999),
        "spread": st.sampled_from([0, 0.3, 1.5]),
        "chance": st.sampled_from([0, 0.15]),
        "ending": st.sampled_from(["kill", "signal", "time limit", "outage"]),
        "after": st.integers(0, 30),  # calls
    }
)


def run_job(name, folder, job, to_the_end=False):
    ending, after = ("none", 0) if to_the_end else (job["ending"], job["after"])
    script = Mishaps(
        job["seed"], job["spread"], job["chance"], after if ending == "outage" else 1e9
    )
    error = {"kill": Killed(), "signal": mpiga.Interrupted()}.get(ending)
    ranks = VirtualRanks(job["ranks"], script, after if error else 1e9, error)
    expected = {
        "none": (),
        "kill": (Killed,),
        "outage": (mpiga.RunFailed,),
    }.get(ending, (mpiga.Interrupted,))
    with contextlib.suppress(*expected):
        time_limit = 0.1 + after / 10 if ending == "time limit" else None
        run_on(ranks, run_settings(name, folder, look_ahead=job["look_ahead"]), time_limit)
    return ranks.delivered


@pytest.mark.parametrize("name", RUNS)
@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(jobs, min_size=1, max_size=4))
def test_the_result_is_the_same_and_no_call_is_lost_or_repeated(name, still_cpu_clock, history):
    with tempfile.TemporaryDirectory() as folder:
        delivered = [call for job in history[:-1] for call in run_job(name, folder, job)]
        delivered += run_job(name, folder, history[-1], to_the_end=True)
        result = mpiga.load(Path(folder) / "run.h5")
        assert outcome(result) == unbroken(name)
        calls = next(result.blocks("calls"))
    scored, checked = (
        Counter(map(bytes, calls["key"][calls["outcome"] == kind])) for kind in (SCORED, CHECKED)
    )
    assert max(scored.values()) == 1
    successes = Counter(key for key, call in delivered if not call.failure)
    assert scored + checked == successes
