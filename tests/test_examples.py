"""Every example keeps the promise: the same run on any ranks, stopped anywhere."""

import shutil

import numpy as np
import pytest
from support import ROOT, outcome

import mpiga
from mpiga.settings.file import read_run_file

# OpenMC is too large to install for the tests.
EXAMPLES = sorted(path for path in ROOT.glob("examples/*/*.toml") if path.parent.name != "shield")
PROGRAMS = {"calculix_beam": "ccx", "ngspice_amplifier": "ngspice"}


def copy_example(name, project):
    if name in PROGRAMS and not shutil.which(PROGRAMS[name]):
        pytest.skip(f"{PROGRAMS[name]} is not installed")
    leave = shutil.ignore_patterns("*.h5", "*.files")
    shutil.copytree(ROOT / "examples" / name, project.folder, dirs_exist_ok=True, ignore=leave)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_an_example_is_the_same_when_stopped_and_resumed_on_ranks(
    project, twin, example, monkeypatch
):
    for each in (project, twin):
        copy_example(example.parent.name, each)
        shutil.copy(example, each.run_file)
    whole = twin.run()
    assert whole.best or whole.front
    monkeypatch.chdir(project.folder)
    for share in (0.2, 0.7):
        stop = {"evaluations": round(share * whole.evaluations)}
        mpiga.run(read_run_file("run.toml").table | {"stop": stop}, progress=False)
    project.command(ranks=3)
    assert project.outcome() == outcome(whole)


def test_the_cantilever_tapers_within_its_limit(project):
    shutil.copytree(ROOT / "examples/cantilever", project.folder, dirs_exist_ok=True)
    result = project.run(fresh=True)
    heights = result.best.genome["height"]
    assert result.best.results["deflection"] <= 5 and heights[0] > heights[-1]
    assert "SOLVER DIVERGED" in result.saved.state.causes[0].detail


def test_calculix_agrees_with_beam_theory(project):
    copy_example("calculix_beam", project)
    best = project.run().best
    root, tip = best.genome["root"], best.genome["tip"]
    x = np.linspace(0, 1000, 2001)
    height, moment = root + (tip - root) * x / 1000, 2000 * (1000 - x)
    deflection = np.trapezoid(moment * (1000 - x) / (210_000 * 20 * height**3 / 12), x)
    surface_stress = (6 * moment / (20 * height**2)).max()
    assert best.results["volume"] == pytest.approx(20 * 1000 * (root + tip) / 2, rel=1e-5)
    assert best.results["deflection"] == pytest.approx(deflection, rel=0.02)
    assert best.results["stress"] == pytest.approx(0.894 * surface_stress, rel=0.05)
    assert best.results["stress"] <= 140 and best.results["deflection"] <= 10 and root > tip


def test_ngspice_agrees_with_circuit_theory(project):
    copy_example("ngspice_amplifier", project)
    best = project.run().best
    collector, emitter, lower = (best.genome[name] for name in ("collector", "emitter", "lower"))
    gains, currents = [], []
    for celsius, supply, beta in [(-40, 10.8, 100), (27, 12, 200), (85, 13.2, 300)]:
        thermal, warming = 8.617e-5 * (celsius + 273.15), (celsius + 273.15) / 300.15
        saturation = 1e-14 * warming**3 * np.exp(1.11 / thermal * (warming - 1))
        bias, source = supply * lower / (220e3 + lower), 220e3 * lower / (220e3 + lower)
        current = 1e-4
        for _ in range(50):
            drop = thermal * np.log(current / saturation)
            current = (bias - drop) / (emitter + (source + emitter) / beta)
        load = 1 / (1 / collector + 1 / 47e3)
        gains.append(load / (emitter * (1 + 1 / beta) + thermal / current))
        currents.append(current + (supply - bias) / 220e3)
    assert best.results["gain"] == pytest.approx(min(gains), rel=0.01)
    assert best.results["current"] == pytest.approx(max(currents), rel=0.01)
    assert best.results["gain"] >= 8 and best.results["swing"] >= 1.5
