"""Designs on their way to a rank, with what rank 0 knows about them."""

from dataclasses import dataclass

from mpiga.fitness.calls import Task
from mpiga.table import Array


@dataclass
class Assignment:
    entries: Array
    job: Task
    guess: bool = False  # whether it began as one
    wanted: bool = True  # whether the search waits for it
    check: bool = False  # whether it repeats a scored design, to test the fitness
    vetting: bool = False  # whether that test is for an edit
    number: int = 0  # of its first design, among all that have been handed out
    sent: float = 0.0
    cancelled: bool = False

    def part(self, rows: Array | slice) -> "Assignment":
        return Assignment(self.entries[rows], self.job.part(rows), check=self.check)
