"""A Python fitness: what it may return, its folder, and what must never become a score."""

import csv
import math
import os
import signal
import sys
from functools import partial

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import REALS, finish, kill, outcome, sphere

import mpiga
from mpiga.fitness.goal import read_goal
from mpiga.settings.file import read_run_file

TWO_GOALS = {"near": "minimize", "far": "maximize"}


def rows(result):
    return list(csv.DictReader(outcome(result)["designs"]))


@pytest.mark.parametrize("no", [False, np.False_])
def test_false_is_a_failure(run, no):
    result = run(lambda x: no if x[0] > 2 else 1 + sphere(x))
    assert result.failures and 1 <= result.best.fitness < 1.1
    assert result.saved.state.causes[0].cause == "the function returned False"


def test_false_in_a_row_or_a_tuple_is_a_failure_too(run):
    by_row = run(lambda xs: [False if x[0] > 2 else 1 + sphere(x) for x in xs], vectorized=True)
    assert by_row.failures and by_row.best.fitness >= 1
    pair = run(lambda x: (False, False) if x[0] > 2 else (x[0], x[1]), goal=TWO_GOALS)
    assert pair.failures and all(design.genome[0] <= 2 for design in pair.front)


def test_a_named_flag_and_a_lost_game_are_numbers(run):
    flags = run(lambda x: {"fitness": sphere(x), "high": x[0] > 0})
    assert {row["high"] for row in rows(flags)} == {"0.0", "1.0"}
    games = run(lambda x, y: x[0] > y[0], goal="maximize", opponents=2, stop={"generations": 3})
    assert not games.failures


def test_a_vectorized_game_may_return_a_dict_for_each_row(run):
    def play(designs, opponents):
        return [{"won": x[0] > y[0]} for x, y in zip(designs, opponents, strict=True)]

    contest = {"opponents": 2, "stop": {"generations": 3}}
    by_row = run(play, goal={"won": "maximize"}, vectorized=True, **contest)
    assert by_row.history == run(lambda x, y: x[0] > y[0], goal="maximize", **contest).history


class Tensor:
    """As PyTorch's with a gradient, it refuses to become an array."""

    def __init__(self, value):
        self.value = np.asarray(value)

    def __array__(self, *_, **__):
        raise RuntimeError("it requires grad")

    def tolist(self):
        return self.value.tolist()


def test_a_tensor_gives_its_value(run):
    expected = run(sphere).history
    assert run(lambda x: Tensor(sphere(x))).history == expected
    assert run(lambda xs: [Tensor(sphere(x)) for x in xs], vectorized=True).history == expected


@pytest.mark.parametrize(
    ("function", "vectorized"),
    [
        (lambda x: (x[0], x[1]), False),
        (lambda x: x[:2], False),
        (lambda x: (x[:, 0], x[:, 1]), True),
        (lambda x: x[:, :2], True),
    ],
)
def test_a_tuple_follows_the_goals(run, function, vectorized):
    result = run(function, goal=TWO_GOALS, vectorized=vectorized, algorithm={"population": 4})
    assert not result.failures
    assert all((row["near"], row["far"]) == (row["x[0]"], row["x[1]"]) for row in rows(result))


@pytest.mark.parametrize("population", [2, 3, 4, 20])
@pytest.mark.parametrize("function", [lambda x: x[0] + x[1] + x[2], lambda x: x.sum(axis=0)])
def test_designs_by_column_never_give_a_score(run, function, population):
    with pytest.raises(mpiga.RunFailed, match=r"(?i)a row is a design"):
        run(function, vectorized=True, algorithm={"population": population})


def test_goals_by_row_in_a_list_are_refused(run):
    with pytest.raises(mpiga.RunFailed, match="A row is a design"):
        run(lambda x: [x[:, 0], x[:, 1]], goal=TWO_GOALS, vectorized=True)


def test_a_vectorized_function_may_use_mpi_on_its_own(project, twin):
    model = """
    from mpi4py import MPI
    def score(x): return [MPI.COMM_WORLD.allreduce(float((row * row).sum())) for row in x]
    """
    project.write("model.py", model).settings("generations = 2", "vectorized = true")
    project.command(ranks=3)
    assert project.outcome() == outcome(twin.sphere(stop="generations = 2").run())


