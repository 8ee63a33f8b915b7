"""Where settings come from: a run file, or a dict with the same keys."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from mpiga import options
from mpiga.errors import BadInput
from mpiga.options import Options

DEEPEST = 64  # tables and lists inside each other
_TOO_DEEP = f"tables or lists are nested over {DEEPEST} deep, or hold themselves. Flatten them."


class RunFile(NamedTuple):
    """Settings as the user wrote them, not yet checked."""

    name: str  # for messages
    table: Options
    folder: Path  # which paths are relative to
    output: Path

    def refusal(self, error: BadInput) -> BadInput:
        return BadInput(f"{self.name}: {error}")


def read_run_file(source: str | os.PathLike[str] | Mapping[str, Any]) -> RunFile:
    if isinstance(source, Mapping):
        run_file = RunFile("settings", dict(source), Path.cwd(), Path.cwd() / "run.h5")
    else:
        path = Path(os.path.abspath(source))
        table = _read_toml(Path(source))
        run_file = RunFile(str(source), table, path.parent, path.with_suffix(".h5").resolve())
    try:
        run_file = run_file._replace(table=as_written(run_file.table))
        if "output" not in run_file.table:
            return run_file
        output = options.convert(run_file.table["output"], str, "output")
    except BadInput as error:
        raise run_file.refusal(error) from None
    return run_file._replace(output=(run_file.folder / Path(output).expanduser()).resolve())


def _read_toml(path: Path) -> Options:
    if path.suffix == ".h5":
        raise BadInput(f"{path} is a result. Name its run file, or read it with: mpiga show {path}")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeError:
        raise BadInput(f"{path} is not UTF-8 text. Save it with that encoding.") from None
    except tomllib.TOMLDecodeError as error:
        raise BadInput(f"{path} is not valid TOML: {error}.") from None
    except RecursionError:
        raise BadInput(f"{path}: {_TOO_DEEP}") from None


def as_written(value: Any, depth: int = 0) -> Any:
    """A copy in which arrays, tuples and paths are what a run file would have held."""
    if depth > DEEPEST:
        raise BadInput(_TOO_DEEP)
    if isinstance(value, Mapping):
        items = ((str(name), item) for name, item in value.items() if item is not None)
        return {name: as_written(item, depth + 1) for name, item in items}
    if isinstance(value, list | tuple | range):
        return [as_written(item, depth + 1) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return as_written(value.tolist(), depth + 1) if hasattr(value, "tolist") else value
