"""What passes between the jobs of a chain: designs to score, and word of those that failed."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mpiga.engine.ledger import SCORED, STOPPED, Ledger
from mpiga.errors import RunFailed, cannot_write
from mpiga.fitness.calls import Failure, Task
from mpiga.store.journal import Journal, records, replay
from mpiga.store.paths import RunPaths
from mpiga.table import Array, Table, nested, row_bytes, under


def write(paths: RunPaths, turn: int, jobs: list[Task], proven: list[Task], ledger: Ledger) -> None:
    """`proven` designs have worked before. With their results, they test the fitness."""
    try:
        for old in paths.jobs.glob("work-*"):
            old.unlink()
        journal = Journal(path(paths, turn))
    except OSError as error:
        raise cannot_write(paths.jobs, error) from None
    for number, job in enumerate([*jobs, *proven]):
        facts = np.array([job.fitness, number >= len(jobs)])
        journal.append(
            {"facts": facts, "keys": job.keys, "genomes": job.genomes}
            | nested("context", job.context)
        )
    for job in proven:
        entry = ledger.entries(row_bytes(job.keys))
        results = {name: column[entry] for name, column in ledger.results.items()}
        call = {"key": job.keys, "outcome": np.array([SCORED]), "guess": np.zeros(1)}
        journal.append(call | nested("results", results))
    journal.sync(surely=True)
    journal.close()


def read(paths: RunPaths, turn: int) -> tuple[list[Task], list[Task]]:
    found: tuple[list[Task], list[Task]] = [], []
    for table in replay(path(paths, turn)):
        if not table:
            raise RunFailed(f"{path(paths, turn)} is damaged. Submit the run again.")
        if "facts" in table:
            fitness, proven = table["facts"].tolist()
            context = under("context", table)
            found[proven].append(Task(fitness, table["keys"], table["genomes"], context))
    return found


def path(paths: RunPaths, turn: int) -> Path:
    return paths.jobs / f"work-{turn}"


def verdict(keys: Array, failure: Failure) -> Table:
    """A journal's record that this one design has failed for good."""
    texts = {"cause": failure.cause, "detail": failure.detail}
    return {"key": keys} | {
        name: np.array([text.encode(errors="replace")]) for name, text in texts.items()
    }


def verdicts(journals: list[Path]) -> dict[bytes, Failure]:
    return {
        row_bytes(table["key"])[0]: Failure(table["cause"][0].decode(), table["detail"][0].decode())
        for table in records(journals, "cause")
    }


def calls(journals: list[Path]) -> Iterator[Table]:
    return records(journals, "outcome")


def any_ended(journals: list[Path]) -> bool:
    return any((table["outcome"] != STOPPED).any() for table in calls(journals))
