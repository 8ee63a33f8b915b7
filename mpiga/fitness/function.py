"""A fitness that is the user's Python function."""

import contextlib
import inspect
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mpiga.disk import raise_if_full
from mpiga.errors import DISK_FULL, BadInput
from mpiga.fitness import answers
from mpiga.fitness.call_folders import remove_and_check_disk
from mpiga.fitness.calls import Fitness, Task, call_seed
from mpiga.options import Options
from mpiga.table import Array, row_bytes
from mpiga.usercode.code import Code, parameters_of
from mpiga.usercode.sources import Reach
from mpiga.usercode.tracing import TRACER


@dataclass
class Function(Fitness):
    """Calls the function with a design, and with `seed` and `folder` if it has such parameters."""

    code: Code
    seed: int
    parameters: Options
    folder_keys: list[str]  # the run file's keys that only a function with a folder can have

    @property
    def in_rank(self) -> bool:
        return super().in_rank or not self.can_be_sent

    @property
    def may_use_mpi(self) -> bool:
        return self.code.reach >= Reach.LIBRARIES

    @property
    def can_be_sent(self) -> bool:
        return bool(self.code.module)

    def load(self) -> None:
        self._function = self.code.load()
        accepted: dict[str, inspect.Parameter] = {}
        with contextlib.suppress(ValueError):  # compiled functions may have no signature
            accepted = parameters_of(self._function)
        self._takes_seed = "seed" in accepted
        folder = None if "folder" in self.parameters else accepted.get("folder")
        self._takes_folder = folder is not None and folder.default in (None, folder.empty)
        if self.folder_keys and not self._takes_folder:
            needed = "fitness.command, or a function with a parameter called folder"
            raise BadInput(f"fitness.{self.folder_keys[0]} needs {needed}.")
        if self._takes_folder and self.vectorized:
            raise BadInput("fitness.vectorized cannot go with a function that takes a folder.")

    def rows_at_once(self, total: int) -> int:
        """The most rows that make no square matrix, in which columns would pass for designs."""
        widths = (len(self.goal.directions), 1 if self.genome.named else self.genome.length)
        while total > 1 and total in widths:
            total -= 1
        return total

    def call(self, task: Task) -> dict[str, Any]:
        keywords = self.told(task, self._decode)
        designs = [keywords.pop(name) for name in ("design", "opponent") if name in keywords]
        if self._takes_seed:
            seeds = [call_seed(self.seed, key) for key in row_bytes(task.keys)]
            keywords["seed"] = np.array(seeds) if self.vectorized else seeds[0]
        folder = None
        if self._takes_folder:
            folder, _ = self.prepare(task, self.seed)
            keywords["folder"] = folder
        TRACER.begin_call(folder, self.code.reach == Reach.SOLVERS)
        try:
            with self.code.running(folder):
                answer = self._function(*designs, **keywords, **self.parameters)
        except OSError as error:
            if error.errno in DISK_FULL:
                self._raise_if_disk_is_full(folder, error)
            raise
        rows = len(task.keys) if self.vectorized else None
        named = answers.named(answer, self.goal, rows, is_game="opponent" in task.context)
        results = answers.as_results(named, self.goal, "the function", rows)
        if folder:
            self.settle(task, results)
        return results

    def _decode(self, genomes: Array) -> Any:
        return self.genome.decode(genomes) if self.vectorized else self.genome.designs(genomes)[0]

    def _raise_if_disk_is_full(self, folder: Path | None, error: OSError) -> None:
        """End the job if the disk is full. If it is not, this design alone wrote too much."""
        if folder:
            remove_and_check_disk(folder)
        elif isinstance(error.filename, str | os.PathLike):
            raise_if_full((self.code.folder / error.filename).parent)
        else:
            raise_if_full(self.code.folder)
