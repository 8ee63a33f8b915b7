"""The GA as `mpiga.run` gives it: genomes, limits, feasibility, noise, stops and lineage."""

import itertools
import tomllib

import numpy as np
import pytest
from support import REALS, ROOT, sphere

import mpiga


def test_the_shortest_path_of_the_paper(tmp_path):
    settings = tomllib.loads((ROOT / "run.toml").read_text())
    for seed in range(5):
        result = mpiga.run(settings | {"seed": seed, "output": tmp_path / f"{seed}.h5"})
        assert result.best.fitness == pytest.approx(1 - 2**0.5)


@pytest.mark.parametrize(
    ("builtin", "formula"),
    [
        ({"kind": "onemax", "length": 13}, sum),
        ("rastrigin", lambda x: (x * x + 10 - 10 * np.cos(2 * np.pi * x)).sum()),
        ("shortest-path", lambda x: 1 - np.hypot(1, np.diff([0, *x, 16])).sum() / 16),
    ],
)
def test_built_in_problems(tmp_path, builtin, formula):
    settings = {"fitness": {"builtin": builtin}, "stop": {"generations": 1}}
    first = mpiga.run(settings | {"output": tmp_path / "run.h5"}).generation(0)
    assert first.fitness == pytest.approx([formula(x) for x in first.genomes])


@pytest.mark.parametrize(
    ("genome", "function", "target"),
    [
        ({"kind": "bit", "length": 60}, lambda x: (0 - x).sum(), -60),
        ({"kind": "integer", "length": 6, "low": 0, "high": 200}, lambda x: sphere(x - 77), 0),
        (REALS, sphere, 1e-4),
        ({"kind": "choice", "length": 12, "values": list("abcd")}, lambda x: (x != "c").sum(), 0),
    ],
)
def test_the_defaults_solve_each_kind_of_genome(run, genome, function, target):
    result = run(function, genome, {"target": target, "generations": 150})
    assert result.saved.state.ended_by == "target"
    assert (
        function(result.best.genome) == result.best.fitness <= target < result.history[-2]["best"]
    )


def test_named_genes_arrive_as_plain_values_and_arrays(run):
    genes = {
        "radius": {"kind": "real", "low": 0.5, "high": 20},
        "count": {"kind": "integer", "low": 1, "high": 3},
        "metal": {"kind": "choice", "values": ["lead", "steel"]},
        "thickness": {"kind": "real", "low": [0.5, 1], "high": 5, "step": 0.5, "length": 2},
    }
    seen = []
    best = run(lambda d: seen.append(d) or d["thickness"].sum(), {"genes": genes}).best
    assert [type(value) for value in seen[0].values()] == [float, int, str, np.ndarray]
    assert best.genome["thickness"].tolist() == [0.5, 1]


def test_a_function_that_changes_its_argument_changes_no_design(run):
    assert run(lambda x: (sphere(x), x.fill(0))[0]).history == run(sphere).history


def test_fitness_keeps_the_users_sign_and_elites_keep_the_best(run):
    result = run(lambda x: 7 - sphere(x), goal="maximize")
    bests = [entry["best"] for entry in result.history]
    assert bests == sorted(bests) and bests[-1] == result.best.fitness == pytest.approx(7, abs=0.1)
    last = result.generation(-1).fitness
    assert (last.max(), last.mean()) == pytest.approx((bests[-1], result.history[-1]["mean"]))


def test_the_best_is_of_the_whole_run(run):
    result = run(sphere, algorithm={"elites": 0, "selection": "random", "population": 7})
    assert (
        result.best.fitness == min(e["best"] for e in result.history) < result.history[-1]["best"]
    )


def test_parents_and_operations_are_recorded(run):
    operations = [{"chance": 0.7, "crossover": "uniform"}, {"chance": 0.3, "mutation": "one-gene"}]
    result = run(
        sphere,
        REALS | {"length": 30},
        {"generations": 2},
        {"operations": operations, "population": 2001},
    )
    designs = next(result.blocks("designs"))
    children = designs["generation"] == 1
    genomes, operation = designs["genome"][children], designs["operation"][children]
    first, second = designs["genome"][designs["parents"][children].T]
    assert (operation == 0).mean() == pytest.approx(0.7, abs=0.03)
    assert ((genomes == first) | (genomes == second))[operation == 0].all()
    assert ((genomes != first).sum(axis=1)[operation == 1] == 1).all()


@pytest.mark.parametrize("population", [1, 2, 3, 7])
def test_tiny_populations(run, population):
    assert (
        len(run(sphere, algorithm={"population": population}).generation(-1).genomes) == population
    )


def test_a_small_space_is_exhausted_with_one_call_a_design(run):
    calls = []
    genome, stop = {"kind": "bit", "length": 3}, {"evaluations": 100}
    result = run(lambda x: calls.append(x) or x.sum(), genome, stop, {"population": 50})
    assert len(calls) == result.evaluations == 8
    assert result.saved.state.ended_by == "exhaustion"


