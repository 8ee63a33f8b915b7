"""Look-ahead fills idle ranks, and leaves no trace in the result."""

import csv
import random

import numpy as np
import pytest
from support import QUICK, kill
from virtual_cluster import Call, VirtualRanks, run_on

import mpiga
from mpiga.fitness.calls import Failure
from mpiga.store.calls import FAILED, SCORED, STOPPED
from mpiga.strategies.read import STRATEGIES
from mpiga.strategies.strategy import Strategy, new_designs
from mpiga.streams import stream

pytestmark = pytest.mark.usefixtures("still_cpu_clock")


def usage(project):
    return mpiga.load(project.output).saved.state.usage


def calls(project):
    return next(mpiga.load(project.output).blocks("calls"))


def keys_of(project):
    return {bytes(key) for key in calls(project)["key"]}


def uneven(task, mean=1.0):
    return Call(mean * random.Random(task.keys.tobytes()).lognormvariate(0, 1))


def is_each_scored_once(project):
    scored = calls(project)["key"][calls(project)["outcome"] == SCORED]
    return len(np.unique(scored, axis=0)) == len(scored)


def test_the_result_is_the_same_on_real_ranks_under_delays_failures_and_a_kill(project, twin):
    fault = "if int(x.sum() * 1e6) % 7 == 0: raise ValueError"
    expected = twin.sphere(fault, stop="generations = 8", fitness="look_ahead = false").run()
    job = project.sphere(fault, stop="generations = 8").start(ranks=4, DELAY=0.03)
    project.wait_for_calls(15)
    kill(job)
    assert "Look-ahead is on" in project.command(ranks=5, DELAY=0.03)
    assert project.outcome() == twin.outcome() and expected.failures
    assert is_each_scored_once(project) and not project.processes()


def test_it_fills_the_wait_for_a_generations_slowest_calls(project, twin):
    generational = {"population": 32, "algorithm": 'kind = "generational"'}
    project.sphere(stop="generations = 8", **generational)
    twin.sphere(stop="generations = 8", fitness="look_ahead = false", **generational)
    with_it, without = (
        run_on(VirtualRanks(16, uneven), folder.run_file).saved.state for folder in (project, twin)
    )
    assert with_it.elapsed < 0.7 * without.elapsed and with_it.usage.guesses_used > 50
    assert project.outcome() == twin.outcome()
    assert "guesses used" in project.command("show", "run.toml")


def test_a_guess_is_invisible_until_the_search_asks_and_survives_a_restart(project, twin):
    """The target is met at once, while spare ranks run ahead and find better designs."""
    start = f"{QUICK}\nstart = [[4.9, 4.9, 4.9, 4.9]]"
    project.sphere(stop="target = 1000", algorithm=start)
    ranks = VirtualRanks(6, lambda task: Call(100) if task.genomes[0, 0] == 4.9 else uneven(task))
    result = run_on(ranks, project.run_file)
    assert result.evaluations == 10 and usage(project).guesses_wasted > 10
    assert np.nanmin(calls(project)["results/fitness"]) < result.best.fitness
    assert len(list(csv.DictReader(project.outcome()["designs"]))) == 10
    project.settings(algorithm=start).run()
    twin.sphere(algorithm=start).run()
    assert project.outcome() == twin.outcome()
    assert usage(project).guesses_used > 5 and is_each_scored_once(project)


def test_guesses_that_hang_hold_no_rank_and_are_not_awaited(project, twin):
    """Whatever the search would not have asked for hangs."""
    twin.sphere(stop="generations = 10", population=6).run()
    real = keys_of(twin)
    ranks = VirtualRanks(4, lambda task: uneven(task) if task.keys.tobytes() in real else Call(1e6))
    result = run_on(ranks, project.sphere(stop="generations = 10", population=6).run_file)
    assert project.outcome() == twin.outcome() and result.saved.state.elapsed < 100
    assert (calls(project)["outcome"] == STOPPED).any()


def test_real_guesses_that_hang_are_killed(project, twin):
    twin.sphere(stop="generations = 6", population=6).run()
    project.write("real.log", "\n".join(twin.calls()))
    fault = "if str(x.tolist()) not in open('real.log').read(): time.sleep(600)"
    project.sphere(fault, stop="generations = 6", population=6).command(ranks=4, DELAY=0.04)
    assert project.outcome() == twin.outcome() and not project.processes()


def test_a_guess_that_fails_is_forgotten(project, twin):
    """Each design fails on its first call, unless it is of the first generation."""
    twin.sphere(stop="generations = 1").run()
    tried = keys_of(twin)

    def script(task):
        is_first = task.keys.tobytes() not in tried
        tried.add(task.keys.tobytes())
        return uneven(task)._replace(failure=Failure("cold") if is_first else None)

    run_on(VirtualRanks(5, script), project.sphere(stop="generations = 5").run_file)
    twin.settings(stop="generations = 5").run()
    assert project.outcome() == twin.outcome()
    assert ((calls(project)["outcome"] == FAILED) & (calls(project)["guess"] == 1)).any()


@pytest.mark.parametrize(
    ("changes", "script", "crowding", "guesses"),
    [
        ({}, uneven, 1, True),
        ({"fitness": "look_ahead = false"}, uneven, 1, False),
        ({}, lambda task: uneven(task, 0.002), 1, False),
        ({"population": 120, "stop": "generations = 2"}, uneven, 1, False),
        ({}, lambda task: uneven(task)._replace(cpu_share=0.25), 4, False),
        ({}, uneven, 4, True),
    ],
    ids=["uneven", "off", "cheap", "many designs", "shared cores", "calls that wait"],
)
def test_it_guesses_only_where_that_can_pay(project, changes, script, crowding, guesses):
    run_on(VirtualRanks(3, script, crowding=crowding), project.sphere(**changes).run_file)
    assert calls(project)["guess"].any() == guesses


def test_it_never_guesses_a_design_that_is_running_in_a_chunk(project):
    model = "def score(x):\n    return (x * x).sum(axis=1)"
    project.write("model.py", model).settings(fitness="vectorized = true", population=24)
    run_on(VirtualRanks(4, uneven), project.run_file)
    assert is_each_scored_once(project)


class Capricious(Strategy):
    """Every digit of every score changes all of its children."""

    def step(self, population, generation):
        rng = stream(population["objectives"].tobytes().hex())
        return (yield new_designs(self.sample(self.population, rng), 0))


def test_it_stands_aside_once_its_guesses_go_unused(project, monkeypatch):
    monkeypatch.setitem(STRATEGIES, "capricious", Capricious)
    project.sphere(stop="generations = 40", algorithm='kind = "capricious"')
    result = run_on(VirtualRanks(8, uneven), project.run_file)
    guesses = calls(project)["guess"].sum()
    assert 100 < guesses <= 20 * 8 + result.evaluations / 10 and not usage(project).guesses_used
