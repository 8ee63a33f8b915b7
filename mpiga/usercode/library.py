"""All that a run takes from the user's files, with digests that reveal an edit."""

import contextlib
import hashlib
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from xxhash import xxh3_128, xxh3_128_hexdigest

from mpiga.errors import BadInput, MpigaError, RunFailed, user_traceback
from mpiga.signals import SIGNALS
from mpiga.usercode import sources
from mpiga.usercode.code import Code


class Library:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.digests: dict[str, str] = {}  # by a name that stays when the run's folder moves
        self._programs: dict[Path, tuple[str, int]] = {}
        self._found: dict[str | int, Code] = {}

    def find(self, reference: Any, where: str) -> Code:
        """The function that `"file.py:name"` or `"package.module:name"` names, or a callable."""
        key = reference if isinstance(reference, str) else id(reference)
        if key not in self._found:  # a schedule asks again, and the file may be edited by then
            self._found[key] = self._find(reference, where)
        return self._found[key]

    def _find(self, reference: Any, where: str) -> Code:
        if callable(reference):
            from mpiga.usercode.fingerprint import fingerprint

            name = f"{where} ({len(self._found) + 1})" if where in self.digests else where
            self.digests[name] = fingerprint(reference)
            return Code(callable_name(reference), where, given=reference)
        place, _, attribute = str(reference).rpartition(":")
        if not (place and attribute):
            raise BadInput(f'{where} is {reference!r}, but must look like "model.py:score".')
        if place.endswith(".py"):
            file = self.path(place, where)
            root, module = file.parent, self._module_name(file)
        else:
            found = sources.find_module(place, [str(self.folder), *sys.path])
            if found is None:  # it may still be served by an import hook, as editable installs are
                found = _hooked_module(place, where)
            file, module = found, place
            root = file.parents[place.count(".") + (file.name == "__init__.py")]
        found_sources = sources.collect(module, file, root)
        for path, source in found_sources.values():
            self.digests[os.path.relpath(path, root)] = xxh3_128_hexdigest(source)
        return Code(reference, where, module, attribute, root, found_sources)

    @staticmethod
    def _module_name(file: Path) -> str:
        """The file's own name, unless that would hide a module such as `code` or `random`."""
        stem = file.stem.replace(".", "_")
        loaded = getattr(sys.modules.get(stem), "__file__", None)
        taken = stem in sys.stdlib_module_names or (loaded and Path(loaded) != file)
        return f"{stem}_{xxh3_128_hexdigest(bytes(file))[:8]}" if taken else stem

    def path(self, name: str, where: str) -> Path:
        """A file or folder that the run file names, and that must exist."""
        path = Path(os.path.abspath(self.folder / os.path.expanduser(name)))
        if not path.exists():
            raise BadInput(f"{where} names {name}, but {path} does not exist.")
        return path

    def watch(self, name: str, path: Path) -> None:
        """Note the contents of a file, or of every file in a folder."""
        if path.is_dir():
            for entry in sorted(path.iterdir()):
                if entry.name != "__pycache__" and not path.resolve().is_relative_to(
                    entry.resolve()
                ):
                    self.watch(f"{name.rstrip('/')}/{entry.name}", entry)
        elif path.is_file():
            self.digests[name] = _digest(path)

    def watch_program(self, name: str, path: Path) -> None:
        """A job cannot keep its own copy of a program, so `check_programs` minds it."""
        self._programs[path] = name, path.stat().st_mtime_ns
        self.watch_script(name, path)

    def check_programs(self) -> None:
        """Raise if the contents of one have changed since the job began."""
        for path, (name, stamp) in self._programs.items():
            with contextlib.suppress(OSError):  # its calls fail, which is noticed as well
                if (now := path.stat().st_mtime_ns) != stamp:
                    if _digest(path) != self.digests[name]:
                        raise RunFailed(
                            f"{name} was edited while the job ran, so its scores would be mixed. "
                            "If they still hold, go on with --keep-scores."
                        )
                    self._programs[path] = name, now

    def watch_script(self, name: str, path: Path) -> None:
        """Note a program and, if it is Python, the modules beside it that it imports."""
        self.watch(name, path)
        with contextlib.suppress(BadInput):  # it may be meant for another Python
            for module, _ in sources.collect(path.stem, path, path.parent).values():
                if module != path:
                    self.watch(os.path.relpath(module, path.parent), module)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxh3_128).hexdigest()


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


def guarded(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    """Let a fault in the user's function end the run with the user's own traceback."""

    def call(*arguments: Any, **options: Any) -> Any:
        try:
            with SIGNALS.at_once():
                return function(*arguments, **options)
        except MpigaError:
            raise
        except Exception as error:
            raise RunFailed(f"{name} raised an error:\n{user_traceback(error)}") from None

    return call
