"""A score job: one share of a generation's designs, with no MPI and a journal of its own."""

import contextlib
import itertools
import math
import secrets
from pathlib import Path

import numpy as np

from mpiga.batch import work
from mpiga.batch.submission import Submission
from mpiga.drivers.one_run import loaded
from mpiga.drivers.opening import Flags, open_run
from mpiga.engine.ledger import Ledger
from mpiga.errors import MpigaError, cannot_write
from mpiga.execution.assignment import Assignment
from mpiga.execution.dispatch import Dispatcher
from mpiga.execution.failures import NothingWorks
from mpiga.execution.vetting import Vetting
from mpiga.execution.world import World
from mpiga.fitness.calls import Fitness, Task
from mpiga.settings.file import RunFile
from mpiga.signals import SIGNALS
from mpiga.store.journal import Journal
from mpiga.table import Table, row_bytes
from mpiga.words import counted


def score(
    run_file: RunFile, submission: Submission, turn: int, share: int, backwards: bool
) -> None:
    """A follow-up job goes `backwards`, so that a design which never ends holds up no other."""
    if submission.turn != turn:
        return
    paths, (jobs, proven) = submission.paths, work.read(submission.paths, turn)
    settings, saved = open_run(run_file, Flags(beside_others=True))
    if not saved or saved.state.generations != submission.generation:
        return
    name = f"{submission.token}-{turn}-{share}"
    earlier = paths.score_journals(saved.state.id, submission.generation, name)
    ledger, settled = Ledger([own.goal for own in settings.fitnesses]), work.verdicts(earlier)
    for calls in work.calls([work.path(paths, turn), *earlier]):
        ledger.record(calls)
    tasks = []
    for job in _share(jobs, submission, share):
        entries = ledger.entries(keys := row_bytes(job.keys))
        rows = np.flatnonzero((ledger.call[entries] < 0) & [key not in settled for key in keys])
        tasks += [Assignment(entries, job).part(rows[::-1] if backwards else rows)] * bool(
            len(rows)
        )
    if not tasks:
        return
    if backwards and len(proven) < len(settings.fitnesses):
        others = paths.score_journals(saved.state.id, submission.generation)
        proven += _scored(jobs, others, ledger, settings.fitnesses)
    print(f"Scoring {counted(sum(len(task.entries) for task in tasks), 'design')}.", flush=True)
    path = paths.score_journal(
        saved.state.id, submission.generation, f"{name}-{secrets.token_hex(4)}"
    )
    try:
        journal = Journal(path)
    except OSError as error:
        raise cannot_write(path, error) from None

    def note(calls: Table) -> None:
        journal.append(calls | {"rank": np.full_like(calls["rank"], share)})
        journal.sync(surely=False)

    def save_notes() -> None:
        if settings.library.watch.news:
            journal.append_watched(settings.library.notes(only_new=True))

    with (
        contextlib.closing(journal),
        loaded(
            World(), settings.fitnesses, settings.policy, run_file, submission.shares > 1
        ) as pool,
    ):
        vetting = Vetting(settings.library.watch, ledger, settings.fitnesses, save_notes)
        dispatcher = Dispatcher(pool, ledger, settings.policy, vetting, note, SIGNALS.check)
        for job in proven:
            dispatcher.failures[job.fitness].proven.append(job)
        try:
            dispatcher.drive(dispatcher.score(tasks))
            for task in tasks:  # no later call of this job can show that the fitness still works
                dispatcher.drive(dispatcher.confirm(task.job.fitness))
        except NothingWorks:  # in this share; the follow-up will know how the others fared
            if not backwards:
                return
        except MpigaError:
            dispatcher.gather(pool.stopping)
            raise
        finally:
            journal.sync(surely=True)
        for task in tasks:
            pending = dispatcher.failures[task.job.fitness].pending
            for row, entry in enumerate(task.entries.tolist()):
                if entry in pending:
                    journal.append(work.verdict(task.job.keys[row : row + 1], pending[entry]))
        journal.sync(surely=True)


def _scored(
    jobs: list[Task], journals: list[Path], ledger: Ledger, fitnesses: list[Fitness]
) -> list[Task]:
    """For each fitness, a design that some job of this generation has scored."""
    for calls in work.calls(journals):
        ledger.record(calls)
    found = []
    for job in jobs:
        values = ledger.values_by_key(job.keys, fitnesses[job.fitness].goal)
        found += [job.part(np.array([row])) for row in np.isfinite(values[:, 0]).nonzero()[0][:1]]
    return found


def _share(jobs: list[Task], submission: Submission, share: int) -> list[Task]:
    starts = [0, *itertools.accumulate(len(job.keys) for job in jobs)]
    count = max(submission.share, math.ceil(starts[-1] / submission.shares))
    parts = [
        job.part(slice(max(0, share * count - start), max(0, (share + 1) * count - start)))
        for job, start in zip(jobs, starts, strict=False)
    ]
    return [part for part in parts if len(part.keys)]
