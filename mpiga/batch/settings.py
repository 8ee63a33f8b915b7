"""The `[batch]` table. It may change between starts."""

from dataclasses import dataclass
from typing import Annotated, Any

from msgspec import Meta

from mpiga import options
from mpiga.batch.schedulers import SCHEDULERS
from mpiga.errors import BadInput
from mpiga.options import Count, Duration

Word = Annotated[str, Meta(pattern=r"\A[\w@.,:+/-]+\Z")]
Line = Annotated[str, Meta(pattern=r"\A-[^\r\n]*\Z")]
Commands = str | list[str]

_TIMES = {"prepare": 600, "build": 600, "join": 60, "collect": 600, "finish": 1800}
_ONLY_WITH = {
    "ranks": ("jobs", "launcher"),
    "designs_per_job": ("times", "before", "after", "arrays", "max_dependencies"),
}


@dataclass(frozen=True, kw_only=True)
class Batch:
    scheduler: str
    time: Duration  # of the MPI job, or of a score job
    ranks: Count | None = None
    designs_per_job: Count | None = None
    account: Word | None = None
    partition: Word | None = None
    queue: Word | None = None
    directives: Line | list[Line] | None = None
    setup: Commands | None = None
    jobs: Annotated[int, Meta(ge=1, le=1000)] = 5
    launcher: str | None = None
    times: dict[str, Duration] | None = None
    before: Commands | None = None
    after: Commands | None = None
    arrays: bool = True
    max_dependencies: Annotated[int, Meta(ge=2)] = 4

    def seconds(self, kind: str) -> float:
        """The time that a job of this kind asks for."""
        if kind not in _TIMES:
            return options.seconds(self.time, "batch.time")
        return options.seconds((self.times or {}).get(kind, _TIMES[kind]), f"batch.times.{kind}")


def read_batch(table: Any) -> Batch:
    if table is None:
        raise BadInput("batch is missing. Add a [batch] table with scheduler, time and ranks.")
    batch = Batch(**options.read(options.declared(Batch), table, "batch"))
    options.choose(batch.scheduler, SCHEDULERS, "batch.scheduler")
    if bool(batch.ranks) == bool(batch.designs_per_job):
        modes = "ranks, for one MPI job, or designs_per_job, for a chain"
        raise BadInput(f"batch needs either {modes}.")
    if batch.partition and batch.queue:
        raise BadInput("batch has both partition and queue, which mean the same. Give one.")
    for mode, keys in _ONLY_WITH.items():
        if misplaced := [key for key in keys if key in table and mode not in table]:
            raise BadInput(f"batch.{misplaced[0]} needs batch.{mode}.")
    for kind in batch.times or ():
        batch.seconds(options.choose(kind, _TIMES, "a key of batch.times"))
    batch.seconds("score")  # which checks batch.time
    return batch
