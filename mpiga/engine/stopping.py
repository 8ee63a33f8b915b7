"""Which limit, if any, ends the run. The search never sees one, so raising it changes no step."""

import math

from mpiga.engine.record import Record
from mpiga.settings.stop import Stop

BARREN = (
    100  # generations without a new design, after which a search has run dry; more if it is small
)


def ended_by(stop: Stop, record: Record, elapsed: float) -> str | None:
    """Tested between generations."""
    history = record.history
    if stop.target is not None and (best := record.leaders.table) and len(history):
        sign = record.search.goal.signs[0]
        if not best["violation"][0] and best["objectives"][0, 0] <= stop.target * sign:
            return "target"
    if len(history) >= (stop.generations or math.inf):
        return "generations"
    if record.ledger.evaluations >= (stop.evaluations or math.inf):
        return "evaluations"
    if history.stalled >= (stop.stall or math.inf):
        return "stall"
    if history.barren >= max(BARREN, BARREN**2 // record.search.strategy.population) and (
        stop.evaluations or not (stop.generations or stop.stall)
    ):
        return "exhaustion"
    return "time" if out_of_time(stop, elapsed) else None


def out_of_time(stop: Stop, elapsed: float) -> bool:
    return elapsed >= float(stop.time or math.inf)


def share_done(stop: Stop, generations: float, evaluations: int, elapsed: float) -> float | None:
    """How far the run is on its way to the nearest limit that is sure to come."""
    spent = {"generations": generations, "evaluations": evaluations, "time": elapsed}
    limits = stop.resolved
    return max((spent[name] / limits[name] for name in spent if name in limits), default=None)
