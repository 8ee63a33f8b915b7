"""Slurm and PBS: their directives, and their commands."""

import getpass
import math
import os
import re
import subprocess
from abc import ABC, abstractmethod
from pathlib import Path
from typing import NamedTuple

from mpiga.errors import RunFailed


class Wanted(NamedTuple):
    """What a job asks of its scheduler."""

    name: str
    seconds: float
    ranks: int
    cores: int
    tasks: int
    warning: int  # seconds before its end at which it wants a signal, or 0
    account: str | None
    queue: str | None


class Queued(NamedTuple):
    id: str
    name: str
    running: bool


def call(*words: str, folder: Path | None = None) -> str:
    try:
        done = subprocess.run(words, cwd=folder, capture_output=True, text=True, errors="replace")
    except OSError as error:
        raise RunFailed(f"{words[0]} cannot be started: {error.strerror}.") from None
    if done.returncode:
        raise RunFailed(f"{words[0]} says: {(done.stderr or done.stdout).strip()}")
    return done.stdout


def _clock(seconds: float) -> str:
    minutes, rest = divmod(math.ceil(seconds), 60)
    return f"{minutes // 60:02}:{minutes % 60:02}:{rest:02}"


class Scheduler(ABC):
    prefix: str
    index: str  # the variable that numbers the tasks of an array
    cancelling_releases: bool  # whether a job that waits for a cancelled one still runs

    @abstractmethod
    def directives(self, wanted: Wanted) -> list[str]: ...

    @abstractmethod
    def submit(self, script: Path, log: Path, after: list[str], held: bool) -> str:
        """Give the job's id. It starts once those `after` have ended, in whatever way."""

    @abstractmethod
    def release(self, job: str) -> None: ...

    @abstractmethod
    def cancel(self, jobs: list[str]) -> None: ...

    @abstractmethod
    def queued(self) -> list[Queued]:
        """The user's jobs that have not ended."""

    def requeue(self, job: str) -> bool:
        """Put a running job back into the queue, if its owner may."""
        return False


class Slurm(Scheduler):
    prefix, index, cancelling_releases = "#SBATCH", "SLURM_ARRAY_TASK_ID", True

    def directives(self, wanted: Wanted) -> list[str]:
        values = {
            "job-name": wanted.name,
            "time": _clock(wanted.seconds),
            "ntasks": wanted.ranks,
            "cpus-per-task": wanted.cores,
            "array": wanted.tasks > 1 and f"0-{wanted.tasks - 1}",
            "signal": wanted.warning and f"B:USR1@{wanted.warning}",
            "account": wanted.account,
            "partition": wanted.queue,
            "open-mode": "append",
        }
        return [f"--{name}={value}" for name, value in values.items() if value] + ["--requeue"]

    def submit(self, script: Path, log: Path, after: list[str], held: bool) -> str:
        # In a file's name % begins a pattern, unless the name has a backslash.
        special = "\\" if "\\" in str(log) else "%"
        words = [
            "--parsable",
            f"--output={str(log).replace(special, 2 * special)}",
            *["--hold"] * held,
        ]
        words += [f"--dependency=afterany:{':'.join(after)}"] * bool(after)
        return call("sbatch", *words, str(script), folder=log.parent).split()[-1].partition(";")[0]

    def release(self, job: str) -> None:
        call("scontrol", "release", job)

    def cancel(self, jobs: list[str]) -> None:
        call("scancel", "--quiet", *jobs)

    def queued(self) -> list[Queued]:
        words = [
            "--noheader",
            "--all",
            "--array",
            f"--user={getpass.getuser()}",
            "--format=%F %T %j",
        ]
        rows = (line.split(maxsplit=2) for line in call("squeue", *words).splitlines())
        return [
            Queued(row[0], row[-1], row[1] == "RUNNING") for row in rows if row[1] != "COMPLETING"
        ]

    def requeue(self, job: str) -> bool:
        call("scontrol", "requeue", job)
        return True


class Pbs(Scheduler):
    """As OpenPBS and PBS Professional describe it. A log is named by PBS, in the log's folder."""

    prefix, index, cancelling_releases = "#PBS", "PBS_ARRAY_INDEX", False

    def directives(self, wanted: Wanted) -> list[str]:
        values = [
            ("N", wanted.name),
            ("l", f"walltime={_clock(wanted.seconds)}"),
            ("l", f"select={wanted.ranks}:ncpus={wanted.cores}:mpiprocs=1"),
            ("J", wanted.tasks > 1 and f"0-{wanted.tasks - 1}"),
            ("A", wanted.account),
            ("q", wanted.queue),
            ("S", "/bin/bash"),
            ("j", "oe"),
            ("r", "y"),
        ]
        return [f"-{name} {value}" for name, value in values if value] + ["-V"]

    def submit(self, script: Path, log: Path, after: list[str], held: bool) -> str:
        words = ["-h"] * held + ["-W", f"depend=afterany:{':'.join(after)}"] * bool(after)
        return call("qsub", *words, os.path.relpath(script, log.parent), folder=log.parent).split()[
            -1
        ]

    def release(self, job: str) -> None:
        call("qrls", job)

    def cancel(self, jobs: list[str]) -> None:
        call("qdel", *jobs)

    def queued(self) -> list[Queued]:
        found = []
        for text in call("qstat", "-f").split("Job Id:")[1:]:
            facts = dict(re.findall(r"^\s*(Job_Name|job_state) = (\S+)", text, re.MULTILINE))
            if (state := facts.get("job_state", "F")) not in "CEFX":
                found.append(Queued(text.split()[0], facts.get("Job_Name", ""), state in "RB"))
        return found


SCHEDULERS: dict[str, Scheduler] = {"slurm": Slurm(), "pbs": Pbs()}
