"""Files that a command writes for the user."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from mpiga.errors import BadInput, cannot_write
from mpiga.store.result import Result


@contextlib.contextmanager
def writing(path: Path, result: Result, binary: bool = False) -> Iterator[IO[Any]]:
    """Never over what a run is made of."""
    starts = [
        own.settings["algorithm"].get("start") for own in (result, *result.populations.values())
    ]
    watched = result.saved.watched().get("files", {})
    read = [name for name, note in watched.items() if note["role"] in ("code", "data")]
    inputs = [
        name for name in (*starts, *read, *result.saved.state.digests) if isinstance(name, str)
    ]
    own = [result.path, *(result.path.parent / name for name in inputs)]
    if path.suffix.lower() in (".h5", ".toml", ".py") or path.resolve() in map(Path.resolve, own):
        raise BadInput(f"{path} may be one of the run's own files. Choose another name.")
    try:
        with (
            path.open("wb")
            if binary
            else path.open("w", encoding="utf-8", errors="replace", newline="") as file
        ):
            yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise cannot_write(path, error) from None
