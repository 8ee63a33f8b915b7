"""When a failed call is tried again, and when failures mean that the fitness itself is broken."""

from collections import Counter

from mpiga.errors import RunFailed
from mpiga.fitness.calls import Failure, Job

HOPELESS = 20  # designs that fail before any succeeds


class NothingWorks(RunFailed):
    """Designs have failed, and none has ever succeeded."""


class Failures:
    def __init__(self, retries: int) -> None:
        self.retries = retries
        self.most = 0.5  # the share of designs that may fail with no check of the fitness
        self.pending: dict[int, Failure] = {}  # by ledger entry, until the search takes them
        self.proven: Job | None = None  # a design that has worked, the quickest that we know
        # Jobs are numbered as they are handed out. A failure is in doubt until a later job works.
        self.last_success = self.last_failure = 0
        self._attempts: Counter[int] = Counter()
        self._proven_time = float("inf")

    def succeeded(self, number: int, design: Job, seconds: float) -> None:
        self.last_success = max(self.last_success, number)
        if seconds < self._proven_time:
            self.proven, self._proven_time = design, seconds

    def try_again(self, number: int, entry: int, failure: Failure) -> bool:
        """Note a failed call of a design that the search waits for."""
        self._attempts[entry] += 1
        if self._attempts[entry] <= self.retries and not failure.timed_out:
            return True
        del self._attempts[entry]
        self.pending[entry] = failure
        self.last_failure = max(self.last_failure, number)
        return False

    @property
    def hopeless(self) -> bool:
        return self.proven is None and len(self.pending) >= HOPELESS

    def suspect(self, designs: int) -> bool:
        """Whether most of these designs failed, and nothing has worked since."""
        return len(self.pending) > self.most * designs and self.last_success < self.last_failure

    def nothing_works(self) -> RunFailed:
        count = len(self.pending)
        lead = (
            f"no call has succeeded, and {count} design{'s have' if count > 1 else ' has'} failed"
        )
        return NothingWorks(_broken(f"{lead}. The first", next(iter(self.pending.values()))))


def no_longer_works(failure: Failure) -> RunFailed:
    lead = "calls have begun to fail, even for a design that worked before"
    return RunFailed(_broken(lead, failure))


def _broken(lead: str, failure: Failure) -> str:
    advice = "Once that is mended, the same command tries these designs again."
    return "\n".join(filter(None, (f"{lead}: {failure.cause}", failure.detail, advice)))
