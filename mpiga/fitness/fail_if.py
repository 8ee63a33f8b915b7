"""Texts that mark a call as failed, although its program ended with status 0."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mpiga import options
from mpiga.errors import BadInput
from mpiga.fitness.calls import STDERR, STDOUT, CallFailed
from mpiga.fitness.reading.text_files import check_wildcards, matching, refuse_utf_16, windows

_WHERE = "fitness.fail_if"
_LOG = re.compile(r"log|log\..*|.*\.log")
_Entry = str | dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class FailText:
    text: str
    file: str | None = None  # by default what the call printed, its outputs and its logs


def read_fail_if(setting: Any) -> list[FailText]:
    """Check `fail_if`: a text, a table with `file` and `text`, or a list of both."""
    entries = options.convert(setting, _Entry | list[_Entry] | None, _WHERE)
    if isinstance(entries, str | dict):
        entries = [entries]
    markers = []
    for entry in entries or []:
        table = {"text": entry} if isinstance(entry, str) else entry
        marker = FailText(**options.read(options.declared(FailText), table, _WHERE))
        if not marker.text:
            raise BadInput(f"{_WHERE} is empty, so every call would fail.")
        check_wildcards(marker.file or "", f"{_WHERE}.file")
        markers.append(marker)
    return markers


def raise_if_marked(
    folder: Path, markers: list[FailText], files: list[str], inputs: list[str]
) -> None:
    """Fail the call if one of the texts is where it is looked for.

    `files` hold what the call printed, and its outputs. `inputs` were there before it.
    """
    default_paths: list[Path] = []
    if any(marker.file is None for marker in markers):
        default_paths = [path for name in files for path in matching(folder, name)]
        default_paths += _written_logs(folder, inputs)
    texts_by_path: dict[Path, list[str]] = defaultdict(list)
    for marker in markers:
        paths = default_paths if marker.file is None else matching(folder, marker.file)
        for path in paths:
            is_named = marker.file is None or path == folder / marker.file
            if is_named or _is_written(path, folder, inputs):
                texts_by_path[path].append(marker.text)
    for path, texts in texts_by_path.items():
        name = str(path.relative_to(folder))
        refuse_utf_16(path, name)
        for window in windows(path):
            for text in texts:
                if text.encode() in window.data:
                    holder = "the output" if name in files else name
                    raise CallFailed(f"{holder} holds {text!r}")


def _written_logs(folder: Path, inputs: list[str]) -> Iterator[Path]:
    """The logs in the folder and below it, but for those that were linked or copied there."""
    for parent, folders, names in folder.walk():
        folders.sort()
        logs = (parent / name for name in sorted(filter(_LOG.fullmatch, names)))
        yield from (log for log in logs if log.is_file() and _is_written(log, folder, inputs))


def _is_written(path: Path, folder: Path, inputs: list[str]) -> bool:
    """Whether the call wrote a file. A copied case may hold an earlier run's log."""
    if not any(path.is_relative_to(folder / name) for name in inputs):
        return True
    if str(path.relative_to(folder)) in inputs:
        return False
    status = path.stat()  # in a copied folder, the files that were not written keep their old dates
    printed = [file for name in (STDOUT, STDERR) for file in matching(folder, name)]
    started = min([status.st_ctime_ns, *(file.stat().st_mtime_ns for file in printed)])
    return started <= status.st_mtime_ns <= status.st_ctime_ns
