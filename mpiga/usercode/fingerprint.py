"""Describe a callable from a script or notebook well enough to notice that it is another one."""

import contextlib
import dis
import functools
import inspect
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from xxhash import xxh3_128_hexdigest


def fingerprint(function: Any) -> str:
    """A digest of its code, and of the constants that it has captured."""
    return xxh3_128_hexdigest("\0".join(_facts(function, set())).encode(errors="replace"))


def _facts(value: Any, seen: set[int]) -> Iterator[str]:
    if isinstance(value, int | float | str | np.generic):
        yield repr(value)
    elif isinstance(value, np.ndarray) and value.dtype != object:
        yield xxh3_128_hexdigest(value.tobytes())
    elif isinstance(value, tuple | list | dict) and id(value) not in seen:
        inner = seen if isinstance(value, tuple) else seen | {id(value)}
        for item in value.items() if isinstance(value, dict) else value:
            yield from _facts(item, inner)
    elif isinstance(value, ModuleType):
        file = Path(getattr(value, "__file__", None) or "")
        installed = (
            "-packages" in str(file) or value.__name__.split(".")[0] in sys.stdlib_module_names
        )
        if file.suffix == ".py" and not installed and file.is_file():
            yield xxh3_128_hexdigest(file.read_bytes())
    elif isinstance(value, functools.partial):
        given = _unchanging(value.func, [*value.args, *value.keywords.values()])
        yield from _facts((value.func, *value.keywords, *given), seen)
    elif isinstance(value, MethodType):
        state = getattr(value.__self__, "__dict__", {})
        yield from _facts((value.__func__, *_read_only(value.__func__, state)), seen)
    elif isinstance(value, FunctionType):
        if id(value) not in seen:
            yield from _function_facts(value, seen | {id(value)})
    elif callable(value):
        yield getattr(value, "__name__", type(value).__name__)
        if isinstance(value.__call__, MethodType):
            yield from _facts(value.__call__, seen)


def _function_facts(function: FunctionType, seen: set[int]) -> Iterator[str]:
    yield function.__name__
    if "-packages" in function.__code__.co_filename:
        return
    for code in _codes(function):
        yield code.co_code.hex()
        yield from _facts((code.co_names, code.co_consts), seen)
    captured = dict(function.__globals__)
    with contextlib.suppress(ValueError):  # a cell that is still empty
        captured |= inspect.getclosurevars(function).nonlocals
    defaults = _unchanging(
        function, [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    )
    yield from _facts((defaults, *_read_only(function, captured)), seen)


def _read_only(function: Any, namespace: dict[str, Any]) -> list[Any]:
    """The values of `namespace` that a function names and never changes, as it would a counter."""
    named = {name for code in _codes(function) for name in code.co_names + code.co_freevars}
    rebinding = ("STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR")
    rebound = {step.argval for step in _steps(function) if step.opname in rebinding}
    return _unchanging(
        function, [namespace[n] for n in sorted((named - rebound) & namespace.keys())]
    )


def _unchanging(function: Any, values: list[Any]) -> list[Any]:
    """If the function adds to any list or dict, each of them may be a log."""
    adding = ("append", "extend", "insert", "setdefault", "update", "pop")
    logs = any(
        step.opname == "STORE_SUBSCR" or step.argval in adding
        for step in _steps(function)
        if step.opname != "LOAD_CONST"
    )
    return [value for value in values if not (logs and isinstance(value, list | dict))]


def _steps(function: Any) -> Iterator[dis.Instruction]:
    return (step for code in _codes(function) for step in dis.get_instructions(code))


def _codes(function: Any) -> Iterator[CodeType]:
    code = getattr(function, "__code__", function)
    if isinstance(code, CodeType):
        yield code
        for constant in code.co_consts:
            yield from _codes(constant)
