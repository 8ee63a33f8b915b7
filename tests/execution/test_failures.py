"""A call that goes wrong costs that call. Only a fitness that is itself broken stops the run."""

import csv
import os
import signal
import time

import numpy as np
import pytest
from support import finish, kill, outcome, sphere, wait_until
from virtual_cluster import Call, VirtualRanks, run_on

import mpiga
from mpiga.fitness.calls import Failure

FAULTS = {
    "raise ValueError(f'bad mesh {x[0]}')": "ValueError: bad mesh",
    "import ctypes; ctypes.string_at(0)": "killed by signal 11",
    "os._exit(3)": "exited with status 3",
    "raise SystemExit(0)": "SystemExit",
    "return float('nan')": "fitness is NaN",
    "return -float('inf')": "fitness is infinite",
    "import numpy; return numpy.ma.masked": "fitness is NaN",
    "return None": "returned None",
    "return '1.5'": "returned a str",
    "return [1, 2]": "returned a list",
}


def rows(project):
    return list(csv.DictReader(project.outcome()["designs"]))


@pytest.mark.parametrize("fault", FAULTS)
def test_each_kind_of_fault_costs_its_design_alone(project, twin, fault):
    result = project.sphere(f"if x[0] > 2: {fault}").run()
    failed = [row for row in rows(project) if float(row["x[0]"]) > 2]
    assert result.failures == len(failed) > 0
    assert all(FAULTS[fault] in row["failure"] and row["fitness"] == "" for row in failed)
    assert len(project.calls()) == len(set(project.calls())) == result.evaluations - len(failed)
    assert result.saved.rows("calls") == result.evaluations + len(failed)  # one retry each
    assert result.history == twin.sphere("if x[0] > 2: return None").run().history
    for number in range(result.generations):
        assert (result.generation(number).genomes[:, 0] <= 2).all()


def test_failures_are_the_same_on_ranks_and_show_groups_them(project, twin):
    fault = "if x[0] > 3: os._exit(3)\n    if x[1] > 2: raise ValueError(f'bad mesh {x[0]}')"
    printed = project.sphere(fault, population=20).command(ranks=4)
    twin.sphere(fault, population=20).run()
    assert project.outcome() == twin.outcome()
    causes = project.show()["causes"]
    assert len(causes) == 2 and sum(cause["count"] for cause in causes) == twin.run().failures
    assert "× ValueError: bad mesh" in printed and 'model.py", line' in printed


def test_nan_is_never_the_best(tmp_path):
    result = mpiga.run(
        {
            "output": tmp_path / "run.h5",
            "fitness": {"function": lambda x: [1, np.nan, 5][x[0]], "goal": "minimize"},
            "genome": {"kind": "integer", "length": 1, "low": 0, "high": 2},
            "stop": {"generations": 2},
        }
    )
    assert (result.best.fitness, result.evaluations, result.failures) == (1, 3, 1)


def test_a_call_that_fails_once_leaves_no_mark(project, twin):
    fault = "if not os.path.exists(name := f'{x[0]}-{x.sum()}'): open(name, 'w'); os._exit(1)"
    project.sphere(fault, stop="generations = 2").run()
    twin.sphere(stop="generations = 2").run()
    assert project.outcome() == twin.outcome()


@pytest.mark.parametrize("ranks", [0, 3])
def test_a_hang_is_killed_with_its_whole_tree_and_not_retried(project, ranks):
    fault = "if x[0] > 3: os.system('sleep 600 & (setsid sleep 600 &); echo >> hangs; sleep 600')"
    project.sphere(fault, stop="generations = 1", fitness="timeout = 0.7\nlook_ahead = false")
    assert "ran past its timeout of 0.7 s" in project.command(ranks=ranks)
    assert len((project.folder / "hangs").read_text()) == project.show()["failures"] > 0
    assert not project.processes()


def test_a_killed_rank_takes_its_calls_with_it(project):
    job = project.sphere("os.system('(setsid sleep 600 &); touch begun; sleep 600')").start()
    wait_until((project.folder / "begun").exists)
    job.kill()
    wait_until(lambda: not project.processes())


def test_a_slow_call_is_named_in_the_log_and_by_show(project):
    job = project.sphere().hung(8)
    while "Slow call" not in (line := job.stdout.readline()):
        assert line
    wait_until(lambda: line.split("design ")[1][:32] in project.command("show", "run.h5"))


