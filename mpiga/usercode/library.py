"""All that a run takes from the user: finding it, and noting what would reveal an edit."""

import errno
import itertools
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from xxhash import xxh3_128_hexdigest

from mpiga.errors import BadInput
from mpiga.usercode import sources
from mpiga.usercode.callables import Callables
from mpiga.usercode.code import Code
from mpiga.usercode.files import Role, is_users, possible_inputs, whole_tree
from mpiga.usercode.mentions import Mentions, is_program
from mpiga.usercode.resuming import Span, resume
from mpiga.usercode.sources import Reach
from mpiga.usercode.watch import MOST_NEARBY, Notes, Watch
from mpiga.usercode.workspaces import users_file

_COLLECTIVES = ("allreduce", "allgather", "alltoall", "barrier", "bcast")


class Library:
    """Finds the code and files that settings name. `ignored` are the run's own files."""

    def __init__(self, folder: Path, ignored: Iterable[Path] = ()) -> None:
        self.folder = folder
        self.digests: dict[str, str] = {}  # of the files that a job reads once, as it starts
        self.callables = Callables()
        self.mentions = Mentions(folder)
        self.declared: dict[Path, Role] = {}  # the inputs that the run file names
        self.watch = Watch(folder, ignored)  # the files that calls read for themselves
        self.opaque = False  # whether calls can read files unseen
        self._found: dict[str | int, Code] = {}

    def find(self, reference: Any, where: str) -> Code:
        """The function that `"file.py:name"` or `"package.module:name"` names, or a callable."""
        key = reference if isinstance(reference, str) else id(reference)
        if key not in self._found:  # a schedule asks again, and the file may be edited by then
            find = self._callable if callable(reference) else self._named
            self._found[key], contents = find(reference, where)
            if contents.reach >= Reach.PROGRAMS and where.startswith("fitness."):
                self.opaque = True
                self.mentions.in_texts(
                    contents.texts, self._found[key].root or self.folder, traced=True
                )
        return self._found[key]

    def _callable(self, function: Any, where: str) -> tuple[Code, sources.Contents]:
        name = f"{where} ({len(self._found) + 1})" if where in self.callables else where
        contents = self.callables.add(name, function)
        _check_waits_for_no_rank(contents, where)
        code = Code(callable_name(function), where, self.folder, contents.reach, given=function)
        return code, contents

    def _named(self, reference: Any, where: str) -> tuple[Code, sources.Contents]:
        place, _, attribute = str(reference).rpartition(":")
        if not (place and attribute):
            raise BadInput(f'{where} is {reference!r}, but must look like "model.py:score".')
        if place.endswith(".py"):
            file = self.path(place, where)
            root, module = file.parent, _module_name(file)
        else:
            found = sources.find_module(place, [str(self.folder), *sys.path])
            if found is None:  # it may still be served by an import hook, as editable installs are
                found = _hooked_module(place, where)
            file, module = found, place
            root = file.parents[place.count(".") + (file.name == "__init__.py")]
        contents = sources.collect(module, file, root)
        start = os.path.dirname(place) if place.endswith(".py") else ""
        for path, source in contents.modules.values():
            name = os.path.normpath(os.path.join(start, path.relative_to(root)))
            self._note_read(name, path, source)
        about = (reference, where, self.folder, contents.reach)
        return Code(*about, module, attribute, root, contents.modules), contents

    def path(self, name: str, where: str) -> Path:
        """A file or folder that the run file names, and that must exist."""
        path = Path(os.path.abspath(self.folder / os.path.expanduser(name)))
        if not os.path.exists(path):
            raise BadInput(f"{where} names {name}, but {path} does not exist.")
        return path

    def read(self, name: str, where: str) -> bytes:
        """A file that the job reads once, so that a later edit does not reach it."""
        path = self.path(name, where)
        if not path.is_file():
            raise BadInput(f"{where} names {name}, which is not a file.")
        self._note_read(name, path, source := path.read_bytes())
        return source

    def _note_read(self, name: str, path: Path, source: bytes) -> None:
        self.digests[name] = xxh3_128_hexdigest(source)
        self.watch.ignored.add(path)

    def declare(self, path: Path, shared: bool = False) -> None:
        """Watch an input, or a folder of them. Programs may write in a folder that is `shared`."""
        for each in whole_tree(path):
            if not os.access(each, os.R_OK) and each.exists():
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), each)
            self.declared[each] = "data" if shared and path.is_dir() else "code"
            if each.is_file() and is_program(each):
                self.mentions.add(each, "code")

    def begin_watch(self) -> None:
        """For a run that has no scores yet."""
        for path, role in self._wanted().items():
            self.watch.add(path, role)

    def resume_watch(self, saved: dict[str, Notes], span: Span) -> list[str]:
        """Name the files and callables that were edited since these notes were saved."""
        edited, unsure = self.callables.compare(saved.get("callables", {}))
        self.watch.unexplained |= {
            name: None for name in unsure if name.startswith("fitness.function")
        }
        return edited + resume(self.watch, self._wanted(), saved.get("files"), span)

    def _wanted(self) -> dict[Path, Role]:
        """All files that may matter, as far as the settings show."""
        nearby = possible_inputs(self.folder) if self.opaque else iter(())
        for path in itertools.islice(nearby, MOST_NEARBY):
            self.mentions.add(path, "nearby")
        named = self.mentions.files.items()
        return {
            path: role for path, role in named if path not in self.watch.ignored
        } | self.declared

    def notes(self, only_new: bool = False) -> dict[str, Notes]:
        """What a later job needs in order to notice edits."""
        callables = self.callables.notes(set(self.watch.unexplained))
        return {"files": self.watch.notes(only_new), "callables": callables}


def _check_waits_for_no_rank(contents: sources.Contents, where: str) -> None:
    """A callable runs in a rank, whose fellows would never join it in a collective operation."""
    mpi = sys.modules.get("mpi4py.MPI")
    if not mpi or "mpi4py" not in contents.packages or "COMM_SELF" in contents.names:
        return
    collectives = sorted(name for name in contents.names if name.lower() in _COLLECTIVES)
    if collectives and mpi.Is_initialized() and mpi.COMM_WORLD.size > 1:
        raise BadInput(
            f"{where} calls MPI's {collectives[0]}, and would wait for ranks that score other "
            'designs. Use COMM_SELF, or move it to a file and name it as "model.py:score".'
        )


def _module_name(file: Path) -> str:
    """The file's own name, unless that would hide a module such as `code` or `numpy`."""
    stem = file.stem.replace(".", "_")
    installed = stem in sys.modules and not users_file(sys.modules[stem]) and is_users(str(file))
    taken = installed or stem in sys.stdlib_module_names
    return f"{stem}_{xxh3_128_hexdigest(bytes(file))[:8]}" if taken else stem


def _hooked_module(name: str, where: str) -> Path:
    import importlib.util

    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        spec = None
    if not (spec and spec.has_location and spec.origin):
        raise BadInput(f"{where} names the module {name}, which cannot be found.")
    return Path(spec.origin)


def callable_name(function: Any) -> str:
    return f"<{getattr(function, '__name__', type(function).__name__)}>"
