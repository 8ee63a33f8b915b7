"""`mpiga.start`: the user scores the designs, and the run is as any other."""

import pickle
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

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
    if x[1] > 2:
        return [None, np.nan, {"cost": np.nan}][int(x[1]) - 2]
    return {"cost": sphere(x), "size": x[0], "curve": x, "note": "fine"}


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
    assert "White is idle" not in (project.folder / "run.html").read_text()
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


def test_results_that_come_after_the_time_is_up_still_count(settings, monkeypatch):
    settings["stop"] = {"time": 999}
    with mpiga.start(settings) as run:
        early, *late = run.ask()
        run.tell(early, 2)
        monkeypatch.setattr("mpiga.engine.stopping.out_of_time", lambda _, elapsed: elapsed > 0)
        assert run.ask() == late
    with mpiga.start(settings) as run:
        for design in late:
            run.tell(design, 1)
        assert run.ask() == []
    result = mpiga.load(settings["output"])
    assert (result.saved.state.ended_by, result.evaluations, result.best.fitness) == ("time", 8, 1)


def test_threads_may_tell_at_the_same_time(settings):
    settings["algorithm"] = {"population": 200}
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with mpiga.start(settings) as run, ThreadPoolExecutor(8) as pool:
            while designs := run.ask():
                list(pool.map(lambda design: run.tell(design, sphere(design.genome)), designs))
    finally:
        sys.setswitchinterval(interval)
    result = mpiga.load(settings["output"])
    stored, calls = next(result.blocks("designs")), next(result.blocks("calls"))
    assert np.array_equal(calls["results/fitness"][stored["call"]], stored["results/fitness"])
    assert outcome(result) == outcome(with_function(settings, sphere))


def test_a_run_that_is_left_open_is_closed_by_the_next_start_or_the_scripts_end(project):
    script = """
        import multiprocessing, mpiga
        run = mpiga.start("run.toml")
        run.tell(run.ask()[0], {"fitness": 1, "batch": "A7"})
        with multiprocessing.get_context("fork").Pool(1):
            run = mpiga.start("run.toml")
        run.tell(run.ask()[0], None)
    """
    project.sphere().write("notebook.py", script)
    ended = subprocess.run(
        [sys.executable, "-W", "ignore", "notebook.py"], cwd=project.folder, capture_output=True
    )
    assert (ended.returncode, ended.stderr) == (0, b"") and b"Not saved: batch" in ended.stdout
    shown = project.command("show", "run.toml")
    assert "is waiting for results" in shown and "2 results told" in shown


def test_a_run_in_a_with_block_is_not_taken_over(settings, monkeypatch):
    monkeypatch.setattr("mpiga.store.lock._LINGER", 0.1)
    with mpiga.start(settings), pytest.raises(mpiga.BadInput, match="already running"):
        mpiga.start(settings)


def test_an_edit_is_refused_while_the_first_designs_are_out(settings):
    with mpiga.start(settings) as run:
        designs = run.ask()
    with pytest.raises(mpiga.BadInput, match="seed is 2, but was 1"):
        mpiga.start(settings | {"seed": 2})
    with mpiga.start(settings) as run:
        assert run.ask() == designs


def test_a_run_in_which_all_designs_fail_names_the_cause(settings):
    with pytest.raises(mpiga.RunFailed, match="OSError: no power"):
        tell_all(settings, lambda design: OSError("no power"))


def test_a_change_to_a_designs_parameters_stays_with_it(settings):
    settings["fitness"]["parameters"] = {"loads": [1]}
    with mpiga.start(settings) as run:
        design = run.ask()[0]
        design.parameters["loads"].append(2)
        run.tell(design, 1)
    with mpiga.start(settings) as run:
        assert run.ask()[0].parameters == {"loads": [1]}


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
