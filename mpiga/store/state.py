"""What a checkpoint knows of its run beside the tables. It is stored as JSON."""

import time
from typing import Any

from msgspec import Struct

from mpiga.words import duration


class JobSpan(Struct):
    """A job's ranks, its first call's start and its last call's end."""

    ranks: int
    start: float | None = None
    end: float | None = None


class SlowCall(Struct):
    """A call that ran many times as long as the `median`."""

    rank: int
    key: str
    median: float
    start: float

    def in_words(self, running_for: float | None = None) -> str:
        length = "ran for over ten times that"
        if running_for:
            length = f"has run for {duration(running_for)}"
        began = time.strftime("%H:%M:%S", time.localtime(self.start))
        return (
            f"Slow call: the median is {duration(self.median)}, but design {self.key}, "
            f"begun at {began} on rank {self.rank}, {length}."
        )


class UsageSummary(Struct):
    """How the ranks were used."""

    calls: int
    call_seconds: float
    busy: float | None  # the share of the ranks' time
    guesses_used: int
    guesses_wasted: int
    jobs: list[JobSpan]
    slow: list[SlowCall]


class CauseGroup(Struct):
    """Designs that failed in the same way, with the `id` and `detail` of the first."""

    cause: str
    count: int
    id: int
    detail: str


class JobStatus(Struct, frozen=True):
    """The status file: what a run's latest job is doing, or how it ended."""

    state: str = ""  # running, interrupted or failed
    job: str = ""  # a random name
    host: str = ""
    process: int = 0
    at: float = 0.0  # when it was written
    elapsed: float = 0.0  # the run's seconds
    calls: int = 0
    slow: list[SlowCall] | None = None
    message: str = ""  # why it failed


class RunState(Struct, kw_only=True):
    """How far a run has come, and what it was started with."""

    ended_by: str | None  # the limit that it met
    generations: int
    elapsed: float
    successes: int  # calls that gave results
    skipped: int  # slots that pre-calculation left unscored
    asked: list[str]  # the names of the tables of designs that are being scored
    references: dict[str, list[float] | None]  # of each population's hypervolume
    results: list[dict[str, int]]  # for each fitness, the length of each result: 1 for a number
    usage: UsageSummary
    causes: list[CauseGroup]
    written: dict[str, Any]  # the settings as the user wrote them
    digests: dict[str, str]  # of the user's files that a job reads once
    watched: dict[str, dict[str, Any]]  # notes on the other files and callables, by kind and name


class SavedState(RunState, kw_only=True):
    """A run's state, and the files that hold its rows."""

    id: str
    journal: int  # the number of the first journal that the head does not hold
    rows: list[dict[str, int]]  # of each growing table: in each part, and last in the head
    part_bytes: list[int]
    unsettled: dict[str, int]  # the last rows of each table, if a limit has cut their generation
