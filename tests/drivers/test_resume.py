"""Kills, signals, raised limits and moved folders: the run is as if nothing had happened."""

import random
import shutil
import signal
import time

import h5py
import numpy as np
import pytest
from support import finish, kill, outcome, wait_until

import mpiga
from mpiga.store import checkpoint
from mpiga.store.calls import SCORED


@pytest.mark.parametrize("seed", [1, 2])
def test_kill_9_at_random_moments_on_changing_ranks(project, twin, seed):
    rng = random.Random(seed)
    for each in (project, twin):
        each.sphere(stop="generations = 16", population=12, fitness="look_ahead = false")
    twin.run()
    in_flight = 0
    for _ in range(4):
        ranks = rng.choice([0, 2, 3, 4])
        job = project.start(ranks=ranks, DELAY=0.01)
        project.wait_for_calls(len(project.calls()) + rng.randrange(1, 30))
        time.sleep(rng.random() * 0.02)
        kill(job)
        in_flight += max(1, ranks)  # a call may end between its log line and its journal record
        assert mpiga.load(project.output).status == "interrupted"
    project.command(ranks=3)
    assert project.outcome() == twin.outcome()
    assert set(project.calls()) == set(twin.calls())
    assert len(project.calls()) - len(twin.calls()) <= in_flight
    assert mpiga.load(project.output).saved.rows("calls") == len(twin.calls())


def test_seven_of_ten_calls_leave_three(project):
    kill(project.sphere(stop="generations = 1").hung(7))
    assert len(project.calls()) == 7
    project.command(ranks=2)
    assert len(project.calls()) == len(set(project.calls())) == 10


@pytest.mark.parametrize(
    "stops",
    [
        ["generations = 5", "generations = 10"],
        ["generations = 4", "generations = 6", "generations = 8"],
        ["evaluations = 3", "evaluations = 10", "evaluations = 33", "evaluations = 34"],
        ["evaluations = 27", "generations = 6"],
        ["stall = 1", "stall = 3"],
        ["target = 8", "target = 1"],
    ],
    ids=", ".join,
)
@pytest.mark.parametrize("fitness", ["", "noisy = true"])
def test_raised_limits_go_on_exactly(project, twin, stops, fitness):
    project.sphere()
    for stop in stops:
        project.settings(stop, fitness).run()
    twin.sphere(stop=stops[-1], fitness=fitness).run()
    assert project.outcome() == twin.outcome()
    assert project.calls() == twin.calls()


def test_a_finished_run_is_printed_and_left_as_it_is(project):
    project.sphere().run()
    before, calls = project.output.read_bytes(), project.calls()
    assert "finished" in project.command(ranks=2)
    assert (project.output.read_bytes(), project.calls()) == (before, calls)
    assert project.settings("generations = 2").run().generations == 4


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGUSR1])
@pytest.mark.parametrize("whom", ["the first process", "every process"])
def test_a_signal_stops_the_job_with_all_saved(project, twin, number, whom):
    job = project.sphere(fitness="retries = 0").hung(13)
    kill(job, number) if whom == "every process" else job.send_signal(number)
    assert f"stopped by {number.name}" in finish(job, 75)
    assert not project.processes()
    assert project.show()["status"] == "interrupted"
    project.run()
    twin.sphere().run()
    assert project.outcome() == twin.outcome()
    assert project.calls() == twin.calls()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1, signal.SIGKILL])
def test_a_signal_to_mpirun_leaves_no_process_and_no_failure(project, twin, number):
    job = project.sphere(fitness="retries = 0").hung(13, ranks=3)
    job.send_signal(number)
    job.communicate(timeout=60)
    assert job.returncode == 75 or number != signal.SIGUSR1
    project.command()  # at once: ranks that linger must not turn it away
    wait_until(lambda: not project.processes())
    twin.sphere().run()
    assert project.outcome() == twin.outcome()


def test_the_time_limit_starts_no_call_that_would_be_cut(project, twin):
    project.sphere()
    assert "time limit" in project.command("run.toml", "--time-limit", "4s", status=75, PAUSE=0.5)
    assert 0 < len(project.calls()) < 8
    assert next(mpiga.load(project.output).blocks("calls"))["outcome"].max() == SCORED
    project.run()
    twin.sphere().run()
    assert project.outcome() == twin.outcome() and project.calls() == twin.calls()


