"""What passes between the jobs of a chain: designs to score, and word of those that failed."""

from pathlib import Path

import numpy as np

from mpiga.engine.round import ScoredDesign
from mpiga.errors import RunFailed, writing_to
from mpiga.fitness.calls import Failure, Task
from mpiga.store.calls import STOPPED, read_verdicts
from mpiga.store.journal import Journal, records, replay
from mpiga.store.paths import RunPaths
from mpiga.table import Table, nested, under


def write(paths: RunPaths, turn: int, tasks: list[Task], scored: list[ScoredDesign]) -> None:
    """Leave a turn's tasks for its score jobs, with `scored` designs to test the fitness by."""
    with writing_to(paths.jobs):
        for old in paths.jobs.glob("work-*"):
            old.unlink()
        journal = Journal(_path(paths, turn))
    for task in tasks:
        journal.append(_as_table(task, is_scored=False))
    for task, values in scored:
        journal.append(_as_table(task, is_scored=True) | {"values": values})
    journal.sync(surely=True)
    journal.close()


def _as_table(task: Task, is_scored: bool) -> Table:
    table = {"facts": np.array([task.fitness, is_scored]), "keys": task.keys}
    return table | {"genomes": task.genomes} | nested("context", task.context)


def read(paths: RunPaths, turn: int) -> tuple[list[Task], list[ScoredDesign]]:
    """The reverse of `write`."""
    tasks, scored = [], []
    for table in replay(_path(paths, turn)):
        if not table:
            raise RunFailed(f"{_path(paths, turn)} is damaged. Submit the run again.")
        fitness, is_scored = table["facts"].tolist()
        task = Task(fitness, table["keys"], table["genomes"], under("context", table))
        if not is_scored:
            tasks.append(task)
        elif "values" in table:
            scored.append(ScoredDesign(task, table["values"]))
    return tasks, scored


def _path(paths: RunPaths, turn: int) -> Path:
    return paths.jobs / f"work-{turn}"


def verdicts(journals: list[Path]) -> dict[bytes, Failure]:
    """The designs that have failed for good in these score jobs."""
    tables = records(journals, "cause")
    return {key: failure for table in tables for key, failure in read_verdicts(table).items()}


def any_ended(journals: list[Path]) -> bool:
    return any((calls["outcome"] != STOPPED).any() for calls in records(journals, "outcome"))
