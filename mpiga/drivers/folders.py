"""Decide which of a fitness's call folders stay. Ranks hand in any that might."""

import contextlib
import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mpiga.disk import remove_tree
from mpiga.engine.best import BestSoFar
from mpiga.engine.record import Record
from mpiga.fitness.call_folders import FAILED, CallFolders
from mpiga.fitness.goal import outdone
from mpiga.table import Table, take

KEPT_FAILURES = 20


def bar(leaders: BestSoFar, keep: str) -> Table | None:
    """What a call must match for its folder to be handed in."""
    if keep != "best" or leaders.of_population or not leaders.table:
        return None
    return {name: leaders.table[name] for name in ("objectives", "violation")}


def prune(
    folders: CallFolders, leaders: BestSoFar, record: Record, waiting: set[int], last: bool
) -> None:
    """`waiting` are the ledger entries that the search has asked for and not yet settled."""
    folder, keep, goal = folders.kept, folders.keep, leaders.search.goal
    if keep == "none" or (keep == "all" and not last) or not folder.is_dir():
        return
    ledger, settled, best = record.ledger, record.checkpoint.rows("designs"), leaders.table
    undecided = leaders.of_population and not last  # any member may lead later
    wanted = {*(leaders.population if undecided else best).get("id", np.empty(0)).tolist()}
    failed_ids = set(record.failed_ids if keep == "all" else record.failed_ids[:KEPT_FAILURES])
    contenders: dict[Path, int] = {}
    for path, entry in _calls(folder, record):
        number, failed = int(ledger.id[entry]), path.name.startswith(FAILED)
        if not 0 <= number < settled:
            # A scored guess stays even at the end, since a raised limit may use it.
            scored = not failed and ledger.call[entry] >= 0
            stays = scored or not (last or (failed and len(failed_ids) >= KEPT_FAILURES))
            if scored and keep == "best" and not undecided:
                contenders[path] = entry
        elif failed:
            stays = number in failed_ids
        else:
            stays = number in wanted or (keep == "all" and number not in failed_ids)
        if not stays:
            remove_tree(path)
    judged = goal.judge(ledger.values(np.fromiter(contenders.values(), int), goal))
    rivals = take(judged, np.flatnonzero([entry in waiting for entry in contenders.values()]))
    beaten = outdone(judged, rivals) | (outdone(judged, best) if best else False)
    for path in itertools.compress(contenders, beaten):
        remove_tree(path)
    if last:
        with contextlib.suppress(OSError):
            folder.rmdir()  # if it is empty
            if record.graph.named:
                folder.parent.rmdir()


def _calls(folder: Path, record: Record) -> Iterator[tuple[Path, int]]:
    """Each folder with its ledger entry. Others are the user's, or a killed job's unreported."""
    for path in sorted(folder.iterdir()):
        with contextlib.suppress(KeyError, ValueError):
            yield path, record.ledger.index[bytes.fromhex(path.name.removeprefix(FAILED))]
