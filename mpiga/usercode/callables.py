"""The callables in a dict of settings, and whether they are those that a run was saved with."""

import time
from collections.abc import Callable
from typing import Any

from mpiga.usercode.fingerprint import Fingerprint, fingerprint
from mpiga.usercode.sources import Contents
from mpiga.usercode.watch import Notes

_REMEMBERED = 20  # states of one callable that are known to score alike


class Callables:
    """Each goes by its place in the settings."""

    def __init__(self) -> None:
        self._functions: dict[str, Callable[..., Any]] = {}
        self._prints: dict[str, list[Fingerprint]] = {}  # from this job's start, and its end
        self._saved: Notes = {}

    def __contains__(self, name: str) -> bool:
        return name in self._functions

    def add(self, name: str, function: Callable[..., Any]) -> Contents:
        start, contents = fingerprint(function)
        self._functions[name], self._prints[name] = function, [start]
        return contents

    def compare(self, saved: Notes) -> tuple[list[str], list[str]]:
        """Name those that have been edited, and those that may have been."""
        self._saved, edited, unsure = saved, list[str](), list[str]()
        for name, (now, *_) in self._prints.items():
            if name not in saved:
                unsure.append(name)
            elif now.whole not in saved[name]["alike"]:
                before = [Fingerprint(*own) for own in saved[name]["prints"]]
                (edited if _is_edited(now, before[0], before[-1]) else unsure).append(name)
        return edited, unsure

    def end_job(self) -> None:
        """Note what the calls have left in them, such as a log or a cache."""
        for name, function in self._functions.items():
            self._prints[name][1:] = [fingerprint(function)[0]]

    def notes(self, doubted: set[str]) -> Notes:
        """One that is in doubt keeps its saved note."""
        notes = {name: self._saved[name] for name in doubted & self._saved.keys()}
        for name in self._prints.keys() - doubted:
            earlier = self._saved.get(name, {}).get("alike", [])
            alike = [*dict.fromkeys([*earlier, *(own.whole for own in self._prints[name])])]
            alike = alike[:1] + alike[1:][-_REMEMBERED:]  # a new process starts from the first
            notes[name] = {"prints": self._prints[name], "alike": alike, "noted": time.time()}
        return notes


def _is_edited(now: Fingerprint, start: Fingerprint, end: Fingerprint) -> bool:
    """Other data is an edit only if calls leave the data alone."""
    return now.code not in (start.code, end.code) or start.data == end.data != now.data
