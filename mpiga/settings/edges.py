"""The `[[edges]]` of a run file, and the graph that they make of its populations."""

import graphlib
import math
from collections.abc import Callable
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
from mpiga.usercode.library import Library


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
    where: str
    table: Options
    at_random: bool = False


def read_links(edges: Any, islands: Options | None, names: list[str]) -> list[Link]:
    """Every edge's table, with `source` a list of names."""
    links = []
    if isinstance(edges, dict):
        raise BadInput("edges must be a list. Write [[edges]] above each, with two brackets.")
    for number, table in enumerate(options.convert(edges or [], list[Any], "edges")):
        given = options.read(options.declared(EdgeTable), table, where := f"edges[{number}]")
        if not names[0]:
            raise BadInput("edges needs [populations] or [islands].")
        sources = given["source"] if isinstance(given["source"], list) else [given["source"]]
        given["source"] = [
            options.choose(str(name), tuple(names), f"{where}.source") for name in sources
        ]
        given["target"] = options.choose(str(given["target"]), tuple(names), f"{where}.target")
        if not sources or given["target"] in given["source"]:
            raise BadInput(f"{where}.source must name populations other than its target.")
        links.append(Link(where, given))
    for island in range(islands["count"]) if islands else ():
        assert islands
        near = dict.fromkeys(TOPOLOGIES[islands["topology"]](island, islands["count"]))
        senders, random = [str(n + 1) for n in near if n != island], islands["topology"] == "random"
        shared = {key: islands[key] for key in ("every", "migrants", "pick", "replace")}
        for source in [senders] if random else [[name] for name in senders]:
            links.append(
                Link(
                    "islands",
                    vars(EdgeTable(source=[*source], target=str(island + 1), **shared)),
                    random,
                )
            )
    return links


def waits(name: str, links: list[Link]) -> list[Link]:
    """The edges whose sources must end before this population begins."""
    return [link for link in links if link.table["target"] == name and not link.table["every"]]


