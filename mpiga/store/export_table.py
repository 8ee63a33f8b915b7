"""Designs as named columns, for a CSV file or a data frame. Nothing depends on ranks or timing."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mpiga.fitness.call_folders import FAILED
from mpiga.fitness.read_folders import KEPT
from mpiga.operators.breeding import ORIGINS
from mpiga.store.view import View
from mpiga.table import Array, Table, column_blocks, concat, objects, size, under


class ExportTable:
    """A column of numbers has NaN where there is none, and any other has None."""

    def __init__(self, result: View) -> None:
        self.result = result
        views = [result] if result.population else result.fitnesses
        fitnesses = [own.settings["fitness"] for own in views]
        self.genes = list(dict.fromkeys(label for own in views for label in own.genome.labels))
        # Each fitness has columns of its own. All but the final one's bear a population's name.
        self.results = [
            (own.fitness_number, name, length)
            for own in views
            for name, length in own.result_names.items()
        ]
        results = [
            f"{result.fitnesses[number].population}." * (number != result.fitness_number)
            + (f"{name}[{item}]" if length > 1 else name)
            for number, name, length in self.results
            for item in range(length)
        ]
        self.first = ["id", "generation"] + ["population"] * bool(result.populations)
        present = {
            "violation": any(own["limits"] for own in fitnesses),
            "sample": any(own["noisy"] for own in fitnesses),
            "opponent": any(own.get("opponents") for own in fitnesses),
            **dict.fromkeys(["operation", "parent_1", "parent_2", "failure"], True),
            "folder": any(own.get("keep") == "all" for own in fitnesses),
        }
        self.notes = [name for name in present if present[name]]
        titles = _distinct([*self.genes, *results, *self.first, *self.notes])
        start, end = len(titles) - len(self.first + self.notes), len(titles) - len(self.notes)
        self.titles = titles[start:end] + titles[:start] + titles[end:]
        none = {"id": np.empty(0, int), "cause": np.empty(0, "S1")}
        self._failures = concat([none, *result.blocks("failures")])

    def blocks(self, chosen: Array) -> Iterator[list[Array]]:
        """The columns of these designs, some rows at a time."""
        for start in range(0, len(chosen), self.result.block_rows):
            ids = chosen[start : start + self.result.block_rows]
            block = self.result.take("designs", ids)
            genes, notes = self._by_fitness(block)
            notes |= self._notes(block, ids)
            owners = self.result.shared_columns.fitness_of[block.get("population", 0)]
            results = [
                np.where(owners == number, items, np.nan)
                for number, name, length in self.results
                for items in column_blocks([block], f"results/{name}", (length,))[0].T[:length]
            ]
            yield [
                *(notes[name] for name in self.first),
                *(genes.get(label, np.full(len(ids), None)) for label in self.genes),
                *(np.where(np.isfinite(column), column, np.nan) for column in results),
                *(notes.get(name, np.full(len(ids), None)) for name in self.notes),
            ]

    def _by_fitness(self, block: Table) -> tuple[Table, Table]:
        """The genes, and the notes whose meaning depends on the genome or the goal."""
        genes: Table = {}
        notes: Table = {}

        def fill(table: Table, name: str, rows: Array | slice, values: Array) -> None:
            if len(values) == size(block):
                table[name] = values
            else:
                table.setdefault(name, np.full(size(block), None))[rows] = values

        for number, rows, designs in self.result.shared_columns.by_fitness(block):
            view = self.result.fitnesses[number]
            genome, goal = view.genome, view.goal
            for name, part, values in genome.split(genome.unpack(designs["genome"])):
                numbers = part.kind in ("bit", "integer", "real", "permutation")
                plain: Any = part.decode(values) if numbers else part.plain(values)
                columns: Any = (
                    [plain]
                    if part.length is None
                    else np.transpose(plain)
                    if numbers
                    else zip(*plain, strict=True)
                )
                for label, column in zip(part.labels(name), columns, strict=True):
                    fill(genes, label, rows, column if numbers else objects(column))
            violation = goal.judge(goal.values(under("results", designs), size(designs)))[
                "violation"
            ]
            fill(notes, "violation", rows, np.where(np.isfinite(violation), violation, np.nan))
            if view.settings["fitness"].get("opponents"):
                opponents = genome.designs(genome.unpack(designs["opponent"]), plain=True)
                fill(notes, "opponent", rows, objects(opponents))
        return genes, notes

    def _notes(self, block: Table, ids: Array) -> Table:
        result, causes = self.result, np.full(len(ids), None)
        places = self._failures["id"].searchsorted(ids)
        failed = np.flatnonzero(np.r_[self._failures["id"], -1][places] == ids)
        causes[failed] = [
            cause.decode(errors="replace") for cause in self._failures["cause"][places[failed]]
        ]
        parents = _without(block["parents"] < 0, block["parents"])
        notes = block | {
            "id": ids,
            "failure": causes,
            "operation": np.take(*operation_names(result, block)),
        }
        notes |= {"parent_1": parents[:, 0], "parent_2": parents[:, 1]}
        numbers = block.get("population", np.zeros(len(ids), int))
        notes["population"] = objects(result.populations or [""])[numbers]
        if "folder" in self.notes:
            owners = objects(f"{KEPT}/{own.population}".rstrip("/") for own in result.fitnesses)
            names = zip(
                owners[result.shared_columns.fitness_of[numbers]],
                causes,
                result.keys(ids),
                strict=True,
            )
            notes["folder"] = objects(
                f"{at}/{FAILED if cause else ''}{key}" for at, cause, key in names
            )
        return {name: notes[name] for name in notes if name != "opponent"}


def operation_names(result: View, designs: Table) -> tuple[Array, Array]:
    """The ways in which they were made, and each design's place among those."""
    views = list(result.populations.values()) or [result]
    pairs = designs.get("population", 0) * np.int64(2**16) + designs["operation"] + 2**15
    kinds, places = np.unique(pairs, return_inverse=True)
    names = []
    for population, number in (divmod(kind, 2**16) for kind in kinds.tolist()):
        listed, number = views[population].settings["algorithm"].get("operations"), number - 2**15
        known = number >= 0 and isinstance(listed, list)
        names.append(_operation_name(listed[number]) if known else ORIGINS.get(number, str(number)))
    return objects(names), places


def _operation_name(operation: dict[str, Any]) -> str:
    given = [operation[family] or [] for family in ("crossover", "mutation")]
    steps = [
        step.get("kind", "scheduled")
        for own in given
        for step in (own if isinstance(own, list) else [own])
    ]
    return " + ".join(steps) or "copy"


def _without(gaps: Array, column: Array) -> Array:
    column = column.astype(object)
    column[gaps] = None
    return column


def _distinct(titles: list[str]) -> list[str]:
    """A later title gives way with an underscore, so genes always keep their names."""
    taken: dict[str, None] = {}
    for title in titles:
        while title in taken:
            title += "_"
        taken[title] = None
    return list(taken)
