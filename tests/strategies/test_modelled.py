"""The modelled search needs few evaluations, stands up to bad results, and keeps the promises."""

import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from support import REALS, WIDE, designs, kill, outcome, sphere
from threadpoolctl import threadpool_limits
from virtual_cluster import Call, VirtualRanks, run_on

import mpiga
from mpiga.errors import BadInput, RunFailed
from mpiga.operators.breeding import RANDOM, UNMODELLED
from mpiga.settings.file import read_run_file
from mpiga.settings.read import read_settings
from mpiga.strategies.modelled import attempts, shares, strategy

UNIT = {"kind": "real", "length": 2, "low": 0, "high": 1}
TWO_GOALS = {"f1": "minimize", "f2": "minimize"}
GENES = {
    "real": {"kind": "real", "low": -2, "high": 3},
    "log": {"kind": "real", "low": 1e-6, "high": 1e3, "scale": "log"},
    "stepped": {"kind": "real", "low": 0, "high": 2, "step": 0.25},
    "integer": {"kind": "integer", "low": -20, "high": 20},
    "bit": {"kind": "bit"},
    "choice": {"kind": "choice", "values": [3, 0, 7, 1]},
    "fixed": {"kind": "real", "low": 1, "high": 1},
}


def zdt1(x):
    distance = 1 + 9 * x[1:].mean()
    return {"f1": x[0], "f2": distance * (1 - math.sqrt(x[0] / distance))}


def operations(result, generations=slice(None)):
    table = designs(result)
    late = np.isin(table["generation"], np.arange(result.generations)[generations])
    return Counter(table["operation"][late].tolist())


def kind_of(genome=REALS, algorithm=None, **fitness):
    fitness = {"function": sphere, "goal": "minimize"} | fitness
    table = {"fitness": fitness, "genome": genome, "algorithm": algorithm, "stop": {"stall": 1}}
    return read_settings(read_run_file(table)).algorithms


# Few evaluations


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_starter_can_is_within_a_ten_thousandth_after_200_evaluations(project, seed):
    project.command("init", ".")
    project.edit("run.toml", "generations = 30", "evaluations = 200")
    best = project.edit("run.toml", "seed = 1", f"seed = {seed}").run().best
    radius = (500 / math.pi) ** (1 / 3)
    assert best.results["volume"] >= 1000
    assert best.results["metal"] == pytest.approx(6 * math.pi * radius**2, rel=1e-4)
    assert best.genome["radius"] == pytest.approx(radius, rel=1e-4)


def test_it_ends_on_the_right_side_of_the_limits_that_hold_it_back(run):
    def score(x):
        return {"cost": sphere(x), "sum": x.sum(), "gap": x[0] - x[1]}

    limits = {"sum": {"min": 8, "max": 20}, "gap": {"min": 2}}
    best = run(score, WIDE, {"evaluations": 160}, goal={"cost": "minimize"}, limits=limits).best
    assert best.results["sum"] >= 8 and best.results["gap"] >= 2
    assert best.fitness == pytest.approx(10, rel=1e-6)


def test_it_heeds_maximised_and_weighted_goals(run):
    def score(x):
        return {"gain": -sphere(x - 1), "cost": sphere(x + 2)}

    goal, weights = {"gain": "maximize", "cost": "minimize"}, {"gain": 2, "cost": 1}
    best = run(score, stop={"evaluations": 80}, goal=goal, weights=weights).best
    assert best.genome == pytest.approx(np.zeros(3), abs=1e-4)


def test_it_finds_a_front_that_is_larger_than_its_population(run):
    genome, stop = UNIT | {"length": 8}, {"evaluations": 300}
    front = run(zdt1, genome, stop, {"population": 20, "front": 50}, goal=TWO_GOALS).front
    first, second = np.array(sorted(design.fitness for design in front)).T
    assert len(front) == 50 and np.diff(np.r_[0, first, 1]).max() < 0.1
    assert np.median(second - (1 - first**0.5)) < 5e-3


