"""Notice when the files and callables that a run's scores depend on change.

A change that is surely an edit is refused. One that may be the calls' own work, or may not matter,
becomes a doubt, which scoring clears up by running one saved design again.
"""

import contextlib
import os
import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from mpiga.errors import RunFailed
from mpiga.usercode.files import Role, Stamp, digest, stamp
from mpiga.usercode.tracing import TRACER, Use

MOST_NEARBY = 1000
_LARGE = 2**20  # bytes, above which a nearby file is known by its size and time
_MOST_CHANGES = 3  # without effect, after which a file is taken for the calls' output

Notes = dict[str, dict[str, Any]]  # what is known of each file, as it is saved


class Span(NamedTuple):
    """When earlier jobs may have written files, in seconds of Unix time."""

    start: float
    end: float


@dataclass
class _File:
    role: Role
    stamp: Stamp | None
    digest: str
    noted: float  # when; of two notes on one file, the later holds
    changes: int = 0
    steady: bool = False  # whether it has stayed the same through a call
    traced: bool = False  # whether Python reads it, so that a write by a call would be seen too


class Watch:
    def __init__(self, folder: Path, ignored: Iterable[Path]) -> None:
        self._folder, self.ignored = folder, set(ignored)
        self.wanted: dict[Path, Role] = {}  # as the settings suggest
        self.declared: dict[Path, Role] = {}  # those of them that the run file names as inputs
        self.doubts: dict[str, Stamp | None] = {}  # by name, each with the stamp that raised it
        self.since_saved = False  # whether the doubts come from before this job
        self._files: dict[Path, _File] = {}
        self._news: set[Path] = set()
        self._began, self._next_wide_look, self._uses_seen = time.time_ns(), 0.0, 0

    def name(self, path: Path) -> str:
        """As messages and checkpoints give it. It stays the same when the run's folder moves."""
        return os.path.relpath(path, self._folder)

    def begin(self, saved: Notes | None = None, span: Span | None = None) -> list[str]:
        """Look at all files, and name those that were edited since they were `saved`."""
        self._restore(saved or {})
        new_code = self._add_wanted(span)
        edited = new_code if saved is not None else []
        for path, file in list(self._files.items()):
            if span and self._has_changed(path, file) and self._edited_since(path, file, span):
                edited.append(path)
        return [self.name(path) for path in sorted(edited, key=Path.is_dir)]

    def _restore(self, saved: Notes) -> None:
        """A file outside the run's folder may have moved with it, or not."""
        for name, note in saved.items():
            moved = Path(os.path.normpath(self._folder / name))
            path = Path(note["path"]) if name.startswith("..") and not stamp(moved) else moved
            self._files[path] = msgspec.convert(note, _File)

    def _add_wanted(self, span: Span | None) -> list[Path]:
        """Give the programs and inputs among them that no earlier job had, even elsewhere."""
        new, before = [], {(path.name, file.digest): path for path, file in self._files.items()}
        for path, role in self.wanted.items():
            if path in self._files and role != "output":
                continue
            written = (stamp(path) or (0, 0))[1] / 1e9
            is_input = self.declared.get(path) == "code"
            by_calls = span and span.start <= written <= span.end and not is_input
            file = self._add(path, "output" if by_calls else role)
            if file and (twin := before.get((path.name, file.digest))):
                if twin not in self.wanted and not stamp(twin):
                    self._files.pop(twin, None)
            elif file and file.role == "code":
                new.append(path)
        return new

    def doubt(self, names: list[str]) -> None:
        """These may have changed since the run was saved."""
        self.doubts |= {name: stamp(self._folder / name) for name in names}
        self.since_saved = bool(self.doubts)

    def _edited_since(self, path: Path, file: _File, span: Span) -> bool:
        """Judge a change between two jobs."""
        now = stamp(path)
        afterwards = now is not None and now[2] / 1e9 > span.end
        if file.role == "code" or (file.role == "data" and afterwards):
            return True
        if file.role == "nearby" and not (now and now[0]):  # gone, or a log that starts anew
            del self._files[path]
        elif file.changes >= _MOST_CHANGES:
            self._add(path, "output")
        else:
            self.doubt([self.name(path)])
        return False

    def accept_all(self) -> None:
        """The user vouches for every change."""
        self.doubts.clear()
        for path, file in list(self._files.items()):
            del self._files[path]
            self._add(path, file.role)

    @property
    def digests(self) -> dict[str, str]:
        return {self.name(path): file.digest for path, file in self._files.items()}

    @property
    def only_nearby_doubts(self) -> bool:
        nearby = {self.name(path) for path, file in self._files.items() if file.role == "nearby"}
        return self.doubts.keys() <= nearby

    def note(self, uses: Iterable[Use]) -> None:
        """Take in what some process has seen the user's Python do."""
        for use in uses:
            path = Path(use.path)
            is_old = use.stamp is not None and use.stamp[1] < self._began
            if use.role != "output":
                self._note_input(path, use, is_old)
            elif is_old or path in self._files:
                self._add(path, "output")
                self.doubts.pop(self.name(path), None)

    def _note_input(self, path: Path, use: Use, is_old: bool) -> None:
        """A file that is younger than the job may be another call's work."""
        file = self._files.get(path)
        if not file:
            file = self._add(path, use.role if is_old else "nearby")
            if file and not is_old:
                file.changes = _MOST_CHANGES
            elif file and file.stamp != use.stamp:  # what the call has read is gone
                file.stamp, file.digest = use.stamp, ""
        elif file.role == "nearby" != use.role and is_old and not self._has_changed(path, file):
            file = self._add(path, use.role)
        if file and is_old and use.opened and not file.traced:
            file.traced = True
            file.changes = _MOST_CHANGES if use.opened == "to update" else file.changes
            self._news.add(path)

    def look(self) -> None:
        """Before results are taken: raise for an edit, and note doubts."""
        self._note_own_uses()
        began = time.monotonic()
        wide = began >= self._next_wide_look
        for path, file in list(self._files.items()):
            if file.role == "output" or (file.role == "nearby" and not wide):
                continue
            if self._has_changed(path, file):
                self._changed_in_the_job(path, file)
            else:
                file.steady = True
        if wide:  # there may be a thousand, so they get a fiftieth of the time
            self._next_wide_look = began + 50 * (time.monotonic() - began)

    def _note_own_uses(self) -> None:
        """Those of the user's code in this process, such as `feasible`."""
        self.note(TRACER.uses[self._uses_seen :])
        self._uses_seen = len(TRACER.uses)

    def _changed_in_the_job(self, path: Path, file: _File) -> None:
        if file.role == "code":
            raise edited_in_the_job([self.name(path)])
        if self.name(path) in self.doubts:
            return
        if file.changes >= _MOST_CHANGES or (file.role == "nearby" and not stamp(path)):
            self._add(path, "output")
        elif (file.role == "nearby" or not file.steady) and _has_only_grown(path, file):
            self._add(path, "output")  # a log
        else:
            self.doubts[self.name(path)] = stamp(path)

    def clear(self, doubts: dict[str, Stamp | None]) -> None:
        """A design has scored as before, although these had changed when its call began."""
        for path, file in list(self._files.items()):
            if (name := self.name(path)) not in doubts or name not in self.doubts:
                continue
            changed_again = stamp(path) != doubts[name]
            if file.traced and not (changed_again or self.since_saved):
                raise edited_in_the_job([name])  # or we would have seen a call write it
            del self._files[path]
            if new := self._add(path, "output" if changed_again else file.role):
                new.steady, new.traced = file.steady, file.traced
                new.changes = file.changes + (not self.since_saved)
        self.doubts = {name: own for name, own in self.doubts.items() if name not in doubts}
        self.since_saved = False

    @property
    def has_news(self) -> bool:
        return bool(self._news)

    def notes(self, only_new: bool = False) -> Notes:
        self._note_own_uses()
        paths = self._news & self._files.keys() if only_new else self._files
        if only_new:
            self._news = set()
        return {self.name(path): asdict(self._files[path]) | {"path": str(path)} for path in paths}

    def _add(self, path: Path, role: Role) -> _File | None:
        now, hashed = stamp(path), ""
        if (path in self.ignored and path not in self.declared) or not (now or role == "output"):
            return None
        if role == "nearby" and not (now and now[0] and self._has_room_nearby()):
            return None
        try:
            hashed = "" if role == "output" else _digest(path, role, now)
        except OSError:  # so no call can read it either
            return None
        self._files[path] = _File(role, now, hashed, time.time())
        self._news.add(path)
        return self._files[path]

    def _has_room_nearby(self) -> bool:
        return len(self._files) < MOST_NEARBY + len(self.declared)

    def _has_changed(self, path: Path, file: _File) -> bool:
        now = stamp(path)
        if file.role == "output" or now == file.stamp:
            return False
        with contextlib.suppress(OSError):
            if now and _digest(path, file.role, now) == file.digest:
                file.stamp = now
                return False
        return True


def _digest(path: Path, role: Role, now: Stamp | None) -> str:
    return f"{now[0]} at {now[1]}" if role == "nearby" and now and now[0] > _LARGE else digest(path)


def _has_only_grown(path: Path, file: _File) -> bool:
    before, now = (file.stamp or (0,))[0], (stamp(path) or (0,))[0]
    with contextlib.suppress(OSError):
        return now > before and (" at " in file.digest or digest(path, before) == file.digest)
    return False


def edited_in_the_job(names: list[str]) -> RunFailed:
    return RunFailed(
        f"{', '.join(names[:5])} was edited while the job ran, so its scores would be mixed. "
        "Undo the edit or, if the saved scores still hold, go on with --keep-scores."
    )
