"""Read `algorithm.start`: known designs from a list, a CSV file or an earlier run."""

from pathlib import Path
from typing import Any

import numpy as np

from mpiga.errors import BadInput, suggestion
from mpiga.fitness.goal import Goal
from mpiga.fitness.read import Scoring
from mpiga.genomes.genome import Genome
from mpiga.operators.ranking import ranks
from mpiga.settings.spreadsheet import read_designs
from mpiga.store.result import load
from mpiga.table import Array, Table, concat, row_bytes, take, under
from mpiga.usercode.library import Library

WHERE = "algorithm.start"
Cells = list[Any]  # one design: a value for each column of the genome


def read_start(
    start: Any, scoring: Scoring, population: int, library: Library, kept: Array | None
) -> Array:
    """The genomes. `kept` are those that the run began with, if it has begun."""
    genome, goal = scoring.fitness.genome, scoring.fitness.goal
    if start is None:
        return np.empty((0, genome.length), genome.dtype)
    if isinstance(start, list):
        rows = {f"{WHERE}, row {n}": design for n, design in enumerate(start, 1)}
        rows = {where: _cells(design, genome, where) for where, design in rows.items()}
    elif not isinstance(start, str):
        raise BadInput(f"{WHERE} must be a list of designs, or the name of a .csv or .h5 file.")
    elif kept is not None and (start.endswith(".h5") or not (library.folder / start).exists()):
        return kept  # that run may have gone on, or be this very one
    elif start.endswith(".h5"):
        return _from_run(library.path(start, WHERE), scoring, population)
    else:
        rows, results = read_designs(library.path(start, WHERE), genome, goal.needed)
        if len(rows) > population and results:
            names, judged = list(rows), goal.judge(goal.values(results, len(rows)))
            rows = {names[row]: rows[names[row]] for row in _best_rows(judged, population)}
    if len(rows) > population:
        raise BadInput(f"{WHERE} has {len(rows)} designs, but the population is {population}.")
    genomes = np.array(
        [_encode(cells, genome, where) for where, cells in rows.items()], genome.dtype
    )
    genomes = genomes.reshape(len(rows), genome.length)
    if scoring.feasible and kept is None:
        for row in np.flatnonzero(~scoring.feasible(genomes)):
            raise BadInput(f"{list(rows)[row]} is rejected by fitness.feasible.")
    return genomes


def _best_rows(judged: Table, count: int) -> Array:
    return ranks(judged).argsort(kind="stable")[:count]


def _cells(design: Any, genome: Genome, where: str) -> Cells:
    if not genome.named:
        design = {"x": design}
    elif not isinstance(design, dict):
        raise BadInput(f"{where} must be a table with the genes {', '.join(genome.parts)}.")
    for name in design.keys() - genome.parts.keys():
        raise BadInput(f"{where} has no gene {name}. {suggestion(name, genome.parts)}")
    cells = []
    for name, genes in genome.parts.items():
        if name not in design:
            raise BadInput(f"{where} lacks the gene {name}.")
        values = [design[name]] if genes.length is None else design[name]
        if not isinstance(values, list) or len(values) != genes.width:
            found = f"has {len(values)} values" if isinstance(values, list) else f"is {values!r}"
            raise BadInput(f"{where}: {name} {found}, but must be a list of {genes.width}.")
        cells += values
    return cells


def _encode(cells: Cells, genome: Genome, where: str) -> Array:
    """One row of the genome. A value that it cannot hold is refused, never moved."""
    row = np.empty(genome.length)
    for column, (genes, value) in enumerate(zip(genome.column_genes, cells, strict=True)):
        said = f"{where}: {genome.labels[column]} is {value!r:.60}"
        if genes.kind == "choice":
            equal = [place for place, known in enumerate(genes.values) if known == value]
            if not equal:
                raise BadInput(f"{said}. {suggestion(str(value), map(str, genes.values))}")
            value = min(equal, key=lambda place: type(genes.values[place]) is not type(value))
        elif not isinstance(value, int | float):
            raise BadInput(f"{said}, but must be a number.")
        low, high, slack = genome.low[column], genome.high[column], 1e-9 * genome.step[column]
        if not low - slack <= value <= high + slack:
            raise BadInput(f"{said}, but must lie from {low:g} to {high:g}.")
        row[column] = value
    valid = genome.snap(row[None])[0]
    for column in np.flatnonzero(abs(valid - row) > 1e-6 * genome.step).tolist():
        said = f"{where}: {genome.labels[column]} is {row[column]:g}"
        raise BadInput(
            f"{said}, but must be on a step of {genome.step[column]:g}, as {valid[column]:g} is."
        )
    return valid


def _from_run(path: Path, scoring: Scoring, population: int) -> Array:
    """The best of the earlier run's designs that the genome, which may be narrower now, allows."""
    earlier, genome = load(path), scoring.fitness.genome
    if sorted(earlier.genome.labels) != sorted(genome.labels):
        theirs = ", ".join(f"{n} ({genes.width})" for n, genes in earlier.genome.parts.items())
        raise BadInput(f"{WHERE} names {path.name}, whose genes are not the same: {theirs}.")
    goal: Goal = scoring.fitness.goal
    if not {f"results/{name}" for name in goal.needed} <= {*earlier.saved.state["results"]}:
        goal = earlier.goal
    best: list[Table] = []
    for block in earlier.blocks("designs"):
        genomes, allowed = genome.translate(earlier.genome.unpack(block["genome"]), earlier.genome)
        judged = goal.judge(goal.values(under("results", block), len(genomes)))
        rows = np.flatnonzero(allowed & np.isfinite(judged["violation"]))
        if scoring.feasible:
            rows = rows[scoring.feasible(genomes[rows])]
        known = concat([*best, take(judged | {"genome": genomes}, rows)])
        distinct = {key: row for row, key in enumerate(row_bytes(known["genome"]))}
        known = take(known, np.fromiter(distinct.values(), int))
        best = [take(known, _best_rows(known, population))]
    if not best or not len(best[0]["genome"]):
        raise BadInput(
            f"{WHERE} names {path.name}, which has no scored design that fits the genome."
        )
    return best[0]["genome"]
