"""Tell what has changed for a run that the first release saved, which noted less about it."""

import contextlib
import os

import numpy as np

from mpiga.fitness.calls import CallFailed, Fitness
from mpiga.fitness.command import Command
from mpiga.store.result import Result
from mpiga.table import under
from mpiga.usercode.library import Library


def edited_files(digests: dict[str, str], library: Library) -> list[str]:
    """Name the edited files by their contents, as that release knew fewer, and by other names."""
    contents = {*library.digests.values(), *(file.digest for file in library.watch.files.values())}
    folders = {os.path.dirname(name) for name in digests} - {""}
    gone = [name for name in digests if digests[name] not in contents]
    inputs = [library.watch.name(path) for path in library.declared if path.is_file()]
    added = [name for name in inputs if name not in digests and os.path.dirname(name) in folders]
    return [name for name in gone + added if name not in library.callables]


def misread_outputs(result: Result, fitnesses: list[Fitness]) -> list[str]:
    """Name the numbers that it misread, as far as the best design's kept folder shows."""
    misread = []
    for view, fitness in zip(result.fitness_views, fitnesses, strict=False):
        if not (isinstance(fitness, Command) and view.leaders):
            continue
        best = np.array([view.leaders[0].id])
        folder = fitness.folders.kept / view.keys(best)[0]
        for name, saved in under("results", view.take("designs", best)).items():
            with contextlib.suppress(CallFailed, KeyError):  # new calls will fail, and say why
                now = fitness.outputs[name].read(folder)
                if np.any(now != saved[0]):
                    misread.append(f"the number read for {name} ({now}, not {saved[0]})")
    return misread
