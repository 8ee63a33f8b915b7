"""Bring the head of a checkpoint in an earlier format up to date, as it is read."""

from typing import Any


def upgrade_state(state: dict[str, Any]) -> dict[str, Any]:
    """Fill in what format 1 may lack: watched files, and the lengths of results."""
    lengths = [
        results if isinstance(results, dict) else dict.fromkeys(results, 1)
        for results in state["results"]
    ]
    return {"watched": {}} | state | {"results": lengths}
