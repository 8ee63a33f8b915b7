"""`mpiga.start`: the user scores the designs, and the run is as any other."""

import pickle
import random
import subprocess
import sys

import numpy as np
import pytest
from support import REALS, outcome, sphere

import mpiga

GOALS = {"cost": "minimize", "size": "maximize"}
NAMED = {
    "genes": {
        "width": {"kind": "real", "low": 1, "high": 2},
        "metal": {"kind": "choice", "values": ["tin", "lead"]},
    }
}


@pytest.fixture
def settings(tmp_path):
    return {
        "seed": 1,
        "output": tmp_path / "told.h5",
        "fitness": {"goal": "minimize"},
        "genome": REALS,
        "algorithm": {"population": 8},
        "stop": {"generations": 4},
    }


def with_function(settings, function):
    fitness = settings["fitness"] | {"function": function}
    output = settings["output"].with_name("called.h5")
    return mpiga.run(settings | {"output": output, "fitness": fitness}, progress=False)


def tell_all(settings, score):
    with mpiga.start(settings) as run:
        while designs := run.ask():
            for design in designs:
                run.tell(design, score(design))
    return mpiga.load(settings["output"])


def unreliable(x):
    lot = int(abs(x[0]) * 1e6) % 12
    failures = [None, False, np.nan, np.inf]
    return failures[lot] if lot < len(failures) else sphere(x)


def two_goals(x):
    return None if x[1] > 3 else {"cost": sphere(x), "size": x[0], "curve": x, "note": "fine"}


def noisy(x, seed):
    return sphere(x) + np.random.default_rng(seed).normal()


CASES = {
    "failures": ({}, unreliable),
    "two goals": ({"fitness": {"goal": GOALS}}, two_goals),
    "named genes": ({"genome": NAMED}, lambda x: x["width"] + (x["metal"] == "tin")),
    "evaluations": ({"stop": {"evaluations": 21}}, unreliable),
    "rounds": ({"algorithm": {"population": 4, "local_search": {"rounds": 1}}}, unreliable),
    "islands": ({"islands": {"count": 2, "every": 1}}, unreliable),
}


@pytest.mark.parametrize("case", CASES)
def test_in_any_order_and_over_many_starts_it_equals_a_run_with_that_function(settings, case):
    changes, function = CASES[case]
    settings |= changes
    lots, told, designs = random.Random(case), [], True
    while designs:
        with mpiga.start(settings) as run:
            while (designs := run.ask()) and lots.random() < 0.7:
                for design in lots.sample(designs, lots.randint(0, len(designs))):
                    run.tell(design, function(design.genome))
                    told.append(design)
    result = mpiga.load(settings["output"])
    assert outcome(result) == outcome(with_function(settings, function))
    assert len(told) == len(set(told)) == result.evaluations


@pytest.mark.parametrize(
    ("fitness", "function", "arguments"),
    [
        ({"noisy": True}, noisy, lambda design: [design.seed]),
        ({"dynamic": True}, lambda x, generation: sphere(x - generation), lambda d: [d.generation]),
        ({"opponents": 2}, lambda x, other: x[0] > other[0], lambda design: [design.opponent]),
        ({"parameters": {"at": 2}}, lambda x, at: sphere(x - at), lambda d: [d.parameters["at"]]),
    ],
)
def test_a_design_has_all_that_a_function_is_told(settings, fitness, function, arguments):
    settings["fitness"] |= fitness
    result = tell_all(settings, lambda design: function(design.genome, *arguments(design)))
    assert outcome(result) == outcome(with_function(settings, function))


def test_an_exception_fails_a_design_as_if_the_function_had_raised_it(settings):
    def function(x):
        if x[0] > 2:
            raise ValueError("too hot")
        return sphere(x)

    def score(design):
        try:
            return function(design.genome)
        except ValueError as error:
            return error

    result = tell_all(settings, score)
    assert result.failures and outcome(result) == outcome(with_function(settings, function))


