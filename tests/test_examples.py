"""Every example keeps the promise: the same run on any ranks, stopped anywhere."""

import shutil

import pytest
from support import ROOT, outcome

import mpiga
from mpiga.settings.file import read_given

# OpenMC is too large to install for the tests.
EXAMPLES = sorted(path for path in ROOT.glob("examples/*/*.toml") if path.parent.name != "shield")


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_an_example_is_the_same_when_stopped_and_resumed_on_ranks(
    project, twin, example, monkeypatch
):
    for each in (project, twin):
        leave = shutil.ignore_patterns("*.h5", "*.files")
        shutil.copytree(example.parent, each.folder, dirs_exist_ok=True, ignore=leave)
        shutil.copy(example, each.run_file)
    whole = twin.run()
    assert whole.best or whole.front
    monkeypatch.chdir(project.folder)
    for share in (0.2, 0.7):
        stop = {"evaluations": round(share * whole.evaluations)}
        mpiga.run(read_given("run.toml").table | {"stop": stop}, progress=False)
    project.command(ranks=3)
    assert project.outcome() == outcome(whole)


def test_the_cantilever_tapers_within_its_limit(project):
    shutil.copytree(ROOT / "examples/cantilever", project.folder, dirs_exist_ok=True)
    result = project.run(fresh=True)
    heights = result.best.genome["height"]
    assert result.best.results["deflection"] <= 5 and heights[0] > heights[-1]
    assert "SOLVER DIVERGED" in result.saved.state["causes"][0]["detail"]
