"""Read `algorithm.start`: known designs from a list, a CSV file or an earlier run."""

import contextlib
from pathlib import Path
from typing import Any

import numpy as np

from mpiga.errors import BadInput
from mpiga.fitness.read import FitnessSettings
from mpiga.operators.ranking import ranks
from mpiga.settings.spreadsheet import read_designs
from mpiga.store.result import Result
from mpiga.table import Array, Table, concat
from mpiga.usercode.library import Library

WHERE = "algorithm.start"


def read_start(
    start: Any, scoring: FitnessSettings, population: int, library: Library, kept: Array | None
) -> Array:
    """The genomes. `kept` are those that the run began with, if it has begun."""
    genome, goal = scoring.fitness.genome, scoring.fitness.goal
    if start is None or isinstance(start, list):
        designs = {f"{WHERE}, row {n}": design for n, design in enumerate(start or (), 1)}
    elif not isinstance(start, str):
        raise BadInput(f"{WHERE} must be a list of designs, or the name of a .csv or .h5 file.")
    elif kept is not None and (
        start.lower().endswith(".h5") or not (library.folder / start).exists()
    ):
        return kept  # that run may have gone on, or be this very one
    elif start.lower().endswith(".h5"):
        return _from_run(library.path(start, WHERE), scoring, population)
    else:
        designs, results = read_designs(library.path(start, WHERE), genome, goal.needed)
        if len(designs) > population and results:
            names, best = list(designs), _best_first(goal.judge(goal.values(results, len(designs))))
            designs = {names[row]: designs[names[row]] for row in best[:population]}
    if len(designs) > population:
        raise BadInput(f"{WHERE} has {len(designs)} designs, but the population is {population}.")
    genomes = np.empty((len(designs), genome.length), genome.dtype)
    for row, (where, design) in enumerate(designs.items()):
        try:
            genomes[row] = genome.encode(design)
        except BadInput as error:
            raise BadInput(f"{where}: {error}") from None
        if kept is None and scoring.feasible and not scoring.feasible(genomes[row : row + 1])[0]:
            raise BadInput(f"{where} is rejected by fitness.feasible.")
    return genomes


def _best_first(judged: Table) -> Array:
    """The rows that have results."""
    order = ranks(judged).argsort(kind="stable")
    return order[np.isfinite(judged["violation"][order])]


def _from_run(path: Path, scoring: FitnessSettings, population: int) -> Array:
    """The best of the earlier run's designs that the genome, which may be narrower now, allows."""
    earlier, genome, goal = Result(path), scoring.fitness.genome, scoring.fitness.goal
    if sorted(earlier.genome.labels) != sorted(genome.labels):
        theirs = ", ".join(earlier.genome.labels[:20])
        raise BadInput(f"{WHERE} names {path.name}, whose genes are not the same: {theirs}.")
    if not {*goal.needed} <= {*earlier.result_names}:
        goal = earlier.goal
    judged = concat(
        [goal.judge(goal.values({}, 0)) | {"id": np.empty(0, int)}, *earlier.judged(goal)]
    )
    order = judged["id"][_best_first(judged)]
    found: dict[bytes, Array] = {}
    for start in range(0, len(order), earlier.block_rows):
        rows = earlier.rows(order[start : start + earlier.block_rows])
        for design in earlier.genome.designs(rows, plain=True):
            with contextlib.suppress(BadInput):
                row = genome.encode(design)
                if not scoring.feasible or scoring.feasible(row[None])[0]:
                    found[row.tobytes()] = row
            if len(found) == population:
                return np.array([*found.values()])
    if not found:
        raise BadInput(
            f"{WHERE} names {path.name}, which has no scored design that fits the genome."
        )
    return np.array([*found.values()])