@pytest.mark.parametrize(("ranks", "population"), [(0, 100), (4, 100), (0, 3)])
def test_when_every_call_fails_it_stops_early_and_recovers(project, twin, ranks, population):
    fault = "open('tries', 'a').write('.'); raise OSError('no licence')"
    printed = project.sphere(fault, population=population).command(ranks=ranks, status=1)
    assert printed.count("no call has succeeded") == 1
    assert "Traceback" in printed and "OSError: no licence" in printed
    assert len((project.folder / "tries").read_text()) <= 2 * (20 + 2 * ranks)
    assert project.show()["status"] == "failed"
    assert "no licence" in project.command("show", "run.toml")
    project.sphere(population=population).run()
    twin.sphere(population=population).run()
    assert project.outcome() == twin.outcome()


@pytest.mark.parametrize("working_calls", [21, 26])  # most of a generation fails, or only its end
def test_an_outage_in_mid_run_makes_no_failure_final(project, twin, monkeypatch, working_calls):
    monkeypatch.setattr("mpiga.drivers.chores.SAVE_EVERY", 0)
    monkeypatch.setattr("mpiga.drivers.chores.CHORES_EVERY", 0)
    fault = f"assert os.path.exists('up') or len(open('calls.log').readlines()) < {working_calls}"
    project.sphere(fault, stop="generations = 6").write("calls.log", "")
    with pytest.raises(mpiga.RunFailed, match="even for a design that worked before"):
        project.run()
    project.write("up", "").run()
    twin.sphere(stop="generations = 6").run()
    assert project.outcome() == twin.outcome()


def test_quick_crashes_do_not_outrun_the_slow_calls_that_work(project):
    project.sphere("assert x[0] < -3.5", stop="generations = 1", population=60)
    ranks = VirtualRanks(6, lambda task: Call(60 if task.genomes[0, 0] < -3.5 else 0.01))
    assert 40 < run_on(ranks, project.run_file).failures < 60


def test_a_vectorized_fault_is_traced_to_its_designs(project, twin):
    model = "def score(x):\n    assert (x[:, 0] <= 2).all()\n    return (x * x).sum(axis=1)"
    result = project.write("model.py", model).settings(fitness="vectorized = true").run()
    assert outcome(result) == outcome(twin.sphere("assert x[0] <= 2").run())


def test_failed_designs_are_not_tried_again_after_a_resume(project):
    project.sphere("if x[0] > 2: open('tries', 'a').write('.'); return", fitness="retries = 0")
    project.run()
    result = project.settings("generations = 8", "retries = 0").run()
    assert len((project.folder / "tries").read_text()) == result.failures
    assert result.saved.state.causes[0].count == result.failures


def test_a_crash_while_the_fitness_loads_ends_the_job(project):
    printed = (
        project.sphere()
        .edit("model.py", "def score", "os.abort()\ndef score")
        .command(ranks=2, status=1)
    )
    assert printed.count("loading the fitness was killed by signal 6") == 1


def test_a_fork_that_leaves_the_function_scores_nothing(project, twin):
    assert outcome(project.sphere("if not os.fork(): raise SystemExit").run()) == outcome(
        twin.sphere().run()
    )


@pytest.mark.parametrize("kind", ["simulated-annealing", "hill-climbing"])
def test_a_lone_first_design_that_fails_does_not_end_the_run(run, kind):
    first = run(sphere, algorithm={"kind": kind}).generation(0).genomes[0].tolist()
    result = run(lambda x: None if x.tolist() == first else sphere(x), algorithm={"kind": kind})
    assert result.failures == 1 and result.generations == 20 and result.best


@pytest.mark.parametrize("retries", [0, 1])
@pytest.mark.parametrize("stop", ["generations = 3", "evaluations = 25"])
def test_an_outage_in_the_last_calls_is_not_saved(project, twin, monkeypatch, stop, retries):
    whole = twin.sphere(stop=stop).run()
    fault = "assert len(open('calls.log').readlines()) < int(os.environ['LICENCES'])"
    project.sphere(fault, stop=stop, fitness=f"retries = {retries}").write("calls.log", "")
    monkeypatch.setenv("LICENCES", str(whole.evaluations - 1))
    with pytest.raises(mpiga.RunFailed, match="even for a design that worked before"):
        project.run()
    monkeypatch.setenv("LICENCES", "999")
    assert outcome(project.run()) == outcome(whole)


def test_a_design_that_overfills_a_file_of_its_own_fails_alone(project, twin):
    fault = "if x[0] > 2: os.write(os.open('/dev/full', os.O_WRONLY), b'.')"
    result = project.sphere(fault).run()
    assert "No space left" in result.saved.state.causes[0].cause
    assert result.history == twin.sphere("if x[0] > 2: return").run().history


