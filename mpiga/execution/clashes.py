"""Stop a Python function whose calls, side by side, pass their data through the same file."""

from mpiga.errors import RunFailed
from mpiga.execution.report import Report, Scratch, no_calls
from mpiga.table import size
from mpiga.usercode.scratch import clash, is_fixed_name


class Clashes:
    """Holds back reports until it is known that their calls shared no scratch file.

    The first report to name scratch files waits for one from another rank. If the two have no file
    in common, the files are taken to be private to each call, and no report waits again.
    """

    def __init__(self, ranks: int, beside_others: bool) -> None:
        self._beside_others = beside_others  # other jobs make calls in the same folder meanwhile
        self._alone = ranks == 1 and not beside_others
        self._files_are_private = False
        self._error: RunFailed | None = None
        self._latest: dict[int, Report] = {}  # with scratch files, by rank
        self._held: list[Report] = []
        self._awaited: set[int] = set()
        self._busy: set[int] = set()
        self._beside_killed: set[int] = set()  # ranks whose call ran beside one that was killed

    def note_sent(self, rank: int) -> None:
        self._busy.add(rank)
        self._beside_killed.discard(rank)

    def safe_reports(self, reports: list[Report]) -> list[Report]:
        """Those of these and earlier reports that are safe to use."""
        safe = []
        for report in reports:
            if report.error and not size(report.calls):  # its call may still be running
                safe.append(report)
                continue
            if report.uses and self._alone:
                report = report._replace(
                    uses=[use for use in report.uses if use.opened != "unseen"]
                )
            self._busy.discard(report.rank)
            self._awaited.discard(report.rank)
            if report.killed and not self._files_are_private:
                self._beside_killed |= self._busy | {held.rank for held in self._held}
            if report.scratch:
                self._compare(report)
                if not self._held:
                    self._awaited |= self._busy
                self._held.append(report)
            else:
                safe.append(report)
        if self._held and (self._error or self._files_are_private or not self._awaited):
            safe += self._release()
        return safe

    def _release(self) -> list[Report]:
        """Give up the held reports, or else the error that makes them worthless."""
        held, self._held = self._held, []
        if self._error:
            return [no_calls(held[0].rank, self._error)]
        for number, report in enumerate(held):
            if report.rank in self._beside_killed and not self._files_are_private:
                del self._latest[report.rank]
                held[number] = no_calls(report.rank)  # so that its designs are handed out again
        return held

    def _compare(self, report: Report) -> None:
        """Look for a clash with the latest scratch files of each other rank, or of other jobs."""
        others = [other for rank, other in self._latest.items() if rank != report.rank]
        for other in others:
            shared = _shared_files(report, other)
            # After a failure, both calls may be of one design, which was tried again.
            needs_overlap = self._files_are_private or other.failures
            for ours, theirs in shared:
                if not needs_overlap or (ours.start < theirs.end and theirs.start < ours.end):
                    advice = "Then start again with --fresh." if self._files_are_private else ""
                    self._error = self._error or clash(ours.path, advice)
            if not shared:
                self._files_are_private = True
        for file in report.scratch:
            if self._beside_others and is_fixed_name(file.path) and not file.content:
                self._error = self._error or clash(file.path)
        self._latest[report.rank] = report


def _shared_files(one: Report, other: Report) -> list[tuple[Scratch, Scratch]]:
    """The files that both have used, unless they are known to have written the same there."""
    by_path = {file.path: file for file in other.scratch}
    pairs = [(file, by_path[file.path]) for file in one.scratch if file.path in by_path]
    return [
        (ours, theirs)
        for ours, theirs in pairs
        if not ours.content or ours.content != theirs.content
    ]
