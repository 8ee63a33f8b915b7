"""Slurm and PBS: their directives, and their commands."""

import getpass
import math
import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple, Protocol

from mpiga.errors import RunFailed


class Resources(NamedTuple):
    """What a job asks of its scheduler."""

    name: str
    seconds: float
    ranks: int
    cores: int
    array: str | None  # the range of its members' numbers, such as "0-9"
    warning: int  # seconds before its end at which it wants a signal, or 0
    account: str | None
    queue: str | None


class Queued(NamedTuple):
    id: str
    name: str
    running: bool


def call(*words: str, folder: Path | None = None) -> str:
    """Run a command of the scheduler's, and return what it prints."""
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


class BatchSystem(Protocol):
    """What a submission needs of a cluster's queue."""

    prefix: str  # of a directive
    array_index: str  # the variable that numbers the members of an array
    cancelling_releases: bool  # whether a job that waits for a cancelled one still runs

    def directives(self, request: Resources) -> list[str]: ...

    def submit(self, script: Path, log: Path, after: list[str], held: bool) -> str:
        """Queue a job and return its id. It starts once those `after` have ended, in any way."""

    def release(self, job: str) -> None: ...

    def cancel(self, jobs: list[str]) -> None: ...

    def queued(self) -> list[Queued]:
        """The user's jobs that have not ended."""

    def requeue(self, job: str) -> bool:
        """Put a running job back into the queue, if its owner may."""
        return False


class Slurm(BatchSystem):
    prefix = "#SBATCH"
    array_index = "SLURM_ARRAY_TASK_ID"
    cancelling_releases = True

    def directives(self, request: Resources) -> list[str]:
        values = {
            "job-name": request.name,
            "time": _clock(request.seconds),
            "ntasks": request.ranks,
            "cpus-per-task": request.cores,
            "array": request.array,
            "signal": f"B:USR1@{request.warning}" if request.warning else None,
            "account": request.account,
            "partition": request.queue,
            "open-mode": "append",
        }
        return [f"--{name}={value}" for name, value in values.items() if value] + ["--requeue"]

    def submit(self, script: Path, log: Path, after: list[str], held: bool) -> str:
        # In a file's name % begins a pattern, unless the name has a backslash.
        special = "\\" if "\\" in str(log) else "%"
        flags = ["--parsable", f"--output={str(log).replace(special, 2 * special)}"]
        if held:
            flags.append("--hold")
        if after:
            flags.append(f"--dependency=afterany:{':'.join(after)}")
        return call("sbatch", *flags, str(script), folder=log.parent).split()[-1].partition(";")[0]

    def release(self, job: str) -> None:
        call("scontrol", "release", job)

    def cancel(self, jobs: list[str]) -> None:
        call("scancel", "--quiet", *jobs)

    def queued(self) -> list[Queued]:
        user = f"--user={getpass.getuser()}"
        listing = call("squeue", "--noheader", "--all", "--array", user, "--format=%F %T %j")
        rows = (line.split(maxsplit=2) for line in listing.splitlines())
        not_ended = (row for row in rows if row[1] != "COMPLETING")
        return [Queued(row[0], row[-1], row[1] == "RUNNING") for row in not_ended]

    def requeue(self, job: str) -> bool:
        call("scontrol", "requeue", job)
        return True


class Pbs(BatchSystem):
    """OpenPBS and PBS Professional. They name a job's log themselves, in the folder of `log`."""

    prefix = "#PBS"
    array_index = "PBS_ARRAY_INDEX"
    cancelling_releases = False

    def directives(self, request: Resources) -> list[str]:
        values = [
            ("N", request.name),
            ("l", f"walltime={_clock(request.seconds)}"),
            ("l", f"select={request.ranks}:ncpus={request.cores}:mpiprocs=1"),
            ("J", request.array),
            ("A", request.account),
            ("q", request.queue),
        ]
        always = ["-S /bin/bash", "-j oe", "-r y", "-V"]
        return [f"-{name} {value}" for name, value in values if value] + always

    def submit(self, script: Path, log: Path, after: list[str], held: bool) -> str:
        flags = ["-h"] if held else []
        if after:
            flags += ["-W", f"depend=afterany:{':'.join(after)}"]
        answer = call("qsub", *flags, os.path.relpath(script, log.parent), folder=log.parent)
        return answer.split()[-1]

    def release(self, job: str) -> None:
        call("qrls", job)

    def cancel(self, jobs: list[str]) -> None:
        call("qdel", *jobs)

    def queued(self) -> list[Queued]:
        jobs = []
        for text in call("qstat", "-f").split("Job Id:")[1:]:
            facts = dict(re.findall(r"^\s*(Job_Name|job_state) = (\S+)", text, re.MULTILINE))
            if (state := facts.get("job_state", "F")) not in "CEFX":
                jobs.append(Queued(text.split()[0], facts.get("Job_Name", ""), state in "RB"))
        return jobs


SCHEDULERS: dict[str, BatchSystem] = {"slurm": Slurm(), "pbs": Pbs()}
