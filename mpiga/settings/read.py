"""Turn given settings into everything that a run needs."""

import json
import secrets
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

from msgspec import Meta

from mpiga import options
from mpiga.errors import BadInput
from mpiga.fitness.calls import Fitness
from mpiga.fitness.read import Policy, read_fitness
from mpiga.options import Options
from mpiga.settings.file import Given
from mpiga.settings.start import read_start
from mpiga.settings.stop import Stop, read_stop
from mpiga.store.paths import RunPaths
from mpiga.store.saved import Saved
from mpiga.strategies.read import MOST_DESIGNS, read_strategy
from mpiga.strategies.step import Search
from mpiga.usercode.library import Library, callable_name


@dataclass(kw_only=True)
class RunTable:
    seed: Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)] | None = None
    output: str | None = None
    fitness: Any
    genome: Any = None
    algorithm: Any = None
    stop: Any = None
    batch: dict[str, Any] | None = None


class Settings(NamedTuple):
    search: Search
    fitness: Fitness
    policy: Policy
    stop: Stop
    written: Options  # as the user wrote them
    resolved: Options  # with every default filled in
    library: Library


def read_settings(given: Given, saved: Saved | None = None) -> Settings:
    """With `saved`, whatever the user has left as it was means what it meant then."""
    try:
        return _read(given, saved)
    except BadInput as error:
        raise given.refusal(error) from None


def _read(given: Given, saved: Saved | None) -> Settings:
    table = options.read(options.declared(RunTable), given.table, "")
    written = _storable(given.table)
    if saved:
        table = _as_before(table, written, saved)
    seed = secrets.randbelow(10**9) if table["seed"] is None else table["seed"]
    library = Library(given.folder)
    files = RunPaths(given.output).folder
    scoring = read_fitness(table["fitness"], table["genome"], seed, files, library)
    genome, goal = scoring.fitness.genome, scoring.fitness.goal
    strategy, algorithm = read_strategy(table["algorithm"] or {}, seed, scoring, library)
    stop = read_stop(table["stop"] or {})
    games = strategy.population * (
        strategy.population
        if scoring.sampling.opponents == "all"
        else int(scoring.sampling.opponents or 0)
    )
    if games > MOST_DESIGNS:
        raise BadInput(
            f"fitness.opponents gives {games:,} games at a time, but the limit is {MOST_DESIGNS:,}."
        )
    if goal.several and stop.target is not None:
        raise BadInput("stop.target needs one goal. With several, use stall.")
    resolved = {"seed": seed, **scoring.resolved, "algorithm": algorithm, "stop": stop.resolved}
    kept = saved.head.read("state/start")["genome"] if saved else None
    start = read_start(algorithm.get("start"), scoring, strategy.population, library, kept)
    search = Search(strategy, genome, goal, scoring.sampling, start)
    return Settings(
        search, scoring.fitness, scoring.policy, stop, written, _storable(resolved), library
    )


def _as_before(table: Options, written: Options, saved: Saved) -> Options:
    """So that neither a new release's defaults nor the order of keys can alter a run."""
    table = table | {"seed": saved.settings["seed"] if table["seed"] is None else table["seed"]}
    for section in ("genome", "algorithm"):
        unchanged = written.get(section) == saved.state["written"].get(section)
        if unchanged and written.get(section) == table[section]:  # not so with callables in it
            table[section] = saved.settings[section]
    if "builtin" in saved.settings["fitness"] and "genome" not in written:
        table["genome"] = None
    goal, before = (
        each.get("goal") if isinstance(each, dict) else None
        for each in (table["fitness"], saved.settings["fitness"])
    )
    if goal == before:
        table["fitness"] = table["fitness"] | {"goal": before}
    genes = table["genome"].get("genes") if isinstance(table["genome"], dict) else None
    if isinstance(genes, dict) and genes.keys() == saved.settings["genome"].get("genes", {}).keys():
        in_order = {name: genes[name] for name in saved.settings["genome"]["genes"]}
        table["genome"] = table["genome"] | {"genes": in_order}
    return table


def _storable(settings: Options) -> Options:
    def name(value: Any) -> str:
        return callable_name(value) if callable(value) else str(value)

    return json.loads(json.dumps(settings, default=name, skipkeys=True))
