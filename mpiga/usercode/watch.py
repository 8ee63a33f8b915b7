"""Notice when the files that a run's scores depend on change while a job runs.

A change that is surely an edit ends the job. One that may be the calls' own work, or may not
matter, becomes a doubt, which scoring clears up by running one saved design again.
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
_DURING_A_RERUN = 5  # the changes that one at such a time counts for

Notes = dict[str, dict[str, Any]]  # what is known of each file, as it is saved


class Watch:
    """Keeps the state of each file. `ignored` are those that are minded in another way."""

    def __init__(self, folder: Path, ignored: Iterable[Path]) -> None:
        self.folder, self.ignored = folder, set(ignored)
        self.files: dict[str, Watched] = {}  # by name
        self.unexplained: dict[str, Stamp | None] = {}  # changed files, each with its new stamp
        self.since_saved = False  # whether the doubts come from before this job
        self.news: set[str] = set()  # the files of which the journal has an older note
        self._began, self._next_wide_look = time.time_ns(), 0.0
        self._uses_seen = self._nearby = 0

    def name(self, path: Path | str) -> str:
        """As messages and checkpoints give it. It stays the same when the run's folder moves."""
        return os.path.relpath(path, self.folder)

    def add(self, path: Path | str, role: Role) -> Watched | None:
        """Watch a file from now on, unless it has nothing to read or too many are nearby."""
        found = stamp(path)
        if role == "nearby":
            self._nearby += 1
            if self._nearby > 2 * MOST_NEARBY or not (found and (found[0] or os.path.isdir(path))):
                return None
        if not (found or role == "output"):
            return None
        file = self.files[self.name(path)] = Watched(str(path), role, 0.0)
        self.renew(self.name(path))
        return file

    def renew(self, name: str, role: Role | None = None) -> None:
        """Take a file as it is now, perhaps in another role."""
        file = self.files[name]
        file.role = role or file.role
        file.renew()
        self.news.add(name)
        self.unexplained.pop(name, None)

    def accept_all(self) -> None:
        """The user vouches for every change."""
        for name, file in self.files.items():
            if file.has_changed():
                self.renew(name)
        self.unexplained, self.since_saved = {}, False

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
            name = self.name(use.path)
            file = self.files.get(name)
            is_old = use.stamp is not None and use.stamp[1] < self._began
            if not file and Path(use.path) in self.ignored:
                continue
            if use.role == "output":
                if file or is_old:
                    self.add(use.path, "output")
            elif use.opened == "unseen":
                if file := file or self.add(use.path, "nearby"):
                    file.shared = True
            elif is_old:
                self._note_input(name, use)
            elif use.opened and not file:  # younger than the job, so perhaps another call's work
                self.add(use.path, "nearby")

    def _note_input(self, name: str, use: Use) -> None:
        if name not in self.files:
            file = self.add(use.path, use.role)
            if file and file.stamp != use.stamp:  # what the call has read is gone
                file.stamp, file.digest = use.stamp, "unknown"
        elif self.files[name].role == "nearby" and not self.files[name].has_changed():
            self.renew(name, use.role)
        if name in self.files and use.opened == "to read" and use.role != "nearby":
            self.files[name].traced = True
            self.news.add(name)

    def look(self, call_began: float) -> None:
        """Raise for an edit, and note doubts, before the result of such a call is taken."""
        self._note_own_uses()
        began = time.monotonic()
        wide = began >= self._next_wide_look
        for name, file in self.files.items():
            if (file.role == "nearby" and not wide) or name in self.unexplained:
                continue
            if file.has_changed():
                self._changed(name, file)
            elif not file.grew_at:
                file.steady = True
            elif call_began > file.grew_at:  # a log would have grown again
                file.steady, file.grew_at, self.unexplained[name] = True, 0.0, file.stamp
        if wide:  # there may be a thousand, so they get a fiftieth of the time
            self._next_wide_look = began + 50 * (time.monotonic() - began)

    def _note_own_uses(self) -> None:
        """Those of the user's code in this process, such as `feasible`."""
        self.note(TRACER.uses[self._uses_seen :])
        self._uses_seen = len(TRACER.uses)

    def _changed(self, name: str, file: Watched) -> None:
        if file.role == "code":
            raise self.edited([name])
        if not self.grows_like_a_log(name):
            self.unexplained[name] = stamp(file.path)

    def grows_like_a_log(self, name: str) -> bool:
        """Judge a changed file. One that has grown twice, and never stood still, is an output."""
        file = self.files[name]
        if file.steady or file.traced or not file.has_only_grown():
            return False
        self.renew(name, "output" if file.grew_at else None)
        file.grew_at = 0.0 if file.grew_at else time.time()
        return True

    def clear(self, unexplained: dict[str, Stamp | None]) -> None:
        """A design has scored as before, although these had changed when its call began."""
        since_saved, self.since_saved = self.since_saved, False
        for name in unexplained.keys() & self.unexplained.keys():
            if not (file := self.files.get(name)):  # a callable
                del self.unexplained[name]
                continue
            if file.traced:  # and no call has said by now that it writes the file
                raise self.edited([name])
            now = stamp(file.path)
            file.changes += _DURING_A_RERUN if now != unexplained[name] else not since_saved
            if file.changes >= _MOST_CHANGES:
                self.renew(name, "output")
            elif now == unexplained[name]:
                self.renew(name)
            else:
                self.unexplained[name] = now

    def edited(self, names: list[str]) -> RunFailed:
        hint = (
            " If the function's own program writes it, give the function a parameter called "
            "folder, and start again with --fresh."
        )
        return RunFailed(
            f"{first_few(names)} was edited while the job ran, so its scores would be mixed. "
            "Undo the edit or, if the saved scores still hold, go on with --keep-scores."
            + hint
            * any(self.files[name].shared for name in names if name in self.files)
        )

    def notes(self, only_new: bool = False) -> Notes:
        self._note_own_uses()
        if not only_new:
            return msgspec.to_builtins(self.files)
        new, self.news = self.news & self.files.keys(), set()
        return msgspec.to_builtins({name: self.files[name] for name in new})
