"""Tell failures that are a design's own from those of a fitness that is broken or out of order."""

import numpy as np

from mpiga.engine.round import ScoredDesign
from mpiga.errors import RunFailed
from mpiga.fitness.calls import Failure, Task
from mpiga.fitness.goal import Goal
from mpiga.operators.ranking import best_row
from mpiga.table import Array

HOPELESS = 20  # designs that fail before any succeeds
MOST = 0.5  # the share of a round's designs that may fail with no test of the fitness
_REMEMBERED = 32


class NothingWorks(RunFailed):
    """Designs have failed, and none has ever succeeded."""


class Health:
    """Follows one fitness's successes and failures in a job.

    Designs are numbered as they go out. A failure may be an outage until a later design works.
    """

    def __init__(self, goal: Goal) -> None:
        self._goal = goal
        self._scored: list[ScoredDesign] = []  # the first, and the latest
        self._last_success = self._last_failure = self._last_closed_failure = 0
        self._first_failure = Failure("")
        self._failed = 0  # designs
        self._newly_failed = 0  # leaves out those that had failed before the job asked for them
        self._failed_in_round = 0

    def add_results(self, number: int, task: Task, values: Array) -> None:
        """Note a task's calls. A penalty may need no simulator, so it proves nothing."""
        scored = np.isfinite(values[:, 0]).nonzero()[0]
        if len(scored):
            row = int(scored[-1])
            self._last_success = max(self._last_success, number + row)
            self.remember(ScoredDesign(task.part(np.array([row])), values[row].copy()))

    def remember(self, design: ScoredDesign) -> None:
        self._scored.append(design)
        del self._scored[1:-_REMEMBERED]

    def add_failure(self, number: int, failure: Failure, is_new: bool) -> None:
        """Note a design that is given up."""
        if not self._failed:
            self._first_failure = failure
        self._failed += 1
        self._failed_in_round += 1
        if is_new:
            self._newly_failed += 1
        self._last_failure = max(self._last_failure, number)

    def begin_round(self) -> None:
        self._failed_in_round = 0

    def close_generation(self) -> None:
        self._last_closed_failure = self._last_failure

    @property
    def has_worked(self) -> bool:
        return bool(self._scored)

    def best_scored(self) -> ScoredDesign:
        """The design for a test, as a poor one may be turned away before the simulator starts."""
        values = np.array([design.values for design in self._scored])
        return self._scored[best_row(self._goal.judge(values))]

    @property
    def is_hopeless(self) -> bool:
        return not self._scored and self._newly_failed >= HOPELESS

    @property
    def may_be_down(self) -> bool:
        """Whether nothing has worked since the latest failure."""
        return self._last_success < self._last_failure

    @property
    def may_have_been_down(self) -> bool:
        """Whether nothing has worked since a failure of a generation that is closed."""
        return self._last_success < self._last_closed_failure

    def needs_test(self, round_size: int) -> bool:
        """Whether a round has gone so badly that the search must not go on without a test."""
        mostly_failed = self._failed_in_round > MOST * round_size
        return self.is_hopeless or (self.has_worked and mostly_failed)

    def nothing_works(self) -> NothingWorks:
        return nothing_works(self._failed, self._first_failure)


def nothing_works(failed: int, first: Failure) -> NothingWorks:
    designs = f"{failed} designs have" if failed > 1 else "1 design has"
    return NothingWorks(
        _explained(f"no call has succeeded, and {designs} failed. The first", first)
    )


def no_longer_works(failure: Failure) -> RunFailed:
    lead = "calls have begun to fail, even for a design that worked before"
    return RunFailed(_explained(lead, failure))


def _explained(lead: str, failure: Failure) -> str:
    advice = "Once that is mended, the same command tries these designs again."
    return "\n".join(filter(None, (f"{lead}: {failure.cause}", failure.detail, advice)))
