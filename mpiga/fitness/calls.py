"""What scoring knows of a fitness: it takes a job, and gives the outcome of each call."""

import resource
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mpiga.errors import DISK_FULL, MpigaError, cannot_write, user_traceback
from mpiga.fitness.goal import Goal, outdone
from mpiga.genomes.genome import Genome
from mpiga.table import Array, Table, take

if TYPE_CHECKING:
    from mpiga.fitness.call_folders import CallFolders

STDOUT, STDERR = "mpiga.stdout", "mpiga.stderr"  # in the folder of a command's call
SLICE = 0.05  # seconds after which the rest of a job goes back to rank 0


class Job(NamedTuple):
    fitness: int  # its place among the run's
    keys: Array  # 16 bytes a row
    genomes: Array  # packed
    context: Table  # what else the fitness is told: generation, or opponent (packed)
    bar: Table | None = None  # the standings that a design must match for its folder to be kept

    def part(self, rows: Array | slice) -> "Job":
        context = take(self.context, rows)
        return Job(self.fitness, self.keys[rows], self.genomes[rows], context, self.bar)


class Failure(NamedTuple):
    cause: str  # one line, the same on every rank
    detail: str = ""  # a traceback, or the end of a program's output
    timed_out: bool = False


UNFINISHED = Failure("was stopped")  # by us or by the job's end, through no fault of its own


class Outcome(NamedTuple):
    designs: int  # 1, or all of a vectorized job
    start: float
    end: float
    cpu: float
    results: dict[str, Any]
    failure: Failure | None


class CallFailed(Exception):
    """Raised with a cause and, if there is one, a detail."""


@dataclass
class Fitness(ABC):
    """Made on rank 0, sent to where the calls run, and loaded there."""

    genome: Genome
    goal: Goal
    vectorized: bool
    timeout: float | None = field(default=None, kw_only=True)
    folders: "CallFolders | None" = field(default=None, kw_only=True)
    owner: str = field(default="", kw_only=True)  # the first population that has it

    @property
    def in_rank(self) -> bool:
        """Whether it can run in the rank itself. A timeout needs a child to kill."""
        return self.vectorized and not self.timeout

    @property
    def can_be_sent(self) -> bool:
        return True

    def __getstate__(self) -> dict[str, Any]:
        """What `load` sets is private, and stays in its process."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    @abstractmethod
    def load(self) -> None:
        """Prepare for calls in this process."""

    @abstractmethod
    def call(self, job: Job) -> dict[str, Any]:
        """The named results of one design or, if vectorized, of all."""

    def told(self, job: Job, give: Callable[[Array], Any]) -> dict[str, Any]:
        """The design and its context, with `give` to make genomes what the user gets."""
        context = {"design": job.genomes} | job.context
        return {
            name: (rows if self.vectorized else rows.item())
            if name == "generation"
            else give(self.genome.unpack(rows))
            for name, rows in context.items()
        }

    def plain_names(self, job: Job) -> dict[str, Any]:
        """One design's genes and context, as templates know them."""
        told = self.told(job, lambda rows: self.genome.designs(rows, plain=True)[0])
        design = told.pop("design")
        return told | (design if self.genome.named else {"x": design})

    def beaten(self, job: Job, results: dict[str, Any]) -> bool:
        """Whether a design with these results is too poor for its folder to be kept."""
        if job.bar is None:
            return False
        one_row = {name: np.array([value]) for name, value in results.items()}
        return outdone(self.goal.judge(self.goal.values(one_row, 1)), job.bar)[0]

    def abandon(self, key: bytes, failed: bool) -> str:
        """Tidy up after a call that was killed, and give what it had printed."""
        return ""

    def close(self) -> None:  # noqa: B027
        """Tidy up after the rank's last call."""

    def outcomes(self, job: Job) -> Iterator[Outcome]:
        """Call design after design. A job that was thought quick and is not ends early."""
        total = len(job.keys)
        count = total if self.vectorized else 1
        deadline = time.time() + SLICE
        for row in range(0, total, count):
            start, cpu = time.time(), _cpu_time()
            results, failure = self._attempt(job.part(slice(row, row + count)))
            end = time.time()
            yield Outcome(count, start, end, _cpu_time() - cpu, results, failure)
            if end > deadline:
                return

    def _attempt(self, job: Job) -> tuple[dict[str, Any], Failure | None]:
        try:
            return self.call(job), None
        except CallFailed as failed:
            return {}, Failure(*failed.args)
        except MpigaError:
            raise
        except (Exception, SystemExit) as error:
            if isinstance(error, OSError) and error.errno in DISK_FULL:
                raise cannot_write(Path(error.filename or "the fitness's files"), error) from None
            message = str(error).strip().partition("\n")[0]
            cause = f"{type(error).__name__}: {message}" if message else type(error).__name__
            return {}, Failure(cause, user_traceback(error))


def _cpu_time() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime
