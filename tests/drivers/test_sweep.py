"""Sweeps and their statistics, and the measures of a landscape."""

import json
import math

import numpy as np
import pytest
from support import kill, outcome

import mpiga
from mpiga.analysis.comparison import _median, rank_tests
from mpiga.cli.main import main
from mpiga.strategies.takeover import takeover

SWEEP = "evaluations = 14\n[sweep]\nseeds = 2\ngrid.algorithm.population = [4, 6]"
BUILTIN = """
fitness.builtin = {{ kind = "onemax", length = 30 }}
algorithm.population = 20
stop = {{ evaluations = 1500, target = 29 }}
[sweep]
seeds = 8
{}
"""


def printed(capsys, *words):
    assert main([*map(str, words), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_a_killed_sweep_resumes_on_shared_ranks_and_each_run_is_as_it_would_be_alone(project, twin):
    kill(project.sphere(stop=SWEEP).hung(20, ("sweep", "run.toml")))
    project.command("sweep", "run.toml", ranks=8, PAUSE=0.05)
    assert len(project.calls()) == 4 * 14
    spans = []
    for path in project.folder.glob("run.sweep/*/*.h5"):
        result = mpiga.load(path)
        own = {
            "seed": result.settings["seed"],
            "population": result.settings["algorithm"]["population"],
        }
        assert outcome(result) == outcome(
            twin.sphere(stop="evaluations = 14", **own).run(fresh=True)
        )
        spans.append(result.saved.state.usage.jobs[-1])
    assert len(spans) == 4 and not list(project.folder.glob("run.sweep/**/*.files"))
    assert any(one.start < other.start < one.end for one in spans for other in spans)
    assert "So few seeds" in project.edit("run.toml", "seeds = 2", "seeds = 3").command(
        "sweep", "run.toml"
    )
    assert len(project.calls()) == 6 * 14
    assert "past the limits" in project.edit("run.toml", "= 14", "= 9").command(
        "sweep", "run.toml", status=2
    )


def test_a_sweep_stops_at_its_time_limit_or_at_a_broken_fitness(project):
    project.sphere("assert 'BROKEN' not in os.environ", stop=SWEEP)
    assert "with population = 4: no call has succeeded" in project.command(
        "sweep", "run.toml", BROKEN=1, status=1
    )
    project.command("sweep", "run.toml", "--time-limit", "2.5", PAUSE=0.3, ranks=2, status=75)
    project.command("sweep", "run.toml")
    assert len(project.calls()) <= 4 * 14 + 2  # two may have been cut short as they ended


def test_identical_settings_have_no_winner_and_a_baseline_loses(project, capsys):
    project.write(
        "run.toml",
        BUILTIN.format(
            "grid.algorithm.population = [20, 20]\nsettings.random.algorithm.kind = 'random-search'"
        ),
    )
    found = printed(capsys, "sweep", project.run_file)
    assert found["winner"] is None and [test["significant"] for test in found["tests"]] == [
        False,
        True,
        True,
    ]
    first, _, last = found["settings"]
    assert (last["setting"], last["success"]["share"], last["evaluations_to_target"]["median"]) == (
        "random",
        0,
        None,
    )
    needed = [
        1 + (mpiga.load(path).to_pandas()["fitness"] >= 29).idxmax()
        for path in sorted(project.folder.glob(f"run.sweep/{first['folder'].split('/')[-1]}/*.h5"))
    ]
    assert first["success"]["share"] == 1 and first["evaluations_to_target"]["median"] == np.median(
        needed
    )
    assert "does not differ significantly from 2" in project.command("sweep", "run.toml")


def test_fronts_are_compared_by_hypervolume(project, capsys):
    text = BUILTIN.format(
        "settings = { ga.algorithm.kind = 'nsga2', random.algorithm.kind = 'random-search' }"
    )
    project.write("run.toml", text.replace("onemax", "zdt1").replace("1500, target = 29", "400"))
    found = printed(capsys, "sweep", project.run_file)
    assert (found["winner"], found["quality"]) == ("ga", "hypervolume")


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ("", "nothing to compare"),
        ("grid.algorithm.population = 5", "must be a list"),
        (
            "grid.algorithm.populaton = [5]",
            "with populaton = 5: algorithm.populaton is not a setting",
        ),
        ("grid.seed = [5]", "changes seed, but a key must begin"),
        ("target = 30\nsettings.a = {}", "before it reaches sweep.target"),
        ("grid.stop.time = [5]", "stop.time cannot go with sweep"),
        ("grid.fitness.builtin = ['onemax', 'rastrigin']", "changes the goal"),
    ],
)
def test_a_sweep_that_makes_no_sense_is_refused(project, sweep, message, capsys):
    assert main(["sweep", str(project.write("run.toml", BUILTIN.format(sweep)).run_file)]) == 2
    assert message in capsys.readouterr().err and not (project.folder / "run.sweep").exists()


