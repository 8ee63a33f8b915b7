"""Which limit, if any, ends the run. The search never sees one, so raising it changes no step."""

import math
from collections.abc import Callable
from typing import Self

from mpiga.engine.statistics import Statistics
from mpiga.errors import RunFailed
from mpiga.settings.stop import Stop
from mpiga.store.state import CauseGroup
from mpiga.strategies.graph import Graph
from mpiga.words import counted

BARREN = 100  # generations without a new design, after which a search has run dry; more if small
UNSCORED = 500  # evaluations, all of them penalties or failures, after which a run gives up


class NoScores(RunFailed):
    """Every design so far has failed or has a penalty, and the run gives up."""

    @classmethod
    def among(cls, evaluations: int, causes: list[CauseGroup]) -> Self:
        commonest = f" (most often, {causes[0].cause})" if causes else ""
        return cls(
            f"none of {counted(evaluations, 'design')} has a finite score{commonest}. In place of "
            "infinity, give a result that shows how far off a design is, and a limit for it; or "
            "name a good design in algorithm.start. Then start again with --fresh."
        )


class Limits:
    """Follows a run from one generation to the next, and holds it against `[stop]`."""

    def __init__(self, stop: Stop, graph: Graph, evaluations_so_far: list[int]) -> None:
        self._stop, self._graph = stop, graph
        self._generations = self._evaluations = 0
        self._barren = 0  # generations since a new design was scored
        for evaluations in evaluations_so_far:
            self.count_generation(evaluations)

    def count_generation(self, evaluations: int) -> None:
        """Note a closed generation, by whose end the run has made so many evaluations."""
        nothing_new = self._generations and evaluations == self._evaluations
        self._barren = self._barren + 1 if nothing_new else 0
        self._generations += 1
        self._evaluations = evaluations

    def met(self, statistics: Callable[[], Statistics], elapsed: float) -> str | None:
        """The limit that ends the run before another generation."""
        stop = self._stop
        if stop.target is not None and self._generations and (best := statistics().best.table):
            target = stop.target * self._graph.final.goal.signs[0]
            if not best["violation"][0] and best["objectives"][0, 0] <= target:
                return "target"
        if self._generations >= (stop.generations or math.inf):
            return "generations"
        if self._generations >= self._graph.ends:
            return "phases"
        if self._evaluations >= (stop.evaluations or math.inf):
            return "evaluations"
        if stop.stall and statistics().history.stalled >= stop.stall:
            return "stall"
        if self._barren >= BARREN and self._would_never_end():
            return "exhaustion"
        return "time" if out_of_time(stop, elapsed) else None

    @property
    def has_tried_enough(self) -> bool:
        """Whether a run in which no design has a score so far should give up."""
        return self._evaluations >= UNSCORED or self._barren >= BARREN

    def _would_never_end(self) -> bool:
        stop, generation = self._stop, self._generations
        phases_to_come = any(
            generation <= population.begins or generation < population.ends < math.inf
            for population in self._graph.populations
        )
        is_dry = self._barren >= BARREN**2 // self._graph.slots(generation)
        ends_anyway = not stop.evaluations and (stop.generations or stop.stall)
        return is_dry and not phases_to_come and not ends_anyway


def out_of_time(stop: Stop, elapsed: float) -> bool:
    return elapsed >= float(stop.time or math.inf)


def share_done(
    stop: Stop, graph: Graph, generations: float, evaluations: int, elapsed: float
) -> float | None:
    """How far the run is on its way to the nearest limit that is sure to come."""
    pairs = (
        (generations, stop.generations),
        (generations, graph.ends),
        (evaluations, stop.evaluations),
        (elapsed, stop.time),
    )
    return max(
        (spent / float(limit) for spent, limit in pairs if limit and limit != math.inf),
        default=None,
    )
