"""Begin a job's watch, and tell which files were edited since the job before."""

import os
from pathlib import Path
from typing import NamedTuple

import msgspec

from mpiga.usercode.files import Role, stamp
from mpiga.usercode.watch import Notes, Watch
from mpiga.usercode.watched import Watched


class Span(NamedTuple):
    """When earlier jobs' calls may have written files, in seconds of Unix time."""

    start: float
    end: float


def resume(watch: Watch, wanted: dict[Path, Role], saved: Notes | None, span: Span) -> list[str]:
    """Name the edited files. A change that only a call can judge becomes a doubt of the watch."""
    for name, note in (saved or {}).items():
        _restore(watch, name, msgspec.convert(note, Watched))
    new_code = _add_new(watch, wanted, span)
    edited = new_code if saved is not None else []
    for name, file in watch.files.items():
        if file.has_changed() and _is_edited(watch, name, span):
            edited.append(name)
    watch.since_saved = bool(watch.unexplained)
    return sorted(edited, key=lambda name: os.path.isdir(watch.files[name].path))


def _restore(watch: Watch, name: str, file: Watched) -> None:
    """A file outside the run's folder may have moved with it, or not."""
    moved = os.path.normpath(watch.folder / name)
    if not name.startswith("..") or stamp(moved):
        file.path = moved
    watch.files[watch.name(file.path)] = file


def _add_new(watch: Watch, wanted: dict[Path, Role], span: Span) -> list[str]:
    """Name the programs and inputs that no earlier job had, even in another place."""
    before = {(Path(name).name, file.digest): name for name, file in watch.files.items()}
    new = []
    for path, role in wanted.items():
        if watch.name(path) in watch.files and role != "output":
            continue
        written = (stamp(path) or (0, 0))[1] / 1e9
        by_calls = role != "code" and span.start <= written <= span.end
        if not (file := watch.add(path, "output" if by_calls else role)):
            continue
        twin = before.get((path.name, file.digest)) if file.digest else None
        if twin in watch.files and not stamp(watch.files[twin].path):
            del watch.files[twin]
        elif twin is None and role == "code":
            new.append(watch.name(path))
    return new


def _is_edited(watch: Watch, name: str, span: Span) -> bool:
    """Judge a file that has changed."""
    file = watch.files[name]
    now = stamp(file.path)
    afterwards = now is not None and now[2] / 1e9 > span.end
    if file.role == "code" or file.traced or (file.role == "data" and afterwards):
        return True
    if file.role == "nearby" and now and not now[0] and os.path.isfile(file.path):
        watch.renew(name, "output")  # a job's log, which starts anew
    elif not (file.grew_at and watch.grows_like_a_log(name)):
        watch.unexplained[name] = now
    return False
