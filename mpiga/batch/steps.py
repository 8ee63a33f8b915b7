"""What a job script asks of mpiga. A fault that no later job can mend ends the whole submission."""

import contextlib
import os

from mpiga.batch import chain
from mpiga.batch.schedulers import SCHEDULERS
from mpiga.batch.scoring import score
from mpiga.batch.submission import Submission
from mpiga.drivers.opening import Flags, open_run
from mpiga.errors import Interrupted, Locked, MpigaError, RunFailed
from mpiga.settings.file import RunFile, read_run_file
from mpiga.signals import SIGNALS
from mpiga.store.calls import STOPPED
from mpiga.store.journal import records
from mpiga.store.lock import read_status
from mpiga.store.paths import RunPaths
from mpiga.store.saved import Saved


def perform(file: str, scheduler: str, token: str, kind: str, turn: int, number: int) -> bool:
    """Do one step, and say whether the script is to go on.

    `number` is the share to score, the status of the user's commands, or the last job's turn.
    """
    run_file = read_run_file(file)
    paths = RunPaths(run_file.output)
    submission = Submission.find(paths)
    if not submission or submission.token != token or submission.stopped:
        finished = paths.head.exists() and Saved(paths).finished
        if finished and kind == "end":
            _cancel_the_rest(Submission(paths, scheduler, token))
        if kind == "finish":
            return finished
        return kind != "begin"
    try:
        with SIGNALS.caught(), contextlib.suppress(chain.Overtaken):
            _do(run_file, submission, kind, turn, number)
    except Interrupted, Locked:
        raise
    except MpigaError as error:
        submission.stop(str(error))
        _cancel_the_rest(submission)
        raise
    return True


def _do(run_file: RunFile, submission: Submission, kind: str, turn: int, number: int) -> None:
    if kind == "begin":
        open_run(run_file, Flags())
        submission.begin_mpi_job(_ended_calls(submission.paths))
        if submission.idle >= 2:
            raise RunFailed("two jobs in a row have finished no call. See the log, and batch.time.")
    elif kind == "end":
        _end(submission, last=turn == number)
    elif kind in ("setup", "prepare"):
        if number:
            key = "setup" if kind == "setup" else "before"
            raise RunFailed(f"a command of batch.{key} ended with status {number}.")
    elif kind in ("score", "follow-up"):
        score(run_file, submission, turn, number, backwards=kind == "follow-up")
    else:
        met = chain.advance(run_file, submission, kind, turn)
        if met and kind != "finish" and SCHEDULERS[submission.scheduler].cancelling_releases:
            _cancel_the_rest(submission, spare=("finish-", f"{kind}-{turn}-"))


def _ended_calls(paths: RunPaths) -> int:
    """Count them in the run's files, since the last job may have been killed without a word."""
    saved = Saved(paths)
    journals = [path for path in paths.journals() if path >= paths.journal(saved.state.journal)]
    blocks = [*saved.blocks("calls", ["outcome"]), *records(journals, "outcome")]
    return sum(int((block["outcome"] != STOPPED).sum()) for block in blocks)


def _end(submission: Submission, last: bool) -> None:
    """End an MPI job whose run is unfinished, by the run's status and not its launcher's."""
    status = read_status(submission.paths)
    if status.state == "failed" and status.at > submission.began:
        first_line = status.message.partition("\n")[0]
        raise RunFailed(f"the run failed: {first_line}")
    if last:
        print("This is the last job, and the run is unfinished.", flush=True)
        with contextlib.suppress(RunFailed):
            if SCHEDULERS[submission.scheduler].requeue(os.environ.get("SLURM_JOB_ID", "")):
                return
        print("Submit it again to go on.")


def _cancel_the_rest(submission: Submission, spare: tuple[str, ...] = ()) -> None:
    """Cancel the waiting jobs. If this node cannot, they end as soon as they begin."""
    with contextlib.suppress(RunFailed):
        jobs = submission.queued()
        submission.cancel([job for job in jobs if not (job.running or job.name.startswith(spare))])
