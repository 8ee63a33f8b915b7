"""Describe a callable from a script or notebook well enough to notice that it is another one."""

import contextlib
import dis
import functools
import inspect
from collections.abc import Iterator
from types import CodeType, FunctionType, MethodType
from typing import Any

import numpy as np
from xxhash import xxh3_128_hexdigest


def fingerprint(function: Any) -> str:
    """A digest of its code, and of the constants that it has captured."""
    return xxh3_128_hexdigest("\0".join(_facts(function, set())).encode(errors="replace"))


def _facts(value: Any, seen: set[int]) -> Iterator[str]:
    """Lists, dicts and whatever the code rebinds are left out: they are logs and counters."""
    if isinstance(value, int | float | str | np.generic):
        yield repr(value)
    elif isinstance(value, np.ndarray) and value.dtype != object:
        yield xxh3_128_hexdigest(value.tobytes())
    elif isinstance(value, tuple):
        for item in value:
            yield from _facts(item, seen)
    elif isinstance(value, functools.partial):
        yield from _facts((value.func, value.args, *value.keywords.items()), seen)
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
    for code in _codes(function.__code__):
        yield code.co_code.hex()
        yield from _facts((code.co_names, code.co_consts), seen)
    captured = dict(function.__globals__)
    with contextlib.suppress(ValueError):  # a cell that is still empty
        captured |= inspect.getclosurevars(function).nonlocals
    defaults = (function.__defaults__, *(function.__kwdefaults__ or {}).items())
    yield from _facts((defaults, *_read_only(function, captured)), seen)


def _read_only(function: Any, namespace: dict[str, Any]) -> list[Any]:
    """The values of `namespace` that a function names and never rebinds."""
    codes = list(_codes(function.__code__)) if hasattr(function, "__code__") else []
    named = {name for code in codes for name in code.co_names + code.co_freevars}
    rebinding = ("STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR")
    steps = (step for code in codes for step in dis.get_instructions(code))
    rebound = {step.argval for step in steps if step.opname in rebinding}
    return [namespace[name] for name in sorted((named - rebound) & namespace.keys())]


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)
