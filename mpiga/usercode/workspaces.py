"""Keep the modules of each folder of the user's apart, and load them afresh for each job.

Python has one table of modules, so `coarse/helper.py` and `fine/helper.py` take turns in it.
"""

import importlib.util
import sys
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from mpiga.usercode.files import is_users
from mpiga.usercode.sources import Modules


@dataclass
class _Workspace:
    """One folder's share of the import system."""

    path: list[str]  # its entries of sys.path
    sources: Modules = field(default_factory=dict)  # as they were when the job started
    modules: dict[str, ModuleType] = field(default_factory=dict)  # while it is another's turn

    def take_out_modules(self) -> dict[str, ModuleType]:
        """Remove from Python's table those that lie in its folders, or have one of its names."""
        folders = tuple(f"{Path(folder).absolute()}/" for folder in self.path)
        names = {name.partition(".")[0] for name in self.sources}
        taken = [
            name
            for name, module in list(sys.modules.items())
            if name != "__main__" and (file := users_file(module))
            if file.startswith(folders) or name.partition(".")[0] in names
        ]
        return {name: sys.modules.pop(name) for name in taken}


def users_file(module: Any) -> str | None:
    """The file or folder of a module, if it is the user's own."""
    spec = module.__dict__.get("__spec__") if type(module) is ModuleType else None
    if not spec:
        return None
    if spec.has_location:
        return spec.origin if is_users(spec.origin) else None
    folders = getattr(spec.submodule_search_locations, "_path", None)  # of a namespace package
    return f"{folders[0]}/" if folders and is_users(f"{folders[0]}/") else None


class _Loader(SourceFileLoader):
    """Compiles from source, as cached code misses an edit within the same second."""

    def __init__(self, name: str, file: str, source: bytes | None) -> None:
        super().__init__(name, file)
        self._source = source

    def get_code(self, fullname: str) -> CodeType:
        source = self.get_data(self.path) if self._source is None else self._source
        return compile(source, self.path, "exec", dont_inherit=True)


class Workspaces:
    """An importer for the folder whose turn it is."""

    def __init__(self) -> None:
        self._all: dict[Path, _Workspace] = {}
        self._root: Path | None = None
        self._hosts_modules: dict[str, ModuleType] = {}  # of the script that has called mpiga
        self._hosts_path: list[str] = []

    def add(self, root: Path, sources: Modules) -> None:
        known = self._all[root].sources if root in self._all else {}
        if not sources.items() <= known.items():
            self.switch(None)
            if not known or any(known.get(name, own) != own for name, own in sources.items()):
                self._all[root] = _Workspace([str(root)])
            self._all[root].sources |= sources

    def switch(self, root: Path | None) -> None:
        """Give this folder its turn or, with None, put things back as they were."""
        if root == self._root:
            return
        if self._root:
            leaving = self._all[self._root]
            added = [folder for folder in sys.path if folder not in self._hosts_path]
            leaving.path = list(dict.fromkeys([*added, str(self._root)]))
            leaving.modules = leaving.take_out_modules()
            sys.modules.update(self._hosts_modules)
            sys.path[:] = self._hosts_path
            sys.meta_path.remove(self)
        self._root = root
        if root:
            entering = self._all.setdefault(root, _Workspace([str(root)]))
            self._hosts_modules, self._hosts_path = entering.take_out_modules(), sys.path.copy()
            sys.modules.update(entering.modules)
            sys.path[:0] = entering.path
            sys.meta_path.insert(sys.meta_path.index(PathFinder), self)

    def reset(self) -> None:
        """Forget an earlier job."""
        self.switch(None)
        self._all.clear()
        importlib.invalidate_caches()

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        assert self._root
        if kept := self._all[self._root].sources.get(fullname):
            loader = _Loader(fullname, str(kept[0]), kept[1])
            return importlib.util.spec_from_file_location(fullname, kept[0], loader=loader)
        spec = PathFinder.find_spec(fullname, path)
        if spec and spec.origin and type(spec.loader) is SourceFileLoader and is_users(spec.origin):
            spec.loader = _Loader(fullname, spec.origin, None)
        return spec


WORKSPACES = Workspaces()
