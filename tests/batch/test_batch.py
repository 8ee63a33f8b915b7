"""The jobs of a submission, run by hand in any order, and the plans and scripts that make them."""

import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import outcome

import mpiga
from mpiga.batch import schedulers
from mpiga.batch.plan import plan
from mpiga.batch.settings import read_batch
from mpiga.batch.submission import Submission
from mpiga.cli.main import main
from mpiga.settings.file import read_run_file
from mpiga.settings.read import read_settings
from mpiga.store.calls import CHECKED
from mpiga.store.paths import RunPaths

CHAIN = 'generations = 3\n[batch]\nscheduler = "slurm"\ndesigns_per_job = 4\ntime = "1m"\n'


class ByHand:
    """A queue that starts nothing, so that a test can lose, repeat and delay each job."""

    def __init__(self, project, monkeypatch):
        self.project = project
        monkeypatch.setattr(schedulers, "call", lambda *words, **_: "7" * (words[0] == "sbatch"))

    def submit(self):
        assert main(["submit", str(self.project.run_file)]) == 0
        self.token = Submission.find(RunPaths(self.project.output)).token
        return self

    def job(self, kind, turn=0, number=0):
        return main(
            ["job", str(self.project.run_file), "slurm", self.token, kind, str(turn), str(number)]
        )

    def turn(self, turn, shares=(0, 1, 2), times=1):
        jobs = [
            ("build", turn),
            *((kind, turn, share) for kind in ("score", "follow-up") for share in shares),
            ("collect", turn),
        ]
        return [self.job(*job) for job in jobs for _ in range(times)]


@pytest.fixture
def queue(project, monkeypatch):
    return ByHand(project.sphere(stop=CHAIN), monkeypatch)


def test_any_job_may_run_twice_or_late_and_failures_keep_their_causes(queue, twin):
    for each in (queue.project, twin):
        each.sphere("assert x[0] < 2, 'melted'", stop=CHAIN)
    queue.submit()
    for turn in range(3):
        assert not any(queue.turn(turn, times=2)) and not any(queue.turn(0))
    assert [queue.job("finish", 3) for _ in range(2)] == [0, 0]
    whole = twin.run()
    assert queue.project.outcome() == outcome(whole) and whole.failures
    assert {*queue.project.calls()} == {*twin.calls()}
    checks = (next(queue.project.run().blocks("calls"))["outcome"] == CHECKED).sum()
    assert len(queue.project.calls()) == len(twin.calls()) + checks
    assert not queue.project.files.exists()


def test_lost_designs_are_repaired_and_a_late_result_alters_nothing(queue, capsys):
    queue.submit().job("build")
    for share in (0, 1, 2):
        queue.job("score", 0, share)
    (late,) = queue.project.files.glob(f"scores-*-{queue.token}-0-1-*")
    record = late.read_bytes()
    late.unlink()
    queue.job("collect")
    assert "repaired 4 designs" in capsys.readouterr().out
    collected = queue.project.outcome()
    late.write_bytes(record)
    result = queue.project.run()
    assert result.failures == 4 and "no score job" in result.saved.state.causes[0].cause
    assert outcome(result)["designs"][:11] == collected["designs"]
    assert {*collected["members"][0]} == {0, 1, 2, 3, 8, 9}


def test_a_run_moves_between_the_chain_and_mpirun_in_mid_generation(queue, twin):
    project = queue.project
    project.edit("run.toml", "generations = 3", "evaluations = 13").run()
    project.edit("run.toml", "evaluations = 13", "generations = 4")
    queue.submit().turn(1)
    queue.job("build", 2), queue.job("score", 2, 0)
    project.command(ranks=2)
    assert project.outcome() == outcome(twin.sphere().run())
    assert len(project.calls()) == len(twin.calls())


def test_a_lost_build_or_collect_job_costs_no_design(queue, twin, capsys):
    queue.submit().job("build"), queue.job("score", 0, 0)
    queue.job("score", 1, 0), queue.job("collect", 1)
    queue.turn(2)
    assert queue.job("finish", 3) == 75 and "Submit it again" in capsys.readouterr().err
    for turn in (1, 2):
        (queue.submit() if turn == 1 else queue).turn(turn)
    assert queue.job("finish", 3) == 0
    assert queue.project.outcome() == outcome(twin.sphere(stop=CHAIN).run())


def test_a_later_round_of_a_generation_is_not_taken_for_lost(queue, twin):
    later = (
        'local_search = { rounds = { by = "generation", points = [[1, 0], [2, 1]] }, tries = 1 }'
    )
    for each in (queue.project, twin):
        each.sphere(stop=CHAIN, algorithm=later)
    queue.submit()
    for turn in range(3):
        queue.turn(turn)
    assert queue.project.run().failures == 0 and queue.project.outcome() == outcome(twin.run())


def test_a_limit_on_evaluations_ends_the_chain_exactly(queue):
    queue.project.edit("run.toml", "generations = 3", "generations = 3\nevaluations = 15")
    queue.submit().turn(0), queue.turn(1, shares=[0]), queue.turn(2)
    assert queue.job("finish", 3) == 0
    assert [queue.project.show()[key] for key in ("evaluations", "failures")] == [15, 1]


