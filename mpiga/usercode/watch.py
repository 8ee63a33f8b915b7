"""Notice when the files that a run's scores depend on change while a job runs.

A change that is surely an edit ends the job. One that may be the calls' own work, or may not
matter, is unexplained until scoring has run one saved design again.
"""

import os
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from mpiga.errors import RunFailed
from mpiga.usercode.files import Role, Stamp, stamp
from mpiga.usercode.tracing import TRACER, Use
from mpiga.usercode.watched import Watched
from mpiga.words import first_few

MOST_NEARBY = 1000
_MOST_CHANGES = 10  # that have no effect, after which a file is taken for the calls' output
_DURING_A_RERUN = 5  # how many changes it counts for if a file changes during a rerun

Notes = dict[str, dict[str, Any]]  # what is known of each file, as it is saved


class Watch:
    """Tells edits from the calls' output. `ignored` are files that are checked in another way."""

    def __init__(self, folder: Path, ignored: Iterable[Path]) -> None:
        self.folder = folder
        self.ignored = set(ignored)
        self.files: dict[str, Watched] = {}  # by name
        self.unexplained: dict[str, Stamp | None] = {}  # changed files, each with its new stamp
        self.since_saved = False  # whether those changed before this job began
        self.news: set[str] = set()  # the files of which the journal has an older note
        self._began_ns = time.time_ns()
        self._next_look_nearby = 0.0
        self._uses_seen = self._nearby_count = 0

    def name(self, path: Path | str) -> str:
        """A file's name in messages and checkpoints, which stays when the run's folder moves."""
        return os.path.relpath(path, self.folder)

    def ignore(self, path: Path) -> None:
        self.ignored.add(path)

    def restore(self, file: Watched) -> None:
        self.files[self.name(file.path)] = file

    def forget(self, name: str) -> None:
        del self.files[name]

    def end_resuming(self, changed_callables: Iterable[str]) -> None:
        """Date all unexplained changes, of files and of these callables, to before this job."""
        self.unexplained = dict.fromkeys(changed_callables) | self.unexplained
        self.since_saved = bool(self.unexplained)

    def add(self, path: Path | str, role: Role) -> Watched | None:
        """Watch a file from now on, unless it has nothing to read or too many are nearby."""
        now = stamp(path)
        if role == "nearby":
            self._nearby_count += 1
            has_content = now and (now.size or os.path.isdir(path))
            if self._nearby_count > 2 * MOST_NEARBY or not has_content:
                return None
        if not (now or role == "output"):
            return None
        file = self.files[self.name(path)] = Watched(str(path), role, 0.0)
        self.renew(self.name(path))
        return file

    def renew(self, name: str, role: Role | None = None) -> None:
        """Take a file as it is now, perhaps in another role."""
        self.files[name].renew(role)
        self.news.add(name)
        self.unexplained.pop(name, None)

    def accept_all(self) -> None:
        """Take every file as it is now, since the user vouches for the changes."""
        for name, file in self.files.items():
            if file.has_changed():
                self.renew(name)
        self.unexplained = {}
        self.since_saved = False

    def may_be_harmless(self, unexplained: dict[str, Stamp | None]) -> bool:
        """Whether to go on if reruns cannot tell: no file is known as an input, or as a deck."""
        for name in unexplained.keys() & self.files.keys():
            file = self.files[name]
            left_alone = stamp(file.path) == unexplained[name]  # by the reruns, so not their output
            if file.shared or (file.role != "nearby" and left_alone):
                return False
        return True

    def note(self, uses: Iterable[Use]) -> None:
        """Take in what some process has seen the user's Python do."""
        for use in uses:
            file = self.files.get(self.name(use.path))
            is_old = use.stamp is not None and use.stamp.written_ns < self._began_ns
            if not file and Path(use.path) in self.ignored:
                continue
            if use.role == "output":
                if file or is_old:
                    self.add(use.path, "output")
            elif use.opened == "unseen":
                if file := file or self.add(use.path, "nearby"):
                    file.mark_shared()
            elif is_old:
                self._note_input(use, file)
            elif use.opened and not file:  # younger than the job, so perhaps another call's work
                self.add(use.path, "nearby")

    def _note_input(self, use: Use, file: Watched | None) -> None:
        if not file:
            file = self.add(use.path, use.role)
            if file and file.stamp != use.stamp:
                file.mark_changed_since(use.stamp)
        elif file.role == "nearby" and not file.has_changed():
            self.renew(self.name(use.path), use.role)
        if file and use.opened == "to read" and use.role != "nearby":
            file.mark_traced()
            self.news.add(self.name(use.path))

    def look(self, call_began: float) -> None:
        """Raise for an edit, and note other changes, before a call's result is taken."""
        self._note_local_uses()
        began = time.monotonic()
        nearby_too = began >= self._next_look_nearby
        for name, file in self.files.items():
            if (file.role == "nearby" and not nearby_too) or name in self.unexplained:
                continue
            if file.has_changed():
                if file.role == "code":
                    raise self.edited([name])
                self.note_change(name)
            elif not file.grew_at:
                file.mark_steady()
            elif call_began > file.grew_at:  # a log would have grown again
                file.mark_steady()
                self.unexplained[name] = file.stamp
        if nearby_too:  # there may be a thousand, so they get a fiftieth of the time
            self._next_look_nearby = began + 50 * (time.monotonic() - began)

    def _note_local_uses(self) -> None:
        """Take in the uses of the user's code in this process, such as `feasible`."""
        self.note(TRACER.uses[self._uses_seen :])
        self._uses_seen = len(TRACER.uses)

    def note_change(self, name: str, may_be_log: bool = True) -> None:
        """Accept a file's change if it has grown like a log, or else leave it to a rerun."""
        file = self.files[name]
        if may_be_log and file.has_grown_like_a_log():
            file.accept_growth()
            self.news.add(name)
        else:
            self.unexplained[name] = stamp(file.path)

    def clear(self, unexplained: dict[str, Stamp | None]) -> None:
        """Accept these changes, as a design whose call began after them has scored as before."""
        during_job = not self.since_saved
        self.since_saved = False
        for name in unexplained.keys() & self.unexplained.keys():
            if not (file := self.files.get(name)):  # a callable
                del self.unexplained[name]
                continue
            if file.traced:  # and no call has said by now that it writes the file
                raise self.edited([name])
            now = stamp(file.path)
            if now != unexplained[name]:
                file.count_changes(_DURING_A_RERUN)
            elif during_job:
                file.count_changes(1)
            if file.changes >= _MOST_CHANGES:
                self.renew(name, "output")
            elif now == unexplained[name]:
                self.renew(name)
            else:
                self.unexplained[name] = now

    def edited(self, names: list[str]) -> RunFailed:
        message = f"{first_few(names)} was edited while the job ran, so its scores would be mixed."
        advice = "Undo the edit or, if the saved scores still hold, go on with --keep-scores."
        if any(self.files[name].shared for name in names if name in self.files):
            remedy = "give the function a parameter called folder, and start again with --fresh"
            advice += f" If the function's own program writes it, {remedy}."
        return RunFailed(f"{message} {advice}")

    def notes(self, only_new: bool = False) -> Notes:
        """What to save of each file, or of those that have news for the journal."""
        self._note_local_uses()
        if not only_new:
            return msgspec.to_builtins(self.files)
        files = {name: self.files[name] for name in self.news & self.files.keys()}
        self.news = set()
        return msgspec.to_builtins(files)
