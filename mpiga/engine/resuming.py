"""Bring a new run's parts to where a saved run stood."""

import numpy as np

from mpiga.engine.calls import CallLog
from mpiga.engine.ledger import Ledger
from mpiga.engine.record import Record
from mpiga.store.calls import read_verdicts
from mpiga.store.checkpoint import Checkpoint
from mpiga.store.saved import Saved
from mpiga.strategies.graph import Graph
from mpiga.strategies.step import SearchState
from mpiga.strategies.strategy import State
from mpiga.table import Array, size


def resume(
    saved: Saved,
    graph: Graph,
    checkpoint: Checkpoint,
    calls: CallLog,
    ledger: Ledger,
    record: Record,
) -> SearchState:
    """Read every stored row and the journal. Give the search at its last saved generation."""
    search = _saved_search(saved, graph)
    record.statistics.restore(saved, search.populations)
    verdicts = read_verdicts(saved.head.read("state/verdicts"))
    call_entries: list[Array] = []
    for table, block in checkpoint.resume(saved):
        if table in ("calls", "journal"):
            call_entries.append(calls.recall(block, in_latest_job=table == "journal"))
        elif table == "verdicts":
            verdicts |= read_verdicts(block)
        elif table == "failures":
            record.failed.restore(block)
        elif table == "designs" and size(block):
            if len(call_entries) > 1:
                call_entries = [np.concatenate(call_entries)]
            entries = call_entries[0][block["call"]]
            ledger.settle(entries, block["call"])
            ledger.adopt(entries)
            for its_search, designs, its_entries in record.restore(block, entries):
                values = ledger.values(its_entries, its_search.goal)
                search.recall(its_search, designs, ledger.ids(its_entries), values)
    for key, failure in verdicts.items():
        calls.give_up(key, failure, for_good=True)
    return search


def _saved_search(saved: Saved, graph: Graph) -> SearchState:
    states = [State(*saved.strategy_state(node.name)) for node in graph.populations]
    asked = {}
    if saved.has_scores():  # until then any edit is free, and may change what is bred
        asked = {name: saved.head.read(f"state/asked/{name}") for name in saved.state.asked}
    return SearchState(graph, saved.state.generations, states, asked)
