"""Hash a callable from a script or notebook with all that it holds, to notice that it has changed.

Pickle walks the objects. It is only told to take the user's functions, classes and modules by
their contents, where it would take them by name.
"""

import contextlib
import dis
import functools
import inspect
import os
import pickle
import random
import re
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from xxhash import xxh3_128

from mpiga.usercode.files import digest, is_users
from mpiga.usercode.sources import Contents
from mpiga.usercode.workspaces import WORKSPACES, users_file

_PLAIN = (np.ndarray, np.generic, np.dtype, functools.partial, MethodType, complex, range)
_RANDOM = (np.random.Generator, np.random.RandomState, random.Random)  # their state is no edit
_MADE_AT_RUN_TIME = 1 << 9  # Py_TPFLAGS_HEAPTYPE
_INCIDENTAL = {"__doc__", "__firstlineno__", "__slotnames__", "__module__", "_abc_impl"}
_INCIDENTAL |= {"__annotate_func__", "__annotations_cache__"}


class Fingerprint(NamedTuple):
    """Three hashes of a callable, each of which takes in more than the one before."""

    code: str  # with the numbers and texts that it names and never sets
    data: str  # also the lists, dicts and arrays that it holds
    objects: str  # also the insides of other objects


def fingerprint(function: Any) -> tuple[Fingerprint, Contents]:
    WORKSPACES.switch(None)
    shallow, deep = _Hasher(function, into_objects=False), _Hasher(function, into_objects=True)
    contents = Contents({}, deep.packages, deep.names, deep.texts)
    return Fingerprint(shallow.code.hexdigest(), shallow.digest, deep.digest), contents


class _Hasher(pickle.Pickler):
    """Pickles into a hash. What it writes could not be loaded again."""

    def __init__(self, function: Any, into_objects: bool) -> None:
        hashed = xxh3_128()
        sink = SimpleNamespace(write=lambda data: hashed.update(pickle.PickleBuffer(data).raw()))
        super().__init__(sink, protocol=5)
        self._into_objects = into_objects
        self.code = xxh3_128()
        self.packages, self.names, self.texts = set[str](), set[str](), set[str]()
        # What came before too deep a structure still counts.
        with contextlib.suppress(RecursionError), warnings.catch_warnings(action="ignore"):
            self.dump(function)
        self.digest = hashed.hexdigest()

    def persistent_id(self, value: Any) -> str | None:
        """Take a set by its sorted text, as its order differs from process to process."""
        return _stable_text(value) if type(value) in (set, frozenset) else None

    def reducer_override(self, value: Any) -> Any:
        if value is object or isinstance(value, pickle.PickleBuffer):
            return NotImplemented
        return object, (), (self._parts(value),)  # as its state, so that cycles end

    def _parts(self, value: Any) -> Any:
        """What is hashed in the place of a value that is no plain number, text or container."""
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, type):
            return self._class(value)
        if isinstance(value, ModuleType):
            return self._module(value)
        if isinstance(value, property):
            return value.fget
        if isinstance(value, MethodType):
            return value.__func__, value.__self__
        if inspect.isbuiltin(value) or isinstance(value, np.ufunc):
            self.names.add(value.__name__)
            return value.__name__
        if installed := _is_installed(type(value)):
            self._note_package(type(value).__module__)
        try:
            if installed and hasattr(value, "__wrapped__") and not isinstance(value, _PLAIN):
                return type(value), value.__wrapped__
            if isinstance(value, _RANDOM) or not (self._into_objects or isinstance(value, _PLAIN)):
                return type(value)
            if hasattr(type(value), "detach") and hasattr(value, "numpy"):
                return value.detach().cpu().numpy()  # a tensor's own pickle has its address
            reduced = value.__reduce_ex__(5)
            return [list(part) if isinstance(part, Iterator) else part for part in reduced]
        except Exception:  # a lock, an open file or a connection, whose own code may raise anything
            return type(value)

    def _function(self, function: FunctionType) -> Any:
        code = function.__code__
        cells = {}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):  # it is still empty
                cells[name] = cell.cell_contents
        if code.co_filename.startswith("<frozen") or not is_users(code.co_filename):
            self._note_package(function.__module__)
            return code.co_qualname, cells  # a library's decorator holds the user's function
        blocks = list(_code_blocks(code))
        steps = [step for block in blocks for step in dis.get_instructions(block)]
        loaded = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
        namespace = function.__globals__
        held = {name: namespace[name] for name in sorted(loaded) if name in namespace} | cells
        rebound = {step.argval for step in steps if step.opname in ("STORE_GLOBAL", "STORE_DEREF")}
        fixed = [held[name] for name in held if name not in rebound]
        fixed = [value for value in fixed if isinstance(value, int | float | str | np.generic)]
        constants = [value for block in blocks for value in block.co_consts]
        constants = [value for value in constants if type(value) is not CodeType]
        bytecode = [[block.co_code, block.co_names] for block in blocks]
        text = ascii(((bytecode, [*map(_stable_text, constants)]), fixed)).encode()
        self.code.update(text)
        self.names.update(name for block in blocks for name in block.co_names)
        self.texts.update(value for value in constants + fixed if isinstance(value, str))
        imported = [step.argval for step in steps if step.opname == "IMPORT_NAME"]
        for name in imported:
            self._note_package(name)
        modules = [sys.modules[name] for name in imported if users_file(sys.modules.get(name))]
        return text, held, modules, function.__defaults__, function.__kwdefaults__, vars(function)

    def _class(self, kind: type) -> Any:
        if _is_installed(kind):
            self._note_package(kind.__module__)
            return kind.__qualname__
        return kind.__bases__, {k: v for k, v in vars(kind).items() if k not in _INCIDENTAL}

    def _module(self, module: ModuleType) -> Any:
        file = users_file(module)
        if not file or file.endswith(".so"):
            self._note_package(module.__name__)
        if not file:
            return module.__name__
        if os.path.isfile(file):
            self.code.update(digest(Path(file)).encode())
        members = {name: item for name, item in vars(module).items() if not name.startswith("__")}
        return members if self._into_objects else list(filter(callable, members.values()))

    def _note_package(self, module: str | None) -> None:
        self.packages.add(str(module).partition(".")[0])


def _is_installed(kind: type) -> bool:
    module = sys.modules.get(kind.__module__)
    if kind.__module__ == "builtins":  # as are classes that `exec` has made
        return not kind.__flags__ & _MADE_AT_RUN_TIME
    return bool(module) and kind.__module__ != "__main__" and not users_file(module)


def _stable_text(value: Any) -> str:
    """A value's text, which is the same in every process."""
    if isinstance(value, set | frozenset):
        return ascii(sorted(map(_stable_text, value)))
    return re.sub(" at 0x[0-9a-f]+", "", ascii(value))


def _code_blocks(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _code_blocks(constant)