def test_stall(run):
    bests = [entry["best"] for entry in run(lambda x: round(sphere(x)), stop={"stall": 4}).history]
    assert len(set(bests[-5:])) == 1 and bests[-6:-5] != bests[-1:]


def test_a_cut_generation_counts_for_the_best_but_not_the_history(run):
    scores = itertools.count(0, -1)
    result = run(lambda x: next(scores), stop={"evaluations": 130}, algorithm={"population": 100})
    assert (result.generations, result.evaluations, result.best.fitness) == (1, 130, -129)


def test_limits_come_before_fitness_and_other_results_are_kept(run):
    def shield(x):
        return {"dose": -x.sum(), "mass": 100 * x[0], "a/b": x[1], "note": "text"}

    best = run(shield, goal={"dose": "minimize"}, limits={"mass": {"max": 200}}).best
    assert 190 < best.results["mass"] <= 200 and best.results["a/b"] == best.genome[1]


def test_with_no_design_within_the_limits_there_is_only_a_nearest(run):
    from mpiga.analysis.summary import as_text

    limits = {"mass": {"max": -10}, "margin": {"min": 0}}
    result = run(
        lambda x: {"dose": x[1], "mass": x[0], "margin": -2},
        stop={"generations": 20, "target": 100},
        goal={"dose": "minimize"},
        limits=limits,
    )
    (nearest,) = result.leaders
    assert result.best is None and result.history[-1]["best"] is None and result.generations == 20
    assert nearest.violation == pytest.approx((nearest.genome[0] + 10) / 10 + 2)
    assert "no design meets the limits" in as_text(result) and "Nearest" in as_text(result)


def test_infeasible_designs_never_reach_the_fitness(run):
    seen = []
    result = run(lambda x: seen.append(x[0]) or sphere(x), feasible=lambda x: x[0] > 4)
    assert min(seen) > 4 and len(seen) == result.evaluations
    assert (
        len(np.unique(result.generation(0).genomes, axis=0))
        == result.settings["algorithm"]["population"]
    )
    with pytest.raises(mpiga.BadInput, match="feasible rejected all"):
        run(sphere, feasible=lambda x: False)


def test_a_seed_depends_on_the_run_and_the_design(run):
    def seeds(seed, population):
        found = {}
        genome = {"kind": "bit", "length": 3}
        run(
            lambda x, seed: found.setdefault(tuple(x), seed),
            genome,
            None,
            {"population": population},
            seed,
        )
        return found

    first = seeds(1, 50)
    assert first == seeds(1, 70) and not {*first.values()} & {*seeds(2, 50).values()}
    assert len({*first.values()}) == 8 and all(s % 2 and 0 < s < 2**31 for s in first.values())


def test_a_lucky_sample_does_not_stay_the_best(run):
    samples = {}

    def noisy(x, seed):
        own = samples.setdefault(x[0], [])
        lucky = x[0] == 9 and not own
        own.append(-20 if lucky else x[0] + np.random.default_rng(seed).normal(0, 0.3))
        return own[-1]

    genome = {"kind": "integer", "length": 1, "low": 0, "high": 9}
    result = run(noisy, genome, {"generations": 15, "target": -5}, noisy=True)
    assert result.generations == 15 and result.best.genome[0] == 0 and len(samples[9]) > 1
    assert result.best.fitness == pytest.approx(np.mean(samples[0]))
    assert (
        result.evaluations
        == sum(map(len, samples.values()))
        == len({*itertools.chain(*samples.values())})
    )


def test_precalculation_skips_only_designs_that_no_tournament_includes(run):
    algorithm = {"elites": 0, "selection": {"kind": "tournament", "size": 2}, "population": 400}
    plain, sparing = (
        run(sphere, REALS, {"generations": 6}, algorithm | {"precalculate": p})
        for p in (False, True)
    )
    assert sparing.saved.state.skipped / 2400 == pytest.approx(np.exp(-2), abs=0.03)
    assert sparing.evaluations < 0.92 * plain.evaluations
    same = (sparing.generation(-1).genomes == plain.generation(-1).genomes).all(axis=1)
    assert same.mean() == pytest.approx(1 - np.exp(-2), abs=0.06)


def test_a_users_own_operators(project):
    project.write(
        "own.py",
        """
        def second(rank, count, rng): return rank.argsort()[1].repeat(count)
        def swap(first, second, rng): return second, first
        def shift(genomes, rng, by=0): return genomes + by
        """,
    )
    algorithm = """
    elites = 0
    selection = "own.py:second"
    operations = [{ crossover = "own.py:swap", mutation = { kind = "own.py:shift", by = 3 } }]
    """
    result = project.sphere(algorithm=algorithm).run()
    first = result.generation(0)
    assert (
        result.generation(1).genomes == np.minimum(5, first.genomes[first.fitness.argsort()[1]] + 3)
    ).all()


def test_a_fixed_gene_does_not_upset_the_default_algorithm(run):
    genome = {"kind": "real", "length": 3, "low": [-5, -5, 2e11], "high": [5, 5, 2e11]}
    assert run(lambda x: sphere(x[:2]), genome).best.fitness < 1e-4
