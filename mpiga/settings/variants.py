"""Other runs that a run file stands for: those of its `[sweep]`, and a random sample."""

import contextlib
import itertools
import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial, reduce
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


def read_sweep(given: RunFile, fresh: bool = False) -> Sweep:
    """The runs of each setting. If it is `fresh`, those that are saved have no say in them."""
    try:
        return _read(given, fresh)
    except BadInput as error:
        raise given.refusal(error) from None


def _read(given: RunFile, fresh: bool) -> Sweep:
    table = options.read(options.declared(SweepTable), given.table.get("sweep", {}), "sweep")
    axes, named = dict(_axes(table["grid"] or {}, ())), table["settings"] or {}
    if not (axes or named):
        raise BadInput(
            "sweep has nothing to compare. Add [sweep.grid], with algorithm.population = [20, 100]."
        )
    points = math.prod(map(len, axes.values())) * bool(axes)
    if (count := (points + len(named)) * table["seeds"]) > MOST_RUNS:
        raise BadInput(f"sweep has {count:,} runs, but the limit is {MOST_RUNS:,}.")
    changes = [
        (
            ", ".join(
                f"{'.'.join(path[path[0] == 'algorithm' :]) or path[0]} = {_text(value)}"
                for path, value in point
            ),
            reduce(
                partial(merged, verbatim=True),
                (reduce(lambda own, key: {key: own}, path[::-1], value) for path, value in point),
            ),
        )
        for values in (itertools.product(*axes.values()) if axes else ())
        if (point := list(zip(axes, values, strict=True)))
    ]
    first, runs = options.convert(given.table.get("seed", 1), int, "seed"), {}
    for label, change in [*changes, *named.items()]:
        while label in runs:
            label += " again"
        words = re.sub(r"[^\w.=]+", "-", label.replace(" = ", "="))[:50].strip("-.")
        folder = (
            given.output.with_suffix(".sweep") / f"{words}-{xxh3_64_hexdigest(label.encode())[:6]}"
        )
        own = _changed(given.table, change)
        older = None if fresh else _older_table(folder)
        own = _without_dropped(own, older) if older else own | {"sweep": {}}
        runs[label] = [
            RunFile(
                f"{given.name}, with {label}",
                own | {"seed": seed},
                given.folder,
                folder / f"seed-{seed}.h5",
            )
            for seed in range(first, first + table["seeds"])
        ]
    target = table["target"]
    return Sweep(runs, target)


def _axes(table: Options, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], list[Any]]]:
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


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{key} = {_text(item)}' for key, item in value.items())} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_text, value))}]"
    return value if isinstance(value, str) else json.dumps(value, default=str)


def _changed(run: Options, change: Options) -> Options:
    for key in change.keys() - _VARIABLE:
        tables = ", ".join(_VARIABLE)
        raise BadInput(f"sweep changes {key}, but a key must begin with its table: {tables}.")
    run = {key: value for key, value in run.items() if key not in ("sweep", "batch", "output")}
    changed = merged(run, {key: change[key] for key in change.keys() - SECTIONS})
    rest = {key: changed.get(key) for key in change if key not in SECTIONS}
    return run | rest | overridden(run, change)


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
    return {
        key: _without_dropped(value, older.get(key))
        for key, value in table.items()
        if value != {} or key in older
    }


def check_has_landscape(fitness: Options) -> None:
    if fitness.get("opponents") or fitness.get("dynamic"):
        raise BadInput("a fitness with opponents, or a dynamic one, has no fixed landscape.")


def sampling(given: RunFile, samples: int) -> RunFile:
    """A random search on the run's final fitness, with an output of its own."""
    settings = read_settings(given)
    own = population_settings(given.table)[settings.resolved.get("final", "")]
    check_has_landscape(own["fitness"])
    table = {
        "seed": given.table.get("seed", 1),
        "fitness": own["fitness"] | {"noisy": False},
        "genome": own["genome"],
        "algorithm": {
            "kind": "random-search",
            "population": min(1000, 10**7 // settings.graph.final.genome.length),
        },
        "stop": {"evaluations": samples},
    }
    return given._replace(table=table, output=given.output.with_suffix(".sample.h5"))
