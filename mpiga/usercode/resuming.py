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


def resume(watch: Watch, files: dict[Path, Role], saved: Notes | None, span: Span) -> list[str]:
    """Name the edited files. The watch keeps a change that only a call can judge as unexplained."""
    for name, note in (saved or {}).items():
        moved = os.path.normpath(watch.folder / name)
        went_along = not name.startswith("..") or stamp(moved)  # a file outside may have stayed
        watch.restore(msgspec.convert(note | {"path": moved} if went_along else note, Watched))
    new_code = _add_new(watch, files, span)
    edited = new_code if saved is not None else []
    for name, file in watch.files.items():
        if not file.has_changed():
            continue
        now = stamp(file.path)
        after_calls = now is not None and now.changed_ns / 1e9 > span.end
        if file.role == "code" or file.traced or (file.role == "data" and after_calls):
            edited.append(name)
        elif file.role == "nearby" and now and not now.size and os.path.isfile(file.path):
            watch.renew(name, "output")  # a job's log, which starts anew
        else:
            watch.note_change(name, may_be_log=bool(file.grew_at))
    return sorted(edited, key=lambda name: os.path.isdir(watch.files[name].path))


def _add_new(watch: Watch, files: dict[Path, Role], span: Span) -> list[str]:
    """Watch those that have no note, and name the code that no earlier job had in any place."""
    old_names = {(Path(name).name, file.digest): name for name, file in watch.files.items()}
    new_code = []
    for path, role in files.items():
        if watch.name(path) in watch.files and role != "output":
            continue
        now = stamp(path)
        by_calls = role != "code" and now and span.start <= now.written_ns / 1e9 <= span.end
        if not (file := watch.add(path, "output" if by_calls else role)):
            continue
        old_name = old_names.get((path.name, file.digest)) if file.digest else None
        if old_name in watch.files and not stamp(watch.files[old_name].path):
            watch.forget(old_name)
        elif old_name is None and role == "code":
            new_code.append(watch.name(path))
    return new_code
