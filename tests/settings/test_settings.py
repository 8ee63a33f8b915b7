"""A run file's mistakes are named. One as people really save it is read."""

import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT

import mpiga
from mpiga.options import seconds
from mpiga.settings.file import read_run_file
from mpiga.settings.read import read_settings


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("seed", "sead", "run.toml: sead is not a setting. Did you mean seed?"),
        ('goal = "minimize"', "", "fitness.goal is missing"),
        ('"minimize"', '"minimise"', "Did you mean minimize?"),
        ('"real"', '"float"', "genome.kind is 'float', which is not known"),
        ("low = -5", "low = 6", "genome.low is 6, which is above high"),
        ("low = -5", "low = [1, 2]", "genome.low has 2 values, but length is 4"),
        ("low = -5", "low = nan", "genome.low is nan"),
        ("length = 4", 'length = "4"', "genome.length is '4', but must be a whole number"),
        ("population = 10", "population = 1e12", "the limit is 10,000,000"),
        ("population = 10", "population = 0", "algorithm.population is 0"),
        ("population = 10", "population = 3\nelites = 3", "no room for children"),
        ("population = 10", 'selection = "tournement"', "Did you mean tournament?"),
        ("population = 10", 'selection = { kind = "tournament", sise = 3 }', "selection.sise"),
        ("population = 10", "operations = [{ chance = 0.5 }]", "add up to 0.5"),
        ("population = 10", 'operations = [{ mutation = "bit-flip" }]', "needs bit genes"),
        ("generations = 4", "", "stop needs at least one of"),
        ("generations = 4", 'time = "soon"', "stop.time is 'soon'"),
        ("model.py", "absent.py", "fitness.function names absent.py"),
        ("[genome]", 'command = "x"\n[genome]', "has both function and command"),
        ("[genome]", "[genome", "not valid TOML: .* line 7"),
    ],
)
def test_a_mistake_is_named(project, old, new, words):
    with pytest.raises(mpiga.BadInput, match=words):
        project.sphere(algorithm="").edit("run.toml", old, new).run()
    assert sorted(path.name for path in project.folder.iterdir()) == ["model.py", "run.toml"]


VALUES = st.recursive(
    st.one_of(
        st.booleans(),
        st.sampled_from([-1, 0, 1, 3, 10**20, 0.5, float("inf"), "", "a", "a:b", "real"]),
    ),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["kind", "a"]), inner, max_size=2)
    ),
    max_leaves=4,
)
KEYS = {
    "fitness": "builtin goal limits feasible noisy timeout retries cores command outputs",
    "algorithm": "kind population elites selection operations start precalculate",
    "genome": "kind length low genes",
    "stop": "generations target time",
}


@pytest.mark.parametrize(("table", "key"), [(t, key) for t in KEYS for key in KEYS[t].split()])
@given(value=VALUES)
def test_any_value_is_read_or_refused_in_words(table, key, value):
    settings = tomllib.loads((ROOT / "run.toml").read_text())
    if key != "builtin":
        settings["fitness"] = {"command": "true {{ x }}", "goal": "minimize"}
        settings["genome"] = {"kind": "real", "length": 2, "low": 0, "high": 1}
    settings[table][key] = value
    try:
        assert read_settings(read_run_file(settings)).graph.final.strategy.population >= 1
    except mpiga.BadInput as error:
        assert table in str(error) or key in str(error)


def test_a_windows_run_file_is_read_as_usual(project, twin):
    text = twin.sphere().run_file.read_text()
    project.sphere().write("run.toml", ("\ufeff" + text.replace("\n", "\r\n")).encode())
    assert project.run().history == twin.run().history


def test_paths_start_at_the_run_file(project, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    project.sphere().edit("run.toml", "seed = 3", 'seed = 3\noutput = "out/a.h5"')
    assert mpiga.run("project/run.toml").path == project.folder / "out/a.h5"
    assert mpiga.load("project/run.toml").evaluations == len(project.calls())


def test_a_function_in_a_package(project):
    project.write("pack/__init__.py", "").write("pack/part.py", "def f(x): return 1")
    assert (
        project.settings().edit("run.toml", "model.py:score", "pack.part:f").run().best.fitness == 1
    )


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (90, 90),
        ("90s", 90),
        ("10m", 600),
        ("1h30m", 5400),
        ("01:30:00", 5400),
        ("1-00:00:01", 86401),
    ],
)
def test_durations(text, value):
    assert seconds(text, "here") == value
