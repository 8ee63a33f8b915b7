"""Penalties and limits, and the point from which the hypervolume is measured."""

import json
import sys

import numpy as np
import pytest

from mpiga.cli.main import main
from mpiga.engine.history import History
from mpiga.fitness.goal import read_goal
from mpiga.operators.pareto import beyond, worst_unpenalised

LARGEST = sys.float_info.max
GOAL = {"a": "minimize", "b": "maximize"}
RUN = """
seed = 1
fitness = { function = "model.py:score", goal = { a = "minimize", b = "maximize" } }
genome = { kind = "real", length = 10, low = 0, high = 1 }
algorithm = { kind = "nsga2", population = 24 }
stop = { generations = 30, stall = 5 }
sweep = { seeds = 2, settings.plain = { stop.generations = 2 } }
"""
MODEL = """
def score(x):
    results = {{"a": x[0] + x[1:].sum(), "b": x[0] - 1 - x[1:].sum()}}
    return results | {penalties} if x[-1] > {edge} else results
"""


def history_of(*generations, limits=None, history=None):
    history = history or History(read_goal({"goal": GOAL, "limits": limits}))
    for values in generations:
        population = history.goal.judge(np.array(values, float))
        history.add({"evaluations": len(history)}, population, population["violation"].argmin())
    return history


@pytest.mark.parametrize(
    ("values", "worst"),
    [
        ([1, 2, 1e6], 2),
        ([-7, *[1e20] * 20], -7),
        ([1, 2, 1e6 + 1, 1e6 + 2, 1e6 + 3], 2),
        ([1, 2, 1e17, 3e19, 1e20], 2),
        ([1, 2, 1e6, 1e20, LARGEST], 2),
        ([0, 1e20], 0),
        ([0, 2e6, 3e6], 3e6),
        ([1e-12, 1e-6, 1], 1),
        ([5, 1e5, 1e7, 1e9], 1e9),
        ([1e20, 3e20], 3e20),
    ],
)
def test_penalties_are_told_from_ordinary_values(values, worst):
    assert worst_unpenalised(np.array(values, float)[:, None]) == worst


def test_an_ordinary_reference_is_a_tenth_beyond_the_worst():
    assert beyond(np.array([[0, 5e8], [10, 1e8]])) == pytest.approx([11, 5.4e8])


@pytest.mark.parametrize(
    ("limits", "reference"),
    [
        ({"a": {"max": 20}}, [20, -1]),
        ({"b": {"min": -0.5}}, [11, -0.5]),
        ({"a": {"max": 10}}, [11, -1]),
        ({"a": {"max": 1000}}, [990, -221]),
    ],
)
def test_the_reference_heeds_the_limits(limits, reference):
    designs = [[0, 0], [10, 10], [900, -200], [1e20, -1e20]]
    assert history_of(designs, limits=limits).stored_reference == pytest.approx(reference)


def test_designs_outside_the_limits_count_only_if_they_are_near():
    designs = [[0, 0, 0], [1, 1, 0], [3, -4, 9], [500, -500, 9]]
    history = history_of(designs, limits={"stress": {"max": 1}})
    assert history.stored_reference == pytest.approx([3.3, -4.5])


@pytest.mark.parametrize("penalty", [1e6, 1e20, LARGEST])
def test_generations_of_penalties_alone_do_not_fix_the_reference(penalty):
    before = history_of(*[[[penalty, -penalty]] * 3] * 2)
    json.dumps([before.lines, before.stored_reference], allow_nan=False)
    restored = History(before.goal)
    restored.restore(before.table(), before.stored_reference)
    for history in (before, restored):
        history_of([[0, 0], [10, 10], [penalty, -penalty]], history=history)
        assert history.stored_reference == [11, -1] and history.stalled == 0
        assert history.table()["hypervolume"].tolist() == [0, 0, 21]


def test_a_saved_reference_is_kept():
    saved = history_of([[0, 0], [10, 10]])
    restored = History(saved.goal)
    restored.restore(saved.table(), [1.1e20, -1.1e20])
    assert history_of([[0, 1], [9, 10]], history=restored).stored_reference == [1.1e20, -1.1e20]


@pytest.mark.parametrize(
    ("penalties", "edge"),
    [({"a": 1e20, "b": -1e20}, 0.8), ({"b": -1e6}, 0.2), ({"a": LARGEST, "b": -LARGEST}, 0.2)],
)
def test_a_penalty_does_not_stall_a_run(project, capsys, penalties, edge):
    project.write("model.py", MODEL.format(penalties=penalties, edge=edge))
    result = project.write("run.toml", RUN).run()
    assert result.generations == 30 and np.abs(result.reference).max() < 10
    for command in ("show", "sweep"):
        assert main([command, str(project.run_file), "--json"]) == 0
        shown = json.loads(capsys.readouterr().out, parse_constant=pytest.fail)
    assert 0 < shown["settings"][0]["quality"]["median"] < 100


def test_the_report_draws_a_front_with_a_penalty_in_it(project):
    project.write("model.py", MODEL.format(penalties={"a": LARGEST, "b": 1}, edge=0.5))
    project.write("run.toml", RUN.replace("= 30", "= 2")).run()
    assert main(["report", str(project.output)]) == 0
    assert "designs with a penalty" in (project.folder / "run.html").read_text()
