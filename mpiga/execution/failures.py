"""When a failed call is tried again, and when failures mean that the fitness itself is broken."""

from collections import Counter

from mpiga.errors import RunFailed
from mpiga.fitness.calls import Failure, Task

HOPELESS = 20  # designs that fail before any succeeds
_REMEMBERED = 32
MOST = 0.5  # the share of a round's designs that may fail with no check of the fitness


class NothingWorks(RunFailed):
    """Designs have failed, and none has ever succeeded."""


class Failures:
    def __init__(self, retries: int) -> None:
        self.retries = retries
        self.pending: dict[int, Failure] = {}  # by ledger entry, until the search takes them
        self.proven: list[Task] = []  # designs that have had a score: the first, and the latest
        # Designs are numbered as they go out. A failure is in doubt until a later one works.
        self.last_success = self.last_failure = 0
        self._first = Failure("")
        self._failed = self._newly_failed = 0  # designs; the latter leaves out earlier jobs'
        self._attempts: Counter[int] = Counter()

    def succeeded(self, number: int, design: Task) -> None:
        """Note a call that gave a score. A penalty may need no simulator, so it proves nothing."""
        self.last_success = max(self.last_success, number)
        self.proven.append(design)
        del self.proven[1:-_REMEMBERED]

    def try_again(self, number: int, entry: int, failure: Failure, new: bool) -> bool:
        """Note a failed call of a design that the search waits for. A `new` one is untried."""
        self._attempts[entry] += 1
        if self._attempts[entry] <= self.retries and not failure.timed_out:
            return True
        del self._attempts[entry]
        self.give_up(entry, failure)
        self._newly_failed += new
        self.last_failure = max(self.last_failure, number)
        return False

    def give_up(self, entry: int, failure: Failure) -> None:
        self.pending[entry] = failure
        if not self._failed:
            self._first = failure
        self._failed += 1

    @property
    def hopeless(self) -> bool:
        return not self.proven and self._newly_failed >= HOPELESS

    @property
    def in_doubt(self) -> bool:
        """Whether nothing has worked since the latest failure, which may thus be an outage."""
        return self.last_success < self.last_failure

    def suspect(self, designs: int) -> bool:
        """Whether most of these designs failed, and nothing has worked since."""
        return len(self.pending) > MOST * designs and self.in_doubt

    def nothing_works(self) -> RunFailed:
        designs = f"{self._failed} design{'s have' if self._failed > 1 else ' has'}"
        lead = f"no call has succeeded, and {designs} failed. The first"
        return NothingWorks(_broken(lead, self._first))


def no_longer_works(failure: Failure) -> RunFailed:
    lead = "calls have begun to fail, even for a design that worked before"
    return RunFailed(_broken(lead, failure))


def _broken(lead: str, failure: Failure) -> str:
    advice = "Once that is mended, the same command tries these designs again."
    return "\n".join(filter(None, (f"{lead}: {failure.cause}", failure.detail, advice)))