def test_results_and_failures_survive_a_kill_at_once(project):
    project.sphere().edit("run.toml", 'function = "model.py:score"', "")
    script = """
        import os, mpiga
        run = mpiga.start("run.toml")
        for design, result in zip(run.ask(), [1.5, None, 2.5]):
            run.tell(design, result)
        os.kill(os.getpid(), 9)
    """
    project.write("lab.py", script)
    assert subprocess.run([sys.executable, "lab.py"], cwd=project.folder).returncode == -9
    for _ in range(2):  # from the journal, and then from the checkpoint
        with mpiga.start(project.run_file) as run:
            assert len(run.ask()) == 7
    with mpiga.start(project.run_file) as run:
        for design in run.ask():
            run.tell(design, 9)
    shown = project.show()
    assert (shown["status"], shown["generations"], shown["failures"]) == ("interrupted", 1, 1)
    assert shown["best"]["fitness"] == 1.5
    assert len(project.command("export", "run.toml").splitlines()) == 11
    project.command("report", "run.toml")
    assert "mpiga.start" in project.command(status=2)


def test_a_design_is_told_by_its_key_or_a_copy_in_a_later_start(settings):
    with mpiga.start(settings) as run:
        first, second, *rest = run.ask()
    with mpiga.start(settings) as run:
        run.tell(first.key, 1)
        run.tell(pickle.loads(pickle.dumps(second)), 2)
        assert run.ask() == rest


def test_a_wrong_tell_is_refused_and_changes_nothing(settings):
    with mpiga.start(settings | {"seed": 2, "output": settings["output"].with_stem("x")}) as other:
        foreign = other.ask()[0]
    with mpiga.start(settings) as run:
        scored, failed, waiting, *rest = run.ask()
        run.tell(scored, -1)
        run.tell(failed, None)
        for design, result, message in [
            (scored, -2, "was told already"),
            (failed, -2, "was told already"),
            (foreign, -2, "was not asked for"),
            ("no key", -2, "was not asked for"),
            (waiting.genome, -2, "needs a design that ask gave"),
            (waiting, "-2", "tell the design again"),
            (waiting, {"fitnes": -2}, "tell the design again"),
        ]:
            with pytest.raises(mpiga.BadInput, match=message):
                run.tell(design, result)
        assert run.ask() == [waiting, *rest]
    with pytest.raises(mpiga.BadInput, match="closed"):
        run.tell(waiting, -2)
    result = tell_all(settings, lambda design: sphere(design.genome))
    assert (result.best.fitness, result.failures) == (-1, 1)


def test_a_finished_run_asks_for_nothing_until_its_limit_is_raised(settings):
    settings["stop"] = {"evaluations": 11}
    tell_all(settings, lambda design: unreliable(design.genome))
    assert tell_all(settings, pytest.fail).status == "finished"
    settings["stop"], told = {"evaluations": 30}, []
    result = tell_all(settings, lambda design: told.append(design) or unreliable(design.genome))
    assert len(told) == 19 and outcome(result) == outcome(with_function(settings, unreliable))


def test_a_result_that_comes_after_the_time_is_up_is_kept(settings, monkeypatch):
    with mpiga.start(settings | {"stop": {"time": 999}}) as run:
        early, late, *rest = run.ask()
        run.tell(early, 2)
        with monkeypatch.context() as later:
            later.setattr("mpiga.engine.stopping.out_of_time", lambda *_: True)
            assert run.ask() == []
        run.tell(late, 1)
    assert mpiga.load(settings["output"]).saved.state.ended_by == "time"
    with mpiga.start(settings) as run:
        assert run.ask() == rest


def test_an_error_in_the_users_loop_leaves_the_run_saved_and_free(settings):
    with pytest.raises(ZeroDivisionError):
        tell_all(settings, lambda design: 1 / (design.generation < 2))
    result = mpiga.load(settings["output"])
    assert (result.status, result.generations) == ("interrupted", 2)


def test_a_run_moves_between_telling_and_ranks(project, twin):
    with mpiga.start(project.sphere().run_file) as run:
        for _ in range(13):
            design = run.ask()[-1]
            run.tell(design, sphere(design.genome))
    project.command(ranks=2)
    assert project.outcome() == outcome(twin.sphere().run())
    assert len(project.calls()) == len(twin.calls()) - 13


def test_the_users_own_modules_are_in_place_between_asks(project, monkeypatch):
    project.sphere(fitness='feasible = "rules.py:fits"').write("rules.py", "fits = lambda x: True")
    monkeypatch.syspath_prepend(project.folder)
    monkeypatch.setitem(sys.modules, "rules", rules := __import__("rules"))
    with mpiga.start(project.run_file) as run:
        assert run.ask() and sys.modules["rules"] is rules
    del sys.modules["rules"]
