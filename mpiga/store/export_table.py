"""Designs as named columns, for a CSV file or a data frame. Nothing depends on ranks or timing."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mpiga.fitness.call_folders import FAILED
from mpiga.fitness.read_folders import KEPT
from mpiga.genomes.genome import Genome
from mpiga.operators.breeding import ORIGINS
from mpiga.store.view import View
from mpiga.table import Array, Table, column_blocks, concat, nested, objects, size, under


class ExportTable:
    """The columns of an export: which design it is, its genes, its results, and notes on it.

    A gap is NaN in a column of numbers, and None in any other.
    """

    def __init__(self, view: View) -> None:
        self._view = view
        self._fitnesses = [view] if view.population else view.fitness_views
        labels = [label for fitness in self._fitnesses for label in fitness.genome.labels]
        self._genes = list(dict.fromkeys(labels))
        self._first = ["id", "generation"]
        if view.populations:
            self._first.append("population")
        self._last = _note_names([fitness.settings["fitness"] for fitness in self._fitnesses])
        taken: set[str] = set()
        middle = _distinct([*self._genes, *self._result_titles()], taken)  # these keep their names
        self.titles = _distinct(self._first, taken) + middle + _distinct(self._last, taken)
        no_failures = {"id": np.empty(0, int), "cause": np.empty(0, "S1")}
        self._failures = concat([no_failures, *view.blocks("failures")])

    def blocks(self, ids: Array) -> Iterator[list[Array]]:
        """Give a column of these designs for each title, a block of rows at a time."""
        names = [*self._first, *(f"genes/{label}" for label in self._genes)]
        for block_ids in self._view.in_blocks(ids):
            designs = self._view.take("designs", block_ids)
            designs.setdefault("population", np.zeros(len(block_ids), int))
            columns = self._decoded(designs) | self._notes(designs, block_ids)
            gaps = np.full(len(block_ids), None)
            yield [
                *(columns.get(name, gaps) for name in names),
                *self._results(designs),
                *(columns.get(name, gaps) for name in self._last),
            ]

    def _result_titles(self) -> Iterator[str]:
        """Name each item of each fitness's results: after a population, unless it is the final."""
        for fitness in self._fitnesses:
            final = fitness.fitness_number == self._view.fitness_number
            for name, length in fitness.result_names.items():
                title = name if final else f"{fitness.population}.{name}"
                for item in range(length):
                    yield f"{title}[{item}]" if length > 1 else title

    def _results(self, designs: Table) -> Iterator[Array]:
        fitness_numbers = self._view.shared_columns.fitness_of[designs["population"]]
        for fitness in self._fitnesses:
            scored_by_it = fitness_numbers == fitness.fitness_number
            for name, length in fitness.result_names.items():
                (items,) = column_blocks([designs], f"results/{name}", (length,))
                yield from np.where(scored_by_it & np.isfinite(items.T), items.T, np.nan)[:length]

    def _decoded(self, block: Table) -> Table:
        """Give the columns whose meaning depends on each design's genome or goal."""
        columns: Table = {}
        for number, rows, designs in self._view.shared_columns.by_fitness(block):
            decoded = _decode(self._view.fitness_views[number], designs)
            if size(designs) == size(block):
                return decoded
            for name, column in decoded.items():
                columns.setdefault(name, np.full(size(block), None))[rows] = column
        return columns

    def _notes(self, designs: Table, ids: Array) -> Table:
        """Give the columns that mean the same under every fitness."""
        view = self._view
        places = self._failures["id"].searchsorted(ids)
        failed = np.r_[self._failures["id"], -1][places] == ids
        causes = np.full(len(ids), None)
        causes[failed] = np.char.decode(self._failures["cause"][places[failed]], "utf-8", "replace")
        parents = designs["parents"].astype(object)
        parents[designs["parents"] < 0] = None
        notes: Table = {name: designs[name] for name in ("generation", "sample") if name in designs}
        notes |= {"id": ids, "parent_1": parents[:, 0], "parent_2": parents[:, 1]}
        notes |= {"failure": causes, "operation": np.take(*operation_names(view, designs))}
        notes["population"] = objects(view.populations or [""])[designs["population"]]
        if "folder" in self._last:
            kept = objects(
                f"{KEPT}/{fitness.population}".rstrip("/") for fitness in view.fitness_views
            )
            folders = kept[view.shared_columns.fitness_of[designs["population"]]]
            notes["folder"] = folders + np.where(failed, f"/{FAILED}", "/") + view.keys(ids)
        return notes


def _note_names(fitness_tables: list[dict[str, Any]]) -> list[str]:
    """List the last columns. Some are there only if a `[fitness]` table gives them a meaning."""
    optional = {"violation": "limits", "sample": "noisy", "opponent": "opponents"}
    names = [name for name, key in optional.items() if any(t.get(key) for t in fitness_tables)]
    names += ["operation", "parent_1", "parent_2", "failure"]
    if any(table.get("keep") == "all" for table in fitness_tables):
        names.append("folder")
    return names


def _decode(fitness: View, designs: Table) -> Table:
    """Give the genes, violation and opponent of designs that have this one fitness."""
    genome, goal = fitness.genome, fitness.goal
    columns = nested("genes", _gene_columns(genome, genome.unpack(designs["genome"])))
    violation = goal.judge(goal.values(under("results", designs), size(designs)))["violation"]
    columns["violation"] = np.where(np.isfinite(violation), violation, np.nan)
    if fitness.settings["fitness"].get("opponents"):
        opponents = genome.designs(genome.unpack(designs["opponent"]), plain=True)
        columns["opponent"] = objects(opponents)
    return columns


def _gene_columns(genome: Genome, rows: Array) -> Table:
    columns: list[Array] = []
    for _, genes, values in genome.split(rows):
        if genes.kind in ("bit", "integer", "real", "permutation"):
            columns.extend(genes.decode(values).reshape(len(rows), -1).T)
        elif genes.length is None:
            columns.append(objects(genes.plain(values)))
        else:
            columns.extend(map(objects, zip(*genes.plain(values), strict=True)))
    return dict(zip(genome.labels, columns, strict=True))


def operation_names(view: View, designs: Table) -> tuple[Array, Array]:
    """Name the ways in which these designs were made, and give each design's place among those."""
    views = list(view.populations.values()) or [view]
    populations = designs.get("population", np.zeros(size(designs), int))
    pairs = populations * np.int64(2**16) + designs["operation"]  # one number sorts faster than two
    _, examples, places = np.unique(pairs, return_index=True, return_inverse=True)
    operations = zip(populations[examples], designs["operation"][examples], strict=True)
    names = [_operation_name(views[population], number) for population, number in operations]
    return objects(names), places


def _operation_name(population: View, number: int) -> str:
    operations = population.settings["algorithm"].get("operations")
    if number < 0 or not isinstance(operations, list):
        return ORIGINS.get(number, str(number))
    steps = []
    for family in ("crossover", "mutation"):
        operators = operations[number][family] or []
        steps += operators if isinstance(operators, list) else [operators]
    return " + ".join(step.get("kind", "scheduled") for step in steps) or "copy"


def _distinct(titles: list[str], taken: set[str]) -> list[str]:
    """Add underscores to titles that are `taken`, and take the ones that come of it."""
    distinct = []
    for title in titles:
        while title in taken:
            title += "_"
        taken.add(title)
        distinct.append(title)
    return distinct
