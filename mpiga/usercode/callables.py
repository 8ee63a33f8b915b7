"""The callables in a dict of settings, and whether they are those that a run was saved with."""

import time
from collections.abc import Callable
from typing import Any

from mpiga.usercode.fingerprint import Fingerprint, fingerprint
from mpiga.usercode.sources import Contents
from mpiga.usercode.watch import Notes

_REMEMBERED = 20  # states of one callable that are known to score alike


class Callables:
    """Notices edits to callables between jobs. Each is named by its place in the settings."""

    def __init__(self) -> None:
        self._functions: dict[str, Callable[..., Any]] = {}
        self._prints: dict[str, list[Fingerprint]] = {}  # from this job's start, and its end
        self._saved: Notes = {}

    def __contains__(self, name: str) -> bool:
        return name in self._functions

    def add(self, name: str, function: Callable[..., Any]) -> Contents:
        at_start, contents = fingerprint(function)
        self._functions[name] = function
        self._prints[name] = [at_start]
        return contents

    def compare(self, saved: Notes) -> tuple[list[str], list[str]]:
        """Name those that have been edited, and those that may have been."""
        self._saved = saved
        edited, unsure = [], []
        for name, (now, *_) in self._prints.items():
            if name in saved and now.objects in saved[name]["alike"]:
                continue
            if name in saved and _is_edited(now, saved[name]["prints"]):
                edited.append(name)
            else:
                unsure.append(name)
        return edited, unsure

    def end_job(self) -> None:
        """Note what the calls have left in them, such as a log or a cache."""
        for name, function in self._functions.items():
            self._prints[name][1:] = [fingerprint(function)[0]]

    def notes(self, unexplained: set[str]) -> Notes:
        """What to save of each. One whose change is still `unexplained` keeps its saved note."""
        notes = {name: self._saved[name] for name in unexplained & self._saved.keys()}
        for name in self._prints.keys() - unexplained:
            earlier = self._saved.get(name, {}).get("alike", [])
            first, *later = dict.fromkeys(earlier + [state.objects for state in self._prints[name]])
            alike = [first, *later[-_REMEMBERED:]]  # a new process starts from the first
            notes[name] = {"prints": self._prints[name], "alike": alike, "noted": time.time()}
        return notes


def _is_edited(now: Fingerprint, saved: list[list[str]]) -> bool:
    """Whether its code has changed, or data that the last job's calls left alone."""
    start, end = Fingerprint(*saved[0]), Fingerprint(*saved[-1])
    return now.code not in (start.code, end.code) or start.data == end.data != now.data
