"""Files that are torn, damaged, missing, foreign or cannot be written."""

import json
import os
import random
import shutil
import subprocess
import threading
import time

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import kill, outcome

import mpiga
from mpiga.store import lock
from mpiga.store.journal import Journal, replay
from mpiga.store.paths import RunPaths

BIG = 'seed = 1\nfitness.builtin = "rastrigin"\nalgorithm.population = 40\nstop.generations = 12'


class Killed(BaseException):
    pass


@pytest.fixture
def eager(monkeypatch):
    """A checkpoint at every generation, and a part at every other."""
    monkeypatch.setattr("mpiga.drivers.chores.Chores.do_if_due", lambda self: self._run.save())
    monkeypatch.setattr("mpiga.store.checkpoint.SMALL", 10_000)


def die_at(monkeypatch, step):
    """Leave the files as a kill would at the given write, rename or removal."""
    count = 0

    def counting(function):
        def call(*arguments, **options):
            nonlocal count
            if threading.current_thread() is threading.main_thread():
                count += 1
                if (
                    count >= step
                    and "status" not in str(arguments)
                    and "lock" not in str(arguments)
                ):
                    raise Killed
            return function(*arguments, **options)

        return call

    for name in ("fsync", "replace", "unlink"):
        monkeypatch.setattr(os, name, counting(getattr(os, name)))


@pytest.fixture
def broken_off(project, eager, monkeypatch):
    with monkeypatch.context() as dying, pytest.raises(Killed):
        die_at(dying, 90)
        project.write("run.toml", BIG).run()
    assert (project.files / "part-00001.h5").exists()
    return project


def test_death_at_any_step_of_saving_or_packing(projects, twin, eager, monkeypatch):
    settings = BIG.replace("= 12", "= 3")
    expected = outcome(twin.write("run.toml", settings).run())
    for step in range(1, 1000):
        project = projects(str(step)).write("run.toml", settings)
        with monkeypatch.context() as dying:
            die_at(dying, step)
            try:
                project.run()
                break
            except Killed:
                pass
        result = project.run()
        assert outcome(result) == expected
        assert result.saved.rows("calls") == result.evaluations
        assert not project.files.exists()
    assert 30 < step < 999


@given(st.lists(st.integers(1, 5), min_size=1, max_size=6), st.data())
def test_a_journal_cut_anywhere_gives_its_whole_records(tmp_path_factory, sizes, data):
    journal, ends = Journal(tmp_path_factory.mktemp("journal") / "file"), []
    for count in sizes:
        journal.append({"key": np.ones((count, 16), np.uint8), "results/é": np.arange(count) / 3})
        ends.append(journal.path.stat().st_size)
    journal.close()
    cut = data.draw(st.integers(0, ends[-1]))
    os.truncate(journal.path, cut)
    found = [record["results/é"].tolist() for record in replay(journal.path)]
    assert found == [
        [n / 3 for n in range(s)] for s, end in zip(sizes, ends, strict=True) if end <= cut
    ]