@pytest.mark.parametrize("vectorized", [False, True])
def test_a_limit_holds_for_each_item_of_an_array(run, vectorized):
    result = run(
        lambda x: {"mass": x.sum(axis=-1), "stress": 6 / x},
        genome=REALS | {"low": 1},
        goal={"mass": "minimize"},
        limits={"stress": {"max": 3}},
        vectorized=vectorized,
        stop={"generations": 40},
    )
    assert result.best.fitness == pytest.approx(6, rel=0.01) and min(result.best.genome) >= 2
    assert result.best.results["stress"] == (6 / result.best.genome).tolist()
    assert all(float(row["stress[2]"]) == 6 / float(row["x[2]"]) for row in rows(result))
    with h5py.File(result.path) as file:
        assert file["designs/results/stress"].shape == (result.evaluations, 3)


@given(st.lists(st.floats(-9, 9), min_size=2, max_size=5), st.sampled_from([None, -2.0, 0.0]))
def test_an_array_is_within_its_limits_only_if_every_item_is(items, low):
    goal = read_goal({"goal": {"a": "minimize"}, "limits": {"b": {"min": low, "max": 3}}})
    results = {"a": np.zeros(1), "b": np.array([[*items, np.nan]])}  # filled up, as it is stored
    within = all((-math.inf if low is None else low) <= item <= 3 for item in items)
    assert (goal.judge(goal.values(results, 1))["violation"][0] == 0) == within


def test_noise_does_not_let_items_on_either_side_of_their_limits_cancel(run):
    def score(x, seed):
        return {"width": x[0], "ends": np.random.default_rng(seed).normal([-x[0], x[0]], 0.01)}

    limits = {"ends": {"min": -1, "max": 1}}
    result = run(score, goal={"width": "maximize"}, limits=limits, noisy=True)
    assert 0.8 < result.best.genome[0] < 1.02


def test_a_missing_item_fails_the_call(run):
    result = run(
        lambda x: {"mass": sphere(x), "stress": [0, np.nan if x[0] > 2 else 1]},
        goal={"mass": "minimize"},
        limits={"stress": {"max": 3}},
    )
    assert [row["failure"] == "stress is NaN" for row in rows(result)] == [
        float(row["x[0]"]) > 2 for row in rows(result)
    ]


def test_arrays_of_any_length_survive_ranks_and_kills_and_texts_are_named(project, twin):
    model = "return {'fitness': x @ x, 'steps': list(x[: int(x[0] % 5)]), 'mode': 'bending'}"
    for copy in (project, twin):
        copy.sphere().edit("model.py", "return float((x * x).sum())", model)
    kill(project.hung(15, ranks=2))
    assert project.command(ranks=3, DELAY=0.02).count("Not saved: mode (") == 1
    assert project.outcome() == outcome(twin.run())
    for row in rows(twin.run()):
        count = int(float(row["x[0]"]) % 5)
        expected = [row[f"x[{n}]"] if n < count else "" for n in range(4)]
        assert [row[f"steps[{n}]"] for n in range(4)] == expected
    project.command("report", "run.toml")


@pytest.mark.parametrize("seed", range(4))
def test_infinity_rules_a_design_out_with_one_call(run, seed):
    calls = []

    def score(x):
        calls.append(x.tobytes())
        distance = sphere(x - 1)
        return distance if distance < 3.5 else math.inf

    result = run(score, seed=seed, stop={"evaluations": 900})
    assert result.best.fitness < 0.01 and result.failures > 5
    assert len(calls) == len(set(calls)) == 900


def test_a_penalty_is_not_simulated_again_after_a_kill(project):
    fault = "if x[0] > 0: open('calls.log', 'a').write(f'{x}\\n'); return float('inf')"
    kill(project.sphere(fault).hung(8))
    assert project.run().evaluations == len(project.calls()) == len(set(project.calls()))


def test_nothing_but_infinity_ends_the_run(run):
    for stop in ({"stall": 3}, {"generations": 2}):
        with pytest.raises(mpiga.RunFailed, match="has a finite score"):
            run(lambda x: math.inf, stop=stop)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_that_the_function_swallows_is_no_score(tmp_path, run, monkeypatch, number):
    def score(x):
        try:
            if os.environ["STRIKE"] and x[0] > 3:
                signal.raise_signal(number)
            return sphere(x)
        except BaseException:
            return 1e9

    settings = {
        "seed": 1,
        "output": tmp_path / "a.h5",
        "genome": REALS,
        "stop": {"generations": 20},
    }
    settings["fitness"] = {"function": score, "goal": "minimize"}
    monkeypatch.setenv("STRIKE", "yes")
    with pytest.raises((KeyboardInterrupt, mpiga.Interrupted)):
        mpiga.run(settings)
    monkeypatch.setenv("STRIKE", "")
    assert outcome(mpiga.run(settings)) == outcome(run(sphere))


