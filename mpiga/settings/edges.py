"""The `[[edges]]` of a run file, and the graph that they make of its populations."""

import graphlib
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from mpiga import options
from mpiga.errors import BadInput, RunFailed
from mpiga.genomes.genome import Genome
from mpiga.operators.read import check_stateless, read_operator
from mpiga.operators.replacement import REPLACEMENTS
from mpiga.operators.translation import TRANSLATIONS, built_in
from mpiga.options import Chance, Count, Method, Options
from mpiga.settings.file import as_written
from mpiga.settings.populations import TOPOLOGIES
from mpiga.strategies.graph import Graph, Population
from mpiga.strategies.migration import Edge
from mpiga.strategies.search import Search
from mpiga.strategies.sizes import check_total_size
from mpiga.streams import stream
from mpiga.table import Array
from mpiga.usercode.code import Code
from mpiga.usercode.library import Library

Translation = Callable[[list[Array], Generator], Array]


@dataclass(kw_only=True)
class EdgeTable:
    source: str | int | list[str | int]
    target: str | int
    every: Count | None = None
    migrants: Count | None = None
    pick: Method = None
    replace: str = "worst"
    translate: Method = "join"
    mutation: Method = None
    chance: Chance = 0.5


class Link(NamedTuple):
    """An edge as it is written, before its populations have been read."""

    where: str
    table: Options
    at_random: bool = False  # whether only one of its sources sends each time


def read_links(edges: Any, islands: Options | None, names: list[str]) -> list[Link]:
    """Every edge's table, with `source` a list of names."""
    if isinstance(edges, dict):
        raise BadInput("edges must be a list. Write [[edges]] above each, with two brackets.")
    links = []
    known = tuple(names)
    for number, written in enumerate(options.convert(edges or [], list[Any], "edges")):
        where = f"edges[{number}]"
        table = options.read(options.declared(EdgeTable), written, where)
        if not names[0]:
            raise BadInput("edges needs [populations] or [islands].")
        sources = table["source"] if isinstance(table["source"], list) else [table["source"]]
        table["source"] = [options.choose(str(name), known, f"{where}.source") for name in sources]
        table["target"] = options.choose(str(table["target"]), known, f"{where}.target")
        if not sources or table["target"] in table["source"]:
            raise BadInput(f"{where}.source must name populations other than its target.")
        links.append(Link(where, table))
    return [*links, *_island_links(islands)] if islands else links


def _island_links(islands: Options) -> Iterator[Link]:
    at_random = islands["topology"] == "random"
    shared = {key: islands[key] for key in ("every", "migrants", "pick", "replace")}
    for island in range(islands["count"]):
        neighbours = dict.fromkeys(TOPOLOGIES[islands["topology"]](island, islands["count"]))
        senders = [str(other + 1) for other in neighbours if other != island]
        groups = [senders] if at_random else [[sender] for sender in senders]
        for group in groups:
            table = EdgeTable(source=[*group], target=str(island + 1), **shared)
            yield Link("islands", vars(table), at_random)


def waits(name: str, links: list[Link]) -> list[Link]:
    """The edges whose sources must end before this population begins."""
    return [link for link in links if link.table["target"] == name and not link.table["every"]]


def read_graph(
    searches: dict[str, Search], tables: dict[str, Options], links: list[Link], library: Library
) -> Graph:
    """Join the populations by their edges. It fills in the defaults of each link's table."""
    check_total_size(searches.values())
    begins, ends = _lifetimes(tables, links)
    edges: dict[str, list[Edge]] = {name: [] for name in tables}
    for link in links:
        edges[link.table["target"]].append(_read_edge(link, links, searches, library))
        if link.table["every"]:
            _check_moves_designs(link, begins, ends)
    populations = [
        Population(name, searches[name], begins[name], ends[name], edges[name]) for name in tables
    ]
    graph = Graph(populations, _final(searches, tables, links))
    if late := [name for name in tables if begins[name] >= graph.ends]:
        raise BadInput(f"populations.{late[0]} would begin when the final ones have ended.")
    return graph


def _lifetimes(
    tables: dict[str, Options], links: list[Link]
) -> tuple[dict[str, int], dict[str, float]]:
    """The generation in which each population begins, and the first after its end."""
    awaited = {
        name: {source for link in waits(name, links) for source in link.table["source"]}
        for name in tables
    }
    try:
        order = list(graphlib.TopologicalSorter(awaited).static_order())
    except graphlib.CycleError as error:
        cycle = " and ".join(error.args[1][1:])
        raise BadInput(f"edges make {cycle} wait for each other. Give one of them every.") from None
    begins, ends = dict[str, int](), dict[str, float]()
    for name in order:
        if endless := sorted(source for source in awaited[name] if math.isinf(ends[source])):
            advice = f"Set populations.{endless[0]}.generations, or give the edge every."
            raise BadInput(f"{name} begins when {endless[0]} ends, which it never does. {advice}")
        begins[name] = int(max((ends[source] for source in awaited[name]), default=0))
        ends[name] = begins[name] + (tables[name]["generations"] or math.inf)
    return begins, ends