def test_one_mechanism_serves_every_kind_of_gene(run):
    def score(d):
        numbers = (d["real"] - 1) ** 2 + math.log10(d["log"]) ** 2 + (d["stepped"] - 1.25) ** 2
        return numbers + (d["integer"] - 7) ** 2 / 100 + d["bit"] + d["choice"] * d["fixed"]

    assert run(score, {"genes": GENES}, {"evaluations": 250}).best.fitness < 1e-6


# Bad results


@pytest.mark.parametrize("bad", [None, math.inf, 1e20])
def test_it_learns_to_stay_out_of_a_region_that_fails_beside_the_optimum(run, bad):
    def score(x):
        return sphere(x - 1) if x.sum() < 2 else bad

    result = run(score, stop={"generations": 20})
    late = designs(result)["genome"][designs(result)["generation"] >= 5]
    assert result.best.fitness < 1 / 3 + 0.01 and (late.sum(axis=1) >= 2).mean() < 0.5


@pytest.mark.parametrize(
    ("score", "enough"),
    [
        (lambda x: np.floor(abs(x - 1)).sum(), 0),
        (lambda x: min(sphere(x - 3), 9.0), 1e-6),
        (lambda x: 10 ** (sphere(x) - 30), 1.001e-30),
        (lambda x: 1e300 * sphere(x), 1e294),
        (lambda x: 1e9 + sphere(x), 1e9 + 1e-3),
    ],
    ids=["steps", "a plateau", "many decades", "huge", "an offset"],
)
def test_awkward_results_do_not_keep_it_from_the_optimum(run, score, enough):
    assert run(score, stop={"evaluations": 300}).best.fitness <= enough


def test_a_leap_to_good_results_is_no_penalty(run):
    def score(design):
        return 1 if design["bit"] else 3e6 - 1e4 * (design["real"] - 1) ** 2

    genome = {"genes": {name: GENES[name] for name in ("bit", "real")}}
    best = run(score, genome, {"evaluations": 60}, goal="maximize").best
    assert best.genome["real"] == pytest.approx(1, abs=1e-4)


def test_declared_noise_is_smoothed_and_the_best_is_well_sampled(run):
    def score(x, seed):
        return sphere(x - 1) + np.random.default_rng(seed).normal()

    result = run(score, stop={"evaluations": 400}, noisy=True)
    assert result.settings["algorithm"]["kind"] == "modelled"
    assert sphere(result.best.genome - 1) < 0.3
    assert (designs(result)["genome"] == result.best.genome).all(axis=1).sum() >= 5


def test_it_never_scores_a_design_that_is_not_feasible(run):
    result = run(sphere, stop={"evaluations": 300}, feasible=lambda x: x[0] + x[1] > 2)
    assert (designs(result)["genome"][:, :2].sum(axis=1) > 2).all()
    assert result.best.fitness < 2.01


def test_it_ends_when_it_has_tried_every_design(run):
    genome = {"kind": "integer", "length": 2, "low": 0, "high": 4}
    result = run(sphere, genome, {"evaluations": 1000})
    assert (result.evaluations, result.best.fitness) == (25, 0)


@settings(max_examples=30)
@given(
    names=st.lists(st.sampled_from(list(GENES)), min_size=1, unique=True).filter(["fixed"].__ne__),
    population=st.sampled_from([1, 2, 5, 12]),
    goals=st.sampled_from([1, 1, 2, 4]),
    is_limited=st.booleans(),
    oddities=st.lists(st.sampled_from([None, 0.0, 1e20, -1e308, 1e308, 1e-310]), max_size=3),
    rarity=st.sampled_from([1, 2, 8]),
)
def test_any_results_give_valid_children_and_lose_no_best_design(
    tmp_path_factory, names, population, goals, is_limited, oddities, rarity
):
    def score(design, seed):
        rng, numbers = np.random.default_rng(seed), np.array(list(design.values()), float)
        results = {f"f{goal}": sphere(numbers - goal) for goal in range(goals)} | {"g": numbers[0]}
        for name in results:
            if oddities and not rng.integers(rarity * len(results)):
                results[name] = oddities[rng.integers(len(oddities))]
        return None if None in results.values() else results

    fitness = {"function": score, "goal": {f"f{goal}": "minimize" for goal in range(goals)}}
    table = {
        "seed": 1,
        "output": tmp_path_factory.mktemp("run") / "run.h5",
        "fitness": fitness | {"limits": {"g": {"min": 1}} if is_limited else None},
        "genome": {"genes": {name: GENES[name] for name in names}},
        "algorithm": {"kind": "modelled", "population": population},
        "stop": {"generations": 8 if population > 2 else 24},
    }
    try:
        result = mpiga.run(table, progress=False)
    except RunFailed:  # every design of a tiny space has failed
        reject()
    genomes = result.genome.unpack(designs(result)["genome"])
    assert (result.genome.snap(genomes.copy()) == genomes).all()
    if goals == 1 and result.best:
        assert result.history[-1]["best"] == result.best.fitness


