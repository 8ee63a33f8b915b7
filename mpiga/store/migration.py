"""Turn the head of a checkpoint of format 1 into one of format 2, as it is read."""

from typing import Any

from mpiga.table import Array, Table

_MEMORY_COLUMNS = ("past/genome", "past/objectives", "past/violation", "worse_steps", "worse_total")


def upgrade_state(state: dict[str, Any]) -> dict[str, Any]:
    """Fill in what format 1 may lack: watched files, and the lengths of results."""
    lengths = [
        results if isinstance(results, dict) else dict.fromkeys(results, 1)
        for results in state["results"]
    ]
    return {"watched": {}} | state | {"results": lengths}


def split_memory(columns: Table) -> tuple[Table, dict[str, Array]]:
    """A saved population, and the strategy's memory that format 1 kept among its columns."""
    memory = {name: column for name, column in columns.items() if name in _MEMORY_COLUMNS}
    return {name: column for name, column in columns.items() if name not in memory}, memory
