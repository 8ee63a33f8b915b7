"""Keep the modules of each folder of the user's apart, and load them afresh for each job.

Python has one table of modules, so `coarse/helper.py` and `fine/helper.py` take turns in it.
"""

import importlib.util
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from mpiga.usercode.files import is_users
from mpiga.usercode.sources import Modules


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


class _Workspace:
    """One folder's share of the import system, and the importer while it is that folder's turn."""

    def __init__(self, root: Path) -> None:
        self.sources: Modules = {}  # as they were when the job started
        self._root = str(root)
        self._path = [self._root]  # its entries of sys.path
        self._modules: dict[str, ModuleType] = {}  # while it is another's turn

    def add_sources(self, sources: Modules) -> None:
        self.sources |= sources

    def enter(self) -> None:
        self._hosts_modules = self._take_out_modules()  # of the script that has called mpiga
        self._hosts_path = sys.path.copy()
        sys.modules.update(self._modules)
        sys.path[:0] = self._path
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)

    def leave(self) -> None:
        added = [folder for folder in sys.path if folder not in self._hosts_path]
        self._path = list(dict.fromkeys([*added, self._root]))
        self._modules = self._take_out_modules()
        sys.modules.update(self._hosts_modules)
        sys.path[:] = self._hosts_path
        sys.meta_path.remove(self)

    def _take_out_modules(self) -> dict[str, ModuleType]:
        """Remove from Python's table those that lie in its folders, or have one of its names."""
        folders = tuple(f"{Path(folder).absolute()}/" for folder in self._path)
        names = {name.partition(".")[0] for name in self.sources}
        taken = {}
        for name, module in list(sys.modules.items()):
            file = None if name == "__main__" else users_file(module)
            if file and (file.startswith(folders) or name.partition(".")[0] in names):
                taken[name] = sys.modules.pop(name)
        return taken

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if fullname in self.sources:
            file, source = self.sources[fullname]
            loader = _Loader(fullname, str(file), source)
            return importlib.util.spec_from_file_location(fullname, file, loader=loader)
        spec = PathFinder.find_spec(fullname, path)
        if spec and spec.origin and type(spec.loader) is SourceFileLoader and is_users(spec.origin):
            spec.loader = _Loader(fullname, spec.origin, None)
        return spec


class Workspaces:
    """Lets the folders take turns in the import system."""

    def __init__(self) -> None:
        self._by_root: dict[Path, _Workspace] = {}
        self._root: Path | None = None  # whose turn it is

    def add(self, root: Path, sources: Modules) -> None:
        """Serve these sources from a folder. If one is known in another version, it starts anew."""
        known = self._by_root[root].sources if root in self._by_root else {}
        if not sources.items() <= known.items():
            self.switch(None)
            if not known or any(known[name] != sources[name] for name in known.keys() & sources):
                self._by_root[root] = _Workspace(root)
            self._by_root[root].add_sources(sources)

    def switch(self, root: Path | None) -> None:
        """Give this folder its turn or, with None, put things back as they were."""
        if root == self._root:
            return
        if self._root:
            self._by_root[self._root].leave()
        self._root = root
        if root:
            self._by_root.setdefault(root, _Workspace(root)).enter()

    def reset(self) -> None:
        """Forget an earlier job."""
        self.switch(None)
        self._by_root.clear()
        importlib.invalidate_caches()


WORKSPACES = Workspaces()