def test_the_statistics_keep_their_error_rates():
    rng = np.random.default_rng(1)
    alarms = [
        any(test["significant"] for test in rank_tests(dict(enumerate(rng.random((4, 10))))))
        for _ in range(300)
    ]
    assert 0 < np.mean(alarms) < 0.07
    covered = [
        own["low"] < math.log(2) < own["high"]
        for own in map(_median, rng.exponential(size=(1000, 15)))
    ]
    assert 0.95 < np.mean(covered) < 0.99


@pytest.mark.parametrize(
    ("builtin", "expected", "within"),
    [
        ('"onemax"', -1, 1e-9),
        ('"royal-road"', -0.18, 0.01),
        ('{ kind = "royal-road", levels = 4 }', -0.18, 0.01),
        (
            '{ kind = "trap", length = 6, order = 6, scores = [18, 9, 7, 6, 6, 5, 20] }',
            0.302,
            0.001,
        ),
    ],
)
def test_published_fitness_distance_correlations(project, capsys, builtin, expected, within):
    project.write("run.toml", f"fitness.builtin = {builtin}\nstop.generations = 1")
    assert printed(capsys, "landscape", project.run_file)["correlations"][
        "fitness"
    ] == pytest.approx(expected, abs=within)
    assert (project.folder / "run.landscape.png").read_bytes().startswith(b"\x89PNG")


def test_a_users_fitness_is_sampled_only_on_request(project, capsys):
    assert "--samples 500" in project.sphere().command("landscape", "run.toml", status=2)
    assert "leads towards the best" in project.command(
        "landscape", "run.toml", "--samples", "60", ranks=2
    )
    found = printed(
        capsys, "landscape", project.run_file, "--optimum", "[0, 0, 0, 0]", "--order", "2"
    )
    assert (
        found["correlations"]["fitness"] < -0.9 and len(project.calls()) == found["designs"] == 60
    )
    assert found["sizes"]["gamblers_ruin"] == math.ceil(50 * math.log(20) * math.sqrt(math.pi))
    assert "another problem" in project.edit("run.toml", "high = 5", "high = 6").command(
        "landscape", "run.toml", status=2
    )


def test_takeover_follows_goldberg_and_debs_law_and_a_narrow_grid_is_slower():
    costs, duel = np.arange(1000.0), {"kind": "tournament", "size": 2}
    for size in (2, 5):
        time = takeover({"population": 500, "selection": duel | {"size": size}}, costs)[1][
            "generations"
        ]
        assert time == pytest.approx(
            (math.log(500) + math.log(math.log(500))) / math.log(size), abs=1.5
        )
    square, narrow = (
        takeover({"population": 256, "selection": duel, "grid": grid, "radius": 1}, costs)[1]
        for grid in ([16, 16], [2, 128])
    )
    assert narrow["generations"] > 2 * square["generations"]
