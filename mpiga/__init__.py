"""A reproducible, resumable genetic algorithm for expensive simulations on MPI clusters."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mpiga.errors import BadInput, Interrupted, MpigaError, RunFailed

if TYPE_CHECKING:
    from mpiga.analysis.loading import load
    from mpiga.ask_tell import start
    from mpiga.entry import run
    from mpiga.store.result import Result

__version__ = "0.1.0"
__all__ = ["BadInput", "Interrupted", "MpigaError", "Result", "RunFailed", "load", "run", "start"]

# Every rank and every child imports this file, and most of them never need HDF5.
_LATE = {
    "run": "mpiga.entry",
    "start": "mpiga.ask_tell",
    "load": "mpiga.analysis.loading",
    "Result": "mpiga.store.result",
}


def __getattr__(name: str) -> Any:
    if name not in _LATE:
        raise AttributeError(f"module 'mpiga' has no attribute {name!r}")
    return getattr(import_module(_LATE[name]), name)
