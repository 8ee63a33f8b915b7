"""Decide which calls' folders stay. Ranks hand in any that might."""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from mpiga.disk import remove_tree
from mpiga.engine.best import BestSoFar
from mpiga.engine.ledger import UNKNOWN
from mpiga.engine.run import Run
from mpiga.fitness.call_folders import FAILED, CallFolders
from mpiga.fitness.goal import outdone
from mpiga.table import Table, take

KEPT_FAILURES = 20


class Pruner:
    """Removes the folders that `keep` does not ask for, in a twentieth of the time at most.

    `limit_folders` is told for each fitness the scores that a call must match to hand its own in.
    """

    def __init__(
        self, run: Run, limit_folders: Callable[[int, Table | None], None] | None = None
    ) -> None:
        self._run, self._limit_folders = run, limit_folders
        self._due = -math.inf

    def prune_if_due(self) -> None:
        if (began := self._run.elapsed()) >= self._due:
            self.prune()
            self._due = began + max(0.5, 20 * (self._run.elapsed() - began))

    def prune(self, last: bool = False) -> None:
        for number, fitness in enumerate(self._run.settings.fitnesses):
            if not fitness.folders:
                continue
            best = self._run.statistics().best_by_fitness[number]
            if self._limit_folders:
                self._limit_folders(number, _threshold(best, fitness.folders.keep))
            self._prune(fitness.folders, best, last)

    def _prune(self, folders: CallFolders, best: BestSoFar, last: bool) -> None:
        keep, ledger = folders.keep, self._run.ledger
        if keep == "none" or (keep == "all" and not last) or not folders.kept.is_dir():
            return
        final_designs, failed_ids = self._run.recorded()
        kept_failures = set(failed_ids if keep == "all" else failed_ids[:KEPT_FAILURES])
        undecided = best.of_population and not last  # any member may lead later
        leaders = best.population if undecided else best.table
        leading_ids = set(leaders["id"].tolist()) if leaders else set()
        contenders: dict[Path, int] = {}
        for path, entry in self._calls(folders.kept):
            design, failed = int(ledger.ids(np.array(entry))), path.name.startswith(FAILED)
            if 0 <= design < final_designs and failed:
                stays = design in kept_failures
            elif 0 <= design < final_designs:
                stays = design in leading_ids or (keep == "all" and design not in kept_failures)
            elif not failed and ledger.is_settled(np.array(entry)):
                stays = True  # even at the end, since a raised limit may use a scored guess
                if keep == "best" and not undecided:
                    contenders[path] = entry
            else:
                stays = not (last or (failed and len(kept_failures) >= KEPT_FAILURES))
            if not stays:
                remove_tree(path)
        self._remove_outdone(contenders, best)
        if last:
            with contextlib.suppress(OSError):
                folders.kept.rmdir()  # if it is empty
                if self._run.settings.graph.named:
                    folders.kept.parent.rmdir()

    def _remove_outdone(self, contenders: dict[Path, int], best: BestSoFar) -> None:
        """Of scored designs that are not final: those beaten by one that is, or soon will be."""
        goal, entries = best.search.goal, np.fromiter(contenders.values(), int)
        judged = goal.judge(self._run.ledger.values(entries, goal))
        asked = [new.entries for new in self._run.round.new] if self._run.round else []
        is_asked = np.isin(entries, np.concatenate([entries[:0], *asked]))
        beaten = outdone(judged, take(judged, np.flatnonzero(is_asked)))
        if best.table:
            beaten |= outdone(judged, best.table)
        for path in itertools.compress(contenders, beaten):
            remove_tree(path)

    def _calls(self, folder: Path) -> Iterator[tuple[Path, int]]:
        """Each folder with its design's entry. Others are the user's, or a killed job's."""
        for path in sorted(folder.iterdir()):
            with contextlib.suppress(ValueError):
                key = bytes.fromhex(path.name.removeprefix(FAILED))
                if (entry := int(self._run.ledger.find([key])[0])) != UNKNOWN:
                    yield path, entry


def _threshold(best: BestSoFar, keep: str) -> Table | None:
    if keep != "best" or best.of_population or not best.table:
        return None
    return {name: best.table[name] for name in ("objectives", "violation")}
