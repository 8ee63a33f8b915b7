"""The scorer: it gets one run's designs scored, through retries, outages and edits."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Protocol

import numpy as np

from mpiga.engine.round import ScoredDesign, Wanted
from mpiga.errors import Interrupted, MpigaError
from mpiga.execution.assignment import Arrival, Assignment, Purpose, Running
from mpiga.execution.health import Health, no_longer_works
from mpiga.execution.scheduler import Scheduler
from mpiga.execution.vetting import Vetting
from mpiga.fitness.calls import UNFINISHED, Failure, Task
from mpiga.settings.read import Settings
from mpiga.store.calls import CHECKED, FAILED, SCORED, STOPPED, describe_calls
from mpiga.table import Array, Table, row_bytes, size

Waiting = Iterator[None]  # yields whenever it cannot go on until reports arrive


class Recipient(Protocol):
    """Whoever has asked for the designs: a `Run`, or one of the chain's score jobs."""

    def tell(self, calls: Table, entries: Array | None) -> None: ...

    def give_up(self, key: bytes, failure: Failure) -> None: ...

    def save_notes(self) -> None: ...

    def scored_design(self, fitness: int) -> ScoredDesign | None: ...


class Scorer:
    """Queues a recipient's designs for the scheduler, and tells it what becomes of them.

    In a sweep, the run's fitnesses stand among the scheduler's from `first_fitness` on.
    """

    def __init__(
        self, scheduler: Scheduler, recipient: Recipient, settings: Settings, first_fitness: int = 0
    ) -> None:
        self.missing = 0  # the designs that it waits for
        self.asked_at = 0.0
        self.unsaved: set[str] = set()  # results that calls have given, but that are no numbers
        self._scheduler = scheduler
        self._recipient = recipient
        self._retries = settings.policy.retries
        self._first_fitness = first_fitness
        numbered = enumerate(settings.fitnesses, first_fitness)
        self._health = {number: Health(fitness.goal) for number, fitness in numbered}
        self.vetting = Vetting(settings.library.watch, scheduler.fitnesses, self.test_designs)
        self._queue: deque[Assignment] = deque()
        self._awaited: Purpose | None = None  # of the designs that are missing
        self._failed_before: set[bytes] = set()  # keys of this round
        self._folder_thresholds: dict[int, Table | None] = {}
        self._error: MpigaError | None = None  # which waits for the other reports to be taken

    def score(self, wanted: list[Wanted], until: Callable[[], bool] = lambda: False) -> Waiting:
        """Wait until each design is scored or given up, or `until` is true."""
        self._awaited, self._failed_before = Purpose.SEARCH, set()
        self._recall_scored_designs()
        paces = self._scheduler.paces[self._first_fitness :]
        for designs in sorted(wanted, key=lambda designs: -paces[designs.task.fitness].mean):
            self._enqueue(designs)
        yield from self._wait(until)
        if self.missing:
            self._drop_round()
            return
        for designs in wanted:
            if self.health(designs.task.fitness).needs_test(designs.round_size):
                yield from self.rule_out_outage([designs.task.fitness])

    def rule_out_outage(self, fitnesses: Iterable[int]) -> Waiting:
        """Raise unless these fitnesses still work, so that their last failures are the designs'."""
        for health in map(self.health, fitnesses):
            if not health.may_be_down:
                continue
            if not health.has_worked:
                raise health.nothing_works()
            self._awaited, self.missing = Purpose.OUTAGE_TEST, 1
            self._queue.append(_test(health.best_scored().task, Purpose.OUTAGE_TEST))
            yield from self._wait()

    def rule_out_edits(self) -> Waiting:
        """Raise unless the user's files that have changed leave a scored design as it was."""
        self._recall_scored_designs()
        while self._queue_edit_tests():
            yield from self._wait()

    def guess(self, task: Task) -> None:
        """Let an idle rank score a design that the run has not asked for."""
        self._scheduler.start(Assignment(self._prepared(task), Purpose.GUESS, began_as_guess=True))

    def take(self, arrivals: list[Arrival]) -> None:
        """Tell the recipient of calls that have ended, and queue what is to go again."""
        try:
            vetted = self.vetting.passed(arrivals)
        except MpigaError as error:
            self._error = self._error or error
            return
        self._recipient.save_notes()
        for arrival in vetted:
            self._take(arrival)

    def limit_folders(self, fitness: int, threshold: Table | None) -> None:
        """From now on, a call keeps its folder only if its design matches these scores."""
        self._folder_thresholds[fitness] = threshold

    def health(self, fitness: int) -> Health:
        return self._health[self._first_fitness + fitness]

    def test_designs(self) -> list[ScoredDesign]:
        """A scored design of each fitness that has one."""
        return [health.best_scored() for health in self._health.values() if health.has_worked]

    def owns(self, assignment: Assignment) -> bool:
        return assignment.task.fitness in self._health

    def running(self) -> Iterator[tuple[int, Running]]:
        """Its calls, each with its rank."""
        calls = self._scheduler.running.items()
        return ((rank, call) for rank, call in calls if self.owns(call.assignment))

    @property
    def queued(self) -> int:
        """The designs that wait for a rank."""
        return sum(assignment.size for assignment in self._queue)

    def _prepared(self, task: Task) -> Task:
        threshold = self._folder_thresholds.get(task.fitness)
        return task._replace(fitness=self._first_fitness + task.fitness, folder_threshold=threshold)

    def _recall_scored_designs(self) -> None:
        for fitness in range(len(self._health)):
            health = self.health(fitness)
            if not health.has_worked and (design := self._recipient.scored_design(fitness)):
                health.remember(ScoredDesign(self._prepared(design.task), design.values))

    def _enqueue(self, designs: Wanted) -> None:
        self.health(designs.task.fitness).begin_round()
        count = len(designs.entries)
        self.missing += count
        assignment = Assignment(
            self._prepared(designs.task), Purpose.SEARCH, designs.entries, count
        )
        guessed = self._claim_guesses(assignment)
        if guessed or designs.failed_before:
            self._failed_before.update(row_bytes(designs.task.keys[designs.failed_before]))
            # Those that have failed go last, so that a restart gets further than the job before.
            untried = np.setdiff1d(np.arange(count), guessed + designs.failed_before)
            failed = np.setdiff1d(np.array(designs.failed_before, int), guessed)
            assignment = assignment.part(np.concatenate((untried, failed)))
        if assignment.size:
            self._queue.append(assignment)

    def _claim_guesses(self, wanted: Assignment) -> list[int]:
        """Wait for the running guesses that are among these designs, and give their rows."""
        ranks = {
            call.assignment.task.keys.tobytes(): rank
            for rank, call in self.running()
            if call.assignment.purpose is Purpose.GUESS
        }
        if not ranks:
            return []
        rows = []
        for row, key in enumerate(row_bytes(wanted.task.keys)):
            if key in ranks:
                claimed = wanted.part(slice(row, row + 1))._replace(began_as_guess=True)
                self._scheduler.reassign(ranks[key], claimed)
                rows.append(row)
        return rows

    def _queue_edit_tests(self) -> bool:
        """True while the vetting waits for any."""
        for task in self.vetting.tests_to_start():
            self._queue.appendleft(_test(task, Purpose.EDIT_TEST))
        return self.vetting.is_busy

    def _wait(self, until: Callable[[], bool] = lambda: False) -> Waiting:
        self.asked_at = self._scheduler.now()
        while self.missing or self.vetting.is_busy:
            self._queue_edit_tests()
            self._hand_out()
            yield
            if self._error:
                raise self._error
            if self.missing:
                if until():
                    return
                self._scheduler.check_time_limit()

    def _hand_out(self) -> None:
        hopeless = [health for health in self._health.values() if health.is_hopeless]
        while self._queue and not hopeless:
            if rest := self._scheduler.start(self._queue.popleft()):
                self._queue.appendleft(rest)
                break
        if any(call.assignment.purpose is not Purpose.GUESS for _, call in self.running()):
            return
        if hopeless:
            raise hopeless[0].nothing_works()
        if self._queue and not self._scheduler.has_time(self._queue[0].task.fitness):
            raise Interrupted("stopped, as no more calls fit in this job's time limit.")

    def _drop_round(self) -> None:
        """Wait no longer for the designs that were asked for."""
        self._awaited, self.missing = None, 0
        self._queue = deque(queued for queued in self._queue if queued.purpose.is_test)
        for rank, call in list(self.running()):
            if not call.assignment.purpose.is_test:
                self._scheduler.reassign(rank, call.assignment._replace(purpose=Purpose.GUESS))
                self._scheduler.cancel(rank)

    def _take(self, arrival: Arrival) -> None:
        report, assignment = arrival.report, arrival.assignment
        count = size(report.calls)
        self.unsaved.update(report.unsaved)
        if count:
            self._tell(arrival)
        if assignment.purpose is not self._awaited:
            return
        self.missing -= count - len(report.failures)
        if report.spoilt:  # any of its designs may be the cause
            self._queue.appendleft(assignment.part(slice(assignment.size // 2, None)))
            self._queue.appendleft(assignment.part(slice(assignment.size // 2)))
        elif count < assignment.size:
            self._queue.appendleft(assignment.part(slice(count, None)))
        if report.failures:
            self._take_failures(arrival)

    def _tell(self, arrival: Arrival) -> None:
        report, assignment = arrival.report, arrival.assignment
        task, entries, count = assignment.task, assignment.entries, size(report.calls)
        outcomes = np.full(count, CHECKED if assignment.purpose.is_test else SCORED, np.uint8)
        for row, failure in report.failures.items():
            outcomes[row] = STOPPED if failure == UNFINISHED else FAILED
        calls = describe_calls(task.keys[:count], outcomes, report.rank, assignment.began_as_guess)
        self._recipient.tell(report.calls | calls, None if entries is None else entries[:count])
        goal = self._scheduler.fitnesses[task.fitness].goal
        self._health[task.fitness].add_results(arrival.number, task, report.scores(goal))

    def _take_failures(self, arrival: Arrival) -> None:
        """Queue the failed designs that may be tried again, and give up the others."""
        assignment, stopped, retried = arrival.assignment, [], []
        for row, failure in arrival.report.failures.items():
            if failure == UNFINISHED:
                stopped.append(row)
            elif assignment.failed_calls < self._retries and not failure.timed_out:
                retried.append(row)
            elif assignment.purpose is Purpose.OUTAGE_TEST:
                self._error = self._error or no_longer_works(failure)
            else:
                key = assignment.task.keys[row].tobytes()
                health = self._health[assignment.task.fitness]
                health.add_failure(arrival.number + row, failure, key not in self._failed_before)
                self._recipient.give_up(key, failure)
                self.missing -= 1
        if stopped:
            self._queue.appendleft(assignment.part(np.array(stopped)))
        if retried:
            again = assignment.part(np.array(retried))
            self._queue.appendleft(again._replace(failed_calls=assignment.failed_calls + 1))


def _test(task: Task, purpose: Purpose) -> Assignment:
    """A scored design's second call, whose folder must not replace the first one's."""
    return Assignment(task._replace(keeps_folder=False), purpose)
