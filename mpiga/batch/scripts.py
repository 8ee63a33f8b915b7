"""The shell script of each job. Only the user's own commands go into it unquoted."""

import shlex
import sys
from pathlib import Path

from mpiga.batch.plan import Job
from mpiga.batch.schedulers import SCHEDULERS, Wanted
from mpiga.batch.settings import Batch
from mpiga.batch.submission import OWN_JOB
from mpiga.options import listed

# The shell is woken by each signal that it passes on, so it waits until the launcher has gone.
_SUPERVISED = """\
trap 'kill -USR1 "$launcher" 2>/dev/null' USR1
{launch} &
launcher=$!
while kill -0 "$launcher" 2>/dev/null; do wait "$launcher"; done"""


def script(job: Job, batch: Batch, run_file: Path, cores: int, token: str) -> str:
    scheduler, seconds = SCHEDULERS[batch.scheduler], batch.seconds(job.kind)
    scores = job.kind in ("mpi", "score", "follow-up")
    warning = round(min(max(10, seconds / 20), 120, seconds / 2)) * (job.kind == "mpi")
    queue = batch.partition or batch.queue
    wanted = Wanted(
        job.name(token),
        seconds,
        batch.ranks or 1,
        cores if scores else 1,
        job.array_size,
        warning,
        batch.account,
        queue,
    )
    directives = [*scheduler.directives(wanted), *listed(batch.directives)]
    lines = ["#!/bin/bash", *(f"{scheduler.prefix} {line}" for line in directives)]
    if job.kind == "join":
        return "\n".join([*lines, "true  # it only waits for others", ""])
    lines += ["trap : USR1"] * bool(warning)
    lines += [f"cd {shlex.quote(str(run_file.parent))} || exit"]
    mpiga, file = shlex.join([sys.executable, "-m", "mpiga"]), shlex.quote(str(run_file))

    def task(kind: str, number: object = 0) -> str:
        return f"{mpiga} job {file} {batch.scheduler} {token} {kind} {job.turn} {number}"

    lines += [
        f"{{ {line}\n}} || exec {task('setup', '$?')}"
        for line in listed(batch.setup)
        if line.strip()
    ]
    if job.kind == "mpi":
        lines.append(f"export {OWN_JOB}={token}")
        limit = f"$((SECONDS < {(left := int(seconds) - warning)} ? {left} - SECONDS : 1))"
        launch = f"{batch.launcher or _mpirun(wanted.ranks)} {mpiga} {file} --time-limit {limit}"
        lines += [
            f"{task('begin')} || exit 0",
            _SUPERVISED.format(launch=launch),
            task("end", batch.jobs - 1),
        ]
    elif job.kind == "prepare":
        lines += ["(", "set -e", *(listed(batch.before) or ["true"]), ")", task("prepare", "$?")]
    elif job.kind == "finish":
        lines += [f"{task('finish')} || exit", "set -e", *listed(batch.after)]
    else:
        share = f"$(({job.first} + {scheduler.index}))" if job.array_size > 1 else job.first
        lines.append(f"exec {task(job.kind, share)}")
    return "\n".join([*lines, ""])


def _mpirun(ranks: int) -> str:
    """One that is installed beside Python belongs to the library that mpi4py will load."""
    beside = Path(sys.executable).with_name("mpirun")
    return shlex.join([str(beside) if beside.exists() else "mpirun", "-n", str(ranks)])
