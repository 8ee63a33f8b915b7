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
from mpiga.store.result import Result
from mpiga.strategies.takeover import takeover
from mpiga.table import Array, Table, concat, size, take
from mpiga.words import counted

RISK = 0.05  # of losing any one building block
MOST_LEVELS = 10  # that a real gene, or one with more values, counts as having
OTHER_SELECTIONS = (
    {"kind": "tournament", "size": 2},
    {"kind": "tournament", "size": 5},
    "rank",
    "roulette",
)


class Scatter(NamedTuple):
    goal: str
    distance: Array
    fitness: Array
    correlation: float | None  # signed as if fitness were maximised, so −1 is easiest
    against: str


def scatters(sample: Result, runs: list[Result], optimum: Any) -> list[Scatter]:
    """One for each goal. `runs` may know a better design than the `sample` does."""
    designs, goal = _random_designs(sample), sample.goal
    builtin = sample.settings["fitness"].get("builtin") or {}
    if optimum is None and builtin and not builtin.get("file"):
        optimum = problem_of(builtin, sample.path.parent).optimum
    found = []
    for column, name in enumerate(goal.names):
        try:
            centre = _best(runs, column) if optimum is None else sample.genome.encode(optimum)[None]
        except BadInput as error:
            raise BadInput(f"--optimum is not a design of this genome: {error}") from None
        blocks = np.array_split(designs["id"], -(-size(designs) // sample.block_rows))
        distance = np.concatenate(
            [distances(sample.genome, sample.rows(ids), centre) for ids in blocks]
        )
        cost = designs["objectives"][:, column]
        varies = np.ptp(cost) and np.ptp(distance)
        correlation = (
            -float(np.corrcoef(distance, cost / abs(cost).max())[0, 1]) if varies else None
        )
        against = "the best design found" if optimum is None else "the known optimum"
        found.append(Scatter(name, distance, cost * goal.signs[column], correlation, against))
    return found


def _random_designs(result: Result) -> Table:
    """Those that selection has bred would say more of the search than of the problem."""
    blocks, operations = [], result.blocks("designs", ["operation"])
    start = 0
    for judged, block in zip(result.judged(result.goal), operations, strict=True):
        drawn = block["operation"][judged["id"] - start] == RANDOM
        blocks.append(take(judged, np.flatnonzero(drawn & np.isfinite(judged["violation"]))))
        start += size(block)
    if sum(map(size, blocks)) < 3:
        raise BadInput(f"{result.path.name} has too few random designs. Score some with --samples.")
    return concat(blocks)


def _best(runs: list[Result], column: int) -> Array:
    candidates = []
    for run in runs:
        for judged in run.judged(run.goal):
            if size(judged):
                judged["objectives"] = judged["objectives"][:, column : column + 1]
                best = take(judged, np.array([best_row(judged)]))
                candidates.append(best | {"genome": run.rows(best["id"])})
    return (whole := concat(candidates))["genome"][best_row(whole)][None]


def sizes(sample: Result, fitness: Array, order: int, signal: float | None) -> dict[str, Any]:
    """For building blocks of `order` genes, of which the best leads the next by `signal`."""
    genome = sample.genome
    values = np.where(genome.stepped, genome.steps + 1, MOST_LEVELS).clip(2, MOST_LEVELS).mean()
    blocks, kinds = max(1.0, genome.length / order), values ** min(order, genome.length)
    unit = float(abs(fitness).max()) or 1.0  # squares of huge penalties would overflow
    noise = float((fitness / unit).std()) * unit / math.sqrt(blocks)  # of one block's fitness
    ratio, others = noise / signal if signal else 1.0, max(1.0, blocks - 1)
    return {
        "order": order,
        "signal": signal or noise,
        "supply": math.ceil(kinds * math.log(kinds * blocks)),
        "gamblers_ruin": math.ceil(
            -kinds / 2 * math.log(RISK) * ratio * math.sqrt(math.pi * others)
        ),
        "decision": math.ceil(2 * 1.6449**2 * kinds * others * ratio**2),  # the deviate for RISK
    }


def measure(
    sample: Result,
    found: list[Scatter],
    algorithm: dict[str, Any],
    order: int,
    signal: float | None,
) -> dict[str, Any]:
    costs, own = found[0].fitness * sample.goal.signs[0], algorithm["selection"]
    ours = (
        [algorithm]
        if isinstance(own, dict) and ":" not in own.get("kind", ":") and "<" not in own["kind"]
        else []
    )
    tables = ours + [
        {"population": algorithm["population"], "selection": other} for other in OTHER_SELECTIONS
    ]
    times = dict(takeover(table, costs) for table in tables)
    return {
        "designs": len(costs),
        "correlations": {own.goal: own.correlation for own in found},
        "against": found[0].against,
        "population": algorithm["population"],
        "own_selection": next(iter(times)) if ours else None,
        "takeover": times,
        "sizes": sizes(sample, found[0].fitness, order, signal),
    }


def as_text(facts: dict[str, Any], plot: str) -> str:
    lines = [f"{name}: {_reading(value)}" for name, value in facts["correlations"].items()]
    lines += [
        f"of {facts['designs']:,} random designs, against {facts['against']}",
        f"scatter plot in {plot}",
    ]
    lines += ["So few say little: score more with --samples."] * (facts["designs"] < 60)
    rows = [["generations", "best lost", f"selection alone, among {facts['population']:,} designs"]]
    for name, own in facts["takeover"].items():
        time = "never" if own["generations"] is None else f"{own['generations']:g}"
        rows.append(
            [time, f"{own['lost']:.0%}", name + " (the run's)" * (name == facts["own_selection"])]
        )
    own = facts["sizes"]
    rules = [
        [f"{own['supply']:,}", "so that every building block is there at the start"],
        [
            f"{own['gamblers_ruin']:,}",
            "by the gambler's ruin (Harik et al. 1997): the one to try first",
        ],
        [f"{own['decision']:,}", "to decide well in one generation (Goldberg, Deb and Clark 1991)"],
    ]
    block = counted(own["order"], "gene")
    assumed = f"for blocks of {block} (--order) that differ by {own['signal']:.3g} (--signal)"
    parts = (
        section("FDC", lines)
        + section("Takeover", aligned(rows))
        + section("Size", [*aligned(rules), assumed])
    )
    return "\n".join(parts)


def _reading(correlation: float | None) -> str:
    """Jones and Forrest's classes."""
    if correlation is None:
        return "none, as all designs are alike in fitness or distance"
    if abs(correlation) < 0.15:
        return f"{correlation:.3f}, so fitness says little of the way"
    way = "towards" if correlation < 0 else "away from"
    return f"{correlation:.3f}, so fitness leads {way} the best"