# Spending evaluations well


def test_once_settled_it_looks_elsewhere(run):
    def score(x):  # it starts in the wide basin, and the deeper one hides behind a ridge
        return min(1 + sphere(x - 0.25), 12 * sphere(x - 0.85))

    start = (0.25 + np.random.default_rng(0).uniform(-0.1, 0.1, (16, 2))).tolist()
    result = run(score, UNIT, {"evaluations": 600}, {"start": start})
    assert result.best.fitness < 1e-6 and operations(result, slice(1, None))[RANDOM] >= 16


def test_the_plain_ga_gains_the_share_that_the_model_loses():
    credit, rng = np.array(shares.FIRST_CREDIT), np.random.default_rng(0)
    elite = {"objectives": np.zeros((12, 1)), "violation": np.zeros(12)}
    quotas = first = shares.quotas(credit, 32, rng)
    for _ in range(8):
        made = np.repeat(list(quotas), list(quotas.values()))
        scores = {"objectives": np.where(made == UNMODELLED, -1.0, 1.0)[:, None]}
        credit = shares.credited(credit, made, scores | {"violation": np.zeros(32)}, elite)
        quotas = shares.quotas(credit, 32, rng)
        assert sum(quotas.values()) == 32
    assert first[UNMODELLED] <= 2 and quotas[UNMODELLED] > 16


@pytest.mark.parametrize("goal", ["minimize", TWO_GOALS], ids=["one goal", "two"])
def test_the_model_rests_in_a_long_run_and_a_resume_is_exact_throughout(
    tmp_path, monkeypatch, goal
):
    monkeypatch.setattr(attempts, "WEARINESS", 100)
    monkeypatch.setattr(strategy, "REMEMBERED", 150)

    def run(name, evaluations):
        function = sphere if goal == "minimize" else lambda x: (sphere(x), sphere(x - 0.1))
        table = {"seed": 1, "fitness": {"function": function, "goal": goal}, "genome": UNIT}
        stop = {"evaluations": evaluations}
        return mpiga.run(table | {"output": tmp_path / name, "stop": stop}, progress=False)

    whole = run("whole.h5", 2000)
    assert operations(whole)[UNMODELLED] > 1000
    for evaluations in (10, 170, 333, 500, 1200):
        run("parts.h5", evaluations)
    assert outcome(run("parts.h5", 2000)) == outcome(whole)


# The promises


def test_the_result_is_the_same_with_any_blas_threads(run):
    outcomes = []
    for threads in (1, 4):
        with threadpool_limits(threads):
            stop = {"generations": 10}
            outcomes.append(outcome(run(lambda x: abs(x).sum(), WIDE | {"length": 12}, stop)))
    assert outcomes[0] == outcomes[1]


def test_the_result_is_the_same_on_ranks_and_through_a_kill(project, twin):
    fault = "if x[0] > 3: raise ValueError"
    whole = twin.sphere(fault, stop="generations = 8", algorithm="").run()
    kill(project.sphere(fault, stop="generations = 8", algorithm="").hung(35, ranks=3))
    assert "algorithm modelled" in project.command(ranks=2, OPENBLAS_NUM_THREADS=2)
    assert project.outcome() == twin.outcome()
    assert len(set(project.calls())) == whole.evaluations - whole.failures
    assert any("solved on the model" in line for line in project.outcome()["designs"])


