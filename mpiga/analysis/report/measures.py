"""What the plots show, read a block at a time or from samples, so that a run may have any size."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from mpiga.analysis.choosing import evenly
from mpiga.operators.breeding import KEPT
from mpiga.store.calls import FAILED
from mpiga.store.export_table import operation_names
from mpiga.store.result import Result
from mpiga.table import Array, Table, concat, put, size, take

MOST_GENERATIONS, MOST_MEMBERS, MOST_GENES = 60, 300, 4_000_000  # in the samples
COLUMNS, ROWS = 900, 256  # of the timeline


def samples(result: Result) -> dict[int, Array]:
    """Draw some genomes from each of some generations, by the generation's number."""
    numbers = result.generation_numbers[np.isfinite(result.history_table.get("violation", ()))]
    most = max(2, min(MOST_MEMBERS, MOST_GENES // MOST_GENERATIONS // result.genome.length))
    rng = np.random.default_rng(0)  # neighbouring slots may be alike
    chosen = numbers[evenly(len(numbers), MOST_GENERATIONS)].tolist()
    ids = [rng.permutation(result.members(number)["id"])[:most] for number in chosen]
    rows = result.genomes(np.concatenate([np.empty(0, int), *ids]))
    return dict(zip(chosen, np.split(rows, np.cumsum(list(map(len, ids)))), strict=False))


class Calls:
    """When and where a run's calls were made, on a clock that stands still between its jobs."""

    def __init__(self, result: Result) -> None:
        columns = ["start", "end", "rank", "outcome", "guess"]
        self.table = concat(list(result.blocks("calls", columns)))
        self._designs = concat(list(result.blocks("designs", ["call", "generation"])))
        jobs = result.saved.state.usage.jobs
        spans = sorted((job.start, job.end) for job in jobs if job.start and job.end)
        if spans and self.table:
            edges = np.maximum.accumulate(np.ravel(spans))
            lengths = np.diff(edges, prepend=edges[0])
            lengths[::2] = 0  # from one job's end to the next one's start
            for name in ("start", "end"):
                self.table[name] = np.interp(self.table[name], edges, lengths.cumsum())

    def closed_at(self, generations: Array) -> Array:
        """Tell when the last call that each of these generations needed had ended."""
        ends = np.r_[0, np.maximum.accumulate(self.table["end"][self._designs["call"]])]
        return ends[self._designs["generation"].searchsorted(generations, side="right")]

    def timeline(self, span: float) -> tuple[Array, int]:
        """Give the share of time that each kind of call took, as (kind, rank, time), and the ranks.

        The kinds are plain calls, used guesses, wasted guesses and failed calls.
        """
        calls = self.table
        used = np.zeros(size(calls), bool)
        used[self._designs.get("call", [])] = True
        kind = np.where(calls["guess"] > 0, np.where(used, 1, 2), 0)
        kind[calls["outcome"] == FAILED] = 3
        ranks = int(calls["rank"].max()) + 1
        rows = min(ranks, ROWS)
        row_of = np.arange(ranks) * rows // ranks
        steps = np.zeros((4, rows, COLUMNS + 2))  # up where a call starts, and down where it ends
        for name, sign in (("start", 1), ("end", -1)):
            part, column = np.modf(calls[name] / span * COLUMNS)
            np.add.at(steps, (kind, row_of[calls["rank"]], column.astype(int)), sign * (1 - part))
            np.add.at(steps, (kind, row_of[calls["rank"]], column.astype(int) + 1), sign * part)
        return steps.cumsum(axis=2)[:, :, :COLUMNS] / np.bincount(row_of)[:, None], ranks


class OperationSuccess(NamedTuple):
    name: str
    designs: int
    share: float  # that beat all of their parents


def operations(result: Result) -> list[OperationSuccess]:
    """Count the new designs of each operation, and those that beat all of their parents."""
    objectives = np.full((result.evaluations, len(result.goal.signs)), np.nan)
    scores = {"objectives": objectives, "violation": np.full(result.evaluations, np.nan)}
    for judged in result.judged(result.goal):
        put(scores, judged["id"], judged)
    made, improved = Counter[str](), Counter[str]()
    for ids in result.in_blocks(np.arange(result.evaluations)):
        block = result.take("designs", ids, ["parents", "operation", "population"])
        first, second = np.where(block["parents"] < 0, block["parents"][:, :1], block["parents"]).T
        comparable = (first >= 0) & ~np.isnan(scores["violation"][[ids, first, second]]).any(axis=0)
        comparable &= block["operation"] != KEPT
        better = comparable & _beats(scores, ids, first) & _beats(scores, ids, second)
        names, places = operation_names(result, block)
        for place, name in enumerate(names):
            made[name] += int(comparable[places == place].sum())
            improved[name] += int(better[places == place].sum())
    return [OperationSuccess(name, n, improved[name] / n) for name, n in made.items() if n]


def _beats(scores: Table, children: Array, parents: Array) -> Array:
    child, parent = take(scores, children), take(scores, parents)
    no_worse = (child["objectives"] <= parent["objectives"]).all(axis=1)
    dominates = no_worse & (child["objectives"] < parent["objectives"]).any(axis=1)
    level = child["violation"] == parent["violation"]
    return np.where(level, dominates, child["violation"] < parent["violation"])
