"""Stop a Python function whose calls, side by side, pass their data through the same file."""

from mpiga.errors import RunFailed
from mpiga.execution.report import Report, Scratch, no_calls
from mpiga.table import size
from mpiga.usercode.scratch import clash, is_fixed_name


class Clashes:
    """Stands between the ranks' reports and their use.

    The first report to name scratch files waits for one from another rank. If the two have no file
    in common, each call is taken to have its own, and no report waits again.
    """

    def __init__(self, ranks: int, beside_others: bool) -> None:
        self._ranks = ranks
        self._beside_others = (
            beside_others  # whether other jobs make calls in the same folder meanwhile
        )
        self._apart = False
        self._error: RunFailed | None = None
        self._latest: dict[int, Report] = {}  # with scratch files, by rank
        self._held: list[Report] = []
        self._awaited: set[int] = set()
        self._busy: set[int] = set()
        self._unknown: set[int] = set()  # ranks whose call ran beside one that was killed

    def sent(self, rank: int) -> None:
        self._busy.add(rank)
        self._unknown.discard(rank)

    def passed(self, reports: list[Report]) -> list[Report]:
        """Those of these and earlier reports that are safe to use."""
        passed = []
        for report in reports:
            if report.error and not size(report.calls):  # its call may still be running
                passed.append(report)
                continue
            if report.uses and self._ranks == 1 and not self._beside_others:
                report = report._replace(
                    uses=[own for own in report.uses if own.opened != "unseen"]
                )
            self._busy.discard(report.rank)
            self._awaited.discard(report.rank)
            self._unknown |= self._busy if report.killed and not self._apart else set()
            self._unknown |= {held.rank for held in self._held if report.killed}
            if report.scratch:
                self._compare(report)
                self._awaited |= set() if self._held else self._busy
                self._held.append(report)
            else:
                passed.append(report)
        if self._error and self._held:
            passed, self._held = [*passed, no_calls(self._held[0].rank, self._error)], []
        if self._apart or not self._awaited:
            for report in self._held:
                if report.rank in self._unknown and not self._apart:
                    del self._latest[report.rank]
                    report = no_calls(report.rank)  # so that its designs are handed out again
                passed.append(report)
            self._held = []
        return passed

    def _compare(self, report: Report) -> None:
        others = [other for rank, other in self._latest.items() if rank != report.rank]
        for other in others:
            theirs = {file.path: file for file in other.scratch}
            sure = not (self._apart or other.failures)  # or it is one design, tried again
            shared = [(file, theirs[file.path]) for file in report.scratch if file.path in theirs]
            shared = [pair for pair in shared if not pair[0].content == pair[1].content != ""]
            for file, same in shared:
                if sure or _overlap(file, same):
                    advice = "Then start again with --fresh." * self._apart
                    self._error = self._error or clash(file.path, advice)
            self._apart |= not shared
        for file in report.scratch if self._beside_others else ():
            if is_fixed_name(file.path) and not file.content:
                self._error = self._error or clash(file.path)
        self._latest[report.rank] = report


def _overlap(one: Scratch, other: Scratch) -> bool:
    return one.start < other.end and other.start < one.end
