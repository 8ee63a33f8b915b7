"""A round: the designs that the search needs scored before it can take its next step."""

from typing import NamedTuple

import numpy as np

from mpiga.engine.ledger import Ledger, LedgerView
from mpiga.fitness.calls import Task
from mpiga.strategies.search import Answer, Search
from mpiga.strategies.step import Step
from mpiga.table import Array, Table, byte_rows, take


class Wanted(NamedTuple):
    """Designs of one fitness that a run is waiting for."""

    task: Task
    entries: Array
    round_size: int  # the fitness's new designs in this round, settled ones too
    failed_before: list[int]  # the rows whose calls failed in an earlier job, or as guesses


class ScoredDesign(NamedTuple):
    """One design and what it scored, by which its fitness can be tested."""

    task: Task
    values: Array


def first_scored(task: Task, values: Array) -> ScoredDesign | None:
    """The first of a task's designs whose row of `values` holds a score, if any does."""
    rows = np.flatnonzero(np.isfinite(values[:, 0]))
    return ScoredDesign(task.part(rows[:1]), values[rows[0]]) if len(rows) else None


class NewDesigns(NamedTuple):
    """The designs of one fitness in a round that the search has never used."""

    search: Search
    designs: Table
    keys: Array
    entries: Array

    def part(self, rows: Array) -> NewDesigns:
        if len(rows) == len(self.entries):
            return self
        return NewDesigns(
            self.search,
            take(self.designs, rows),
            self.keys.take(rows, axis=0),
            self.entries.take(rows),
        )

    def scored(self, ledger: LedgerView) -> NewDesigns:
        """Those that have a score."""
        values = ledger.values(self.entries, self.search.goal)
        return self.part(np.flatnonzero(~np.isnan(values[:, 0])))

    def task(self) -> Task:
        return self.search.task(self.keys, self.designs)


class Round:
    """Finds which of a step's designs are new, as far as the limit on `evaluations` goes."""

    def __init__(self, step: Step, ledger: Ledger, evaluations: int | None) -> None:
        self.step = step
        self.new: list[NewDesigns] = []
        self.size = 0  # of all new designs
        self.is_cut = False  # whether the limit has left out any
        self._ledger = ledger
        self._requested: list[tuple[Search, Array]] = []
        for search, keys, designs in step.ask():
            entries = ledger.enter(keys)
            self._requested.append((search, entries))
            rows = ledger.first_unadopted(entries)
            if evaluations and len(rows) > (room := evaluations - ledger.evaluations - self.size):
                rows = rows[:room]
                self.is_cut = True
            if len(rows):
                self.new.append(NewDesigns(search, designs, byte_rows(keys), entries).part(rows))
                self.size += len(rows)

    def wanted(self) -> list[Wanted]:
        """The new designs that are not settled yet."""
        wanted = []
        for new in self.new:
            rows = (~self._ledger.is_settled(new.entries)).nonzero()[0]
            if not len(rows):
                continue
            unsettled = new.part(rows)
            failed_before = []
            if failed := self._ledger.failed_so_far:
                failed_before = np.flatnonzero(np.isin(unsettled.entries, [*failed])).tolist()
            wanted.append(
                Wanted(unsettled.task(), unsettled.entries, len(new.entries), failed_before)
            )
        return wanted

    def answers(self) -> list[Answer]:
        """What the search is told, once the new designs are adopted."""
        return [
            (self._ledger.ids(entries), self._ledger.values(entries, search.goal))
            for search, entries in self._requested
        ]
