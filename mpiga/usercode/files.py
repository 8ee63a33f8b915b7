"""Which files are the user's own, and how to tell that one has changed."""

import functools
import os
import re
import stat
import sys
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from xxhash import xxh3_128

Stamp = tuple[int, int, int]  # a file's size, and the times of its last write and last change
# code: any change is an edit. data: calls name or read it, but may also write it.
# nearby: calls may read it unseen. output: calls write it, so it is not watched.
Role = Literal["code", "data", "nearby", "output"]

_INSTALLED = (
    *(f"/{name}/" for name in ("bin", "sbin", "lib", "lib64", "etc", "dev", "proc", "sys")),
    *(f"/usr/{name}/" for name in ("bin", "sbin", "lib", "lib64", "libexec", "share", "include")),
    *(
        f"{prefix}/{name}/"
        for prefix in (sys.prefix, sys.base_prefix)
        for name in ("bin", "share", f"lib/python{sys.version_info[0]}.{sys.version_info[1]}")
    ),
    f"{Path(__file__).parent.parent}/",
)
_OTHERS_FOLDER = re.compile(r"/(\.cache|__pycache__|(site|dist)-packages|[^/]*\.(files|check))/")
_NO_INPUT = re.compile(
    r"\.(md|html|png|pdf|svg|ipynb|slurm|pbs|[oe]\d+|sweep|landscape)$|(^|\.)(log|out|err)(\.txt)?$"
)
_MOST_ENTRIES = 20_000  # that one search of a folder looks at


@functools.lru_cache(4096)
def is_users(path: str) -> bool:
    """Whether an absolute path is outside the system, installed packages, caches and runs."""
    installed = (*_INSTALLED, *(own for entry in sys.path for own in _packages_in(entry)))
    return not path.startswith(installed) and not _OTHERS_FOLDER.search(path)


@functools.cache
def _packages_in(folder: str) -> list[str]:
    """The folders of what pip has put there, as it does with --target."""
    records = Path(folder).glob("*.dist-info") if "-packages" not in folder else ()
    return [f"{Path(folder, record.name.partition('-')[0]).absolute()}/" for record in records]


def stamp(path: str | Path) -> Stamp | None:
    """It changes whenever the file or folder does. None if there is neither."""
    try:
        found = os.stat(path)
    except (OSError, ValueError):
        return None
    if stat.S_ISREG(found.st_mode) or stat.S_ISDIR(found.st_mode):
        return found.st_size, found.st_mtime_ns, found.st_ctime_ns
    return None


def digest(path: Path, length: int = sys.maxsize) -> str:
    """A hash of a file's first `length` bytes."""
    hashed = xxh3_128()
    with path.open("rb") as file:
        while block := file.read(min(length, 2**20)):
            hashed.update(block)
            length -= len(block)
    return hashed.hexdigest()


def listing_digest(folder: Path, only_inputs: bool) -> str:
    """A hash of the names in a folder."""
    names = sorted(filter(_is_lasting, os.listdir(folder)))
    names = [name for name in names if not only_inputs or may_be_input(folder / name)]
    return xxh3_128(os.fsencode("/".join(names))).hexdigest()


def _is_lasting(name: str) -> bool:
    """Not so an editor's or Python's by-product."""
    return not (name.startswith(".") or name.endswith("~") or name == "__pycache__")


def whole_tree(path: Path) -> Iterator[Path]:
    """A file, or a folder and all that is in it."""
    yield path
    for entry in sorted(path.iterdir()) if path.is_dir() else ():
        if entry.name != "__pycache__" and not path.resolve().is_relative_to(entry.resolve()):
            yield from whole_tree(entry)


def possible_inputs(folder: Path) -> Iterator[Path]:
    """The files under a folder that a simulation might read, the least deep first."""
    waiting, left = deque([folder]), _MOST_ENTRIES
    while waiting and left > 0:
        inside = waiting.popleft()
        _, folders, files = next(os.walk(inside), ("", [], []))
        left -= 1 + len(folders) + len(files)
        if "pyvenv.cfg" in files or "conda-meta" in folders:
            continue
        waiting += filter(may_be_input, (inside / name for name in sorted(folders)))
        yield from filter(may_be_input, (inside / name for name in sorted(files)))


def may_be_input(path: Path) -> bool:
    """Not so what is written for people to read, or a run file, a checkpoint or an export."""
    if not _is_lasting(path.name) or _NO_INPUT.search(path.name) or not is_users(f"{path}/"):
        return False
    marks = {".toml": b"fitness", ".h5": b"mpiga_format", ".csv": b"id,generation,"}
    return not (path.suffix in marks and marks[path.suffix] in beginning(path, 4096))


def beginning(path: Path, length: int) -> bytes:
    """A file's first bytes, or none if it is no file that we may read."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return b""
    with path.open("rb") as file:
        return file.read(length)