def read_graph(
    searches: dict[str, Search], tables: dict[str, Options], links: list[Link], library: Library
) -> Graph:
    """It fills in the defaults of each link's table."""
    check_total_size(searches.values())
    earlier = {
        name: {s for link in waits(name, links) for s in link.table["source"]} for name in tables
    }
    try:
        order = list(graphlib.TopologicalSorter(earlier).static_order())
    except graphlib.CycleError as error:
        circle = " and ".join(error.args[1][1:])
        raise BadInput(
            f"edges make {circle} wait for each other. Give one of them every."
        ) from None
    populations: dict[str, Population] = {}
    for name in order:
        for source in sorted(earlier[name]):
            if math.isinf(populations[source].ends):
                raise BadInput(
                    f"{name} begins when {source} ends, which it never does. Set "
                    f"populations.{source}.generations, or give the edge every."
                )
        begins = int(max((populations[source].ends for source in earlier[name]), default=0))
        ends = begins + (tables[name]["generations"] or math.inf)
        populations[name] = Population(name, searches[name], begins, ends, [])
    for link in links:
        target = populations[link.table["target"]]
        shares = 0 if link.table["every"] else len(waits(target.name, links))
        target.edges.append(_read_edge(link, searches, shares, library))
        for source in (populations[name] for name in link.table["source"] if link.table["every"]):
            every = link.table["every"]
            first = target.begins + every * (max(0, source.begins - target.begins) // every + 1)
            if first > min(source.ends, target.ends - 1):
                raise BadInput(
                    f"{link.where} moves nothing, as {source.name} and {target.name} do not run "
                    "side by side for long enough."
                )
    graph = Graph([populations[name] for name in tables], _final(searches, tables, links))
    for own in (own for own in graph.populations if own.begins >= graph.ends):
        raise BadInput(f"populations.{own.name} would begin when the final ones have ended.")
    return graph


def _final(searches: dict[str, Search], tables: dict[str, Options], links: list[Link]) -> Search:
    """Those that are marked, or else those that pass nothing on to another fitness."""
    names = [name for name, table in tables.items() if table.get("final")]
    feeding = {
        searches[source].fitness
        for link in links
        for source in link.table["source"]
        if searches[source].fitness != searches[link.table["target"]].fitness
    }
    final = names or [name for name, search in searches.items() if search.fitness not in feeding]
    if len({searches[name].fitness for name in final}) != 1:
        raise BadInput(
            "populations differ in fitness or genome, and their scores cannot be compared. Set "
            "final = true on the one whose best design is the run's answer, and on no other."
        )
    return searches[final[0]]


def _read_edge(link: Link, searches: dict[str, Search], shares: int, library: Library) -> Edge:
    """`shares` is the number of edges that fill the target's first generation, if this is one."""
    where, table = link.where, link.table
    sources, target = [searches[name] for name in table["source"]], searches[table["target"]]
    slots = target.strategy.population
    table["migrants"] = table["migrants"] or (max(1, slots // shares) if shares else 2)
    if table["migrants"] > max(2, slots):
        raise BadInput(
            f"{where}.migrants is {table['migrants']:,}, but the population is {slots:,}."
        )
    table["pick"] = table["pick"] or ("tournament" if shares else "best")
    pick = mutation = None
    if table["pick"] != "best":
        pick = read_operator(
            table["pick"], "selection", f"{where}.pick", sources[0].genome, library
        )
        if "merit" in pick.wants and any(source.goal.several for source in sources):
            raise BadInput(f"{where}.pick is {pick.kind}, which needs one goal.")
        table["pick"] = pick.resolved
    if table["mutation"] is not None:
        mutation = read_operator(
            table["mutation"], "mutation", f"{where}.mutation", target.genome, library
        )
        check_stateless(mutation, f"{where}.mutation")
        table["mutation"] = mutation.resolved
    try:
        if link.at_random and len({repr(source.genome.labels) for source in sources}) > 1:
            raise BadInput("a random topology needs one genome.")
        translate = _translation(link, sources[:1] if link.at_random else sources, target, library)
    except (BadInput, RunFailed) as error:
        ends = f"from {', '.join(table['source'])} to {table['target']}"
        raise BadInput(f"{where} cannot move designs {ends}: {error}") from None
    return Edge(
        [list(searches).index(name) for name in table["source"]],
        target.strategy.feasible,
        table["every"],
        table["migrants"],
        pick,
        options.choose(table["replace"], REPLACEMENTS, f"{where}.replace"),
        translate,
        mutation,
        table["chance"],
        link.at_random,
    )


def _translation(
    link: Link, sources: list[Search], target: Search, library: Library
) -> Callable[[list[Array], Generator], Array]:
    """It is tried at once, so that it does not fail at the end of a long phase."""
    method, genomes = link.table["translate"], [source.genome for source in sources]
    if callable(method) or (isinstance(method, str) and ":" in method):
        code = library.find(method, "translate")
        translate = _own(code.guarded(code.load()), code.name, genomes, target.genome)
    else:
        kind, given = options.read_method(method, TRANSLATIONS, "translate")
        link.table["translate"] = {"kind": kind, **given}
        if kind != "join" and len(sources) > 1:
            raise BadInput(f"{kind} takes one source. Give each an edge of its own.")
        if kind == "join" and genomes == [target.genome]:
            return lambda rows, rng: rows[0]
        translate = built_in(kind, given, genomes, target.genome)
    trials = [own.strategy.random_designs(1, 0, own.start[:1])["genome"] for own in sources]
    translate(trials, stream("trial"))
    return translate


def _own(
    function: Callable[..., Any], name: str, sources: list[Genome], target: Genome
) -> Callable[[list[Array], Generator], Array]:
    def translate(rows: list[Array], rng: Generator) -> Array:
        parts = [genome.designs(own) for genome, own in zip(sources, rows, strict=True)]
        try:
            return np.array([target.encode(as_written(made)) for made in map(function, *parts)])
        except BadInput as error:
            raise RunFailed(f"{name} returned a design that does not fit: {error}") from None

    return translate