def test_look_ahead_stands_aside(project):
    rng = np.random.default_rng(0)
    ranks = VirtualRanks(16, lambda task: Call(rng.lognormal()))
    result = run_on(ranks, project.sphere(algorithm="").run_file)
    assert len(ranks.delivered) == result.evaluations


def test_it_serves_islands_and_later_phases(tmp_path):
    fitness = {"function": lambda x: sphere(x - 1), "goal": "minimize"}
    coarse = {"fitness": {"function": lambda x: sphere(x - 1.5)}, "generations": 4}
    phases = {"populations": {"coarse": coarse, "fine": {"final": True}}}
    phases["edges"] = [{"source": "coarse", "target": "fine"}]
    for name, tables in (("islands", {"islands": {"count": 3, "every": 2}}), ("phases", phases)):
        table = {"seed": 1, "fitness": fitness, "genome": REALS, "stop": {"generations": 9}}
        result = mpiga.run(table | tables | {"output": tmp_path / f"{name}.h5"}, progress=False)
        assert result.settings["algorithm"]["kind"] == "modelled" and result.best.fitness < 1e-8


# The default


@pytest.mark.parametrize(
    ("changes", "kind"),
    [
        ({}, "modelled"),
        ({"vectorized": True}, "modelled"),
        ({"goal": TWO_GOALS}, "modelled"),
        ({"genome": {"genes": GENES}}, "modelled"),
        ({"algorithm": {"population": 200, "start": [[0, 0, 0]]}}, "modelled"),
        ({"algorithm": {"front": 30}, "goal": TWO_GOALS}, "modelled"),
        ({"algorithm": {"population": 1000}}, "screened"),
        ({"genome": REALS | {"length": 100}}, "screened"),
        ({"genome": REALS | {"kind": "gray"}}, "screened"),
        ({"genome": {"kind": "permutation", "length": 5}}, "screened"),
        ({"algorithm": {"elites": 1}}, "generational"),
        ({"algorithm": {"selection": "random"}, "goal": TWO_GOALS}, "nsga2"),
        ({"dynamic": True}, "generational"),
    ],
)
def test_the_default_follows_from_the_run_file(changes, kind):
    assert kind_of(**changes) == kind


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"dynamic": True}, "with dynamic or opponents they do not last. Use generational"),
        ({"genome": {"kind": "permutation", "length": 5}}, "all numbers, bits or choices"),
        ({"genome": REALS | {"length": 301}}, "up to 300 numbers, .* not 301"),
    ],
)
def test_what_cannot_be_modelled_is_refused_by_name(changes, words):
    with pytest.raises(BadInput, match=words):
        kind_of(algorithm={"kind": "modelled"}, **changes)


def test_a_run_that_began_with_another_default_keeps_it(project, twin, monkeypatch):
    usual = {"population": 23}  # so that leaving the key out changes nothing
    twin.sphere(algorithm='kind = "screened"', stop="generations = 6", **usual).run()
    with monkeypatch.context() as earlier:
        earlier.setattr("mpiga.strategies.read.default_kind", lambda *_: "screened")
        project.sphere(algorithm="", **usual).run()
    project.settings("generations = 6", algorithm="").edit("run.toml", "population = 10", "").run()
    assert project.outcome() == twin.outcome()


def test_the_user_is_told_when_a_larger_population_would_use_idle_ranks(project):
    advice = "2 designs at a time leave 1 idle; algorithm.population = 3 would use all"
    checked = project.sphere(population=2, algorithm="").command(
        "check", "run.toml", "--ranks", "3"
    )
    assert "Its algorithm is modelled" in checked and advice in " ".join(checked.split())
    assert advice in project.command(ranks=3).splitlines()[0]
    assert "population is 48" in project.command("init", "can", "--ranks", "48")
