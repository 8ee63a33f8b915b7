"""Find a run by the name that a user gives."""

import os
from pathlib import Path

from mpiga.errors import BadInput
from mpiga.settings.file import read_run_file
from mpiga.store.result import Result


def head_of(path: str | os.PathLike[str]) -> Path:
    """Find the `.h5` of a run, by that file's name or by its run file."""
    head = Path(path)
    if head.suffix.lower() == ".toml":
        head = read_run_file(head).output
        if not head.exists():
            swept = head.with_suffix(".sweep")
            hint = f" Its sweep's runs are in {swept}: see mpiga sweep." if swept.is_dir() else ""
            raise BadInput(f"{path} has not been run yet: there is no {head}.{hint}")
    return head.resolve()


def load(path: str | os.PathLike[str]) -> Result:
    """Open a run by its `.h5` or by its run file."""
    result = Result(head_of(path))
    result.check()
    return result
