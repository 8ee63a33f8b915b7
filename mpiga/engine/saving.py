"""What the head of a checkpoint holds of a run, beside its latest rows."""

import platform

import h5py
import numpy as np

import mpiga
from mpiga.engine.calls import CallLog
from mpiga.engine.record import Record
from mpiga.settings.read import Settings
from mpiga.store.checkpoint import Head
from mpiga.store.saved import population_table, strategy_tables
from mpiga.store.state import RunState
from mpiga.strategies.step import SearchState

_VERSIONS = {
    "mpiga": mpiga.__version__,
    "python": platform.python_version(),
    "numpy": np.__version__,
    "h5py": h5py.__version__,
    "machine": platform.machine(),
}


def make_head(
    settings: Settings,
    search: SearchState,
    record: Record,
    calls: CallLog,
    *,
    successes: int,
    elapsed: float,
    ended_by: str | None,
) -> Head:
    tables = record.statistics.tables() | {"state/verdicts": calls.open_verdicts()}
    for name, designs in search.asked.items():
        tables[f"state/asked/{name}"] = designs
    for node, state in zip(settings.graph.populations, search.states, strict=True):
        tables |= strategy_tables(node.name, *state)
        tables[population_table(node.name, "state/start")] = {"genome": node.search.start}
    run_state = RunState(
        ended_by=ended_by,
        generations=search.generation,
        elapsed=elapsed,
        successes=successes,
        skipped=record.skipped,
        asked=list(search.asked),
        references=record.statistics.references(),
        results=[dict(sorted(lengths.items())) for lengths in record.result_lengths],
        usage=calls.usage.summary(record.guesses_used),
        causes=record.failed.causes(),
        written=settings.written,
        digests=settings.library.digests,
        watched=settings.library.notes(),
    )
    return Head(settings.resolved, _VERSIONS, run_state, tables)
