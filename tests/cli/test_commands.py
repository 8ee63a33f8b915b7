"""init, check, show and export, and the checkpoint as other programs read it."""

import csv
import json
import shutil
import subprocess
import sys

import h5py
import pytest
from support import kill


@pytest.mark.parametrize("kind", [[], ["--command"]])
def test_what_init_writes_works(project, kind):
    project.command("init", "--ranks", "32", *kind)
    assert "population = 32" in project.run_file.read_text()
    checked = project.command("check", "run.toml", "--ranks", "48")
    for part in ("radius = ", "metal = ", "Calls     about 9", "% of the ranks' time"):
        assert part in checked
    assert not project.output.exists()
    project.edit("run.toml", "generations = 30", "generations = 8")
    assert project.run().best.fitness == pytest.approx(553.6, rel=1e-4)
    assert "exists already" in project.command("init", *kind, status=2)


@pytest.mark.parametrize(
    ("algorithm", "stop", "calls", "idle"),
    [
        ("elites = 0", "generations = 4", 40, 38),
        ("elites = 0", "evaluations = 7", 7, 38),
        ('kind = "steady-state"\nchildren = 2\nbrood = 3', "generations = 11", 70, 25),
    ],
)
def test_check_estimates_any_algorithm(project, algorithm, stop, calls, idle):
    always_new = 'operations = [{ mutation = { kind = "reset", rate = 1 } }]'
    project.sphere(algorithm=f"{algorithm}\n{always_new}", stop=stop)
    checked = project.command("check", "run.toml", "--ranks", "8")
    assert f"about {calls}, " in checked and f" {idle}% of the ranks" in checked


def test_check_shows_why_the_call_failed(project):
    assert "ZeroDivisionError" in project.sphere("1 / 0").command("check", "run.toml", status=1)
    assert "genome.low" in project.edit("run.toml", "-5", "7").command(
        "check", "run.toml", status=2
    )


def test_show_and_export_read_a_live_run_without_the_fitness(project):
    job = project.sphere(stop="generations = 50").start(PAUSE=0.03)
    project.wait_for_calls(50)
    (project.folder / "model.py").unlink()
    shown = project.show()
    assert shown["status"] == "running" and shown["front"] is None
    assert len(shown["history"]) == shown["generations"] > 0
    kill(job)
    shown = project.show()
    rows = list(csv.DictReader(project.command("export", "run.toml").splitlines()))
    best = min(rows, key=lambda row: float(row["fitness"]))
    assert len(rows) == shown["evaluations"]
    assert [float(best[f"x[{n}]"]) for n in range(4)] == shown["best"]["genome"]
    assert "was interrupted" in project.command("show", "run.h5")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["shwo", "run.toml"], "Did you mean show?"),
        (["absent.toml"], "absent.toml cannot be read"),
        (["show", "run.toml"], "has not been run yet"),
        (["show", "model.py"], "is not an mpiga run"),
        (["run.toml", "--time-limit", "soon"], "--time-limit is 'soon'"),
        (["run.toml", "--frsh"], "unrecognized arguments: --frsh"),
    ],
)
def test_a_wrong_command_line(project, words, message):
    assert message in project.sphere().command(*words, status=2)


def test_export_never_writes_over_the_run(project):
    before = project.sphere().run().path.read_bytes()
    project.command("export", "run.toml", "-o", "run.h5", status=2)
    assert project.output.read_bytes() == before


def test_reading_needs_no_mpi(project):
    project.sphere().run()
    script = "import sys, mpiga.cli.main as m; m.main(['show', 'run.h5']); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], cwd=project.folder, text=True)
    assert "h5py" in modules and "mpi4py" not in modules


def test_plain_h5py_reads_a_finished_run(project):
    result = project.sphere().run()
    with h5py.File(project.output) as file:
        last = file["members/id"][file["history/members"][-2] :]
        assert (file["designs/genome"][:][last] == result.generation(-1).genomes).all()
        assert file["designs/results/fitness"][:].min() == file["best/fitness"][0]
        assert json.loads(file["run/settings"][0])["algorithm"]["selection"]["kind"]
        assert "numpy" in json.loads(file["run/versions"][0])
        assert (file.attrs["seed"], file.attrs["mpiga_format"]) == (3, 2)
    if shutil.which("h5dump"):
        assert "DATASET" in subprocess.check_output(["h5dump", project.output], text=True)


def test_a_newer_format_is_refused(project):
    project.sphere().run()
    with h5py.File(project.output, "r+") as file:
        file.attrs["mpiga_format"] = 99
    assert "newer mpiga" in project.command(status=2)


def test_accents_survive_an_ascii_locale_and_a_macs_spelling(project):
    project.write("m.py", "def f(x): return 1").write("s.csv", "x[0]\nble\u0301\n")
    project.write(
        "run.toml",
        """
        fitness = { function = "m.py:f", goal = "minimize" }
        genome = { kind = "choice", length = 1, values = ["blé", "riz"] }
        algorithm = { population = 1, start = "s.csv" }
        stop.generations = 1
        """,
    )
    assert '["blé"]' in project.command(LC_ALL="C", PYTHONUTF8=0, PYTHONCOERCECLOCALE=0)
