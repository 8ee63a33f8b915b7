"""The `[stop]` table."""

import math
from dataclasses import asdict, dataclass, replace
from typing import Any

from mpiga import options
from mpiga.errors import BadInput
from mpiga.options import Count, Duration
from mpiga.strategies.graph import Graph


@dataclass(frozen=True, kw_only=True)
class Stop:
    generations: Count | None = None
    evaluations: Count | None = None
    target: float | None = None
    stall: Count | None = None
    time: Duration | None = None  # seconds, once read

    @property
    def resolved(self) -> dict[str, Any]:
        return {name: limit for name, limit in asdict(self).items() if limit is not None}


def read_stop(table: Any, graph: Graph) -> Stop:
    stop = Stop(**options.read(options.declared(Stop), table, "stop"))
    if graph.final.goal.several and stop.target is not None:
        raise BadInput("stop.target needs one goal. With several, use stall.")
    if not stop.resolved and math.isinf(graph.ends):
        raise BadInput(f"stop needs at least one of: {', '.join(asdict(stop))}.")
    seconds = None if stop.time is None else options.seconds(stop.time, "stop.time")
    return replace(stop, time=seconds)
