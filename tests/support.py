"""Real jobs in a temporary folder, and ways to compare what they leave."""

import contextlib
import io
import json
import os
import signal
import subprocess
import sys
import tempfile
import textwrap
import time
from pathlib import Path

import numpy as np
import psutil

import mpiga
from mpiga.analysis.export import write_csv

ROOT = Path(__file__).parent.parent
REALS = {"kind": "real", "length": 3, "low": -5, "high": 5}
MUTATE = [{"mutation": {"kind": "gaussian", "rate": 1}}]
WIDE = {"kind": "real", "length": 8, "low": -50, "high": 50}
EXTRAS = {
    "sharing": {"selection": "stochastic-universal", "scaling": "sigma", "sharing": 0.2},
    "tags": {
        "mating": "tags",
        "operations": [{"crossover": "hot-spots", "mutation": "self-adaptive"}],
    },
    "brood": {"brood": 2, "elite_crossover": True, "mating": "distance"},
    "local search": {"local_search": {"tries": 2, "rounds": 2}, "selection": "roulette"},
    "scouting": {"operations": [{"crossover": "differential", "mutation": "scouting"}]},
    "schedule": {
        "operations": [
            {"mutation": {"by": "generation", "points": [[0, "reset"], [3, "self-adaptive"]]}}
        ]
    },
}

# Logs each call that gets to its end. Its speed and its faults are set from outside, so that a
# test can change them without editing the fitness.
MODEL = """
import os, random, time

def score(x):
    time.sleep(float(os.environ.get("DELAY", 0)) * random.lognormvariate(0, 1))
    time.sleep(float(os.environ.get("PAUSE", 0)))
    if (limit := os.environ.get("HANG")) and len(open("calls.log").readlines()) >= int(limit):
        open("hung", "w").close()
        time.sleep(600)
    {fault}
    with open("calls.log", "a") as log:
        log.write(f"{{x.tolist()}}\\n")
    return float((x * x).sum())
"""

QUICK = 'kind = "screened"'  # its jobs spare the default's second for importing SciPy
RUN = """
seed = {seed}
[fitness]
function = "model.py:score"
goal = "minimize"
{fitness}
[genome]
kind = "real"
length = 4
low = -5
high = 5
[algorithm]
population = {population}
{algorithm}
[stop]
{stop}
"""


class Project:
    """A user's folder."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.run_file, self.output = self.folder / "run.toml", self.folder / "run.h5"
        self.files = self.folder / "run.files"
        self.jobs = []

    def write(self, name, text, executable=False):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
        if executable:
            path.chmod(0o755)
        return self

    def sphere(self, fault="pass", **changes):
        return self.write("model.py", MODEL.format(fault=fault)).settings(**changes)

    def settings(self, stop="generations = 4", fitness="", algorithm=QUICK, population=10, seed=3):
        values = {"stop": stop, "fitness": fitness, "algorithm": algorithm}
        return self.write("run.toml", RUN.format(population=population, seed=seed, **values))

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        (self.folder / name).write_text(text.replace(old, new))
        return self

    def run(self, **options):
        """In this process."""
        return mpiga.run(self.run_file, progress=False, **options)

    def start(self, *words, ranks=0, prefix=(), hosts=None, **variables):
        """As a job: under mpirun, or with no ranks as a plain process."""
        launcher = ["mpirun", "-n", str(ranks)] if ranks else []
        launcher += ["--host", hosts] if hosts else []
        # A killed mpirun leaves a folder there that stops any later one with its process id.
        variables["TMPDIR"] = tempfile.mkdtemp(dir=self.folder.parent)
        job = subprocess.Popen(
            [*prefix, *launcher, sys.executable, "-m", "mpiga", *(words or ["run.toml"])],
            cwd=self.folder,
            env=os.environ | {name: str(value) for name, value in variables.items()},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.jobs.append(job)
        return job

    def hung(self, calls, words=(), **options):
        """A job that has finished so many calls, and is in the next."""
        (self.folder / "calls.log").touch()
        job = self.start(*words, HANG=calls, PAUSE=0.003, **options)
        wait_until((self.folder / "hung").exists)
        (self.folder / "hung").unlink()
        return job

    def command(self, *words, status=0, **options):
        """Run a job to its end, and give all that it printed."""
        return finish(self.start(*words, **options), status)

    def show(self):
        return json.loads(self.command("show", "run.toml", "--json"))

    def calls(self):
        log = self.folder / "calls.log"
        return log.read_text().splitlines() if log.exists() else []

    def wait_for_calls(self, count):
        wait_until(lambda: len(self.calls()) >= count)

    def outcome(self):
        return outcome(mpiga.load(self.output))

    def processes(self):
        """Those that work in this folder or below it."""
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if Path(process.cwd()).is_relative_to(self.folder) and process.pid != os.getpid():
                    found.append(process)
        return found


def finish(job, status=0):
    out, err = job.communicate(timeout=120)
    assert job.returncode == status, out + err
    return out + err


def outcome(result):
    """All of a run that must not depend on ranks, timing or kills."""
    text = io.StringIO()
    write_csv(result, text)
    return {
        "status": result.status,
        "designs": text.getvalue().splitlines(),
        "history": result.history,
        "members": [result.generation(n).ids.tolist() for n in range(result.generations)],
        "leaders": [(design.id, design.fitness, design.results) for design in result.leaders],
        "failures": result.failures,
        "populations": {
            name: (own.history, [(design.id, design.fitness) for design in own.leaders])
            for name, own in result.populations.items()
        },
    }


def sphere(x):
    return (x * x).sum()


def designs(result):
    return next(result.blocks("designs"))


def children(result, generation=1):
    """Their ids."""
    return np.flatnonzero(designs(result)["generation"] == generation)


def wait_until(condition, seconds=60, pause=0.005):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)


def kill(job, number=signal.SIGKILL):
    """Signal every process of a job, as a scheduler does."""
    top = psutil.Process(job.pid)
    processes = [top, *top.children(recursive=True)]
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.send_signal(number)
    if number == signal.SIGKILL:
        job.communicate(timeout=60)
        wait_until(lambda: not any(map(alive, processes)))


def alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
    return False
