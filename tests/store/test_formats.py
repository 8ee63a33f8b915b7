"""What any release has saved opens and resumes. Never write the files in checkpoints/ anew."""

import csv
import io
import shutil

import pytest
from support import ROOT

import mpiga
from mpiga.store.calls import SCORED
from mpiga.store.hdf import FORMAT
from mpiga.store.journal import records
from mpiga.store.paths import RunPaths


@pytest.mark.parametrize("status", ["finished", "interrupted"])
@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_released_checkpoint_opens_and_resumes(project, number, status):
    shutil.copytree(ROOT / f"tests/checkpoints/format-{number}", project.folder, dirs_exist_ok=True)
    name, head = f"{status}.toml", project.folder / f"{status}.h5"
    with (project.folder / f"{status}.csv").open() as file:
        saved = list(csv.DictReader(file))

    def exported():
        rows = csv.DictReader(io.StringIO(project.command("export", name)))
        return [{column: row[column] for column in saved[0]} for row in rows]

    assert mpiga.load(head).status == status and exported() == saved
    journalled = sum(
        (own["outcome"] == SCORED).sum() for own in records(RunPaths(head).journals(), "key")
    )
    assert bool(journalled) == (status == "interrupted")
    project.command("report", name)
    result = mpiga.run(project.edit(name, "generations = 6", "generations = 8").folder / name)
    assert (result.status, result.generations) == ("finished", 8)
    rows = exported()
    assert rows[: len(saved)] == saved
    assert (
        len(project.calls()) == sum(not row["failure"] for row in rows[len(saved) :]) - journalled
    )
