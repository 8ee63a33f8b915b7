"""A task on its way to a rank and back, with what rank 0 knows about it."""

from enum import Enum, auto
from typing import NamedTuple

from mpiga.execution.report import Report
from mpiga.fitness.calls import Task
from mpiga.table import Array


class Purpose(Enum):
    SEARCH = auto()  # the run waits for it
    GUESS = auto()  # the run may ask for it later
    OUTAGE_TEST = auto()  # it repeats a scored design, to show that the fitness still works
    EDIT_TEST = auto()  # it repeats a scored design, to show that the fitness is still the same

    @property
    def is_test(self) -> bool:
        return self in (Purpose.OUTAGE_TEST, Purpose.EDIT_TEST)


class Assignment(NamedTuple):
    task: Task
    purpose: Purpose
    entries: Array | None = None  # in the run's ledger, if they are known
    together: int = 1  # the designs that were asked for with it, its own included
    failed_calls: int = 0  # of each design, in this job
    began_as_guess: bool = False

    @property
    def size(self) -> int:
        return len(self.task.keys)

    def part(self, rows: Array | slice) -> Assignment:
        """Some of its designs, to be sent anew."""
        entries = None if self.entries is None else self.entries[rows]
        task = self.task.part(rows)
        return Assignment(task, self.purpose, entries, self.together, self.failed_calls)


class Running(NamedTuple):
    """An assignment that a rank is at work on."""

    assignment: Assignment
    number: int  # of its first design, among all that this job has handed out
    sent: float
    cancelled: bool = False


class Arrival(NamedTuple):
    """A rank's report, with what it answers."""

    report: Report
    assignment: Assignment
    number: int
    sent: float
