"""Other runs that a run file stands for: those of its `[sweep]`, and a random sample."""

import contextlib
import itertools
import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from msgspec import Meta
from xxhash import xxh3_64_hexdigest

from mpiga import options
from mpiga.errors import BadInput, MpigaError
from mpiga.options import Options
from mpiga.settings.file import DEEPEST, RunFile
from mpiga.settings.populations import SECTIONS, merged, overridden, population_settings
from mpiga.settings.read import read_settings
from mpiga.store.paths import RunPaths
from mpiga.store.saved import Saved

MOST_RUNS = 10_000
_VARIABLE = (*SECTIONS, "islands", "populations", "edges", "stop")


@dataclass(kw_only=True)
class SweepTable:
    seeds: Annotated[int, Meta(ge=2)] = 10
    grid: dict[str, Any] | None = None
    settings: dict[str, dict[str, Any]] | None = None
    target: float | None = None


class Sweep(NamedTuple):
    runs: dict[str, list[RunFile]]  # for each setting, one a seed
    target: float | None


def read_sweep(run_file: RunFile, fresh: bool = False) -> Sweep:
    """The runs of each setting. If it is `fresh`, those that are saved have no say in them."""
    try:
        return _read(run_file, fresh)
    except BadInput as error:
        raise run_file.refusal(error) from None


def _read(run_file: RunFile, fresh: bool) -> Sweep:
    sweep = options.read(options.declared(SweepTable), run_file.table.get("sweep", {}), "sweep")
    axes = dict(_axes(sweep["grid"] or {}, ()))
    named = sweep["settings"] or {}
    if not (axes or named):
        advice = "Add [sweep.grid], with algorithm.population = [20, 100]."
        raise BadInput(f"sweep has nothing to compare. {advice}")
    points = math.prod(map(len, axes.values())) if axes else 0
    if (count := (points + len(named)) * sweep["seeds"]) > MOST_RUNS:
        raise BadInput(f"sweep has {count:,} runs, but the limit is {MOST_RUNS:,}.")
    changes = [*_grid(axes), *named.items()] if axes else named.items()
    first_seed = options.convert(run_file.table.get("seed", 1), int, "seed")
    runs = {}
    for label, change in changes:
        while label in runs:
            label += " again"
        words = re.sub(r"[^\w.=]+", "-", label.replace(" = ", "="))[:50].strip("-.")
        digest = xxh3_64_hexdigest(label.encode())[:6]
        folder = run_file.output.with_suffix(".sweep") / f"{words}-{digest}"
        table = _changed(run_file.table, change)
        older = None if fresh else _older_table(folder)
        table = _without_dropped(table, older) if older else table | {"sweep": {}}
        name = f"{run_file.name}, with {label}"
        runs[label] = [
            RunFile(name, table | {"seed": seed}, run_file.folder, folder / f"seed-{seed}.h5")
            for seed in range(first_seed, first_seed + sweep["seeds"])
        ]
    return Sweep(runs, sweep["target"])


def _axes(table: Options, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], list[Any]]]:
    """Each key that the grid varies, as a path through the run file's tables, and its values."""
    for key, value in table.items():
        place = (*path, *key.split("."))
        if len(place) > DEEPEST:
            raise BadInput(f"sweep.grid has a key of over {DEEPEST} parts. Shorten it.")
        if isinstance(value, dict):
            yield from _axes(value, place)
        elif isinstance(value, list) and value:
            yield place, value
        else:
            raise BadInput(f"sweep.grid.{'.'.join(place)} must be a list of the values to try.")


def _grid(axes: dict[tuple[str, ...], list[Any]]) -> Iterator[tuple[str, Options]]:
    """The label of each combination of values, and the change that it makes to the run file."""
    for values in itertools.product(*axes.values()):
        labels = []
        change: Options = {}
        for path, value in zip(axes, values, strict=True):
            name = ".".join(path).removeprefix("algorithm.") or path[0]
            labels.append(f"{name} = {_text(value)}")
            for key in reversed(path):
                value = {key: value}
            change = merged(change, value, verbatim=True)
        yield ", ".join(labels), change


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{key} = {_text(item)}' for key, item in value.items())} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_text, value))}]"
    return value if isinstance(value, str) else json.dumps(value, default=str)


def _changed(run: Options, change: Options) -> Options:
    if unknown := [key for key in change if key not in _VARIABLE]:
        known = ", ".join(_VARIABLE)
        raise BadInput(f"sweep changes {unknown[0]}, but a key must begin with its table: {known}.")
    run = {key: value for key, value in run.items() if key not in ("sweep", "batch", "output")}
    others = {key: value for key, value in change.items() if key not in SECTIONS}
    changed = merged(run, others)
    return run | {key: changed.get(key) for key in others} | overridden(run, change)


def _older_table(folder: Path) -> Options | None:
    """A setting's saved table, if a release that dropped empty tables began its runs.

    Later releases mark their runs with an empty `sweep`.
    """
    for path in sorted(folder.glob("seed-*.h5")):
        if not re.fullmatch(r"seed--?\d+", path.stem):  # it was moved aside
            continue
        with contextlib.suppress(MpigaError):  # opening the run will report the damage
            written = Saved(RunPaths(path)).state.written
            return None if "sweep" in written else written
    return None


def _without_dropped(table: Any, older: Any) -> Any:
    """Leave out the empty tables that `older` lost, so that all seeds have the same search."""
    if not (isinstance(table, dict) and isinstance(older, dict)):
        return table
    kept = [key for key in table if table[key] != {} or key in older]
    return {key: _without_dropped(table[key], older.get(key)) for key in kept}


def check_has_landscape(fitness: Options) -> None:
    if fitness.get("opponents") or fitness.get("dynamic"):
        raise BadInput("a fitness with opponents, or a dynamic one, has no fixed landscape.")


def sampling(run_file: RunFile, samples: int) -> RunFile:
    """A random search on the run's final fitness, with an output of its own."""
    settings = read_settings(run_file)
    final = population_settings(run_file.table)[settings.resolved.get("final", "")]
    check_has_landscape(final["fitness"])
    population = min(1000, 10**7 // settings.graph.final.genome.length)
    table = {
        "seed": run_file.table.get("seed", 1),
        "fitness": final["fitness"] | {"noisy": False},
        "genome": final["genome"],
        "algorithm": {"kind": "random-search", "population": population},
        "stop": {"evaluations": samples},
    }
    return run_file._replace(table=table, output=run_file.output.with_suffix(".sample.h5"))