def test_feasible_and_operators_run_in_the_run_files_folder(project, twin, monkeypatch):
    rules = """
    LOW = float(open("edge.txt").read())
    def fits(x): return x[0] > LOW and x[1] > float(open("edge.txt").read())
    def step(genomes, rng): return genomes + 0 * len(open("only here").read()) + rng.normal(size=4)
    """
    project.write("rules.py", rules).write("edge.txt", "1").write("only here", "")
    operations = 'operations = [{ mutation = "rules.py:step" }]'
    monkeypatch.chdir(twin.write("edge.txt", "-9").folder)
    result = project.sphere(fitness='feasible = "rules.py:fits"', algorithm=operations).run()
    assert min(float(row[gene]) for row in rows(result) for gene in ("x[0]", "x[1]")) > 1


SOLVER = """
import os, subprocess, tempfile, time
from pathlib import Path

def solve(deck, answer):
    command = f"sleep 0.05; cat {{deck}} > {{answer}}; sleep 0.02"
    subprocess.run(command, shell=True, check=True)
    return float(Path(answer).read_text())

def score(x{more}):
    value = repr(float((x * x).sum()))
    {body}
"""
SHARED = "Path('deck').write_text(value); return solve('deck', 'answer')"


def solver(project, body, more="", fitness=""):
    """A project whose function has this `body`, and `more` parameters after the design."""
    project.write("model.py", SOLVER.format(body=body, more=more))
    return project.settings("generations = 2", fitness, population=6)


@pytest.mark.parametrize(
    "body",
    [
        SHARED,
        "return float(subprocess.check_output(['./solve', value]))",
        "print(value.ljust(30), file=open('old', 'r+'), flush=True); return solve('old', value)",
        "Path('a').write_text(value); time.sleep(0.05); return float(Path('a').read_text())",
        "return float(os.popen(f'echo {value} > a; sleep 0.05; cat a').read())",
        "subprocess.run(['./solve', value]); return float(Path('result').read_text())",
    ],
)
def test_calls_that_overwrite_each_others_files_stop_with_no_score(project, twin, body):
    project.write("solve", "#!/bin/sh\necho $1 > result; sleep 0.05; cat result", executable=True)
    printed = solver(project.write("old", "0"), body).command(ranks=3, status=1)
    assert "a parameter called folder" in printed
    project.command()  # one call at a time is safe, and finds no wrong score saved
    assert project.outcome() == outcome(solver(twin, "return float(value)").run())


@pytest.mark.parametrize(
    "body",
    [
        "open('log', 'a').write(value); open('log'); return float(value) * int(open('1').read())",
        """os.system("sleep 0.02; awk 'BEGIN { exit 2 > 2 }'"); return float(value)""",
        "Path('latest').write_text(value); time.sleep(0.02); return float(value)",
        "import h5py; Path('latest').write_text(value); time.sleep(0.02); return float(value)",
        "Path(value).write_text('1'); os.replace(value, 'b'); open('b'); return float(value)",
        "Path(deck := f'd{os.getpid()}').write_text(value); return solve(deck, deck + '.out')",
        "Path(deck := tempfile.mkdtemp() + '/d').write_text(value); return solve(deck, deck + 'a')",
    ],
)
def test_calls_that_keep_out_of_each_others_way_go_on(project, twin, body):
    solver(project.write("1", "1"), body).command(ranks=3)
    assert project.outcome() == outcome(solver(twin, "return float(value)").run())


@pytest.mark.parametrize(("mode", "status"), [("w", 1), ("a", 0)])
def test_a_program_with_a_file_of_its_own_stops_the_job_unless_it_is_a_log(project, mode, status):
    program = f"""
    import sys, time
    others = open("work").read().split() if "{mode}" == "w" else []  # as if it had come between
    print(sys.argv[1], file=open("work", "{mode}"), flush=True)
    time.sleep(0.05)
    print([*others, sys.argv[1]][0])
    """
    body = f"return float(subprocess.check_output([{sys.executable!r}, '-S', 'solve.py', value]))"
    project.write("solve.py", program).write("work", "0")
    solver(project, body).edit("run.toml", "ions = 2", "ions = 4")
    printed = project.command(ranks=3, status=status)
    assert ("a parameter called folder" in printed) == bool(status)


