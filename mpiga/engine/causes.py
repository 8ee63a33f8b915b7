"""Failed designs, grouped by their cause."""

import re

import numpy as np

from mpiga.fitness.calls import Failure
from mpiga.store.state import CauseGroup
from mpiga.table import Array, Table

CAUSE_BYTES = 240
_GROUPS = 50
_FIGURES = re.compile(r"[-+]?(?:\d+\.\d*(?:[eE][-+]?\d+)?|\d{4,})")


def failure_rows(ids: Array, failures: list[Failure]) -> Table:
    causes = [failure.cause.encode(errors="replace") for failure in failures]
    return {"id": ids, "cause": np.array(causes, f"S{CAUSE_BYTES}")}


class Causes:
    """Causes that differ only in their figures are one group, which shows its first case."""

    def __init__(self, saved: list[CauseGroup]) -> None:
        self._groups: dict[str, CauseGroup] = {}
        self._details = {group.id: group.detail for group in saved}

    def add(self, rows: Table, details: list[str] | None = None) -> None:
        for row, (number, raw) in enumerate(zip(rows["id"].tolist(), rows["cause"], strict=True)):
            cause = raw.decode(errors="replace")
            name = _FIGURES.sub("#", cause)
            if name not in self._groups and len(self._groups) >= _GROUPS:
                name = cause = "other causes"
            detail = details[row] if details else self._details.get(number, "")
            first = CauseGroup(cause, 0, number, detail[-4000:])
            self._groups.setdefault(name, first).count += 1

    def summary(self) -> list[CauseGroup]:
        return sorted(self._groups.values(), key=lambda group: -group.count)