def test_a_chain_whose_score_jobs_finish_nothing_stops_and_gives_up_no_design(queue):
    assert queue.submit().turn(0, shares=()) + queue.turn(1, shares=()) == [0, 0, 0, 1]
    assert "batch.time too short" in Submission.find(RunPaths(queue.project.output)).stopped
    assert queue.turn(2) and not queue.project.calls() and not queue.project.run().failures


@pytest.mark.parametrize("working", [0, 9, 12])
def test_an_outage_ends_the_chain_and_no_failure_is_saved(queue, twin, working, monkeypatch):
    fault = "assert len(open('calls.log').readlines()) < int(os.environ.get('UNTIL', 999))"
    queue.project.sphere(fault, stop=CHAIN).write("calls.log", "")
    monkeypatch.setenv("UNTIL", str(working))
    assert 1 in queue.submit().turn(0) + queue.turn(1)
    assert queue.project.show()["status"] == "failed"
    monkeypatch.delenv("UNTIL")
    queue.submit()
    assert not any(status for turn in range(3) for status in queue.turn(turn))
    assert queue.job("finish", 3) == 0
    assert queue.project.outcome() == outcome(twin.sphere(stop=CHAIN).run())


def test_two_mpi_jobs_that_finish_no_call_end_the_chain(queue, capsys):
    queue.project.edit("run.toml", "designs_per_job", "ranks")
    assert [queue.submit().job("begin"), *(queue.job("begin", turn) for turn in (1, 2, 3))] == [
        0,
        0,
        1,
        1,
    ]
    assert capsys.readouterr().err.count("two jobs in a row") == 1


@given(st.integers(1, 2500), st.integers(1, 9), st.integers(2, 6), st.booleans())
def test_collect_waits_for_every_share_through_short_lists(population, each, most, arrays):
    algorithm = {"population": population, "elites": 0}
    given = read_run_file(
        {"fitness": {"builtin": "onemax"}, "algorithm": algorithm, "stop": {"generations": 1}}
    )
    table = {"designs_per_job": each, "max_dependencies": most, "arrays": arrays}
    jobs, shares = plan(
        read_batch({"scheduler": "pbs", "time": 60} | table), read_settings(given), 0
    )
    assert max(len(job.after) for job in jobs) <= most and 0 <= shares * each - population < each
    waited = {len(jobs) - 2}
    for place in reversed(range(len(jobs))):
        waited |= {*jobs[place].after} if place in waited else set()
    assert waited == set(range(len(jobs) - 1)) and jobs[-2].kind == "collect"
    for kind in ("score", "follow-up"):
        own = [
            job.first + task for job in jobs if job.kind == kind for task in range(job.array_size)
        ]
        assert own == [*range(shares)]
    assert len({job.name("x") for job in jobs}) == len(jobs)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("generations = 3", "stall = 3", "needs stop.generations. Set batch.ranks"),
        ("[genome]", "noisy = true\n[genome]", "takes several. Set batch.ranks"),
        ("[stop]", "local_search = {}\n[stop]", "takes several. Set batch.ranks"),
        ("time =", "ranks = 2\ntime =", "either ranks"),
        ("time =", "jobs = 2\ntime =", "batch.jobs needs batch.ranks"),
        ("time =", 'account = "a\\nrm x"\ntime =', "batch.account"),
        ("time =", "times.colect = 5\ntime =", "Did you mean collect?"),
        ("generations = 3", "generations = 1e9", "the limit is 100,000"),
    ],
)
def test_what_cannot_be_submitted_is_refused_and_nothing_is_written(
    queue, old, new, message, capsys
):
    assert main(["submit", str(queue.project.edit("run.toml", old, new).run_file)]) == 2
    assert message in capsys.readouterr().err and not queue.project.output.exists()


def test_a_dry_run_needs_no_scheduler_and_gives_pbs_its_directives(project):
    project.sphere(stop=CHAIN.replace("slurm", "pbs") + 'queue = "short"\ntimes.build = "90s"')
    printed = project.command("submit", "run.toml", "--dry-run", PATH="/nowhere")
    for part in (
        "-J 0-2",
        "-q short",
        "-l walltime=00:01:30",
        "PBS_ARRAY_INDEX",
        "collect-2, after collect-1, build-2, score-2, follow-up-2",
    ):
        assert part in printed
    subprocess.run(["bash", "-n"], input=printed[printed.index("#!") :], text=True, check=True)
    assert sorted(os.listdir(project.folder)) == ["model.py", "run.toml"]
    assert "qstat cannot be started" in project.command(
        "submit", "run.toml", PATH="/nowhere", status=1
    )
    with pytest.raises(mpiga.BadInput, match="not been run"):
        mpiga.load(project.run_file)


def test_data_that_is_edited_between_score_jobs_ends_the_chain(queue, capsys):
    queue.project.sphere("x = x + float(os.popen('cat shift').read())", stop=CHAIN).write(
        "shift", "0"
    )
    assert not any(queue.submit().turn(0))
    queue.project.write("shift", "1")
    assert queue.turn(1)[:2] == [0, 2]
    assert "shift changed since the run was saved" in capsys.readouterr().err
    queue.project.write("shift", "0")
    assert queue.project.run().history == queue.project.run(fresh=True).history


def test_score_jobs_that_would_overwrite_each_others_files_stop(queue, capsys):
    queue.project.sphere("open('deck', 'w').close(); open('deck').read()", stop=CHAIN)
    assert queue.submit().turn(0)[:2] == [0, 1]
    assert "a parameter called folder" in capsys.readouterr().err
