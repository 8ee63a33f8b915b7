"""Decide which of a command's call folders stay. Ranks hand in any that might."""

import contextlib
import shutil
from pathlib import Path

import numpy as np

from mpiga.engine.record import Record
from mpiga.fitness.command import FAILED
from mpiga.fitness.goal import outdone
from mpiga.table import Table, take

KEPT_FAILURES = 20


def bar(record: Record, keep: str) -> Table | None:
    """What a call must match for its folder to be handed in."""
    if keep != "best" or record.leaders.of_population or not record.leaders.table:
        return None
    return {name: record.leaders.table[name] for name in ("objectives", "violation")}


def prune(folder: Path, keep: str, record: Record, waiting: set[int], last: bool) -> None:
    """`waiting` are the ledger entries that the search has asked for and not yet settled."""
    ledger, settled = record.ledger, record.checkpoint.rows("designs")
    if keep == "none" or (keep == "all" and not last) or not folder.is_dir():
        return
    best = record.leaders.table
    wanted = {*best.get("id", np.empty(0)).tolist()}
    if record.leaders.of_population and not last:  # any of these may lead later
        wanted.update(record.population.get("id", np.empty(0)).tolist())
    failed_ids = set(record.failed_ids if keep == "all" else record.failed_ids[:KEPT_FAILURES])
    room = KEPT_FAILURES - len(failed_ids)
    open_calls: dict[Path, int] = {}
    for path in sorted(folder.iterdir()):
        failed = path.name.startswith(FAILED)
        try:
            entry = ledger.index[bytes.fromhex(path.name.removeprefix(FAILED))]
        except (KeyError, ValueError):
            continue  # the user's own, or from a call that a killed job never reported
        if 0 <= (number := int(ledger.id[entry])) < settled:
            scored = not np.isnan(ledger.values(np.array([entry]))).any()
            stays = (
                number in failed_ids if failed else number in wanted or (keep == "all" and scored)
            )
        elif failed or (last and ledger.call[entry] < 0):
            stays = not last and room > 0
        else:
            stays = True  # even at the end, since a raised limit may use a finished guess
            if (
                keep == "best"
                and ledger.call[entry] >= 0
                and (last or not record.leaders.of_population)
            ):
                open_calls[path] = entry
        if not stays:
            shutil.rmtree(path, ignore_errors=True)
    judged = record.search.goal.judge(ledger.values(np.fromiter(open_calls.values(), int)))
    rivals = take(judged, np.flatnonzero([entry in waiting for entry in open_calls.values()]))
    beaten = outdone(judged, rivals) | (outdone(judged, best) if best else False)
    for path in np.compress(beaten, np.array(list(open_calls), object)):
        shutil.rmtree(path, ignore_errors=True)
    if last:
        with contextlib.suppress(OSError):
            folder.rmdir()  # if it is empty
