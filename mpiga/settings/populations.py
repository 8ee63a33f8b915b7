"""The `[populations]` and `[islands]` tables: each population's own settings, whole."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Annotated, Any

from msgspec import Meta

from mpiga import options
from mpiga.errors import BadInput
from mpiga.fitness.read import SOURCES, CommandTable, PolicyTable
from mpiga.fitness.read_folders import FolderTable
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
    """The squarest that wraps round."""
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
    """By name. A plain run's one population has the empty name, and islands have numbers."""
    islands = read_islands(run)
    given: Options = {str(n + 1): {} for n in range(islands["count"])} if islands else {}
    own = options.convert(run.get("populations") or {}, dict[str, Any], "populations")
    for name in own.keys() - given.keys() if islands else ():
        if name.isdigit():
            raise BadInput(f"populations.{name} is no island: they go from 1 to {len(given)}.")
    given |= own
    if not given:
        return {"": {name: run.get(name) for name in SECTIONS} | {"generations": None}}
    if len(given) > MOST_POPULATIONS:
        raise BadInput(f"populations has {len(given)} tables, but the limit is {MOST_POPULATIONS}.")
    return {name: _inheriting(run, own, name) for name, own in given.items()}


def _inheriting(run: Options, table: Any, name: str) -> Options:
    if not re.fullmatch(r"\w[\w-]{0,63}", name):
        raise BadInput(f"populations has {name!r}, but a name takes only letters, digits, _ and -.")
    own = options.read(options.declared(PopulationTable), table, f"populations.{name}")
    for key in (own["fitness"] or {}).keys() & options.declared(PolicyTable).keys() - {"timeout"}:
        raise BadInput(f"populations.{name}.fitness.{key} holds for all. Set it under [fitness].")
    return own | overridden(run, own)


def overridden(run: Options, own: Options) -> Options:
    """The run's fitness, genome and algorithm with these changes, less what they make senseless."""
    (fitness, genome, algorithm), (new_fitness, new_genome, new_algorithm) = (
        [options.convert(table.get(name) or {}, dict[str, Any], name) for name in SECTIONS]
        for table in (run, own)
    )
    unsuited = {"weights"} if "goal" in new_fitness else set()
    if sources := (new_fitness.keys() & SOURCES) - fitness.keys():
        unsuited |= {*SOURCES, *options.declared(CommandTable), "vectorized", "parameters"}
        unsuited |= options.declared(FolderTable).keys()
        unsuited |= {"goal", "limits", "weights"} if "builtin" in sources else set()
    fitness = merged({k: v for k, v in fitness.items() if k not in unsuited}, new_fitness)
    if (kind := new_algorithm.get("kind", algorithm.get("kind"))) != algorithm.get("kind"):
        common = common_keys(kind)
        algorithm = {k: v for k, v in algorithm.items() if k in common} | {"kind": kind}
    genome = merged({} if "builtin" in fitness else genome, new_genome)
    return {
        "fitness": fitness,
        "genome": genome or None,
        "algorithm": merged(algorithm, new_algorithm),
    }


def merged(shared: Any, own: Any, verbatim: bool = False) -> Any:
    """Merge key by key, unless `own` names another kind.

    An empty table unsets its key, except where it is a value: as `local_search`, which it turns
    on, and in a `verbatim` table, unless it takes the place of another value there.
    """
    if isinstance(shared, str) and isinstance(own, dict) and "by" not in own:
        shared = {"kind": shared}
    if not (isinstance(shared, dict) and isinstance(own, dict)):
        return own
    if own.get("kind", shared.get("kind")) != shared.get("kind") or (
        "genes" in own and "kind" in shared
    ):
        return own
    table = shared.copy()
    for key, value in own.items():
        inner = verbatim or key in _VERBATIM
        table[key] = value if key in _WHOLE else merged(shared.get(key), value, inner)
    return {
        key: value
        for key, value in table.items()
        if value != {}
        or key == "local_search"
        or (verbatim and isinstance(shared.get(key, {}), dict))
    }
