"""The driver of a chain: the jobs that build, collect and finish. Score jobs make its calls.

Each takes up the run wherever it stands. A job's turn says whether it is still due, so one that
runs twice, or late, does nothing.
"""

from pathlib import Path

import numpy as np

from mpiga.batch import work
from mpiga.batch.submission import Submission
from mpiga.drivers.chores import Chores
from mpiga.drivers.folders import Pruner
from mpiga.drivers.job import taken_up
from mpiga.drivers.opening import Flags, open_run
from mpiga.drivers.progress import MessagesOnly
from mpiga.engine.run import Run
from mpiga.errors import Interrupted, RunFailed
from mpiga.execution.health import nothing_works
from mpiga.fitness.calls import Failure, Task
from mpiga.settings.file import RunFile
from mpiga.store.lock import Lock
from mpiga.table import row_bytes
from mpiga.words import counted

LOST = Failure("no score job finished it in time")


class Overtaken(Exception):
    """The job has nothing left to do."""


def advance(run_file: RunFile, submission: Submission, kind: str, turn: int) -> bool:
    """Run the search as far as the scores go. True if it has met its limits."""
    is_due = submission.turn < turn if kind == "build" else submission.turn == turn
    if kind != "finish" and (submission.met or not is_due):
        raise Overtaken
    with Lock(submission.paths) as lock:
        if Submission.find(submission.paths) != submission:
            raise Overtaken
        opening = open_run(run_file, Flags(beside_others=True))
        with taken_up(opening, lock, MessagesOnly()) as run:
            Chores(run, lock, [])
            _advance(run, submission, kind, turn)
    if kind == "finish" and not run.ended_by:
        raise Interrupted("the chain has ended before the run. Submit it again to go on.")
    return bool(run.ended_by)


def _advance(run: Run, submission: Submission, kind: str, turn: int) -> None:
    def journals(job: str = "") -> list[Path]:
        """Those of the open generation's score jobs."""
        return submission.paths.score_journals(run.id, run.generation, job)

    generation, earlier_journals = run.generation, submission.paths.score_journals()
    # Those of an earlier submission may be of a fitness that has been mended since.
    verdicts = work.verdicts(journals(submission.token))
    repairable: set[bytes] = set()
    # A generation that a limit cuts stays open, so the last job must repair it again.
    may_repair = kind == "collect" or (kind == "finish" and submission.met)
    if may_repair and submission.generation == generation:
        tasks, _ = work.read(submission.paths, submission.turn)
        repairable = {key for task in tasks for key in row_bytes(task.keys)}
    if kind == "collect" and repairable:
        turns_journals = journals(f"{submission.token}-{submission.turn}")
        if not _has_delivered(submission, turns_journals, len(repairable)):
            repairable = set()  # the next turn has the same designs
    unscored, lost = _settle(run, verdicts, repairable)
    if run.ended_by and kind == "finish":
        run.finish()
        Pruner(run).prune(last=True)
        return
    run.save()
    Pruner(run).prune()
    for path in {*earlier_journals} - {*journals()}:
        path.unlink(missing_ok=True)
    if lost:
        designs = counted(lost, "design")
        print(f"Generation {generation}: repaired {designs} that no score job had finished.")
    if kind == "build" and unscored:
        scored = map(run.scored_design, range(len(run.settings.fitnesses)))
        work.write(submission.paths, turn, unscored, [design for design in scored if design])
        submission.begin_turn(turn, run.generation)
        designs = counted(sum(len(task.keys) for task in unscored), "design")
        print(f"Generation {run.generation}: {designs} to score.")
    submission.note_limits_met(bool(run.ended_by))


def _settle(
    run: Run, verdicts: dict[bytes, Failure], repairable: set[bytes]
) -> tuple[list[Task], int]:
    """Give up the designs that failed in score jobs, and the `repairable` ones that none finished.

    Give the designs that the run then waits for, and how many were lost.
    """
    lost = 0
    while wanted := run.ask():
        tasks = [designs.task for designs in wanted]
        unscored = [_without(task, verdicts) for task in tasks]
        missing = {key for task in unscored for key in row_bytes(task.keys)}
        if not missing <= repairable:
            return [task for task in unscored if len(task.keys)], lost
        lost += len(missing)
        for task in tasks:
            failures = {key: verdicts.get(key, LOST) for key in row_bytes(task.keys)}
            # Each generation is saved, so a test of the fitness cannot wait for the next.
            if not run.scored_design(task.fitness):
                raise nothing_works(len(failures), next(iter(failures.values())))
            for key, failure in failures.items():
                run.give_up(key, failure)
    return [], lost


def _without(task: Task, verdicts: dict[bytes, Failure]) -> Task:
    return task.part(np.flatnonzero([key not in verdicts for key in row_bytes(task.keys)]))


def _has_delivered(submission: Submission, journals: list[Path], designs: int) -> bool:
    """Whether a turn's score jobs have ended any call. Raise if two turns in a row have not."""
    submission.note_progress(work.any_ended(journals) or designs < 2)
    if submission.idle >= 2:
        raise RunFailed(
            "two rounds of score jobs in a row have finished no call. Is batch.time too short?"
        )
    return not submission.idle
