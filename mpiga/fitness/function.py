"""A fitness that is the user's Python function."""

import contextlib
import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mpiga.fitness.calls import CallFailed, Fitness, Job
from mpiga.fitness.goal import PLAIN
from mpiga.options import Options
from mpiga.streams import call_seed
from mpiga.table import row_bytes
from mpiga.usercode.code import Code


@dataclass
class Function(Fitness):
    code: Code
    seed: int
    folder: Path  # the run file's, which relative paths in the function start from
    parameters: Options

    @property
    def in_rank(self) -> bool:
        return super().in_rank or not self.can_be_sent

    @property
    def can_be_sent(self) -> bool:
        return bool(self.code.module)

    def load(self) -> None:
        with contextlib.chdir(self.folder):
            self._function = self.code.load()
        self._takes_seed = False
        with contextlib.suppress(ValueError):  # compiled functions may have no signature
            self._takes_seed = "seed" in inspect.signature(self._function).parameters

    def call(self, job: Job) -> dict[str, Any]:
        extra = self.told(
            job,
            self.genome.decode if self.vectorized else lambda rows: self.genome.designs(rows)[0],
        )
        designs = [extra.pop(name) for name in ("design", "opponent") if name in extra]
        if self._takes_seed:
            seeds = [call_seed(self.seed, key) for key in row_bytes(job.keys)]
            extra["seed"] = np.array(seeds) if self.vectorized else seeds[0]
        with contextlib.chdir(self.folder):
            answer = self._function(*designs, **extra, **self.parameters)
        return self._results(answer, len(job.keys))

    def _results(self, answer: Any, count: int) -> dict[str, Any]:
        needed = self.goal.needed
        if (
            self.vectorized
            and isinstance(answer, list)
            and answer
            and isinstance(answer[0], Mapping)
        ):
            answer = {name: [row.get(name) for row in answer] for name in answer[0]}
        if not isinstance(answer, Mapping):
            if len(needed) > 1:
                raise CallFailed(f"the function must return a dict with {', '.join(needed)}")
            answer = {needed[0]: answer}
        for name in needed:
            if name not in answer:
                hint = (
                    ": name one of them in fitness.goal" if name == PLAIN else f", but not {name}"
                )
                raise CallFailed(f"the function returned {', '.join(map(str, answer))}{hint}")
        results = {}
        for name, value in answer.items():
            try:
                results[str(name)] = self._numbers(value, count)
            except (TypeError, ValueError, OverflowError):
                if name in needed:
                    wanted = "one number a row" if self.vectorized else "a number"
                    kind = "None" if value is None else f"a {type(value).__name__}"
                    cause = f"the function returned {kind} for {name}, not {wanted}"
                    raise CallFailed(cause, f"{value!r:.500}") from None
        return results

    def _numbers(self, value: Any, count: int) -> Any:
        if value is None or isinstance(value, str | bytes) or np.iscomplexobj(value):
            raise TypeError
        if hasattr(value, "filled"):  # a masked value is no number
            value = value.astype(float).filled(np.nan)
        numbers = np.array(value, np.float64).reshape(count)
        return numbers if self.vectorized else numbers.item()
