"""Several goals: dominance, NSGA-II, NSGA-III, PAES, weights, and what users read of a front."""

import csv
import itertools

import moocore
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import REALS, outcome

import mpiga
from mpiga.fitness.builtin import PROBLEMS
from mpiga.operators.pareto import crowding, fronts
from mpiga.operators.survival import keep_slots
from mpiga.strategies.nsga3 import reference_directions

KINDS = ["nsga2", "nsga3", "paes"]
GOAL = {"near": "minimize", "far": "maximize"}


def two(x):
    return {"near": (x * x).sum(), "far": -((x - 2) ** 2).sum(), "first": x[0]}


def built_in(tmp_path, problem, stop, **algorithm):
    settings = {"seed": 1, "fitness": {"builtin": problem}, "algorithm": algorithm, "stop": stop}
    return mpiga.run(settings | {"output": tmp_path / "run.h5"}, progress=False)


def points(result):
    return np.array([design.fitness for design in result.front])


@given(st.lists(st.tuples(*[st.integers(0, 3)] * 3, st.sampled_from([0, 0, 1, 2])), min_size=1))
def test_fronts_follow_constrained_domination(designs):
    def beats(one, other):
        if one[3] or other[3]:
            return one[3] < other[3]
        return one != other and all(a <= b for a, b in zip(one, other, strict=True))

    table = np.array(designs, float)
    level = np.unique(fronts({"objectives": table[:, :3], "violation": table[:, 3]}), False, True)[
        1
    ]
    for design, own in zip(designs, level, strict=True):
        above = [
            theirs for other, theirs in zip(designs, level, strict=True) if beats(other, design)
        ]
        assert own == max(above, default=-1) + 1


def test_crowding_divides_by_each_goals_range():
    distance, _ = crowding(np.array([[0, 400, 7], [1, 300, 7], [3, 100, 7], [10, 0, 7]], float))
    assert distance == pytest.approx([np.inf, 0.3 + 0.75, 0.9 + 0.75, np.inf])


@given(st.integers(1, 30), st.integers(0, 30), st.randoms())
def test_survivors_keep_their_slots(slots, children, rng):
    rows = rng.sample(range(slots + children), slots)
    placed = keep_slots(np.isin(np.arange(slots + children), rows), slots)
    assert sorted(placed) == sorted(rows) and all(placed[row] == row for row in rows if row < slots)


@pytest.mark.parametrize(("goals", "most", "count"), [(2, 100, 100), (3, 92, 91), (8, 156, 156)])
def test_reference_directions_are_those_of_the_paper(goals, most, count):
    assert len(np.unique(reference_directions(goals, most).round(9), axis=0)) == count


@pytest.mark.parametrize(
    ("name", "x", "expected"),
    [
        ("sch", [3], [9, 1]),
        ("fon", [0] * 3, [1 - 1 / np.e] * 2),
        ("zdt1", [0.25] + [0] * 29, [0.25, 0.5]),
        ("zdt2", [0.5] + [1] * 29, [0.5, 9.975]),
        ("zdt3", [0.25] + [0] * 29, [0.25, 0.25]),
        ("zdt4", [1] + [1] * 3 + [0] * 6, [1, 2]),
        ("zdt6", [0.25] + [0] * 9, [1 - 1 / np.e, 1 - (1 - 1 / np.e) ** 2]),
        ("dtlz2", [1 / 3, 0] + [0.5] * 9 + [1.5], [3**0.5, 0, 1]),
        ("tnk", [0, 1], [0, 1, -0.1, 0.5]),
    ],
)
def test_problems_by_hand(name, x, expected):
    scores = PROBLEMS[name]().score(np.array([x], float))
    assert np.concatenate(list(scores.values())) == pytest.approx(expected)


@pytest.mark.parametrize(("kind", "least"), [("nsga2", 0.865), ("nsga3", 0.86), ("paes", 0.75)])
def test_each_algorithm_spreads_over_zdt1(tmp_path, kind, least):
    result = built_in(tmp_path, {"kind": "zdt1", "length": 5}, {"evaluations": 5000}, kind=kind)
    assert moocore.hypervolume(points(result), ref=[1.1, 1.1]) > least  # the true front has 0.877
    assert result.best is None and len(result.front) <= 100


def test_many_goals_default_to_nsga3_which_fills_its_directions(tmp_path):
    problem = {"kind": "dtlz2", "goals": 5}
    result = built_in(tmp_path, problem, {"generations": 150}, population=70, brood=1)
    lengths = np.linalg.norm(points(result), axis=1, keepdims=True)
    assert result.settings["algorithm"]["kind"] == "nsga3" and np.median(lengths) < 1.05
    assert ((points(result) / lengths) @ reference_directions(5, 70).T).max(axis=0).mean() > 0.99


