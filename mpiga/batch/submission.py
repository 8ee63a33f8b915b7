"""What the jobs of one submission share: a small file in the run's folder, and their token."""

import contextlib
import json
import os
import shlex
import time
from dataclasses import asdict, dataclass, field
from typing import Any

from mpiga.batch.schedulers import SCHEDULERS, Queued
from mpiga.errors import Locked, RunFailed, writing_to
from mpiga.store.paths import RunPaths, sync_folder
from mpiga.words import counted, shown

OWN_JOB = "MPIGA_SUBMISSION"  # holds the token, in the environment of its MPI jobs
CANCELLED = "they were cancelled"


@dataclass
class Submission:
    """How far the jobs of one `mpiga submit` have come. Every change is saved at once."""

    paths: RunPaths = field(repr=False)
    scheduler: str
    token: str
    shares: int = 0  # score jobs in a turn
    share: int = 0  # designs for each
    turn: int = -1  # the latest that has been built
    generation: int = -1  # whose designs that turn scores
    met: bool = False  # whether the search has met its limits
    idle: int = 0  # jobs, or turns, in a row that have finished no call
    calls: int = -1  # that had ended when the latest MPI job began
    began: float = 0.0  # when that was

    @classmethod
    def find(cls, paths: RunPaths) -> Submission | None:
        with contextlib.suppress(FileNotFoundError):
            return cls(paths, **json.loads((paths.jobs / "submission.json").read_bytes()))
        return None

    def begin_turn(self, turn: int, generation: int) -> None:
        self.turn = turn
        self.generation = generation
        self.save()

    def begin_mpi_job(self, calls: int) -> None:
        made_progress = calls != self.calls
        self.calls = calls
        self.began = time.time()
        self.note_progress(made_progress)

    def note_limits_met(self, met: bool) -> None:
        self.met = met
        self.save()

    def note_progress(self, made: bool) -> None:
        self.idle = 0 if made else self.idle + 1
        self.save()

    def save(self) -> None:
        facts = {name: value for name, value in asdict(self).items() if name != "paths"}
        self._write("submission.json", json.dumps(facts))

    def _write(self, name: str, text: str) -> None:
        temporary = self.paths.jobs / f"{name}.new"
        with writing_to(self.paths.jobs):
            temporary.write_text(text)
            temporary.replace(self.paths.jobs / name)
            sync_folder(self.paths.jobs)

    @property
    def stopped(self) -> str | None:
        """Why its jobs are to do no more."""
        with contextlib.suppress(FileNotFoundError):
            return (self.paths.jobs / "stopped").read_text()
        return None

    def stop(self, reason: str) -> None:
        with contextlib.suppress(RunFailed):  # the disk may be the reason
            self._write("stopped", self.stopped or reason)

    def queued(self) -> list[Queued]:
        jobs = SCHEDULERS[self.scheduler].queued()
        return [job for job in jobs if job.name.endswith(f"-{self.token}")]

    def cancel(self, jobs: list[Queued]) -> None:
        """Cancel them from the last to the first, or each would release the next."""
        ids = sorted({job.id for job in jobs}, key=lambda name: (len(name), name), reverse=True)
        for start in range(0, len(ids), 1000):
            group = ids[start : start + 1000]
            try:
                SCHEDULERS[self.scheduler].cancel(group)
            except RunFailed:  # as when one has ended meanwhile
                if {job.id for job in self.queued()} & {*group}:
                    raise

    def summary(self) -> dict[str, Any]:
        """The state of its jobs for `show`, which must work without the scheduler's commands."""
        jobs = []
        fault = None
        try:
            jobs = self.queued()
        except RunFailed as error:
            fault = str(error)
        return {
            "scheduler": self.scheduler,
            "stopped": self.stopped,
            "logs": str(self.paths.jobs),
            "failed": self.stopped not in (None, CANCELLED),
            "running": [job.name.removesuffix(f"-{self.token}") for job in jobs if job.running],
            "waiting": sum(not job.running for job in jobs),
            "error": fault,
        }


def jobs_of(paths: RunPaths) -> dict[str, Any] | None:
    submission = Submission.find(paths)
    return submission.summary() if submission else None


def refuse_if_queued(paths: RunPaths) -> None:
    """Raise if another submission has jobs left, as both would run the same simulations."""
    earlier = Submission.find(paths)
    if not earlier or earlier.token == os.environ.get(OWN_JOB):
        return
    with contextlib.suppress(RunFailed):  # on a machine with no such scheduler
        if jobs := earlier.queued():
            name = shown(paths.head)
            fault = f"{name} has {counted(len(jobs), 'job')} in the queue already"
            raise Locked(f"{fault}. To end them: mpiga cancel {shlex.quote(name)}")
