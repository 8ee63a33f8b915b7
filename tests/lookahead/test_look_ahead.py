"""Look-ahead fills idle ranks, and leaves no trace in the result."""

import csv
import random

import numpy as np
import pytest
from support import kill

import mpiga
from mpiga.engine.ledger import SCORED, STOPPED

FAULT = "if int(x.sum() * 1e6) % 7 == 0: raise ValueError"


def usage(project):
    return mpiga.load(project.output).saved.state.usage


def calls(project):
    return next(mpiga.load(project.output).blocks("calls"))


@pytest.mark.parametrize(
    ("stop", "fitness"),
    [
        ("generations = 8", ""),
        ("evaluations = 61", "retries = 0"),
        ("target = 2", ""),
        ("stall = 2", ""),
        ("generations = 6", "noisy = true"),
    ],
)
def test_the_result_is_the_same_under_delays_failures_and_kills(project, twin, stop, fitness):
    expected = twin.sphere(FAULT, stop=stop, fitness=f"{fitness}\nlook_ahead = false").run()
    job = project.sphere(FAULT, stop=stop, fitness=fitness).start(ranks=4, DELAY=0.03)
    project.wait_for_calls(random.Random(stop).randrange(10, 20))
    kill(job)
    assert "guesses used" in project.command(ranks=5, DELAY=0.03)
    assert project.outcome() == twin.outcome() and expected.failures
    scored = calls(project)["key"][calls(project)["outcome"] == SCORED]
    assert len(np.unique(scored, axis=0)) == len(scored)


def test_a_guess_is_invisible_until_the_search_asks_and_survives_a_restart(project, twin):
    """The target is met at once, while spare ranks run ahead and find better designs."""
    slow_start = "if x[0] > 4.5: time.sleep(1.5)"
    start = "start = [[4.9, 4.9, 4.9, 4.9]]"
    project.sphere(slow_start, stop="target = 1000", algorithm=start).command(ranks=6, DELAY=0.015)
    result, made = mpiga.load(project.output), calls(project)
    assert result.evaluations == 10 and usage(project).guesses_wasted > 10
    assert np.nanmin(made["results/fitness"]) < result.best.fitness
    assert len(list(csv.DictReader(project.outcome()["designs"]))) == 10
    project.settings(algorithm=start).run()
    twin.sphere(algorithm=start).run()
    assert project.outcome() == twin.outcome()
    scored = calls(project)["key"][calls(project)["outcome"] == SCORED]
    assert usage(project).guesses_used > 5 and len(np.unique(scored, axis=0)) == len(scored)


def test_guesses_that_hang_hold_no_rank_and_are_not_awaited(project, twin):
    """Whatever the search would not have asked for hangs."""
    twin.sphere(stop="generations = 10", population=6).run()
    project.write("real.log", "\n".join(twin.calls()))
    fault = "if str(x.tolist()) not in open('real.log').read(): time.sleep(600)"
    project.sphere(fault, stop="generations = 10", population=6).command(ranks=4, DELAY=0.04)
    assert project.outcome() == twin.outcome()
    assert (calls(project)["outcome"] == STOPPED).any() and not project.processes()


def test_a_guess_that_fails_is_forgotten(project, twin):
    """Each design fails on its first call, unless it is of the first generation."""
    twin.sphere(stop="generations = 5").run()
    project.write("first.log", "\n".join(twin.calls()[:10]))
    fault = """name = str(x.tolist())
    if name not in open('first.log').read() and not os.path.exists(name):
        open(name, 'w').close()
        raise OSError"""
    project.sphere(fault, stop="generations = 5").command(ranks=5, DELAY=0.03)
    assert project.outcome() == twin.outcome()
    assert ((calls(project)["outcome"] != SCORED) & (calls(project)["guess"] == 1)).any()


@pytest.mark.parametrize(
    ("changes", "variables"),
    [
        ({"fitness": "look_ahead = false"}, {"DELAY": 0.02}),
        ({}, {}),  # cheap calls
        ({"population": 100, "stop": "generations = 2"}, {"DELAY": 0.01}),  # far more than ranks
    ],
)
def test_no_guesses_where_they_cannot_pay(project, changes, variables):
    project.sphere(**changes).command(ranks=3, **variables)
    assert not calls(project)["guess"].any()


def test_no_guesses_on_shared_cores_that_really_compute(project):
    fault = """until = time.thread_time() + random.uniform(0.02, 0.06)
    while time.thread_time() < until: pass"""
    project.sphere(fault, stop="generations = 3").command(ranks=4, prefix=["taskset", "-c", "0"])
    assert not calls(project)["guess"].any()