def test_a_damaged_journal_record_costs_that_call_alone(project, twin):
    kill(project.sphere().hung(6))
    (journal,) = project.files.glob("journal-*")
    data = bytearray(journal.read_bytes())
    data[len(data) // 2 + 40] ^= 1
    journal.write_bytes(data)
    assert "journal is damaged in 1 place" in project.command()
    twin.sphere().run()
    assert project.outcome() == twin.outcome()
    assert len(project.calls()) == len(twin.calls()) + 1


@pytest.mark.parametrize("name", ["run.files/part-00001.h5", "run.h5"])
@pytest.mark.parametrize("harm", ["missing", "cut short", "zeroed", "one bit"])
def test_a_harmed_file_is_named_and_nothing_is_touched(broken_off, name, harm):
    path = broken_off.folder / name
    data = bytearray(path.read_bytes())
    with h5py.File(path) as file:
        place = file[
            "designs/genome" if "part" in name else "state/population/genome"
        ].id.get_offset()
    data[place : place + 8] = {"zeroed": bytes(8), "one bit": bytes([data[place] ^ 1]) * 8}.get(
        harm, b""
    )
    path.write_bytes(data)
    if harm == "missing":
        path.unlink()
    before = {each: each.read_bytes() for each in broken_off.folder.rglob("*.h5")}
    with pytest.raises(mpiga.RunFailed, match=rf"{path.name} is (missing|damaged)"):
        broken_off.run()
    assert {each: each.read_bytes() for each in broken_off.folder.rglob("*.h5")} == before
    assert broken_off.run(fresh=True).status == "finished"


def test_no_flipped_byte_gives_a_wrong_result(project):
    project.write("run.toml", BIG.replace("= 12", "= 2").replace("40", "4"))
    expected, data = outcome(project.run()), project.output.read_bytes()
    noticed = 0
    for place in random.Random(0).sample(range(len(data)), 60):
        project.output.write_bytes(data[:place] + bytes([data[place] ^ 0x55]) + data[place + 1 :])
        try:
            assert project.outcome() == expected
        except mpiga.MpigaError as error:
            noticed += "run.h5" in str(error)
    assert noticed > 10


def test_a_part_of_another_run_is_not_taken_for_ours(broken_off):
    shutil.copy(broken_off.files / "part-00001.h5", broken_off.files / "part-00002.h5")
    with pytest.raises(mpiga.RunFailed, match=r"part-00002\.h5 is damaged"):
        broken_off.run()


def test_a_reader_follows_the_parts_into_the_packed_file(broken_off):
    earlier = mpiga.load(broken_off.output)
    assert 0 < earlier.generations < 12
    finished = broken_off.run()
    assert (earlier.generation(0).genomes == finished.generation(0).genomes).all()


@pytest.mark.parametrize("fresh", [False, True])
@pytest.mark.parametrize("kind", ["text", "hdf5", "empty"])
def test_an_output_that_is_not_a_run_is_refused_untouched(project, kind, fresh):
    project.sphere().write("run.h5", "my thesis" if kind == "text" else "")
    if kind == "hdf5":
        with h5py.File(project.output, "w") as file:
            file["mesh"] = [1, 2]
    before = project.output.read_bytes()
    with pytest.raises(mpiga.BadInput, match="is not an mpiga run"):
        project.run(fresh=fresh)
    assert project.output.read_bytes() == before and not project.files.exists()


@pytest.fixture
def small_disk(project):
    mount = ["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", project.folder]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount a file system")
    yield project
    subprocess.run(["umount", "--lazy", project.folder], check=True)


@pytest.mark.parametrize("room", [20_000, 100_000, 300_000])
def test_a_full_disk_is_named_and_the_run_resumes(small_disk, twin, room):
    project = small_disk.write("run.toml", BIG.replace("= 12", "= 60"))
    project.write("ballast", bytes(shutil.disk_usage(project.folder).free - room))
    printed = project.command(status=1)
    assert "the disk that holds" in printed and "Traceback" not in printed
    (project.folder / "ballast").unlink()
    assert outcome(project.run()) == outcome(
        twin.write("run.toml", BIG.replace("= 12", "= 60")).run()
    )


def test_a_simulator_that_fills_the_disk_has_not_failed(small_disk):
    small_disk.write(
        "run.toml",
        """
        fitness.command = "head -c $SIZE /dev/zero > big && echo {{ x[0] }}"
        fitness.goal = "minimize"
        genome = { kind = "bit", length = 9 }
        stop.evaluations = 3
        """,
    )
    assert "the disk that holds" in small_disk.command(status=1, SIZE=5_000_000)
    small_disk.command(SIZE=5)
    assert small_disk.show()["failures"] == 0


@pytest.mark.parametrize("alive", [True, False])
def test_a_job_on_a_node_that_flock_does_not_reach(project, monkeypatch, alive):
    monkeypatch.setattr(lock, "PULSE", 0.2)
    paths, done = RunPaths(project.sphere().output), threading.Event()

    def beat():
        status = {"state": "running", "host": "node7", "process": 1, "at": time.time()}
        project.write("run.files/beat", json.dumps(status))
        (paths.folder / "beat").replace(paths.status)

    def keep_beating():
        while alive and not done.wait(0.05):
            beat()

    beat()
    paths.lock.touch()
    other = threading.Thread(target=keep_beating)
    other.start()
    try:
        assert lock.is_running(paths)
        if alive:
            with pytest.raises(mpiga.BadInput, match=r"already running .* on node7"):
                project.run()
        else:
            assert project.run().status == "finished"
    finally:
        done.set()
        other.join()
