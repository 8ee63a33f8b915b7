"""`mpiga submit` and `mpiga cancel`."""

import re
import secrets
import shutil
from collections import Counter
from pathlib import Path

from mpiga.batch.plan import Job, JobPlan, plan
from mpiga.batch.schedulers import SCHEDULERS
from mpiga.batch.scripts import script
from mpiga.batch.settings import Batch, read_batch
from mpiga.batch.submission import CANCELLED, Submission, refuse_if_queued
from mpiga.drivers.job import taken_up
from mpiga.drivers.opening import Flags, open_run
from mpiga.drivers.progress import MessagesOnly
from mpiga.errors import BadInput, MpigaError, RunFailed, writing_to
from mpiga.settings.file import read_run_file
from mpiga.signals import SIGNALS
from mpiga.store.lock import Lock
from mpiga.store.paths import RunPaths
from mpiga.words import counted, duration, shown


def submit(file: str, flags: Flags, dry_run: bool) -> bool:
    """Queue the jobs that take the run to its end. False if it is finished already."""
    run_file, token = read_run_file(file), secrets.token_hex(3)
    paths, path = RunPaths(run_file.output), run_file.folder / Path(file).name
    opening = open_run(run_file, flags)
    try:
        batch = read_batch(run_file.table.get("batch"))
        done = opening.saved.state.generations if opening.saved else 0
        planned = plan(batch, opening.settings, done)
    except BadInput as error:
        raise run_file.refusal(error) from None
    if opening.complete:
        return False
    cores = opening.settings.policy.cores
    scripts = [script(job, batch, path, cores, token) for job in planned.jobs]
    if dry_run:
        print(f"Would submit {_described(planned, batch)}")
        print(*_listing(planned, scripts, token), sep="\n")
        return True
    SCHEDULERS[batch.scheduler].queued()  # with no scheduler here, nothing is written
    refuse_if_queued(paths)
    with SIGNALS.caught(), Lock(paths) as lock:
        refuse_if_queued(paths)
        with taken_up(open_run(run_file, flags), lock, MessagesOnly()) as run:
            run.save()  # which fixes the seed for all jobs
        shutil.rmtree(paths.jobs, ignore_errors=True)
        paths.jobs.mkdir()
        share = batch.designs_per_job or 0
        submission = Submission(paths, batch.scheduler, token, planned.shares, share)
        submission.save()
        first = _send(submission, planned.jobs, scripts)
    try:
        SCHEDULERS[batch.scheduler].release(first)
    except RunFailed as error:
        raise _withdrawn(submission, error) from None
    print(f"Submitted {_described(planned, batch)}")
    print(f"The first is job {first}. Follow them with: mpiga show {file}")
    return True


def _send(submission: Submission, jobs: list[Job], scripts: list[str]) -> str:
    """Queue the jobs, and give the id of the first, which is held until all are accepted."""
    paths, scheduler, ids = submission.paths, SCHEDULERS[submission.scheduler], list[str]()
    run_log = paths.head.with_name(re.sub(r"\.h5$|$", ".log", paths.head.name, count=1))
    try:
        for job, text in zip(jobs, scripts, strict=True):
            SIGNALS.check()
            path = paths.jobs / f"{job.name(submission.token)}.sh"
            with writing_to(path):
                path.write_text(text, errors="surrogateescape")
            log = run_log if job.kind in ("mpi", "finish") else path.with_suffix(".log")
            ids.append(scheduler.submit(path, log, [ids[place] for place in job.after], not ids))
    except MpigaError as error:
        reason = f"job {len(ids) + 1:,} of {len(jobs):,} was not submitted: {error}"
        raise _withdrawn(submission, reason) from None
    return ids[0]


def _withdrawn(submission: Submission, reason: object) -> RunFailed:
    submission.stop(CANCELLED)
    submission.cancel(submission.queued())
    advice = "Nothing is left in the queue. If it limits your jobs, submit fewer."
    return RunFailed(f"{reason}\n{advice}")


def _described(planned: JobPlan, batch: Batch) -> str:
    if batch.ranks:
        detail = f"{counted(batch.ranks, 'rank')} for {duration(batch.seconds('mpi'))}"
        return f"{counted(batch.jobs, 'job')} of {detail}, one after the other, as far as needed."
    kinds = Counter[str]()
    for job in planned.jobs:
        kinds[job.kind] += job.array_size
    parts = [f"{kinds[kind]:,} {kind} ({duration(batch.seconds(kind))})" for kind in kinds]
    detail = ", ".join(parts)
    return f"{counted(kinds.total(), 'job')} for {counted(kinds['build'], 'generation')}: {detail}."


def _listing(planned: JobPlan, scripts: list[str], token: str) -> list[str]:
    """Every job with those that it waits for, and the first script of each kind."""
    names = [job.name(token).removesuffix(f"-{token}") for job in planned.jobs]
    lines, examples = [], dict[str, str]()
    for job, name, text in zip(planned.jobs, names, scripts, strict=True):
        after = ", ".join(names[place] for place in job.after)
        array = f" × {job.array_size}" if job.array_size > 1 else ""
        lines.append(f"  {name}{array}, after {after}" if after else f"  {name}{array}")
        examples.setdefault(job.kind, f"\n# ---- {name}\n{text}".rstrip())
    return [*lines, *examples.values()]


def cancel(paths: RunPaths) -> None:
    submission = Submission.find(paths)
    if not (submission and (jobs := submission.queued())):
        return print(f"{shown(paths.head)} has no job in the queue.")
    submission.stop(CANCELLED)
    submission.cancel(jobs)
    advice = "What they finished is kept: submit again to go on."
    print(f"Cancelled {counted(len(jobs), 'job')}. {advice}")