def _check_moves_designs(link: Link, begins: dict[str, int], ends: dict[str, float]) -> None:
    target, every = link.table["target"], link.table["every"]
    for source in link.table["source"]:
        missed = max(0, begins[source] - begins[target]) // every
        first_move = begins[target] + every * (missed + 1)
        if first_move > min(ends[source], ends[target] - 1):
            reason = f"{source} and {target} do not run side by side for long enough"
            raise BadInput(f"{link.where} moves nothing, as {reason}.")


def _final(searches: dict[str, Search], tables: dict[str, Options], links: list[Link]) -> Search:
    """The search that gives the run's answer: one so marked, or that feeds no other fitness."""
    marked = [name for name, table in tables.items() if table.get("final")]
    feeding = {
        searches[source].fitness
        for link in links
        for source in link.table["source"]
        if searches[source].fitness != searches[link.table["target"]].fitness
    }
    final = marked or [name for name, search in searches.items() if search.fitness not in feeding]
    if len({searches[name].fitness for name in final}) != 1:
        fault = "populations differ in fitness or genome, and their scores cannot be compared"
        which = "the one whose best design is the run's answer, and on no other"
        raise BadInput(f"{fault}. Set final = true on {which}.")
    return searches[final[0]]


def _read_edge(
    link: Link, links: list[Link], searches: dict[str, Search], library: Library
) -> Edge:
    where, table = link.where, link.table
    sources, target = [searches[name] for name in table["source"]], searches[table["target"]]
    slots = target.strategy.population
    # Edges without `every` share the target's first generation.
    default_count = 2 if table["every"] else max(1, slots // len(waits(table["target"], links)))
    count = table["migrants"] = table["migrants"] or default_count
    if count > max(2, slots):
        raise BadInput(f"{where}.migrants is {count:,}, but the population is {slots:,}.")
    table["pick"] = table["pick"] or ("best" if table["every"] else "tournament")
    pick = mutation = None
    if table["pick"] != "best":
        genome = sources[0].genome
        pick = read_operator(table["pick"], "selection", f"{where}.pick", genome, library)
        if "merit" in pick.wants and any(source.goal.several for source in sources):
            raise BadInput(f"{where}.pick is {pick.kind}, which needs one goal.")
        table["pick"] = pick.resolved
    if table["mutation"] is not None:
        place = f"{where}.mutation"
        mutation = read_operator(table["mutation"], "mutation", place, target.genome, library)
        check_stateless(mutation, place)
        table["mutation"] = mutation.resolved
    try:
        if link.at_random and len({repr(source.genome.labels) for source in sources}) > 1:
            raise BadInput("a random topology needs one genome.")
        translate = _translation(table, sources[:1] if link.at_random else sources, target, library)
    except (BadInput, RunFailed) as error:
        route = f"from {', '.join(table['source'])} to {table['target']}"
        raise BadInput(f"{where} cannot move designs {route}: {error}") from None
    numbers = [list(searches).index(name) for name in table["source"]]
    rule = options.choose(table["replace"], REPLACEMENTS, f"{where}.replace")
    moves = table["every"], count, pick, rule, translate, mutation, table["chance"]
    return Edge(numbers, target.strategy.feasible, *moves, link.at_random)


def _translation(
    table: Options, sources: list[Search], target: Search, library: Library
) -> Translation:
    """What makes the target's genomes of the sources'. It is tried now, not after a long phase."""
    method = table["translate"]
    genomes = [source.genome for source in sources]
    if callable(method) or (isinstance(method, str) and ":" in method):
        translate = _users_translation(library.find(method, "translate"), genomes, target.genome)
    else:
        kind, settings = options.read_method(method, TRANSLATIONS, "translate")
        table["translate"] = {"kind": kind, **settings}
        if kind != "join" and len(sources) > 1:
            raise BadInput(f"{kind} takes one source. Give each an edge of its own.")
        if kind == "join" and genomes == [target.genome]:
            return lambda rows, rng: rows[0]
        translate = built_in(kind, settings, genomes, target.genome)
    trials = [source.strategy.random_designs(1, 0, source.start[:1]) for source in sources]
    translate([trial["genome"] for trial in trials], stream("trial"))
    return translate


def _users_translation(code: Code, sources: list[Genome], target: Genome) -> Translation:
    function = code.guarded(code.load())

    def translate(picked: list[Array], rng: Generator) -> Array:
        parts = [genome.designs(rows) for genome, rows in zip(sources, picked, strict=True)]
        try:
            return np.array([target.encode(as_written(design)) for design in map(function, *parts)])
        except BadInput as error:
            raise RunFailed(f"{code.name} returned a design that does not fit: {error}") from None

    return translate