def test_stop_time_counts_all_starts_and_keeps_what_was_scored(project):
    project.sphere("time.sleep(0.05)", stop="time = 0.3", population=50)
    first = project.run()
    assert (first.status, first.generations) == ("finished", 0)
    assert 0 < first.evaluations < 50 and first.best
    assert project.settings("time = 0.2", population=50).run().evaluations == first.evaluations


def test_a_second_job_is_refused_while_the_first_lives(project):
    job = project.sphere().hung(12)
    assert project.show()["status"] == "running"
    assert "another job is already running" in project.command("run.toml", "--fresh", status=2)
    kill(job)
    assert project.run().status == "finished"


def test_a_moved_or_copied_folder_resumes(project, projects, twin):
    kill(project.sphere().hung(25))
    copy = projects("else where")
    shutil.copytree(project.folder, copy.folder, dirs_exist_ok=True)
    shutil.rmtree(project.folder)
    copy.run()
    twin.sphere().run()
    assert copy.outcome() == twin.outcome() and copy.calls() == twin.calls()


def test_a_reader_that_holds_the_file_stops_nothing(project):
    project.sphere().run()
    with h5py.File(project.output) as held:
        earlier = mpiga.load(project.output)
        project.settings("generations = 6").command()
        assert len(held["history/best"]) == earlier.generations == 4
        assert len(earlier.generation(-1).genomes) == 10
    assert mpiga.load(project.output).generations == 6


def test_another_cpus_rounding_does_not_lose_the_calls_in_hand(project, monkeypatch):
    """The head holds the designs being scored, so they need not be bred to the last digit again."""
    job = project.sphere(stop="generations = 2", algorithm="elites = 2").hung(14)
    wait_until(lambda: mpiga.load(project.output).generations)
    kill(job)
    log = np.log
    monkeypatch.setattr(np, "log", lambda *given, **more: log(*given, **more) * np.float32(1.0001))
    assert project.run().evaluations == len(project.calls())


def test_a_long_run_is_sealed_in_parts_and_packed_again(project, twin, monkeypatch):
    for each in (project, twin):
        each.write(
            "run.toml",
            'seed = 1\nfitness.builtin = "rastrigin"\nstop.generations = 30',
        )
    twin.run()
    monkeypatch.setattr(checkpoint, "LARGE", 8_000)
    monkeypatch.setattr("mpiga.store.hdf.BLOCK", 5_000)
    project.edit("run.toml", "generations = 30", "evaluations = 345").run()
    project.edit("run.toml", "evaluations = 345", "generations = 30").run()
    assert project.outcome() == twin.outcome()
    assert not project.files.exists()


def test_a_change_of_defaults_never_alters_a_run(project, twin, monkeypatch):
    from mpiga.strategies import screened

    twin.sphere(stop="generations = 6").run()
    project.sphere().run()
    defaults = screened.tuned_defaults
    monkeypatch.setattr(screened, "tuned_defaults", lambda *given: defaults(*given) | {"tries": 2})
    project.settings("generations = 6").run()
    assert project.outcome() == twin.outcome()


def test_a_seed_is_drawn_once_and_saved(project, twin):
    seed = project.sphere().edit("run.toml", "seed = 3", "").run().settings["seed"]
    project.edit("run.toml", "generations = 4", "generations = 6").run()
    twin.sphere(stop="generations = 6", seed=seed).run()
    assert project.outcome() == twin.outcome()


def test_the_time_limit_holds_while_no_design_is_new(project):
    project.write(
        "run.toml", 'fitness.builtin = { kind = "onemax", length = 2 }\nstop.generations = 1e9'
    )
    with pytest.raises(mpiga.Interrupted):
        project.run(time_limit=0.5)


def test_a_missing_journal_is_named(project):
    kill(project.sphere().hung(4))
    shutil.rmtree(project.files)
    assert "run.files has no journal" in project.command()


def test_a_lowered_limit_takes_nothing_from_a_finished_run(project):
    before = outcome(project.sphere(stop="evaluations = 27").run())
    assert outcome(project.edit("run.toml", "= 27", "= 12").run()) == before