def test_a_result_is_not_trusted_if_the_call_beside_it_was_killed(project):
    body = (
        "Path('deck').write_text(value); time.sleep(0.3); "
        "os.path.exists('died') or x[0] == 1 or (open('died', 'a'), os._exit(1)); "
        "time.sleep(0.3); return float(Path('deck').read_text())"
    )
    solver(project, body, fitness="retries = 0")
    project.edit("run.toml", "generations = 2", "evaluations = 2")
    project.edit("run.toml", "[stop]", "start = [[1, 0, 0, 0], [2, 0, 0, 0]]\n[stop]")
    project.edit("model.py", "    value =", "    time.sleep(0.1 * x[0])\n    value =")
    project.command(ranks=2)
    assert project.show()["best"]["fitness"] == 1


def test_a_function_that_asks_for_a_folder_runs_in_a_fresh_one(project, twin):
    body = (
        "assert folder == Path.cwd() and sorted(os.listdir()) == ['case', 'in', 'mesh']; "
        "assert Path('mesh').is_symlink() and float(open('in').read()) - x[0] < 1e-12; "
        f"assert x[0] < 2; {SHARED}"
    )
    keys = 'templates.in = "template"\nlink = "mesh"\ncopy = "case"'
    project.write("template", "{{ x[0] }}").write("mesh", "").write("case/a", "")
    finish(solver(project, body, ", folder", keys).start(ranks=3))
    result = project.run()
    assert result.history == solver(twin, "return float(value) if x[0] < 2 else None").run().history
    kept = project.files / "calls" / result.keys(np.array([result.best.id]))[0]
    assert float((kept / "answer").read_text()) == result.best.fitness
    assert len(list(kept.parent.glob("failed-*"))) == result.failures > 0


def test_a_functions_folders_heed_scratch_and_keep(project, tmp_path):
    body = f"assert folder.is_relative_to({str(tmp_path / 'fast')!r}); return float(value)"
    result = solver(project, body, ", folder", f'scratch = "{tmp_path}/fast"\nkeep = "all"').run()
    assert not result.failures and not list((tmp_path / "fast").iterdir())
    assert len(list((project.files / "calls").iterdir())) == result.evaluations


def test_the_keys_of_a_folder_need_the_parameter(project):
    with pytest.raises(mpiga.BadInput, match=r"fitness\.keep needs .* parameter called folder"):
        project.sphere(fitness='keep = "all"').run()


def test_a_folder_that_the_user_gives_stays_theirs(run):
    assert run(lambda x, folder: len(folder), parameters={"folder": "abc"}).best.fitness == 3
    assert run(lambda x, folder="ab": len(folder)).best.fitness == 2


def test_annotations_may_name_what_only_a_type_checker_has(project):
    model = "def score(x: Design, seed: Seed) -> Cost:\n    return seed % 2 + (x * x).sum()"
    assert project.write("model.py", model).settings().run().best.fitness > 1


def test_a_functions_own_processes_inherit_its_globals(project):
    model = """
        import multiprocessing
        design = [0]

        def square(gene):
            return design[gene] ** 2

        def score(x):
            global design
            design = x
            with multiprocessing.Pool(1) as pool:
                return sum(pool.map(square, range(4)))
    """
    result = project.write("model.py", model).settings(stop="evaluations = 3").run()
    assert result.best.fitness == pytest.approx((result.best.genome**2).sum())


def test_a_parameter_may_wrap_the_users_own_function(project, monkeypatch):
    project.write("shapes.py", "def scaled(x, by): return by * (x * x).sum()")
    project.write("model.py", "def score(x, shape): return shape(x)").settings()
    monkeypatch.syspath_prepend(project.folder)
    monkeypatch.chdir(project.folder)
    table = read_run_file("run.toml").table
    table["fitness"]["parameters"] = {"shape": partial(__import__("shapes").scaled, by=2)}
    best = mpiga.run(table, progress=False).best
    assert best.fitness == pytest.approx(2 * (best.genome**2).sum())
