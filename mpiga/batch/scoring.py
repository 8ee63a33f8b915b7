"""A score job: one share of a generation's designs, with no MPI and a journal of its own."""

import contextlib
import itertools
import math
import secrets
from pathlib import Path

import numpy as np

from mpiga.batch import work
from mpiga.batch.submission import Submission
from mpiga.drivers.on_ranks import loaded
from mpiga.drivers.opening import Flags, open_run
from mpiga.engine.ledger import Ledger
from mpiga.engine.round import ScoredDesign, Wanted, first_scored
from mpiga.errors import writing_to
from mpiga.execution.health import NothingWorks
from mpiga.execution.scheduler import TICK, Scheduler, TimeLimit
from mpiga.execution.scorer import Scorer
from mpiga.execution.world import World
from mpiga.fitness.calls import Failure, Task
from mpiga.settings.file import RunFile
from mpiga.settings.read import Settings
from mpiga.signals import SIGNALS
from mpiga.store.calls import verdict_table
from mpiga.store.journal import Journal, notes_record, records
from mpiga.table import Array, Table, row_bytes
from mpiga.words import counted


def score(
    run_file: RunFile, submission: Submission, turn: int, share: int, backwards: bool
) -> None:
    """Score a share. A follow-up goes `backwards`, so that one design cannot hold up the rest."""
    if submission.turn != turn:
        return
    paths = submission.paths
    tasks, scored = work.read(paths, turn)
    settings, saved = open_run(run_file, Flags(beside_others=True))
    if not saved or saved.state.generations != submission.generation:
        return
    place, name = (saved.state.id, submission.generation), f"{submission.token}-{turn}-{share}"
    earlier = paths.score_journals(*place, name)
    wanted = _unsettled(_share(tasks, submission, share), earlier, settings, backwards)
    if not wanted:
        return
    if backwards and len(scored) < len(settings.fitnesses):
        scored += _scored_designs(tasks, paths.score_journals(*place), settings)
    count = sum(len(designs.entries) for designs in wanted)
    print(f"Scoring {counted(count, 'design')}.", flush=True)
    path = paths.score_journal(*place, f"{name}-{secrets.token_hex(4)}")
    beside_others = submission.shares > 1
    with (
        contextlib.closing(_ShareJournal(path, share, settings, scored)) as journal,
        loaded(World(), settings.fitnesses, settings.policy, run_file, beside_others) as pool,
    ):
        scheduler = Scheduler(pool, settings.fitnesses, TimeLimit())
        scorer = Scorer(scheduler, journal, settings)
        # No later call of this job can show that the fitness still works.
        last_test = scorer.rule_out_outage(designs.task.fitness for designs in wanted)
        try:
            for _ in itertools.chain(scorer.score(wanted), last_test):
                scheduler.collect(TICK, scorer.take)
                SIGNALS.check()
        except NothingWorks:  # in this share; the follow-up will know how the others fared
            if not backwards:
                return
        finally:
            scheduler.wind_down(scorer.take)
        journal.write_verdicts()


class _ShareJournal:
    """Stands for the run in a score job: it keeps what the scorer tells, for the next job."""

    def __init__(
        self, path: Path, share: int, settings: Settings, scored: list[ScoredDesign]
    ) -> None:
        with writing_to(path):
            self._journal = Journal(path)
        self._share, self._library, self._scored = share, settings.library, scored
        self._failures: dict[bytes, Failure] = {}

    def tell(self, calls: Table, entries: Array | None) -> None:
        self._journal.append(calls | {"rank": np.full_like(calls["rank"], self._share)})
        self._journal.sync(surely=False)

    def give_up(self, key: bytes, failure: Failure) -> None:
        self._failures[key] = failure

    def save_notes(self) -> None:
        if self._library.watch.news:
            self._journal.append(notes_record(self._library.notes(only_new=True)))

    def scored_design(self, fitness: int) -> ScoredDesign | None:
        return next((design for design in self._scored if design.task.fitness == fitness), None)

    def write_verdicts(self) -> None:
        """Make the failures final, once they are known to be no outage."""
        if self._failures:
            self._journal.append(verdict_table(self._failures))

    def close(self) -> None:
        self._journal.sync(surely=True)
        self._journal.close()


def _share(tasks: list[Task], submission: Submission, share: int) -> list[Task]:
    """The part of a turn's designs that the score job of this number has."""
    starts = [0, *itertools.accumulate(len(task.keys) for task in tasks)]
    count = max(submission.share, math.ceil(starts[-1] / submission.shares))
    parts = [
        task.part(slice(max(0, share * count - start), max(0, (share + 1) * count - start)))
        for task, start in zip(tasks, starts, strict=False)
    ]
    return [part for part in parts if len(part.keys)]


def _unsettled(
    tasks: list[Task], journals: list[Path], settings: Settings, backwards: bool
) -> list[Wanted]:
    """The designs that these journals have neither scored nor given up."""
    ledger, verdicts, wanted = _ledger(journals, settings), work.verdicts(journals), []
    for task in tasks:
        keys = row_bytes(task.keys)
        entries = ledger.enter(keys)
        rows = np.flatnonzero(~ledger.is_settled(entries) & [key not in verdicts for key in keys])
        if backwards:
            rows = rows[::-1]
        if len(rows):
            wanted.append(Wanted(task.part(rows), entries[rows], len(rows), []))
    return wanted


def _scored_designs(
    tasks: list[Task], journals: list[Path], settings: Settings
) -> list[ScoredDesign]:
    """For each fitness, a design that these journals have a score of."""
    ledger, designs = _ledger(journals, settings), []
    for task in tasks:
        goal = settings.fitnesses[task.fitness].goal
        values = ledger.values(ledger.find(row_bytes(task.keys)), goal)
        if design := first_scored(task, values):
            designs.append(design)
    return designs


def _ledger(journals: list[Path], settings: Settings) -> Ledger:
    ledger = Ledger([fitness.goal for fitness in settings.fitnesses])
    for calls in records(journals, "outcome"):
        ledger.record(calls, ledger.enter(row_bytes(calls["key"])))
    return ledger
