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
    start: Any, scoring: FitnessSettings, population: int, library: Library, saved: Array | None
) -> Array:
    """The genomes to start from. `saved` are those that the run began with, if it has begun."""
    genome, goal = scoring.fitness.genome, scoring.fitness.goal
    if start is None or isinstance(start, list):
        designs = {f"{WHERE}, row {n}": design for n, design in enumerate(start or (), 1)}
    elif not isinstance(start, str):
        raise BadInput(f"{WHERE} must be a list of designs, or the name of a .csv or .h5 file.")
    elif start.lower().endswith(".h5"):
        if saved is not None:
            return saved  # that run may have gone on, or be this very one
        return _from_run(library.path(start, WHERE), scoring, population)
    elif saved is not None and not (library.folder / start).exists():
        return saved
    else:
        designs, results = read_designs(library.path(start, WHERE), genome, goal.needed)
        if len(designs) > population and results:
            best = _best_first(goal.judge(goal.values(results, len(designs))))[:population]
            places = list(designs)
            designs = {places[row]: designs[places[row]] for row in best}
    if len(designs) > population:
        raise BadInput(f"{WHERE} has {len(designs)} designs, but the population is {population}.")
    genomes = np.empty((len(designs), genome.length), genome.dtype)
    for row, (where, design) in enumerate(designs.items()):
        try:
            genomes[row] = genome.encode(design)
        except BadInput as error:
            raise BadInput(f"{where}: {error}") from None
        if saved is None and scoring.feasible and not scoring.feasible(genomes[row : row + 1])[0]:
            raise BadInput(f"{where} is rejected by fitness.feasible.")
    return genomes


def _best_first(judged: Table) -> Array:
    """The numbers of the rows that have results, from the best to the worst."""
    order = ranks(judged).argsort(kind="stable")
    return order[np.isfinite(judged["violation"][order])]


def _from_run(path: Path, scoring: FitnessSettings, population: int) -> Array:
    """The best of the earlier run's designs that the genome, which may be narrower now, allows."""
    earlier = Result(path)
    genome, goal = scoring.fitness.genome, scoring.fitness.goal
    refusal = f"{WHERE} names {path.name}"
    if sorted(earlier.genome.labels) != sorted(genome.labels):
        labels = ", ".join(earlier.genome.labels[:20])
        raise BadInput(f"{refusal}, whose genes are not the same: {labels}.")
    if not {*goal.needed} <= {*earlier.result_names}:
        goal = earlier.goal
    no_rows = goal.judge(goal.values({}, 0)) | {"id": np.empty(0, int)}
    judged = concat([no_rows, *earlier.judged(goal)])
    ids = judged["id"][_best_first(judged)]
    distinct: dict[bytes, Array] = {}
    for rows in map(earlier.genomes, earlier.in_blocks(ids)):
        for design in earlier.genome.designs(rows, plain=True):
            with contextlib.suppress(BadInput):
                row = genome.encode(design)
                if not scoring.feasible or scoring.feasible(row[None])[0]:
                    distinct[row.tobytes()] = row
            if len(distinct) == population:
                return np.array([*distinct.values()])
    if not distinct:
        raise BadInput(f"{refusal}, which has no scored design that fits the genome.")
    return np.array([*distinct.values()])
