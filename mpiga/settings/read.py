"""Turn a run file into everything that a run needs."""

import json
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from msgspec import Meta

from mpiga import options
from mpiga.errors import BadInput
from mpiga.fitness.calls import Fitness
from mpiga.fitness.read import FitnessSettings, Policy, check_together, read_fitness
from mpiga.options import Free, Options
from mpiga.settings.edges import read_graph, read_links, waits
from mpiga.settings.file import RunFile
from mpiga.settings.populations import SECTIONS, population_settings, read_islands
from mpiga.settings.start import read_start
from mpiga.settings.stop import Stop, read_stop
from mpiga.store.paths import RunPaths
from mpiga.store.saved import Saved, populations_of
from mpiga.strategies.defaults import KEYS_OF_ALL
from mpiga.strategies.graph import Graph
from mpiga.strategies.read import read_strategy
from mpiga.strategies.search import Search
from mpiga.usercode.library import Library, callable_name
from mpiga.words import shown


@dataclass(kw_only=True)
class RunTable:
    seed: Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)] | None = None
    output: Free[str | None] = None
    fitness: Any = None
    genome: Any = None
    algorithm: Any = None
    islands: Any = None
    populations: Any = None
    edges: Any = None
    stop: Free[Any] = None
    batch: Free[dict[str, Any] | None] = None
    sweep: Free[dict[str, Any] | None] = None


class Settings(NamedTuple):
    """A run file, checked and made into objects."""

    graph: Graph
    fitnesses: list[Fitness]
    policy: Policy
    stop: Stop
    written: Options  # as the user wrote them
    resolved: Options  # with every default filled in; at the top, those of a final population
    library: Library

    @property
    def algorithms(self) -> str:
        """The name of the algorithm, or those of all populations."""
        tables = populations_of(self.resolved).values()
        return " and ".join(dict.fromkeys(table["algorithm"]["kind"] for table in tables))


def read_settings(run_file: RunFile, saved: Saved | None = None) -> Settings:
    """Check and complete the settings. What is as it was in a `saved` run keeps its meaning."""
    try:
        return _read(run_file, saved)
    except BadInput as error:
        raise run_file.refusal(error) from None
    except PermissionError as error:
        unreadable = BadInput(f"{shown(Path(error.filename))} cannot be read: {error.strerror}.")
        raise run_file.refusal(unreadable) from None


def _read(run_file: RunFile, saved: Saved | None) -> Settings:
    run = options.read(options.declared(RunTable), run_file.table, "")
    seed, tables, islands = run["seed"], population_settings(run), read_islands(run)
    if seed is None:
        seed = saved.settings["seed"] if saved else secrets.randbelow(10**9)
    if saved:
        tables = _as_before(tables, saved)
    links = read_links(run["edges"], islands, list(tables))
    reader = _Reader(run_file, seed, saved)
    searches, filled_in = {}, {}
    for name, table in tables.items():
        seeded = bool(waits(name, links))
        written = (run["populations"] or {}).get(name, {})
        if seeded and "start" not in written.get("algorithm", {}):
            table["algorithm"].pop("start", None)  # the shared designs are for the first phase
        try:
            searches[name], filled_in[name] = reader.population(name, table, seeded)
        except BadInput as error:
            raise BadInput(f"population {name}: {error}" if name else error) from None
    graph = read_graph(searches, tables, links, reader.library)
    stop = read_stop(run["stop"] or {}, graph)
    final = next(name for name, search in searches.items() if search is graph.final)
    sections = {key: filled_in[final][key] for key in SECTIONS}
    resolved = {"seed": seed, **sections, "stop": stop.resolved}
    if graph.named:
        edges = [link.table for link in links if link.where != "islands"]
        resolved |= {"populations": filled_in, "final": final, "islands": islands, "edges": edges}
    fitnesses = [settings.fitness for settings in reader.fitness_settings]
    check_together(fitnesses)
    if not saved:
        _check_genes_are_used(fitnesses)
    policy = reader.fitness_settings[0].policy
    written = _storable(run_file.table)
    return Settings(graph, fitnesses, policy, stop, written, _storable(resolved), reader.library)


