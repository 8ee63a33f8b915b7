"""The shell script of each job. Only the user's own commands go into it unquoted."""

import shlex
import sys
from pathlib import Path

from mpiga.batch.plan import Job
from mpiga.batch.schedulers import SCHEDULERS, Resources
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
    """What is submitted for a job: its directives, the user's setup, and a step of mpiga's."""
    scheduler = SCHEDULERS[batch.scheduler]
    seconds = batch.seconds(job.kind)
    warning = round(min(max(10, seconds / 20), 120, seconds / 2)) if job.kind == "mpi" else 0
    request = Resources(
        name=job.name(token),
        seconds=seconds,
        ranks=batch.ranks or 1,
        cores=cores if job.kind in ("mpi", "score", "follow-up") else 1,
        array=f"0-{job.array_size - 1}" if job.array_size > 1 else None,
        warning=warning,
        account=batch.account,
        queue=batch.partition or batch.queue,
    )
    directives = [*scheduler.directives(request), *listed(batch.directives)]
    lines = ["#!/bin/bash", *(f"{scheduler.prefix} {line}" for line in directives)]
    if job.kind == "join":
        return "\n".join([*lines, "true  # it only waits for others", ""])
    if warning:
        lines.append("trap : USR1")
    lines.append(f"cd {shlex.quote(str(run_file.parent))} || exit")
    mpiga = shlex.join([sys.executable, "-m", "mpiga"])
    file = shlex.quote(str(run_file))

    def step(kind: str, number: object = 0) -> str:
        return f"{mpiga} job {file} {batch.scheduler} {token} {kind} {job.turn} {number}"

    for command in filter(str.strip, listed(batch.setup)):
        lines.append(f"{{ {command}\n}} || exec {step('setup', '$?')}")
    if job.kind == "mpi":
        usable = int(seconds) - warning
        limit = f"$((SECONDS < {usable} ? {usable} - SECONDS : 1))"
        launch = f"{batch.launcher or _mpirun(request.ranks)} {mpiga} {file} --time-limit {limit}"
        lines += [f"export {OWN_JOB}={token}", f"{step('begin')} || exit 0"]
        lines += [_SUPERVISED.format(launch=launch), step("end", batch.jobs - 1)]
    elif job.kind == "prepare":
        lines += ["(", "set -e", *(listed(batch.before) or ["true"]), ")", step("prepare", "$?")]
    elif job.kind == "finish":
        lines += [f"{step('finish')} || exit", "set -e", *listed(batch.after)]
    else:
        share = f"$(({job.first} + {scheduler.array_index}))" if request.array else job.first
        lines.append(f"exec {step(job.kind, share)}")
    return "\n".join([*lines, ""])


def _mpirun(ranks: int) -> str:
    """The default launcher. One beside Python belongs to the library that mpi4py will load."""
    beside = Path(sys.executable).with_name("mpirun")
    return shlex.join([str(beside) if beside.exists() else "mpirun", "-n", str(ranks)])
