"""Every design that the search scored, as CSV."""

import csv
from typing import Any, TextIO

import numpy as np

from mpiga.operators.breeding import ORIGINS
from mpiga.settings.spreadsheet import cell
from mpiga.store.result import Result
from mpiga.table import Array, Table, column_blocks, concat, size, under


def write_csv(result: Result, file: TextIO) -> None:
    """Nothing in it depends on ranks or timing."""
    goal, genome, settings = result.goal, result.genome, result.settings
    saved = {name.removeprefix("results/") for name in result.saved.state["results"]}
    results = [*goal.needed, *sorted(saved - {*goal.needed})]
    notes = ["violation"] * bool(goal.limits) + ["sample"] * settings["fitness"]["noisy"]
    notes += ["operation", "parent_1", "parent_2", "failure"]
    notes += ["folder"] * (settings["fitness"].get("keep") == "all")
    titles = _distinct([*genome.labels, *results, "id", "generation", *notes])
    genes_and_results = genome.length + len(results)
    first = titles[genes_and_results : genes_and_results + 2]
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(cell, first + [title for title in titles if title not in first]))

    failures = concat(
        [{"id": np.empty(0, int), "cause": np.empty(0, "S1")}, *result.blocks("failures")]
    )
    operations = ORIGINS | dict(enumerate(map(operation_name, settings["algorithm"]["operations"])))
    start = 0
    for block in result.blocks("designs"):
        ids = np.arange(start, start := start + size(block))
        columns: list[Any] = [ids.tolist(), block["generation"].tolist()]
        for _, genes, values in genome.split(genome.unpack(block["genome"])):
            if genes.kind == "choice":
                columns += np.array([*map(cell, genes.values)], object)[
                    values.T.astype(int)
                ].tolist()
            else:
                columns += genes.decode(values).T.tolist()
        columns += [_blanked(column_blocks([block], f"results/{name}")[0]) for name in results]
        columns += _notes(result, block, ids, notes, operations, failures)
        writer.writerows(zip(*columns, strict=True))


def operation_name(operation: dict[str, Any]) -> str:
    steps = [step["kind"] for step in (operation["crossover"], operation["mutation"]) if step]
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
    within = slice(*failures["id"].searchsorted([ids[0], ids[-1] + 1]))
    texts = [cell(cause.decode(errors="replace")) for cause in failures["cause"][within]]
    causes[failures["id"][within] - ids[0]] = texts
    judged = result.goal.judge(result.goal.values(under("results", block), len(ids)))
    parents = block["parents"].astype(object)
    parents[block["parents"] < 0] = ""
    makers = {
        "violation": lambda: _blanked(judged["violation"]),
        "sample": lambda: block["sample"].tolist(),
        "operation": lambda: [operations[number] for number in block["operation"].tolist()],
        "parent_1": parents[:, 0].tolist,
        "parent_2": parents[:, 1].tolist,
        "failure": causes.tolist,
        "folder": lambda: [
            f"calls/{'failed-' if cause else ''}{key}"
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