class _Reader:
    """Reads populations, and each distinct fitness once."""

    def __init__(self, run_file: RunFile, seed: int, saved: Saved | None) -> None:
        self.seed, self.saved, self.files = seed, saved, RunPaths(run_file.output).folder
        itself = run_file.folder / Path(run_file.name).name
        own_files = [itself, run_file.output, Path("/dev/stdout").resolve()]
        self.library = Library(run_file.folder, own_files)
        self.fitness_settings: list[FitnessSettings] = []
        self._tables: list[tuple[list[Any], int]] = []

    def population(self, name: str, table: Options, seeded: bool) -> tuple[Search, Options]:
        number = self._fitness(name, table)
        settings, seed = self.fitness_settings[number], f"{self.seed} {name}" if name else self.seed
        written = table["algorithm"] or {}
        strategy, algorithm = read_strategy(written, seed, settings, self.library, seeded)
        kept = self.saved.start(name) if self.saved else None
        designs = algorithm.get("start")
        start = read_start(designs, settings, strategy.population, self.library, kept)
        fitness = settings.fitness
        search = Search(strategy, fitness.genome, fitness.goal, settings.sampling, start, number)
        filled_in = settings.resolved | {"algorithm": algorithm}
        return search, filled_in | {"generations": table["generations"], "cache": fitness.owner}

    def _fitness(self, name: str, table: Options) -> int:
        tables = [table["fitness"], table["genome"]]
        for known, number in self._tables:
            if repr(known) == repr(tables) and known == tables:  # the order of genes counts
                return number
        if not tables[0]:
            raise BadInput("fitness is missing.")
        settings = read_fitness(tables[0], tables[1], name, self.seed, self.files, self.library)
        same = [known.gives_the_same(settings) for known in self.fitness_settings]
        number = same.index(True) if any(same) else len(same)
        if not any(same):
            self.fitness_settings.append(settings)
        self._tables.append((tables, number))
        return number


def _check_genes_are_used(fitnesses: list[Fitness]) -> None:
    """Refuse a gene that no fitness uses. A coarse model alone may leave one out."""
    used = {name for fitness in fitnesses for name in fitness.names_used}
    unused = (name for fitness in fitnesses for name in fitness.genome.parts if name not in used)
    if name := next(unused, None):
        fault = "is in no template and not in fitness.command, so it would change nothing"
        advice = f"Write {{{{ {name} }}}} where it belongs, or take it out of the genome."
        raise BadInput(f"the gene {name} {fault}. {advice}")


def _as_before(tables: dict[str, Options], saved: Saved) -> dict[str, Options]:
    """Fill in the saved defaults and order of keys, so that new ones cannot alter the run."""
    written, resolved = population_settings(saved.state.written), populations_of(saved.settings)
    if tables.keys() != resolved.keys():
        return tables
    return {
        name: _with_saved_defaults(tables[name], written[name], resolved[name]) for name in resolved
    }


def _with_saved_defaults(table: Options, written: Options, resolved: Options) -> Options:
    table = table.copy()
    for section in ("genome", "algorithm"):
        if table[section] == written[section] and (table[section] or section == "algorithm"):
            table[section] = resolved[section].copy()  # never so with callables in it
    algorithm, before = table["algorithm"], written["algorithm"] or {}
    if isinstance(algorithm, dict) and (algorithm | before).keys() <= KEYS_OF_ALL:
        table["algorithm"] = algorithm | {"kind": resolved["algorithm"]["kind"]}
    goal = resolved["fitness"]["goal"]
    if isinstance(table["fitness"], dict) and table["fitness"].get("goal") == goal:
        table["fitness"] = table["fitness"] | {"goal": goal}
    genes = table["genome"].get("genes") if isinstance(table["genome"], dict) else None
    if isinstance(genes, dict) and genes.keys() == resolved["genome"].get("genes", {}).keys():
        in_order = {name: genes[name] for name in resolved["genome"]["genes"]}
        table["genome"] = table["genome"] | {"genes": in_order}
    return table


def _storable(settings: Options) -> Options:
    def name(value: Any) -> str:
        return callable_name(value) if callable(value) else str(value)

    return json.loads(json.dumps(settings, default=name, skipkeys=True))
