"""Files that a command writes for the user."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from mpiga.errors import BadInput, cannot_write
from mpiga.store.result import Result


@contextlib.contextmanager
def writing(path: Path, result: Result, binary: bool = False) -> Iterator[IO[Any]]:
    """Open a file for output, unless the run may be made of it."""
    if path.suffix.lower() in (".h5", ".toml", ".py") or path.resolve() in _files_of(result):
        raise BadInput(f"{path} may be one of the run's own files. Choose another name.")
    as_text: dict[str, Any] = {"encoding": "utf-8", "errors": "replace", "newline": ""}
    try:
        with path.open("wb") if binary else path.open("w", **as_text) as file:
            yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise cannot_write(path, error) from None


def _files_of(result: Result) -> set[Path]:
    """Find the run's head, and the files that its start and its calls have read."""
    views = result, *result.populations.values()
    names = [result.path.name, *(view.settings["algorithm"].get("start") for view in views)]
    watched = result.saved.watched().get("files", {})
    names += [name for name, note in watched.items() if note["role"] in ("code", "data")]
    names += result.saved.state.digests
    return {(result.path.parent / name).resolve() for name in names if isinstance(name, str)}
