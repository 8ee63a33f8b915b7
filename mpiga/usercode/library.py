"""All that a run takes from the user: finding it, and noting what would reveal an edit."""

import contextlib
import errno
import importlib.util
import itertools
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from xxhash import xxh3_128_hexdigest

from mpiga.errors import BadInput
from mpiga.usercode.callables import Callables
from mpiga.usercode.code import Code
from mpiga.usercode.files import Role, is_users, possible_inputs, whole_tree
from mpiga.usercode.mentions import Mentions, is_program
from mpiga.usercode.resuming import Span, resume
from mpiga.usercode.sources import Contents, Reach, collect, find_module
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
        self._has_unseen_reads = False  # whether calls can read files unseen
        self._codes: dict[str | int, Code] = {}  # by reference, or by a callable's id

    def expect_unseen_reads(self) -> None:
        """Note that calls start programs, which may read any file nearby."""
        self._has_unseen_reads = True

    def find(self, reference: Any, where: str) -> Code:
        """The function that `"file.py:name"` or `"package.module:name"` names, or a callable."""
        key = reference if isinstance(reference, str) else id(reference)
        if key not in self._codes:  # a schedule asks again, and the file may be edited by then
            find = self._from_callable if callable(reference) else self._from_name
            code, contents = find(reference, where)
            self._codes[key] = code
            if contents.reach >= Reach.PROGRAMS and where.startswith("fitness."):
                self.expect_unseen_reads()
                self.mentions.in_traced_texts(contents.texts, code.root or self.folder)
        return self._codes[key]

    def _from_callable(self, function: Any, where: str) -> tuple[Code, Contents]:
        name = f"{where} ({len(self._codes) + 1})" if where in self.callables else where
        contents = self.callables.add(name, function)
        _check_waits_for_no_rank(contents, where)
        code = Code(callable_name(function), where, self.folder, contents.reach, given=function)
        return code, contents

    def _from_name(self, reference: Any, where: str) -> tuple[Code, Contents]:
        place, _, attribute = str(reference).rpartition(":")
        if not (place and attribute):
            raise BadInput(f'{where} is {reference!r}, but must look like "model.py:score".')
        if place.endswith(".py"):
            file = self.path(place, where)
            module = _module_name(file)
            root = file.parent
        else:
            module = place
            file = find_module(place, [str(self.folder), *sys.path]) or _hooked_module(place, where)
            top = file.parent if file.name == "__init__.py" else file
            root = top.parents[place.count(".")]
        contents = collect(module, file, root)
        for path, source in contents.modules.values():
            name = os.path.normpath(os.path.dirname(place) / path.relative_to(root))
            self._note_read(name, path, source)
        in_file = (module, attribute, root, contents.modules)
        return Code(reference, where, self.folder, contents.reach, *in_file), contents

    def path(self, name: str, where: str) -> Path:
        """A file or folder that the run file names, and that must exist."""
        path = Path(os.path.abspath(self.folder / os.path.expanduser(name)))
        if not os.path.exists(path):
            raise BadInput(f"{where} names {name}, but {path} does not exist.")
        return path

    def read(self, name: str, where: str) -> bytes:
        """The bytes of a file that the job reads only once, so that no later edit reaches it."""
        path = self.path(name, where)
        if not path.is_file():
            raise BadInput(f"{where} names {name}, which is not a file.")
        source = path.read_bytes()
        self._note_read(name, path, source)
        return source

    def _note_read(self, name: str, path: Path, source: bytes) -> None:
        self.digests[name] = xxh3_128_hexdigest(source)
        self.watch.ignore(path)

    def declare(self, path: Path, shared: bool = False) -> None:
        """Watch an input, or a folder of them. Programs may write in a folder that is `shared`."""
        role: Role = "data" if shared and path.is_dir() else "code"
        for entry in whole_tree(path):
            if not os.access(entry, os.R_OK) and entry.exists():
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), entry)
            self.declared[entry] = role
            if entry.is_file() and is_program(entry):
                self.mentions.add(entry, "code")

    def begin_watch(self) -> None:
        """Take all files as they are now, for a run that has no scores yet."""
        for path, role in self._files_to_watch().items():
            self.watch.add(path, role)

    def resume_watch(self, saved: dict[str, Notes], span: Span) -> list[str]:
        """Name the files and callables that were edited since these notes were saved."""
        edited, unsure = self.callables.compare(saved.get("callables", {}))
        edited += resume(self.watch, self._files_to_watch(), saved.get("files"), span)
        self.watch.end_resuming(name for name in unsure if name.startswith("fitness.function"))
        return edited

    def _files_to_watch(self) -> dict[Path, Role]:
        if self._has_unseen_reads:
            for path in itertools.islice(possible_inputs(self.folder), MOST_NEARBY):
                self.mentions.add(path, "nearby")
        mentioned = self.mentions.files.items()
        files = {path: role for path, role in mentioned if path not in self.watch.ignored}
        return files | self.declared

    def notes(self, only_new: bool = False) -> dict[str, Notes]:
        """What a later job needs in order to notice edits."""
        callables = self.callables.notes(set(self.watch.unexplained))
        return {"files": self.watch.notes(only_new), "callables": callables}


def _check_waits_for_no_rank(contents: Contents, where: str) -> None:
    """Refuse a callable with a collective operation, which the other ranks would never join."""
    mpi = sys.modules.get("mpi4py.MPI")
    if not mpi or "mpi4py" not in contents.packages or "COMM_SELF" in contents.names:
        return
    collectives = sorted(name for name in contents.names if name.lower() in _COLLECTIVES)
    if collectives and mpi.Is_initialized() and mpi.COMM_WORLD.size > 1:
        fault = f"calls MPI's {collectives[0]}, and would wait for ranks that score other designs"
        advice = 'Use COMM_SELF, or move it to a file and name it as "model.py:score".'
        raise BadInput(f"{where} {fault}. {advice}")


def _module_name(file: Path) -> str:
    """The name to import a file by: its stem, unless that would hide a module such as `numpy`."""
    stem = file.stem.replace(".", "_")
    installed = stem in sys.modules and not users_file(sys.modules[stem]) and is_users(str(file))
    taken = installed or stem in sys.stdlib_module_names
    return f"{stem}_{xxh3_128_hexdigest(bytes(file))[:8]}" if taken else stem


def _hooked_module(name: str, where: str) -> Path:
    """The file of a module that an import hook serves, as it does for an editable install."""
    with contextlib.suppress(ImportError, ValueError):
        spec = importlib.util.find_spec(name)
        if spec and spec.has_location and spec.origin:
            return Path(spec.origin)
    raise BadInput(f"{where} names the module {name}, which cannot be found.")


def callable_name(function: Any) -> str:
    return f"<{getattr(function, '__name__', type(function).__name__)}>"
