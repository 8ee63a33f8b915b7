"""Which shared files one call passes its data through, so that another call could spoil them."""

import itertools
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path

from mpiga.errors import RunFailed
from mpiga.usercode.files import Stamp, may_be_input, stamp
from mpiga.usercode.mentions import overwritten_by
from mpiga.words import shown

_TICK = 10_000_000  # nanoseconds by which a file's time may lag behind the clock
_MOST_ENTRIES = 2000  # of a working folder that are looked at

ScratchFiles = dict[str, str]  # by path, a hash of what a call has written there, or else ""


class CallFiles:
    """Finds one call's scratch files. With `has_solver`, its process may use any file unseen."""

    def __init__(self, has_solver: bool = False) -> None:
        self._has_solver = has_solver
        self._unseen_since = time.time_ns() - _TICK if has_solver else 0
        self._overwritten: ScratchFiles = {}
        self._scratch: ScratchFiles = {}
        self._for_update: dict[str, Stamp | None] = {}  # as they were when they were opened
        self._redirected: dict[str, bool] = {}  # each with whether it is removed afterwards
        self._working_folders: set[Path] = set()

    def overwrites(self, path: str, content: str = "") -> None:
        self._overwritten[path] = content
        if self._has_solver and not path.endswith((".log", ".png", ".pdf", ".svg")):
            self._scratch[path] = content

    def updates(self, path: str) -> None:
        self._for_update.setdefault(path, stamp(path))

    def reads_back(self, path: str) -> bool:
        """Note that the call reads a file. True if it, or its program, has made that file."""
        made_by_call = path in self._overwritten or self._is_new(path)
        if made_by_call:
            self._scratch[path] = self._overwritten.get(path, "")
        return made_by_call

    def starts_program(self, folder: Path, shell_code: list[str]) -> None:
        """Note a program, which gets all that the call has written, and may write more with `>`."""
        self._unseen_since = self._unseen_since or time.time_ns() - _TICK
        self._scratch |= self._overwritten
        self._scratch |= {path: "" for path, old in self._for_update.items() if stamp(path) != old}
        self._working_folders.add(folder)
        for code in shell_code:
            for name in overwritten_by(code):
                if code.count(name) > 1:  # or else nothing there reads it
                    removed = re.search(rf"\brm [^\n;]*{re.escape(name)}", code)
                    self._redirected[os.path.abspath(folder / name)] = bool(removed)

    def scratch(self) -> ScratchFiles:
        """The ended call's scratch files. A `>` that left no file was a comparison, as in awk."""
        real = [path for path, removed in self._redirected.items() if removed or self._is_new(path)]
        return dict.fromkeys(real, "") | self._scratch

    def changed_unseen(self) -> Iterator[str]:
        """Files in its programs' working folders that they may have written for themselves."""
        for folder in filter(os.path.isdir, self._working_folders):
            for path in itertools.islice(folder.iterdir(), _MOST_ENTRIES):
                if self._is_new(str(path)) and is_fixed_name(path.name) and may_be_input(path):
                    yield str(path)

    def _is_new(self, path: str) -> bool:
        now = stamp(path) if self._unseen_since else None
        return now is not None and now.written_ns >= self._unseen_since


def is_fixed_name(name: str) -> bool:
    """Whether it lacks the digits of a seed or process, which could make it one call's own."""
    return not re.search(r"\d{3}", "/".join(Path(shown(Path(name))).parts[-2:]))


def clash(path: str, advice: str = "") -> RunFailed:
    return RunFailed(
        f"calls that run at the same time write {shown(Path(path))}, so their scores would be "
        "mixed up. Give the function a parameter called folder: each call then runs in a fresh "
        f"one. Name the inputs that it needs there under fitness.link. {advice}".rstrip()
    )
