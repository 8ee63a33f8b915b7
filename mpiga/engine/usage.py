"""How the ranks were used. Nothing here is part of the result."""

import numpy as np

from mpiga.store.calls import SCORED
from mpiga.store.state import JobSpan, SlowCall, UsageSummary
from mpiga.table import Table, concat, size

_MOST_UNCOUNTED = 256  # tables of calls; many are counted as quickly as one
_DURATIONS = 64
_SLOW_CALLS = 20


class Usage:
    """Adds up the calls of all jobs of a run."""

    def __init__(self, saved: UsageSummary | None) -> None:
        self.durations = np.empty(0)  # of the latest successes before this job
        self.slow = saved.slow if saved else []
        self._jobs = saved.jobs.copy() if saved else []
        self._calls = self._guesses = 0
        self._seconds = 0.0
        self._uncounted: list[Table] = []

    def begin_job(self, ranks: int) -> None:
        self._count_latest()
        self._jobs = [*(job for job in self._jobs if job.start), JobSpan(ranks)]

    def add(self, calls: Table) -> None:
        """Take in calls of the latest job."""
        self._uncounted.append({name: calls[name] for name in ("start", "end", "guess")})
        if len(self._uncounted) >= _MOST_UNCOUNTED:
            self._count_latest()

    def recall(self, calls: Table, in_latest_job: bool) -> None:
        """Take in calls from before this job."""
        if in_latest_job:
            self.add(calls)
        else:
            self._count(calls)
        durations = calls["end"] - calls["start"]  # 0 for results that the user has told
        durations = durations[(calls["outcome"] == SCORED) & (durations > 0)]
        self.durations = np.concatenate((self.durations, durations))[-_DURATIONS:]

    def add_slow_call(self, call: SlowCall) -> None:
        self.slow = [*self.slow, call][-_SLOW_CALLS:]

    def summary(self, guesses_used: int) -> UsageSummary:
        self._count_latest()
        available = sum(
            job.ranks * (job.end - job.start) for job in self._jobs if job.start and job.end
        )
        return UsageSummary(
            calls=self._calls,
            call_seconds=self._seconds,
            busy=min(1.0, self._seconds / available) if available else None,
            guesses_used=guesses_used,
            guesses_wasted=self._guesses - guesses_used,
            jobs=self._jobs,
            slow=self.slow,
        )

    def _count_latest(self) -> None:
        if not self._uncounted:
            return
        calls = concat(self._uncounted)
        self._uncounted = []
        self._count(calls)
        job = self._jobs[-1]
        start = float(calls["start"].min(initial=job.start or np.inf))
        self._jobs[-1] = JobSpan(job.ranks, start, float(calls["end"].max(initial=job.end or 0)))

    def _count(self, calls: Table) -> None:
        self._calls += size(calls)
        self._guesses += int(np.count_nonzero(calls["guess"]))
        self._seconds += float((calls["end"] - calls["start"]).sum())
