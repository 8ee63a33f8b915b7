"""A user's function, as something to send to another process and load there."""

import functools
import importlib
import importlib.util
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import Any

from mpiga.errors import BadInput, MpigaError, RunFailed, suggestion, user_traceback


@dataclass
class Code:
    """It carries its sources, so editing a file while the job runs changes no result."""

    name: str  # as the run file gives it
    where: str
    module: str = ""
    attribute: str = ""
    root: Path | None = None
    sources: dict[str, tuple[Path, bytes]] = field(default_factory=dict)
    given: Callable[..., Any] | None = None  # a callable that came in a dict of settings

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"given": None}  # every rank has its own

    def load(self) -> Callable[..., Any]:
        if self.given:
            return self.given
        _SNAPSHOT.add(self.sources)
        if self.root and str(self.root) not in sys.path:
            sys.path.insert(0, str(self.root))
        try:
            module = importlib.import_module(self.module)
        except MpigaError:
            raise
        except (Exception, SystemExit) as error:
            raise RunFailed(f"{self.name} cannot be imported:\n{user_traceback(error)}") from None
        try:
            function: Any = functools.reduce(getattr, self.attribute.split("."), module)
        except AttributeError:
            function = None
        if not callable(function):
            known = [name for name, value in vars(module).items() if callable(value)]
            hint = suggestion(self.attribute, known) if known else ""
            raise BadInput(f"{self.where} is {self.name}, but there is no such function. {hint}")
        return function


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        return compile(_SNAPSHOT.sources[fullname][1], self.path, "exec", dont_inherit=True)


class _Snapshot:
    """An importer that serves modules as they were when the job started."""

    def __init__(self) -> None:
        self.sources: dict[str, tuple[Path, bytes]] = {}

    def add(self, sources: dict[str, tuple[Path, bytes]]) -> None:
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)
        if any(self.sources.get(name, source) != source for name, source in sources.items()):
            for name in sources.keys() & self.sources.keys():  # left by an earlier run
                sys.modules.pop(name, None)
        self.sources |= sources

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if fullname not in self.sources:
            return None
        file = str(self.sources[fullname][0])
        return importlib.util.spec_from_file_location(
            fullname, file, loader=_Loader(fullname, file)
        )


_SNAPSHOT = _Snapshot()
