"""Submissions on a real Slurm. run_scripts/slurm.sh starts one."""

import os
import shutil
import subprocess

import pytest
from support import ROOT, outcome, wait_until

import mpiga
from mpiga.batch.submission import Submission
from mpiga.store.paths import RunPaths

# Never on a cluster's own Slurm, where they would use up an allocation.
pytestmark = pytest.mark.skipif(
    "MPIGA_TEST_SLURM" not in os.environ, reason="no test Slurm: see run_scripts/slurm.sh"
)
HANG_ONCE = (
    "time.sleep(600 * ({} and not os.path.exists('hung') and not open('hung', 'w').close()))"
)


def batch(mode, generations=2, scheduler="slurm"):
    return f'generations = {generations}\n[batch]\nscheduler = "{scheduler}"\ntime = "1m"\n{mode}\n'


def submit(project, **options):
    """Gives what tells its jobs, which outlasts the files."""
    project.command("submit", "run.toml", **options)
    return Submission.find(RunPaths(project.output))


def drained(submission, seconds=240):
    wait_until(lambda: not submission.queued(), seconds, pause=0.5)


def test_an_mpi_job_stops_at_its_time_limit_and_goes_on_by_requeue(project, twin):
    project.sphere(
        HANG_ONCE.format("os.path.exists('calls.log') and len(open('calls.log').readlines()) > 11"),
        fitness="look_ahead = false",
        stop=batch("ranks = 2\njobs = 1", 3),
    )
    drained(submit(project))
    assert project.outcome() == outcome(twin.sphere(stop="generations = 3").run())
    assert sorted(project.calls()) == sorted(twin.calls())
    log = (project.folder / "run.log").read_text()
    assert "All is saved" in log and "Resuming" in log and not project.files.exists()


def test_a_killed_mpi_job_is_followed_by_the_next_and_leftovers_go(projects, twin):
    project = projects('it\'s 100% "a $HOME" `run`').sphere(
        HANG_ONCE.format("True"), stop=batch("ranks = 3\nsetup = 'echo ready'")
    )
    submission = submit(project)
    wait_until((project.folder / "hung").exists)
    for command in ("submit", "run"):
        assert "in the queue already" in project.command(command, "run.toml", status=2)
    shown = project.show()
    assert (shown["status"], shown["jobs"]["running"], shown["jobs"]["waiting"]) == (
        "running",
        ["mpi-0"],
        4,
    )
    subprocess.check_call(
        [
            "scancel",
            "--signal=KILL",
            "--full",
            *(job.id for job in submission.queued() if job.running),
        ]
    )
    drained(submission)
    assert project.outcome() == outcome(twin.sphere(stop="generations = 2").run())
    assert (project.folder / "run.log").read_text().count("ready") == 2


def test_a_failed_run_ends_its_jobs_and_cancel_does_too(project):
    project.sphere("assert 'MENDED' in os.environ; time.sleep(600)", stop=batch("ranks = 2"))
    drained(submit(project))
    assert project.show()["status"] == "failed"
    assert (project.folder / "run.log").read_text().count(
        "no call has succeeded, and"
    ) == 2  # run, job
    submission = submit(project, MENDED=1)
    assert "Cancelled 5 jobs" in project.command("cancel", "run.toml")
    drained(submission)
    wait_until(lambda: project.show()["status"] == "interrupted")


@pytest.mark.parametrize("end", ["time limit", "cancelled"])
def test_a_follow_up_takes_the_rest_of_a_score_job(projects, twin, end):
    mode = 'designs_per_job = 5\nbefore = "echo 1 > before"\nafter = "cp run.h5 after.h5"'
    project = projects("a b\\c%j").sphere(
        HANG_ONCE.format("os.path.exists('calls.log')"), stop=batch(mode)
    )
    submission = submit(project)
    if end == "cancelled":
        wait_until((project.folder / "hung").exists)
        subprocess.check_call(
            ["scancel", *{job.id for job in submission.queued() if job.name.startswith("score-0")}]
        )
    drained(submission)
    assert outcome(mpiga.load(project.folder / "after.h5")) == outcome(
        twin.sphere(stop="generations = 2").run()
    )
    assert sorted(project.calls()) == sorted(twin.calls())
    assert (project.folder / "before").exists() and not project.files.exists()
    assert "finished: the last generation" in (project.folder / "run.log").read_text()


def test_a_chain_that_meets_its_target_cancels_the_rest(project):
    project.sphere(stop="target = 1000\n" + batch("designs_per_job = 10", 30))
    drained(submit(project), 60)
    assert [project.show()[key] for key in ("status", "generations")] == ["finished", 1]


def test_a_failed_set_up_line_ends_the_jobs(project):
    drained(
        submit(project.sphere(stop=batch("designs_per_job = 5\nsetup = ['true # ok', 'false']")))
    )
    assert "batch.setup ended with status 1" in project.command("show", "run.toml")


def test_a_refused_job_withdraws_the_others(project):
    project.sphere(stop=batch('designs_per_job = 5\ntimes.collect = "20h"'))
    printed = project.command("submit", "run.toml", status=1)
    assert "job 5 of 10 was not submitted" in printed and "time limit is invalid" in printed
    assert not Submission.find(RunPaths(project.output)).queued() and not project.calls()


@pytest.mark.parametrize("mode", ["designs_per_job = 4\narrays = false", "ranks = 1\njobs = 2"])
def test_pbs_through_slurms_wrappers(project, twin, mode):
    drained(submit(project.sphere(stop=batch(mode, 1, "pbs"))))
    assert project.outcome() == outcome(twin.sphere(stop="generations = 1").run())


def test_the_sample_job_script(project):
    shutil.copy(ROOT / "run_scripts/job.slurm", project.sphere().folder)
    project.edit("job.slurm", "ntasks=64", "ntasks=2")
    subprocess.run(["sbatch", "--wait", "job.slurm"], cwd=project.folder, check=True, timeout=120)
    assert project.show()["status"] == "finished"
