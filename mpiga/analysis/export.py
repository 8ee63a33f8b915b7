"""Every design that the search scored, as CSV."""

import csv
from typing import Any, TextIO

import numpy as np

from mpiga.fitness.command import FAILED
from mpiga.fitness.read_command import KEPT
from mpiga.operators.breeding import ORIGINS
from mpiga.operators.pareto import non_dominated
from mpiga.settings.spreadsheet import cell
from mpiga.store.result import Result
from mpiga.table import Array, Table, column_blocks, concat, size, take, under


def front_ids(result: Result) -> Array:
    """The last population's front, or the best design."""
    return np.array([design.id for design in result.leaders if not design.violation], int)


def non_dominated_ids(result: Result) -> Array:
    """Every design of the run that is within the limits, and that no other such dominates."""
    goal, start = result.goal, 0
    known = goal.judge(goal.values({}, 0)) | {"id": np.empty(0, int)}
    for block in result.blocks("designs", [f"results/{name}" for name in goal.needed]):
        judged = goal.judge(goal.values(under("results", block), size(block)))
        judged["id"] = np.arange(start, start := start + size(block))
        known = concat([known, take(judged, np.flatnonzero(judged["violation"] == 0))])
        if size(known):
            known = take(known, np.flatnonzero(non_dominated(known["objectives"])))
    return known["id"]


def write_csv(result: Result, file: TextIO, only: Array | None = None) -> None:
    """All designs, or `only` those with these ids. Nothing depends on ranks or timing."""
    goal, genome, settings = result.goal, result.genome, result.settings
    saved = {name.removeprefix("results/") for name in result.saved.state["results"]}
    results = [*goal.needed, *sorted(saved - {*goal.needed})]
    notes = ["violation"] * bool(goal.limits) + ["sample"] * settings["fitness"]["noisy"]
    notes += ["opponent"] * bool(settings["fitness"].get("opponents"))
    notes += ["operation", "parent_1", "parent_2", "failure"]
    notes += ["folder"] * (settings["fitness"].get("keep") == "all")
    titles = _distinct([*genome.labels, *results, "id", "generation", *notes])
    genes_and_results = len(genome.labels) + len(results)
    first = titles[genes_and_results : genes_and_results + 2]
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(cell, first + [title for title in titles if title not in first]))

    failures = concat(
        [{"id": np.empty(0, int), "cause": np.empty(0, "S1")}, *result.blocks("failures")]
    )
    listed = settings["algorithm"]["operations"]
    names = map(operation_name, listed) if isinstance(listed, list) else ()
    operations = ORIGINS | dict(enumerate(names))
    chosen = np.arange(result.evaluations) if only is None else only
    for start in range(0, len(chosen), result.block_rows):
        ids = chosen[start : start + result.block_rows]
        block = result.take("designs", ids)
        columns: list[Any] = [ids.tolist(), block["generation"].tolist()]
        for _, genes, values in genome.split(genome.unpack(block["genome"])):
            each = genes.plain(values)
            own = [each] if genes.length is None else list(zip(*each, strict=True))
            numbers = genes.kind in ("bit", "integer", "real", "permutation")
            columns += own if numbers else [list(map(cell, column)) for column in own]
        columns += [_blanked(column_blocks([block], f"results/{name}")[0]) for name in results]
        columns += _notes(result, block, ids, notes, operations, failures)
        writer.writerows(zip(*columns, strict=True))


def operation_name(operation: dict[str, Any]) -> str:
    given = [operation[family] or [] for family in ("crossover", "mutation")]
    steps = [
        step.get("kind", "scheduled")
        for own in given
        for step in (own if isinstance(own, list) else [own])
    ]
    return cell(" + ".join(steps) or "copy")


def _notes(
    result: Result,
    block: Table,
    ids: Array,
    names: list[str],
    operations: dict[int, str],
    failures: Table,
) -> list[list[Any]]:
    causes = np.full(len(ids), "", object)
    _, here, there = np.intersect1d(ids, failures["id"], assume_unique=True, return_indices=True)
    causes[here] = [cell(cause.decode(errors="replace")) for cause in failures["cause"][there]]
    judged = result.goal.judge(result.goal.values(under("results", block), len(ids)))
    parents = block["parents"].astype(object)
    parents[block["parents"] < 0] = ""
    makers = {
        "violation": lambda: _blanked(judged["violation"]),
        "sample": lambda: block["sample"].tolist(),
        "opponent": lambda: [
            *map(cell, result.genome.designs(result.genome.unpack(block["opponent"]), plain=True))
        ],
        "operation": lambda: [
            operations.get(number, number) for number in block["operation"].tolist()
        ],
        "parent_1": parents[:, 0].tolist,
        "parent_2": parents[:, 1].tolist,
        "failure": causes.tolist,
        "folder": lambda: [
            f"{KEPT}/{FAILED if cause else ''}{key}"
            for key, cause in zip(result.keys(ids), causes, strict=True)
        ],
    }
    return [makers[name]() for name in names]


def _blanked(values: Array) -> list[Any]:
    return np.where(np.isfinite(values), values.astype(object), "").tolist()


def _distinct(titles: list[str]) -> list[str]:
    """A later title gives way with an underscore, so genes always keep their names."""
    taken: dict[str, None] = {}
    for title in titles:
        while title in taken:
            title += "_"
        taken[title] = None
    return list(taken)
