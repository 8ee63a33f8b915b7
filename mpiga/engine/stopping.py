"""Which limit, if any, ends the run. The search never sees one, so raising it changes no step."""

import math

from mpiga.engine.record import Record
from mpiga.settings.stop import Stop

BARREN = 100  # generations without a new design, after which a search has run dry; more if small
UNSCORED = 500  # evaluations, all of them penalties or failures, after which a run gives up


def ended_by(stop: Stop, record: Record, elapsed: float) -> str | None:
    """Tested between generations."""
    history = record.history
    if stop.target is not None and (best := record.leaders.table) and len(history):
        sign = record.graph.final.goal.signs[0]
        if not best["violation"][0] and best["objectives"][0, 0] <= stop.target * sign:
            return "target"
    if len(history) >= (stop.generations or math.inf):
        return "generations"
    if len(history) >= record.graph.ends:
        return "phases"
    if record.ledger.evaluations >= (stop.evaluations or math.inf):
        return "evaluations"
    if history.stalled >= (stop.stall or math.inf):
        return "stall"
    if history.barren >= BARREN and _would_never_end(stop, record):
        return "exhaustion"
    return "time" if out_of_time(stop, elapsed) else None


def _would_never_end(stop: Stop, record: Record) -> bool:
    graph, generation = record.graph, len(record.history)
    changing = any(
        generation <= own.begins or generation < own.ends < math.inf for own in graph.populations
    )
    dry = record.history.barren >= BARREN**2 // graph.slots(generation)
    return dry and not changing and bool(stop.evaluations or not (stop.generations or stop.stall))


def nothing_will_score(record: Record, ending: bool) -> bool:
    """Whether a run in which no design has a score so far should fail."""
    count = record.ledger.evaluations
    return count >= (1 if ending else UNSCORED) or record.history.barren >= BARREN


def out_of_time(stop: Stop, elapsed: float) -> bool:
    return elapsed >= float(stop.time or math.inf)


def share_done(
    stop: Stop, ends: float, generations: float, evaluations: int, elapsed: float
) -> float | None:
    """How far the run is on its way to the nearest limit that is sure to come."""
    pairs = (
        (generations, stop.generations),
        (generations, ends),
        (evaluations, stop.evaluations),
        (elapsed, stop.time),
    )
    return max(
        (spent / float(limit) for spent, limit in pairs if limit and limit != math.inf),
        default=None,
    )
