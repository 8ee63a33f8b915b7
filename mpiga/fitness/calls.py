"""What scoring knows of a fitness: it takes a task, and gives the outcome of each call."""

import resource
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest

from mpiga.errors import MpigaError, user_traceback
from mpiga.fitness.goal import Goal, outdone
from mpiga.genomes.genome import Genome
from mpiga.signals import SIGNALS
from mpiga.table import Array, Table, take
from mpiga.usercode.tracing import TRACER, Use

if TYPE_CHECKING:
    from mpiga.fitness.call_folders import CallFolders

STDOUT, STDERR = "mpiga.stdout", "mpiga.stderr"  # in the folder of a command's call
SLICE = 0.05  # seconds after which the rest of a task goes back to rank 0


class Task(NamedTuple):
    """Designs that are sent to a rank together, for one fitness to score."""

    fitness: int  # its number among the run's fitnesses
    keys: Array  # 16 bytes a row
    genomes: Array  # packed
    context: Table  # what else the fitness is told: generation, or opponent (packed)
    folder_threshold: Table | None = None  # the scores that a design must match to keep its folder
    keeps_folder: bool = True  # not so for a rerun, whose folder would replace the first call's
    afresh: bool = False  # whether it needs a process that has only just loaded the fitness

    def part(self, rows: Array | slice) -> Task:
        keys, genomes, context = self.keys[rows], self.genomes[rows], take(self.context, rows)
        return Task(self.fitness, keys, genomes, context, self.folder_threshold, self.keeps_folder)


class Failure(NamedTuple):
    cause: str  # one line, the same on every rank
    detail: str = ""  # a traceback, or the end of a program's output
    timed_out: bool = False


UNFINISHED = Failure("was stopped")  # by us or by the job's end, through no fault of its own


class Outcome(NamedTuple):
    """What one call gave, and what it cost."""

    designs: int  # 1, or as many as a vectorized call was given
    start: float
    end: float
    cpu: float
    results: dict[str, Any]
    failure: Failure | None
    uses: Sequence[Use] = ()  # of the user's files, since this fitness's last outcome
    scratch: Sequence[tuple[str, str]] = ()  # see `Tracer.end_call`
    killed: bool = False  # so that what it did with files is not known


class CallFailed(Exception):
    """Fails one call, and not the run. Its arguments are those of `Failure`."""


@dataclass
class Fitness(ABC):
    """Scores designs. It is made on rank 0, sent to where the calls run, and loaded there."""

    genome: Genome
    goal: Goal
    vectorized: bool
    timeout: float | None = field(default=None, kw_only=True)
    folders: CallFolders | None = field(default=None, kw_only=True)
    owner: str = field(default="", kw_only=True)  # the first population that has it
    _uses_sent = 0  # how many of this process's file uses have gone to rank 0

    @property
    def in_rank(self) -> bool:
        """Whether it can run in the rank itself. A timeout needs a child to kill."""
        return self.vectorized and not self.timeout

    @property
    def may_use_mpi(self) -> bool:
        """Whether it might use MPI. In the rank, it would then talk to the job's other ranks."""
        return False

    @property
    def names_used(self) -> set[str]:
        """The genes, among other names, that can affect a result."""
        return set(self.genome.parts)

    @property
    def can_be_sent(self) -> bool:
        return True

    def __getstate__(self) -> dict[str, Any]:
        """The fields that are sent to a rank. What `load` sets is private, and stays behind."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    @abstractmethod
    def load(self) -> None:
        """Prepare for calls in this process."""

    @abstractmethod
    def call(self, task: Task) -> dict[str, Any]:
        """The named results of one design or, if vectorized, of all."""

    def told(self, task: Task, give: Callable[[Array], Any]) -> dict[str, Any]:
        """What the user's code is told, by name. `give` puts genomes in the form that it takes."""
        arguments = {}
        for name, rows in ({"design": task.genomes} | task.context).items():
            if name == "generation":
                arguments[name] = rows if self.vectorized else rows.item()
            else:
                arguments[name] = give(self.genome.unpack(rows))
        return arguments

    def prepare(
        self, task: Task, seed: int, old: Iterable[str] = ()
    ) -> tuple[Path, dict[str, Any]]:
        """Make one call's folder, without the `old` results. Also give what templates know."""
        assert self.folders
        key = task.keys.tobytes()
        context = self.told(task, lambda rows: self.genome.designs(rows, plain=True)[0])
        design = context.pop("design")
        names = self.folders.names | context | {"seed": call_seed(seed, key)}
        names |= design if self.genome.named else {"x": design}
        return self.folders.prepare(key, names, old), names

    def settle(self, task: Task, results: dict[str, Any]) -> None:
        """Hand in the folder of a call that gave these results, unless its design is too poor."""
        assert self.folders
        one_row = {name: np.array([results[name]]) for name in self.goal.needed}
        judged = self.goal.judge(self.goal.values(one_row, 1))
        failed = bool(np.isinf(judged["violation"][0]))
        beaten = task.folder_threshold is not None and outdone(judged, task.folder_threshold)[0]
        keep = task.keeps_folder and (failed or not beaten)
        self.folders.settle(task.keys.tobytes(), keep, failed)

    def abandon(self, key: bytes, failed: bool) -> str:
        """Tidy up after a call that failed or was killed, and give what it had printed."""
        if self.folders:
            self.folders.settle(key, keep=failed, failed=True)
        return ""

    def close(self) -> None:
        """Tidy up after the rank's last call."""
        if self.folders:
            self.folders.close()

    def rows_at_once(self, total: int) -> int:
        """How many of a task's designs go into a vectorized call. The rest go back to rank 0."""
        return total

    def outcomes(self, task: Task) -> Iterator[Outcome]:
        """Make a task's calls in turn. A task that was thought quick and is not ends early."""
        total = len(task.keys)
        count = self.rows_at_once(total) if self.vectorized else 1
        deadline = time.time() + SLICE
        for row in range(1 if self.vectorized else total):
            start, cpu = time.time(), _cpu_time()
            results, failure = self._attempt(task.part(slice(row, row + count)))
            end = time.time()
            SIGNALS.check()  # the user's `except` may have made a score of the interruption
            scratch = [*TRACER.end_call().items()]
            uses = TRACER.uses[self._uses_sent :]
            self._uses_sent = len(TRACER.uses)
            yield Outcome(count, start, end, _cpu_time() - cpu, results, failure, uses, scratch)
            if end > deadline:
                return

    def _attempt(self, task: Task) -> tuple[dict[str, Any], Failure | None]:
        try:
            return self.call(task), None
        except MpigaError:
            raise
        except (Exception, SystemExit) as error:
            printed = self.abandon(task.keys.tobytes(), failed=True)
            failure = self.failure_from(error)
            return {}, failure._replace(detail="\n".join(filter(None, (failure.detail, printed))))

    def failure_from(self, error: BaseException) -> Failure:
        if isinstance(error, CallFailed):
            return Failure(*error.args)
        message = str(error).strip().partition("\n")[0]
        cause = f"{type(error).__name__}: {message}" if message else type(error).__name__
        if self.vectorized and isinstance(error, IndexError):
            cause += " (a row is a design, so gene 0 is x[:, 0])"
        return Failure(cause, user_traceback(error))


def call_seed(run_seed: int, key: bytes) -> int:
    """The seed for one call: odd and below 2³¹, as Fortran generators want."""
    return xxh3_64_intdigest(key + str(run_seed).encode()) % 2**31 | 1


def _cpu_time() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime
