"""The same result on any ranks, and how a job behaves under a launcher."""

import fcntl
import json
import os
import pty
import shutil
import struct
import subprocess
import sys
import termios
import time

import psutil
import pytest
from support import ROOT, finish, wait_until


def test_any_number_of_ranks_gives_the_same_run(projects):
    alone = projects("alone").sphere(fitness="look_ahead = false")
    alone.command()
    for ranks in (1, 2, 5):
        project = projects(str(ranks)).sphere(fitness="look_ahead = false")
        project.command(ranks=ranks, DELAY=0.003)
        assert project.outcome() == alone.outcome()
        assert sorted(project.calls()) == sorted(alone.calls())
    assert len(set(alone.calls())) == len(alone.calls()) == alone.show()["evaluations"]


def test_every_rank_scores_from_the_first_generation_on(project):
    project.sphere(stop="generations = 1", population=12).command(ranks=4, DELAY=0.02)
    calls = next(project.run().blocks("calls"))
    assert set(calls["rank"].tolist()) == {0, 1, 2, 3}
    assert (calls["end"] > calls["start"]).all()


def test_the_root_run_file_under_mpirun(project, twin):
    for each in (project, twin):
        shutil.copy(ROOT / "run.toml", each.folder)
    printed = project.command(ranks=3)
    twin.run()
    assert "x = [1, 2, 3, 4, 5, 6, 7]" in printed
    assert "\x1b" not in printed
    assert project.outcome() == twin.outcome()
    assert sorted(path.name for path in project.folder.iterdir()) == ["run.h5", "run.toml"]


@pytest.mark.parametrize("timeout", ["", "timeout = 30"])
def test_a_vectorized_function_gives_the_same_run(project, twin, timeout):
    project.settings(fitness=f"vectorized = true\n{timeout}")
    project.write("model.py", "def score(x):\n    return (x * x).sum(axis=1)").command(ranks=3)
    twin.sphere().run()
    assert project.outcome() == twin.outcome()


def test_evaluations_are_exact_on_many_ranks(project, twin):
    for each in (project, twin):
        each.sphere(stop="evaluations = 53", population=20, fitness="look_ahead = false")
    project.command(ranks=8)
    twin.run()
    assert project.show()["evaluations"] == len(project.calls()) == 53
    assert project.outcome() == twin.outcome()


@pytest.mark.parametrize("ranks", [0, 4])
@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (
            "population",
            "populaton",
            "algorithm.populaton is not a setting. Did you mean population?",
        ),
        (":score", ":scores", "fitness.function is model.py:scores, but there is no such function"),
    ],
)
def test_bad_input_is_told_once(project, ranks, old, new, words):
    printed = project.sphere().edit("run.toml", old, new).command(ranks=ranks, status=2)
    assert printed.count(f"run.toml: {words}") == 1
    assert "Traceback" not in printed
    assert not project.output.exists() and not project.files.exists()


def test_an_error_on_one_rank_ends_the_job_with_one_message(project):
    project.sphere()
    project.edit("model.py", "def score", "if not os.mkdir('first'): pass\ndef score")
    printed = project.command(ranks=4, status=1)
    assert printed.count("cannot be imported") == 1
    assert "FileExistsError" in printed
    wait_until(lambda: not project.processes())


def test_a_faulty_operator_ends_a_job_of_many_ranks(project):
    project.write("own.py", "def mutate(genomes, rng):\n    raise KeyError('oops')")
    project.sphere(algorithm='operations = [{ mutation = "own.py:mutate" }]')
    assert project.command(ranks=3, status=1).count("KeyError: 'oops'") == 1
    assert project.show()["status"] == "failed"


def test_a_launcher_of_another_library_is_refused(project):
    """Each rank then finds itself alone, while the environment speaks of several."""
    project.sphere()
    jobs = [project.start(SLURM_STEP_NUM_TASKS=3, SLURM_PROCID=rank) for rank in range(3)]
    printed = "".join(finish(job, 0 if rank else 2) for rank, job in enumerate(jobs))
    assert printed.count("the launcher started 3 ranks, but each is alone") == 1
    assert not project.output.exists()


def test_waiting_ranks_sleep(project):
    job = project.sphere(population=1, algorithm="elites = 0").hung(0, ranks=4)
    processes = psutil.Process(job.pid).children(recursive=True)
    time.sleep(0.5)
    before = [sum(process.cpu_times()[:2]) for process in processes]
    time.sleep(2)
    used = [sum(p.cpu_times()[:2]) - then for p, then in zip(processes, before, strict=True)]
    assert max(used) < 0.05 * 2


def test_max_calls_bounds_the_calls_at_one_time(project):
    project.sphere(fitness="max_calls = 2").command(ranks=5, DELAY=0.015)
    calls = next(project.run().blocks("calls"))
    at_once = [((calls["start"] <= t) & (t < calls["end"])).sum() for t in calls["start"]]
    assert max(at_once) == 2


CORES = """
import json, os, time
def score(x):
    began = time.time()
    time.sleep(0.03)
    with open("calls.log", "a") as log:
        cpus, threads = sorted(os.sched_getaffinity(0)), os.environ.get("OMP_NUM_THREADS")
        log.write(json.dumps([began, time.time(), cpus, threads]) + "\\n")
    return x[0]
"""


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
@pytest.mark.parametrize(("ranks", "cores"), [(2, 1), (2, 2), (1, 1)])
def test_calls_get_cores_of_their_own(project, monkeypatch, ranks, cores):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    project.write("model.py", CORES).settings("generations = 1", f"cores = {cores}")
    project.command(ranks=ranks, PRTE_MCA_hwloc_default_binding_policy="hwthread:overload-allowed")
    calls = [json.loads(line) for line in project.calls()]
    for number, (began, ended, cpus, threads) in enumerate(calls):
        if ranks == 1:
            assert (cpus, threads) == (sorted(os.sched_getaffinity(0)), None)
        else:
            assert len(cpus) >= cores and threads == str(cores)
        for other in calls[:number]:
            assert other[0] > ended or other[1] < began or not set(other[2]) & set(cpus)


def test_a_terminal_gets_a_live_bar(project):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 110, 0, 0))
    variables = os.environ | {"DELAY": "0.02", "TERM": "xterm"}
    command = [sys.executable, "-m", "mpiga", project.sphere().run_file]
    with subprocess.Popen(command, stdout=theirs, env=variables), open(ours, "rb", 0) as screen:
        os.close(theirs)
        printed = b""
        while b"seed 3\r\n  Ranks" not in printed:
            printed += screen.read(4096)
    for part in ("━", "generation 1/4", "best ", "calls ", "left ", "\x1b[2K"):
        assert part in printed.decode()
