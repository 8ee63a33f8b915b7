"""A run's failed designs: why each failed, and the causes in groups."""

import re

import numpy as np

from mpiga.fitness.calls import Failure
from mpiga.store.state import CauseGroup
from mpiga.table import Array, Table

CAUSE_BYTES = 240
_MOST_GROUPS = 50
_FIGURES = re.compile(r"[-+]?(?:\d+\.\d*(?:[eE][-+]?\d+)?|\d{4,})")


class FailedDesigns:
    """Counts failed evaluations by cause. Causes that differ only in their figures are one."""

    def __init__(self, saved: list[CauseGroup]) -> None:
        self.ids: list[int] = []
        self._groups: dict[str, CauseGroup] = {}
        self._details = {group.id: group.detail for group in saved}

    def add(self, ids: Array, failures: list[Failure]) -> Table:
        """Count new failures, and give their rows for the checkpoint."""
        causes = [failure.cause.encode(errors="replace") for failure in failures]
        rows = {"id": ids, "cause": np.array(causes, f"S{CAUSE_BYTES}")}
        self._count(rows, [failure.detail for failure in failures])
        return rows

    def restore(self, rows: Table) -> None:
        self._count(rows, [self._details.get(design, "") for design in rows["id"].tolist()])

    def _count(self, rows: Table, details: list[str]) -> None:
        self.ids += rows["id"].tolist()
        for design, text, detail in zip(rows["id"].tolist(), rows["cause"], details, strict=True):
            cause = text.decode(errors="replace")
            name = _FIGURES.sub("#", cause)
            if name not in self._groups and len(self._groups) >= _MOST_GROUPS:
                name = cause = "other causes"
            first = self._groups.get(name) or CauseGroup(cause, 0, design, detail[-4000:])
            self._groups[name] = CauseGroup(first.cause, first.count + 1, first.id, first.detail)

    def causes(self) -> list[CauseGroup]:
        """The commonest first."""
        return sorted(self._groups.values(), key=lambda group: -group.count)
