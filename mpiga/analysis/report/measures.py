"""What the plots show, read a block at a time or from samples, so that a run may have any size."""

from typing import Any, NamedTuple

import numpy as np

from mpiga.engine.ledger import FAILED
from mpiga.operators.breeding import KEPT
from mpiga.store.export_table import operation_names
from mpiga.store.result import Result
from mpiga.table import Array, Table, concat, size

GENERATIONS, MEMBERS, GENES = 60, 300, 4_000_000  # at the most, in the samples
COLUMNS, ROWS = 900, 256  # of the timeline


def evenly(count: int, most: int) -> Array:
    return np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(int))


def samples(result: Result) -> dict[int, Array]:
    """Some genomes of some generations."""
    history = result.history_table
    numbers = (
        history["generation"][np.isfinite(history["violation"])] if history else np.empty(0, int)
    )
    most = max(2, min(MEMBERS, GENES // GENERATIONS // result.genome.length))
    ids = {n: result.members(n)["id"] for n in numbers[evenly(len(numbers), GENERATIONS)].tolist()}
    rng = np.random.default_rng(0)  # neighbouring slots may be alike
    ids = {number: rng.permutation(own)[:most] for number, own in ids.items()}
    rows = result.rows(np.concatenate([np.empty(0, int), *ids.values()]))
    return dict(
        zip(ids, np.split(rows, np.cumsum([len(own) for own in ids.values()])), strict=False)
    )


class Calls:
    """Times are on the run's own clock, which stands still between jobs."""

    def __init__(self, result: Result) -> None:
        self.table = concat(
            [*result.blocks("calls", ["start", "end", "rank", "outcome", "guess"])] or [{}]
        )
        self.designs = concat([*result.blocks("designs", ["call", "generation"])] or [{}])
        jobs = sorted(
            (job.start, job.end) for job in result.saved.state.usage.jobs if job.start and job.end
        )
        if jobs and self.table:
            edges = np.maximum.accumulate(np.ravel(jobs))
            clock = np.r_[0, (np.diff(edges) * (np.arange(1, len(edges)) % 2)).cumsum()]
            for name in ("start", "end"):
                self.table[name] = np.interp(self.table[name], edges, clock)

    def closed_at(self, generations: Array) -> Array:
        """When the last call that each of these needed had ended."""
        ends = np.r_[0, np.maximum.accumulate(self.table["end"][self.designs["call"]])]
        return ends[self.designs["generation"].searchsorted(generations, side="right")]

    def timeline(self, span: float) -> tuple[Array, int]:
        """(kind, rank, time): the share in calls, used guesses, wasted guesses and failed calls."""
        calls, ranks = self.table, int(self.table["rank"].max()) + 1
        used = np.zeros(size(calls), bool)
        used[self.designs.get("call", [])] = True
        kind = np.where(calls["guess"] > 0, np.where(used, 1, 2), 0)
        kind[calls["outcome"] == FAILED] = 3
        rows = min(ranks, ROWS)
        row = calls["rank"].astype(int) * rows // ranks
        steps = np.zeros(4 * rows * (COLUMNS + 2))
        for name, sign in (("start", 1), ("end", -1)):
            part, column = np.modf(calls[name] / span * COLUMNS)
            cell = (kind * rows + row) * (COLUMNS + 2) + column.astype(int)
            steps += sign * (
                np.bincount(cell, 1 - part, len(steps)) + np.bincount(cell + 1, part, len(steps))
            )
        shares = steps.reshape(4, rows, -1).cumsum(axis=2)[:, :, :COLUMNS]
        return shares / np.bincount(np.arange(ranks) * rows // ranks)[:, None], ranks


class Operation(NamedTuple):
    name: str
    designs: int
    share: float  # that beat all of their parents


def operations(result: Result) -> list[Operation]:
    """How many new designs each made, and how many of those beat all of their parents."""
    goal, counts = result.goal, dict[str, Any]()
    known = {
        "objectives": np.full((result.evaluations, len(goal.signs)), np.nan),
        "violation": np.full(result.evaluations, np.nan),
    }
    for judged in result.judged(goal):
        for name, column in known.items():
            column[judged["id"]] = judged[name]
    start = 0
    for block in result.blocks("designs", ["parents", "operation", "population"]):
        ids = np.arange(start, start := start + size(block))
        first, second = np.where(block["parents"] < 0, block["parents"][:, :1], block["parents"]).T
        comparable = (first >= 0) & ~np.isnan(known["violation"][[ids, first, second]]).any(axis=0)
        comparable &= block["operation"] != KEPT
        better = _beats(known, ids, first) & _beats(known, ids, second)
        names, kinds = operation_names(result, block)
        made, improved = (
            np.bincount(kinds[comparable], own, len(names)) for own in (None, better[comparable])
        )
        for name, pair in zip(names, np.column_stack((made, improved)), strict=True):
            counts[name] = counts.get(name, 0) + pair
    return [Operation(name, int(made), won / made) for name, (made, won) in counts.items() if made]


def _beats(known: Table, these: Array, those: Array) -> Array:
    ours, theirs = known["objectives"][these], known["objectives"][those]
    dominates = (ours <= theirs).all(axis=1) & (ours < theirs).any(axis=1)
    level = known["violation"][these] == known["violation"][those]
    return np.where(level, dominates, known["violation"][these] < known["violation"][those])
