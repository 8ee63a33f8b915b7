"""How hard a problem is, from designs that were drawn at random."""

import math
from typing import Any, NamedTuple

import numpy as np

from mpiga.analysis.summary import aligned, section
from mpiga.errors import BadInput
from mpiga.fitness.builtin import problem_of
from mpiga.operators.breeding import RANDOM
from mpiga.operators.distance import distances
from mpiga.operators.ranking import best_row
from mpiga.options import Options
from mpiga.store.result import Result
from mpiga.strategies.takeover import takeover
from mpiga.table import Array, Table, concat, size, take
from mpiga.words import counted

RISK = 0.05  # of losing any one building block
MOST_LEVELS = 10  # that a real gene, or one with more values, counts as having
TOURNAMENTS = [{"kind": "tournament", "size": entrants} for entrants in (2, 5)]
OTHER_SELECTIONS = [*TOURNAMENTS, "rank", "roulette"]
SIZING_RULES = {
    "supply": "so that every building block is there at the start",
    "gamblers_ruin": "by the gambler's ruin (Harik et al. 1997): the one to try first",
    "decision": "to decide well in one generation (Goldberg, Deb and Clark 1991)",
}


class Scatter(NamedTuple):
    """One goal's fitness for random designs, and their distance from the best design."""

    goal: str
    distance: Array
    fitness: Array
    correlation: float | None  # signed as if fitness were maximised, so −1 is easiest
    against: str


def scatters(runs: list[Result], optimum: Any) -> list[Scatter]:
    """Make one for each goal, of the first run's designs. The others may know a better design."""
    sample = runs[0]
    designs = _random_designs(sample)
    builtin = sample.settings["fitness"].get("builtin") or {}
    if optimum is None and builtin and not builtin.get("file"):
        optimum = problem_of(builtin, sample.path.parent).optimum
    against = "the best design found" if optimum is None else "the known optimum"
    by_goal = []
    for column, name in enumerate(sample.goal.names):
        try:
            centre = _best(runs, column) if optimum is None else sample.genome.encode(optimum)[None]
        except BadInput as error:
            raise BadInput(f"--optimum is not a design of this genome: {error}") from None
        blocks = map(sample.genomes, sample.in_blocks(designs["id"]))
        distance = np.concatenate([distances(sample.genome, rows, centre) for rows in blocks])
        cost = designs["objectives"][:, column]
        correlation = None
        if np.ptp(cost) and np.ptp(distance):
            correlation = -float(np.corrcoef(distance, cost / abs(cost).max())[0, 1])
        fitness = cost * sample.goal.signs[column]
        by_goal.append(Scatter(name, distance, fitness, correlation, against))
    return by_goal


def _random_designs(result: Result) -> Table:
    """Judge the designs that were drawn at random. Bred ones would tell of the search instead."""
    blocks = []
    for judged in result.judged(result.goal):
        drawn = result.take("designs", judged["id"], ["operation"])["operation"] == RANDOM
        blocks.append(take(judged, np.flatnonzero(drawn & np.isfinite(judged["violation"]))))
    if sum(map(size, blocks)) < 3:
        raise BadInput(f"{result.path.name} has too few random designs. Score some with --samples.")
    return concat(blocks)


def _best(runs: list[Result], column: int) -> Array:
    """Find the genome that is best on one goal, as a matrix of one row."""
    blocks = []
    for run in runs:
        for judged in filter(size, run.judged(run.goal)):
            judged["objectives"] = judged["objectives"][:, column : column + 1]
            best = take(judged, np.array([best_row(judged)]))
            blocks.append(best | {"genome": run.genomes(best["id"])})
    candidates = concat(blocks)
    return candidates["genome"][[best_row(candidates)]]


def _sizes(sample: Result, fitness: Array, order: int, signal: float | None) -> dict[str, Any]:
    """Size a population for building blocks of `order` genes, whose best leads by `signal`."""
    genome = sample.genome
    levels = np.where(genome.stepped, genome.steps + 1, MOST_LEVELS).clip(2, MOST_LEVELS).mean()
    kinds = levels ** min(order, genome.length)  # of one block
    blocks = max(1.0, genome.length / order)
    others = max(1.0, blocks - 1)
    unit = float(abs(fitness).max()) or 1.0  # squares of huge penalties would overflow
    noise = float((fitness / unit).std()) * unit / math.sqrt(blocks)  # of one block's fitness
    ratio = noise / signal if signal else 1.0
    gamblers_ruin = -kinds / 2 * math.log(RISK) * ratio * math.sqrt(math.pi * others)
    return {
        "order": order,
        "signal": signal or noise,
        "supply": math.ceil(kinds * math.log(kinds * blocks)),
        "gamblers_ruin": math.ceil(gamblers_ruin),
        "decision": math.ceil(2 * 1.6449**2 * kinds * others * ratio**2),  # the deviate for RISK
    }


def measure(
    sample: Result, by_goal: list[Scatter], algorithm: Options, order: int, signal: float | None
) -> dict[str, Any]:
    """Gather the correlations, takeover times and population sizes: what `--json` prints."""
    costs = by_goal[0].fitness * sample.goal.signs[0]
    population, selection = algorithm["population"], algorithm.get("selection")
    algorithms = [{"population": population, "selection": other} for other in OTHER_SELECTIONS]
    # A schedule has no kind, and the user's function is "file.py:name" or "<name>".
    kind = selection.get("kind") if isinstance(selection, dict) else None
    built_in = kind and ":" not in kind and "<" not in kind
    if built_in:
        algorithms.insert(0, algorithm)
    times = dict(takeover(table, costs) for table in algorithms)
    return {
        "designs": len(costs),
        "correlations": {scatter.goal: scatter.correlation for scatter in by_goal},
        "against": by_goal[0].against,
        "population": population,
        "own_selection": next(iter(times)) if built_in else None,
        "takeover": times,
        "sizes": _sizes(sample, by_goal[0].fitness, order, signal),
    }


def as_text(facts: dict[str, Any], plot: str) -> str:
    """Lay out what `measure` gives."""
    lines = [f"{name}: {_in_words(value)}" for name, value in facts["correlations"].items()]
    lines.append(f"of {facts['designs']:,} random designs, against {facts['against']}")
    lines.append(f"scatter plot in {plot}")
    if facts["designs"] < 60:
        lines.append("So few say little: score more with --samples.")
    rows = [["generations", "best lost", f"selection alone, among {facts['population']:,} designs"]]
    for name, figures in facts["takeover"].items():
        time = "never" if figures["generations"] is None else f"{figures['generations']:g}"
        label = f"{name} (the run's)" if name == facts["own_selection"] else name
        rows.append([time, f"{figures['lost']:.0%}", label])
    sizes = facts["sizes"]
    rules = aligned([[f"{sizes[rule]:,}", reason] for rule, reason in SIZING_RULES.items()])
    block = counted(sizes["order"], "gene")
    rules.append(f"for blocks of {block} (--order) that differ by {sizes['signal']:.3g} (--signal)")
    sections = section("FDC", lines) + section("Takeover", aligned(rows)) + section("Size", rules)
    return "\n".join(sections)


def _in_words(correlation: float | None) -> str:
    """Say what a correlation means, by Jones and Forrest's classes."""
    if correlation is None:
        return "none, as all designs are alike in fitness or distance"
    if abs(correlation) < 0.15:
        return f"{correlation:.3f}, so fitness says little of the way"
    way = "towards" if correlation < 0 else "away from"
    return f"{correlation:.3f}, so fitness leads {way} the best"
