"""Let no result into a run unless its fitness is still the one that gave the earlier results."""

from collections.abc import Callable

import numpy as np

from mpiga.engine.ledger import Ledger
from mpiga.errors import BadInput
from mpiga.execution.assignment import Assignment
from mpiga.execution.report import Report
from mpiga.fitness.calls import UNFINISHED, Fitness, Task
from mpiga.table import Array, size, under
from mpiga.usercode.files import Stamp
from mpiga.usercode.watch import Watch
from mpiga.words import first_few

ROUNDING = 1e-6  # the share by which two calls of one design may differ

Arrival = tuple[Report, Assignment]
Proven = Callable[[], list[Task]]  # gives a scored design of each fitness that has one


class Vetting:
    """While the watch has doubts, reports are held, and a scored design is run again.

    `save_notes` is called before results pass.
    """

    def __init__(
        self, watch: Watch, ledger: Ledger, fitnesses: list[Fitness], save_notes: Callable[[], None]
    ) -> None:
        self._watch, self._ledger, self.fitnesses = watch, ledger, fitnesses
        self._save_notes = save_notes
        self.findings: dict[str, None] = {}  # for the log, once each
        self._held: list[Arrival] = []
        self._unexplained: dict[str, Stamp | None] = {}  # that the reruns under way are to clear
        self._expected: dict[int, list[Array]] = {}  # by fitness: the saved values, then a rerun's
        self._again: list[Task] = []

    @property
    def busy(self) -> bool:
        return bool(self._held or self._expected)

    def passed(self, arrivals: list[Arrival], proven: Proven) -> list[Arrival]:
        """Those of these and earlier reports that may be used now."""
        reruns = [(report, task) for report, task in arrivals if task.vetting]
        self._held += [(report, task) for report, task in arrivals if not task.vetting]
        for report, _ in arrivals:
            self._watch.note(report.uses)
        for report, task in reruns:
            self._judge(report, task.job)
        self._watch.look(max((task.sent for _, task in arrivals if task.wanted), default=0.0))
        if self._watch.unexplained and not self._references(proven):  # no score could be mixed yet
            self._watch.accept_all()
        self._save_notes()
        if self._watch.unexplained:
            return reruns
        held, self._held = self._held, []
        return reruns + held

    def reruns(self, proven: Proven) -> list[Task]:
        """The designs to run again now."""
        if self._watch.unexplained and not self._expected:
            known = self._references(proven)
            self._unexplained = self._watch.unexplained.copy()
            self._expected = {number: [values] for number, (_, values) in known.items()}
            self._again = [job for job, _ in known.values()]
        again, self._again = self._again, []
        return [job._replace(afresh=not self._watch.since_saved) for job in again]

    def _references(self, proven: Proven) -> dict[int, tuple[Task, Array]]:
        """For each fitness, a design and its values: from the ledger, or else a held report."""
        found = {}
        for job in proven():
            goal = self.fitnesses[job.fitness].goal
            found[job.fitness] = job, self._ledger.values_by_key(job.keys, goal)[0]
        for report, task in self._held:
            values = self._values(report, task.job)
            for row in np.flatnonzero(np.isfinite(values[:, 0]))[:1].tolist():
                found.setdefault(
                    task.job.fitness, (task.job.part(slice(row, row + 1)), values[row])
                )
        return found

    def _values(self, report: Report, job: Task) -> Array:
        goal = self.fitnesses[job.fitness].goal
        return goal.scores(under("results", report.calls), size(report.calls))

    def _judge(self, report: Report, job: Task) -> None:
        if not size(report.calls) or UNFINISHED in report.failures.values():
            self._again.append(job)
            return
        saved, *earlier = self._expected[job.fitness]
        now = self._values(report, job)[0]
        may_vary = self._watch.may_be_harmless(self._unexplained)
        varies = may_vary and earlier and not alike(now, earlier[0])  # so that nothing can tell
        if not report.failures and (alike(now, saved) or varies):
            del self._expected[job.fitness]
            if not self._expected:
                self._watch.clear(self._unexplained)
                names = first_few(self._unexplained)
                finding = "varies too much to tell" if varies else "scores as before"
                self.findings[f"{names} changed, but a saved design {finding}."] = None
        elif not earlier and (report.failures or may_vary):
            self._expected[job.fitness].append(now)
            self._again.append(job)
        elif self._watch.since_saved:
            raise BadInput(
                f"{first_few(self._unexplained)} changed since the run was saved, and a "
                f"saved design {_now(report, now, saved)}. If the saved scores still hold, go on "
                "with --keep-scores. If not, start again with --fresh."
            )
        else:
            raise self._watch.edited(list(self._unexplained))


def alike(values: Array, others: Array) -> bool:
    """Whether two calls' results differ by no more than rounding."""
    return bool(np.allclose(values, others, rtol=ROUNDING, atol=0, equal_nan=True))


def _now(report: Report, values: Array, saved: Array) -> str:
    if report.failures:
        return f"now fails ({report.failures[0].cause}), which may have a cause of its own to mend"
    column = next(n for n in range(len(saved)) if not alike(values[n], saved[n]))
    return f"now gives {values[column]:.7g}, not {saved[column]:.7g}"
