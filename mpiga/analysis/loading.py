"""Find a run by the name that a user gives."""

import os
from pathlib import Path

from mpiga.errors import BadInput
from mpiga.settings.file import read_given
from mpiga.store.result import Result


def load(path: str | os.PathLike[str]) -> Result:
    """Open a run by its `.h5` or by its run file."""
    head = Path(path)
    if head.suffix.lower() == ".toml":
        head = read_given(head).output
        if not head.exists():
            raise BadInput(f"{path} has not been run yet: there is no {head}.")
    result = Result(head.resolve())
    result.check()
    return result
