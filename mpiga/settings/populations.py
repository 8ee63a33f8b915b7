"""The `[populations]` and `[islands]` tables: each population's own settings, whole."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Annotated, Any

from msgspec import Meta

from mpiga import options
from mpiga.errors import BadInput
from mpiga.fitness.read import CALL_OPTIONS, POLICY_OPTIONS, SOURCES
from mpiga.options import Count, Method, Options
from mpiga.strategies.read import common_keys

MOST_POPULATIONS = 256
SECTIONS = ("fitness", "genome", "algorithm")
_WHOLE = ("goal", "limits", "weights", "outputs")  # tables that are replaced, and not merged
_VERBATIM = ("parameters", "populations")  # tables in which an empty one is a value


@dataclass(kw_only=True)
class PopulationTable:
    fitness: dict[str, Any] | None = None
    genome: dict[str, Any] | None = None
    algorithm: dict[str, Any] | None = None
    generations: Count | None = None
    final: bool = False


@dataclass(kw_only=True)
class IslandsTable:
    count: Annotated[int, Meta(ge=2, le=MOST_POPULATIONS)]
    topology: str = "ring"
    every: Count = 5
    migrants: Count = 2
    pick: Method = "best"
    replace: str = "worst"


def _grid(island: int, count: int) -> list[int]:
    """An island's neighbours on the squarest grid that wraps round."""
    rows = max(side for side in range(1, math.isqrt(count) + 1) if not count % side)
    row, column = divmod(island, columns := count // rows)
    steps = ((0, -1), (0, 1), (-1, 0), (1, 0))
    return [(row + down) % rows * columns + (column + right) % columns for down, right in steps]


TOPOLOGIES: dict[str, Callable[[int, int], Iterable[int]]] = {  # the islands that send to one
    "ring": lambda island, count: [(island - 1) % count],
    "grid": _grid,
    "all-to-all": lambda island, count: range(count),
    "random": lambda island, count: range(count),
}


def read_islands(run: Options) -> Options | None:
    if run.get("islands") is None:
        return None
    islands = options.read(options.declared(IslandsTable), run["islands"], "islands")
    options.choose(islands["topology"], TOPOLOGIES, "islands.topology")
    return islands


def population_settings(run: Options) -> dict[str, Options]:
    """Each population's tables by its name: none in a plain run, and a number for an island."""
    islands = read_islands(run)
    count = islands["count"] if islands else 0
    tables: Options = {str(number + 1): {} for number in range(count)}
    named = options.convert(run.get("populations") or {}, dict[str, Any], "populations")
    for name in named:
        if islands and name.isdigit() and name not in tables:
            raise BadInput(f"populations.{name} is no island: they go from 1 to {count}.")
    tables |= named
    if not tables:
        return {"": {name: run.get(name) for name in SECTIONS} | {"generations": None}}
    if len(tables) > MOST_POPULATIONS:
        limit = f"the limit is {MOST_POPULATIONS}"
        raise BadInput(f"populations has {len(tables)} tables, but {limit}.")
    return {name: _inheriting(run, table, name) for name, table in tables.items()}


def _inheriting(run: Options, table: Any, name: str) -> Options:
    if not re.fullmatch(r"\w[\w-]{0,63}", name):
        raise BadInput(f"populations has {name!r}, but a name takes only letters, digits, _ and -.")
    where = f"populations.{name}"
    table = options.read(options.declared(PopulationTable), table, where)
    if shared := [key for key in table["fitness"] or {} if key in POLICY_OPTIONS]:
        raise BadInput(f"{where}.fitness.{shared[0]} holds for all. Set it under [fitness].")
    return table | overridden(run, table)


def overridden(run: Options, changes: Options) -> Options:
    """The run's fitness, genome and algorithm with these changes, less what they make senseless."""
    fitness, genome, algorithm = _sections(run)
    new_fitness, new_genome, new_algorithm = _sections(changes)
    unsuited = {"weights"} if "goal" in new_fitness else set()
    if sources := (new_fitness.keys() & SOURCES) - fitness.keys():
        unsuited |= {*SOURCES, *CALL_OPTIONS, "vectorized", "parameters"}
    if "builtin" in sources:
        unsuited |= {"goal", "limits", "weights"}
    fitness = merged({k: v for k, v in fitness.items() if k not in unsuited}, new_fitness)
    kind = new_algorithm.get("kind", algorithm.get("kind"))
    if kind != algorithm.get("kind"):
        algorithm = {k: v for k, v in algorithm.items() if k in common_keys(kind)} | {"kind": kind}
    genome = merged({} if "builtin" in fitness else genome, new_genome)
    algorithm = merged(algorithm, new_algorithm)
    return {"fitness": fitness, "genome": genome or None, "algorithm": algorithm}


def _sections(run: Options) -> list[Options]:
    return [options.convert(run.get(name) or {}, dict[str, Any], name) for name in SECTIONS]


def merged(shared: Any, changes: Any, verbatim: bool = False) -> Any:
    """Merge key by key, unless `changes` names another kind.

    An empty table unsets its key, except where it is a value: as `local_search`, which it turns
    on, and in a `verbatim` table, unless it takes the place of another value there.
    """
    if isinstance(shared, str) and isinstance(changes, dict) and "by" not in changes:
        shared = {"kind": shared}
    if not (isinstance(shared, dict) and isinstance(changes, dict)):
        return changes
    is_other_kind = changes.get("kind", shared.get("kind")) != shared.get("kind")
    if is_other_kind or ("genes" in changes and "kind" in shared):
        return changes
    table = shared.copy()
    for key, value in changes.items():
        inner = verbatim or key in _VERBATIM
        table[key] = value if key in _WHOLE else merged(shared.get(key), value, inner)
    for key in [key for key in table if table[key] == {} and key != "local_search"]:
        if not (verbatim and isinstance(shared.get(key, {}), dict)):
            del table[key]
    return table