def test_time_in_which_the_job_is_suspended_makes_no_timeout(project):
    fault = "while not os.path.exists('go'): open('begun', 'a').close(); time.sleep(0.01)"
    job = project.sphere(fault, stop="evaluations = 2", fitness="timeout = 3").start()
    wait_until((project.folder / "begun").exists)
    kill(job, signal.SIGSTOP)
    time.sleep(3.5)
    kill(job, signal.SIGCONT)
    time.sleep(0.2)  # in which the rank looks at its call
    project.write("go", "")
    finish(job)
    assert project.show()["failures"] == 0


def test_a_raised_timeout_holds_for_the_open_generation(project, twin):
    fault = "time.sleep(600 * (x[0] > 3 and not os.path.exists('quick')))"
    assert project.sphere(fault, stop="evaluations = 9", fitness="timeout = 0.5").run().failures
    project.write("quick", "").settings(fitness="timeout = 200").run()
    assert project.outcome() == outcome(twin.sphere().run())


@pytest.mark.parametrize("idle_rank", [0, 1])
def test_a_killed_idle_keeper_is_replaced(project, twin, idle_rank):
    fault = "while not os.path.exists('go'): open('begun', 'a').close(); time.sleep(0.01)"
    fault = f"if os.getenv('RANK') != '{idle_rank}':\n        {fault}"
    project.sphere(fault, fitness="look_ahead = false")
    # Only the other rank's call waits, so this one scores the rest of the generation and idles.
    launcher = ["mpirun", "-n", "2", "sh", "-c", 'RANK=$OMPI_COMM_WORLD_RANK exec "$@"', "-"]
    job = project.start(prefix=launcher)
    project.wait_for_calls(9)
    time.sleep(0.5)  # for the last of those to be reported
    own = [each for each in project.processes() if each.environ().get("RANK") == str(idle_rank)]
    min((each for each in own if "keeper" in each.cmdline()[-1]), key=lambda each: each.pid).kill()
    time.sleep(0.2)
    project.write("go", "")
    finish(job)
    assert project.outcome() == outcome(twin.sphere().run())


def test_a_penalty_does_not_hide_an_outage(project, twin, monkeypatch):
    fault = "if x[0] > 0: return float('inf')\n    "
    fault += "assert len(open('calls.log').readlines()) < int(os.environ['LICENCES'])"
    monkeypatch.setenv("LICENCES", "8")
    with pytest.raises(mpiga.RunFailed, match="even for a design that worked before"):
        project.sphere(fault).write("calls.log", "").run()
    monkeypatch.setenv("LICENCES", "999")
    assert outcome(project.run()) == outcome(twin.sphere(fault).write("calls.log", "").run())


def test_an_outage_is_not_saved_when_the_time_is_up(project, monkeypatch):
    """The last call of the first generation fails, and then the time is spent."""
    tries = project.folder / "tries"
    monkeypatch.setattr(
        "mpiga.engine.stopping.out_of_time", lambda *_: tries.exists() and tries.stat().st_size > 1
    )
    fault = "assert len(open('calls.log').readlines()) < 9, open('tries', 'a').write('.')"
    with pytest.raises(mpiga.RunFailed, match="even for a design that worked before"):
        project.sphere(fault, stop="time = 999").write("calls.log", "").run()


def test_a_vectorized_calls_failed_rows_are_tried_again_together(run):
    sizes = []

    def score(x):
        sizes.append(len(x))
        return np.where(x[:, 0] > 2, np.nan, x[:, 1])

    result = run(score, stop={"generations": 1}, algorithm={"population": 200}, vectorized=True)
    assert sizes[:2] == [200, result.failures] and len(sizes) <= 3


def test_the_time_may_end_while_a_report_is_held_and_a_failure_is_unconfirmed(project):
    """An edit holds up the third task, whose test takes longer than the run has left."""
    model = (
        "import subprocess\ndef score(x):\n    subprocess.run(['true', 'data'])\n    return x[:, 0]"
    )
    fitness = "vectorized = true\nretries = 0\nlook_ahead = false"
    project.write("model.py", model).write("data", "1")
    project.settings("time = 45\n[populations.only]\ngenerations = 2", fitness, population=12)
    os.utime(project.folder / "data", (0, 0))

    class Ranks(VirtualRanks):
        tasks = 0

        def send(self, rank, task):
            self.tasks += 1
            super().send(rank, task)

        def poll(self, wait, promptness):
            assert self.now() < 999, "it hangs"
            if 9 < self.now() < 10:
                project.write("data", "2")
            return super().poll(wait, promptness)

    calls = {1: Call(1), 2: Call(1), 3: Call(5), 4: Call(0.1, Failure("bad"))}
    ranks = Ranks(2, lambda task: calls.get(ranks.tasks, Call(50)))
    assert run_on(ranks, project.run_file).saved.state.ended_by == "time"
