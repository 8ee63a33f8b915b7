"""How the ranks were used. Nothing here is part of the result."""

import numpy as np

from mpiga.engine.ledger import SCORED
from mpiga.store.state import JobSpan, SlowCall, UsageSummary
from mpiga.table import Table, size


class Usage:
    def __init__(self) -> None:
        self.calls = self.guesses = self.guesses_used = 0
        self.busy = 0.0  # seconds in calls
        self.jobs: list[JobSpan] = []  # each one's ranks, first call's start and last's end
        self.slow: list[SlowCall] = []  # the latest calls that ran ten times the median
        self.durations = np.empty(0)  # of the latest successes before this job

    def begin_job(self, ranks: int) -> None:
        self.jobs = [job for job in self.jobs if job.start]
        self.jobs.append(JobSpan(ranks))

    def add(self, calls: Table, latest_job: bool = True) -> None:
        self.calls += size(calls)
        self.guesses += int(np.count_nonzero(calls["guess"]))
        self.busy += float((calls["end"] - calls["start"]).sum())
        if latest_job:
            job, start, end = self.jobs[-1], float(calls["start"].min()), float(calls["end"].max())
            job.start, job.end = (
                min(job.start or start, start),
                max(job.end or end, end),
            )

    def recall(self, calls: Table, latest_job: bool) -> None:
        self.add(calls, latest_job)
        took = (calls["end"] - calls["start"])[calls["outcome"] == SCORED]
        self.durations = np.concatenate((self.durations, took))[-100:]

    def summary(self) -> UsageSummary:
        available = sum(
            job.ranks * (job.end - job.start) for job in self.jobs if job.start and job.end
        )
        return UsageSummary(
            calls=self.calls,
            call_seconds=self.busy,
            busy=min(1.0, self.busy / available) if available else None,
            guesses_used=self.guesses_used,
            guesses_wasted=self.guesses - self.guesses_used,
            jobs=self.jobs,
            slow=self.slow,
        )
