"""Let no result into a run unless its fitness is still the one that gave the earlier results."""

from collections.abc import Callable

import numpy as np

from mpiga.engine.round import ScoredDesign, first_scored
from mpiga.errors import BadInput
from mpiga.execution.assignment import Arrival, Purpose
from mpiga.execution.report import Report
from mpiga.fitness.calls import UNFINISHED, Fitness, Task
from mpiga.table import Array, size
from mpiga.usercode.files import Stamp
from mpiga.usercode.watch import Watch
from mpiga.words import first_few

ROUNDING = 1e-6  # the share by which two calls of one design may differ


class Vetting:
    """Holds reports back while a change of the user's files is unexplained, and tests it.

    A test scores one of the `test_designs` again: for each fitness, one whose score is known.
    """

    def __init__(
        self, watch: Watch, fitnesses: list[Fitness], test_designs: Callable[[], list[ScoredDesign]]
    ) -> None:
        self.findings: dict[str, None] = {}  # for the log, once each
        self._watch = watch
        self._fitnesses = fitnesses
        self._test_designs = test_designs
        self._held: list[Arrival] = []
        self._tested_changes: dict[str, Stamp | None] = {}
        self._expected: dict[int, list[Array]] = {}  # by fitness: the saved values, then a test's
        self._to_start: list[Task] = []

    @property
    def is_busy(self) -> bool:
        return bool(self._held or self._expected)

    def passed(self, arrivals: list[Arrival]) -> list[Arrival]:
        """Those of these and earlier reports that may be used now."""
        tests: list[Arrival] = []
        latest_start = 0.0
        for arrival in arrivals:
            purpose = arrival.assignment.purpose
            self._watch.note(arrival.report.uses)
            (tests if purpose is Purpose.EDIT_TEST else self._held).append(arrival)
            if purpose in (Purpose.SEARCH, Purpose.OUTAGE_TEST):
                latest_start = max(latest_start, arrival.sent)
        for test in tests:
            self._judge(test.report, test.assignment.task)
        self._watch.look(latest_start)
        if self._watch.unexplained and not self._known_scores():  # none could be mixed yet
            self._watch.accept_all()
        if self._watch.unexplained:
            return tests
        held, self._held = self._held, []
        return tests + held

    def tests_to_start(self) -> list[Task]:
        if self._watch.unexplained and not self._expected:
            known = self._known_scores()
            self._tested_changes = self._watch.unexplained.copy()
            self._expected = {fitness: [design.values] for fitness, design in known.items()}
            self._to_start = [design.task for design in known.values()]
        tasks, self._to_start = self._to_start, []
        return [task._replace(afresh=not self._watch.since_saved) for task in tasks]

    def _known_scores(self) -> dict[int, ScoredDesign]:
        """For each fitness, a design whose score is saved, or else is in a held report."""
        known = {design.task.fitness: design for design in self._test_designs()}
        for report, assignment, *_ in self._held:
            task = assignment.task
            if design := first_scored(task, self._values(report, task)):
                known.setdefault(task.fitness, design)
        return known

    def _values(self, report: Report, task: Task) -> Array:
        return report.scores(self._fitnesses[task.fitness].goal)

    def _judge(self, report: Report, task: Task) -> None:
        """Accept the changes, test once more, or raise."""
        if not size(report.calls) or UNFINISHED in report.failures.values():
            self._to_start.append(task)
            return
        saved, *earlier = self._expected[task.fitness]
        now = self._values(report, task)[0]
        may_vary = self._watch.may_be_harmless(self._tested_changes)
        varies = may_vary and earlier and not alike(now, earlier[0])  # so that nothing can tell
        if not report.failures and (alike(now, saved) or varies):
            del self._expected[task.fitness]
            if not self._expected:
                self._watch.clear(self._tested_changes)
                names = first_few(self._tested_changes)
                finding = "varies too much to tell" if varies else "scores as before"
                self.findings[f"{names} changed, but a saved design {finding}."] = None
        elif not earlier and (report.failures or may_vary):
            self._expected[task.fitness].append(now)
            self._to_start.append(task)
        elif self._watch.since_saved:
            raise BadInput(
                f"{first_few(self._tested_changes)} changed since the run was saved, and a saved "
                f"design {_difference(report, now, saved)}. If the saved scores still hold, go on "
                "with --keep-scores. If not, start again with --fresh."
            )
        else:
            raise self._watch.edited(list(self._tested_changes))


def alike(values: Array, others: Array) -> bool:
    """Whether two calls' results differ by no more than rounding."""
    return bool(np.allclose(values, others, rtol=ROUNDING, atol=0, equal_nan=True))


def _difference(report: Report, values: Array, saved: Array) -> str:
    if report.failures:
        return f"now fails ({report.failures[0].cause}), which may have a cause of its own to mend"
    column = next(n for n in range(len(saved)) if not alike(values[n], saved[n]))
    return f"now gives {values[column]:.7g}, not {saved[column]:.7g}"
