"""What the jobs of one submission share: a small file in the run's folder, and their token."""

import contextlib
import json
import os
import shlex
from dataclasses import asdict, dataclass, field
from typing import Any

from mpiga.batch.schedulers import SCHEDULERS, Queued
from mpiga.errors import Locked, RunFailed, cannot_write
from mpiga.store.paths import RunPaths, sync_folder
from mpiga.words import counted, shown

OWN_JOB = "MPIGA_SUBMISSION"  # holds the token, in the environment of its MPI jobs
CANCELLED = "they were cancelled"


@dataclass
class Submission:
    paths: RunPaths = field(repr=False)
    scheduler: str
    token: str
    shares: int = 0  # score jobs in a turn
    share: int = 0  # designs for each
    turn: int = -1  # the latest that has been built
    generation: int = -1  # whose designs that turn scores
    met: bool = False  # whether the search has met its limits
    idle: int = 0  # jobs, or turns, in a row that have finished no call
    calls: int = -1  # when the latest MPI job began
    began: float = 0.0

    @classmethod
    def find(cls, paths: RunPaths) -> "Submission | None":
        with contextlib.suppress(FileNotFoundError):
            return cls(paths, **json.loads((paths.jobs / "submission.json").read_bytes()))
        return None

    def save(self) -> None:
        facts = {name: value for name, value in asdict(self).items() if name != "paths"}
        self._write("submission.json", json.dumps(facts))

    def _write(self, name: str, text: str) -> None:
        try:
            (temporary := self.paths.jobs / f"{name}.new").write_text(text)
            temporary.replace(self.paths.jobs / name)
            sync_folder(self.paths.jobs)
        except OSError as error:
            raise cannot_write(self.paths.jobs, error) from None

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
        """The last first, or each would release the next."""
        ids = sorted({job.id for job in jobs}, key=lambda name: (len(name), name), reverse=True)
        for start in range(0, len(ids), 1000):
            try:
                SCHEDULERS[self.scheduler].cancel(some := ids[start : start + 1000])
            except RunFailed:  # as when one has ended meanwhile
                if {job.id for job in self.queued()} & {*some}:
                    raise

    def summary(self) -> dict[str, Any]:
        """For `show`, which must work where the scheduler's commands do not."""
        facts: dict[str, Any] = {
            "scheduler": self.scheduler,
            "stopped": self.stopped,
            "logs": str(self.paths.jobs),
        }
        facts["failed"] = self.stopped not in (None, CANCELLED)
        try:
            jobs = self.queued()
        except RunFailed as error:
            return facts | {"running": [], "waiting": 0, "error": str(error)}
        running = [job.name.removesuffix(f"-{self.token}") for job in jobs if job.running]
        return facts | {"running": running, "waiting": len(jobs) - len(running), "error": None}


def jobs_of(paths: RunPaths) -> dict[str, Any] | None:
    submission = Submission.find(paths)
    return submission.summary() if submission else None


def refuse_if_queued(paths: RunPaths) -> None:
    """A second start would run the same simulations again."""
    earlier, jobs = Submission.find(paths), []
    if earlier and earlier.token != os.environ.get(OWN_JOB):
        with contextlib.suppress(RunFailed):  # on a machine with no such scheduler
            jobs = earlier.queued()
    if jobs:
        name = shown(paths.head)
        raise Locked(
            f"{name} has {counted(len(jobs), 'job')} in the queue already. To end them: "
            f"mpiga cancel {shlex.quote(name)}"
        )
