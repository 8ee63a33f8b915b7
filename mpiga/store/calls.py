"""The tables in which calls, and verdicts on failed designs, are journalled and saved."""

import numpy as np

from mpiga.fitness.calls import Failure
from mpiga.table import Array, Table, byte_rows, row_bytes

# How a call ended. A check reruns a design that once worked, and its results are not used.
SCORED, FAILED, STOPPED, CHECKED = range(4)


def describe_calls(keys: Array, outcomes: Array, rank: int = 0, guess: bool = False) -> Table:
    """The columns that a table of calls has beside `start`, `end` and its results."""
    return {
        "key": keys,
        "rank": np.full(len(keys), rank, np.int32),
        "guess": np.full(len(keys), guess, np.uint8),
        "outcome": outcomes.astype(np.uint8, copy=False),
    }


def verdict_table(verdicts: dict[bytes, Failure]) -> Table:
    """Designs that have failed for good, by their keys, as a journal or a checkpoint holds them."""
    causes = [failure.cause.encode(errors="replace") for failure in verdicts.values()]
    details = [failure.detail.encode(errors="replace") for failure in verdicts.values()]
    return {"key": byte_rows([*verdicts]), "cause": np.array(causes), "detail": np.array(details)}


def read_verdicts(table: Table) -> dict[bytes, Failure]:
    """The reverse of `verdict_table`."""
    if not table:
        return {}
    rows = zip(row_bytes(table["key"]), table["cause"], table["detail"], strict=True)
    return {key: Failure(cause.decode(), detail.decode()) for key, cause, detail in rows}