def test_tnks_front_is_feasible_and_in_pieces(tmp_path):
    result = built_in(tmp_path, "tnk", {"generations": 30})
    assert all(d.results["wave"] >= 0 and d.results["disc"] <= 0.5 for d in result.front)
    gaps = np.linalg.norm(np.diff(points(result), axis=0), axis=1)
    assert (gaps > 0.15).sum() == 2 and len(result.front) > 90


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("population", [1, 2, 3, 7])
@pytest.mark.parametrize("genome", [REALS, {"kind": "bit", "length": 3}], ids=["real", "bit"])
def test_any_size_with_limits_ties_and_failures(run, kind, population, genome):
    def fitness(x):
        return two(x) if x[1] < 4 else None

    limits, algorithm = {"first": {"min": 1}}, {"kind": kind, "population": population}
    first, again = (
        run(fitness, genome, {"generations": 80}, algorithm, 2, goal=GOAL, limits=limits)
        for _ in "12"
    )
    assert outcome(first) == outcome(again)
    assert first.front and all(design.genome[0] >= 1 for design in first.front)
    assert len({design.id for design in first.front}) == len(first.front) <= population
    for one, other in itertools.permutations(points(first) * [1, -1], 2):
        assert not ((one <= other).all() and (one < other).any())


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("noisy", ["false", "true"])
def test_ranks_look_ahead_and_resuming_change_nothing(project, twin, kind, noisy):
    def write(each, stop):
        each.sphere(
            stop=stop, fitness=f"noisy = {noisy}", algorithm=f'kind = "{kind}"', population=7
        )
        each.edit("model.py", "float((x * x).sum())", '{"a": (x * x).sum(), "b": x.sum()}')
        return each.edit("run.toml", '"minimize"', '{ a = "minimize", b = "maximize" }')

    write(twin, "evaluations = 130").run()
    write(project, "evaluations = 5").run()
    write(project, "evaluations = 24").run()
    write(project, "evaluations = 130").command(ranks=4, DELAY=0.1)
    assert project.outcome() == twin.outcome() and project.show()["usage"]["guesses_used"]


def test_hypervolume_has_a_fixed_reference_and_drives_stall(run):
    genome = {"kind": "integer", "length": 2, "low": -9, "high": 9}
    result = run(two, genome, {"stall": 5}, {"population": 10}, goal=GOAL)
    reference = np.array(result.reference)
    assert (result.generation(0).fitness * [1, -1] < reference * [1, -1]).all()
    volumes = [entry["hypervolume"] for entry in result.history]
    for number, volume in enumerate(volumes):
        scores = result.generation(number).fitness
        assert volume == pytest.approx(
            moocore.hypervolume(scores, ref=reference, maximise=[False, True])
        )
    assert np.argmax(volumes) == len(volumes) - 6 > 0


def test_weights_give_one_answer(run):
    result = run(two, goal=GOAL, weights={"near": 1, "far": 3})
    assert result.front is None and result.best.genome == pytest.approx([1.5] * 3, abs=0.1)
    assert result.best.fitness == pytest.approx(
        result.best.results["near"] - 3 * result.best.results["far"]
    )


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"algorithm": {"kind": "generational"}}, "needs one goal. Use modelled, nsga2"),
        ({"algorithm": {"kind": "paes"}, "weights": {"near": 1, "far": 1}}, "needs several goals"),
        ({"algorithm": {"selection": "roulette"}}, "roulette, which needs one goal"),
        ({"stop": {"target": 1}}, "stop.target needs one goal"),
        ({"weights": {"near": 1}}, "a number for each of: near, far"),
    ],
)
def test_senseless_combinations_are_refused(run, changes, words):
    with pytest.raises(mpiga.BadInput, match=words):
        run(two, goal=GOAL, **changes)


def test_show_and_export_give_the_front(project):
    project.write(
        "run.toml",
        'seed = 1\nfitness.builtin = "fon"\n'
        "algorithm = { population = 9, front = 9 }\nstop.generations = 12",
    )
    assert "9 designs; hypervolume" in project.command()
    shown = project.show()

    def exported(*option):
        rows = csv.DictReader(project.command("export", "run.h5", *option).splitlines())
        return [[float(row["f1"]), float(row["f2"])] for row in rows]

    assert shown["best"] is None and exported("--front") == [d["fitness"] for d in shown["front"]]
    everything = np.array(exported())
    unbeaten = [
        p
        for p in everything.tolist()
        if not ((everything <= p).all(1) & (everything < p).any(1)).any()
    ]
    assert exported("--non-dominated") == unbeaten and len(unbeaten) > 9
