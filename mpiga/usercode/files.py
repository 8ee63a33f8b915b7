"""Which files are the user's own, and how to tell that one has changed."""

import contextlib
import functools
import os
import re
import stat
import sys
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from xxhash import xxh3_128

# code: any change is an edit. data: calls name or read it, but may also write it.
# nearby: calls may read it unseen. output: calls write it, so it is not watched.
Role = Literal["code", "data", "nearby", "output"]

_PYTHON_FOLDERS = ("bin", "share", f"lib/python{sys.version_info[0]}.{sys.version_info[1]}")
_INSTALLED = (
    *(f"/{name}/" for name in ("bin", "sbin", "lib", "lib64", "etc", "dev", "proc", "sys")),
    *(f"/usr/{name}/" for name in ("bin", "sbin", "lib", "lib64", "libexec", "share", "include")),
    *(f"{prefix}/{name}/" for prefix in (sys.prefix, sys.base_prefix) for name in _PYTHON_FOLDERS),
    f"{Path(__file__).parent.parent}/",
)
_OTHERS_FOLDER = re.compile(r"/(\.cache|__pycache__|(site|dist)-packages|[^/]*\.(files|check))/")
_NO_INPUT = re.compile(
    r"\.(md|html|png|pdf|svg|ipynb|slurm|pbs|[oe]\d+|sweep|landscape)$|(^|\.)(log|out|err)(\.txt)?$"
)
_MARKS_OF_OURS = {".toml": b"fitness", ".h5": b"mpiga_format", ".csv": b"id,generation,"}
_MOST_ENTRIES = 20_000  # that one search of a folder looks at


class Stamp(NamedTuple):
    size: int
    written_ns: int
    changed_ns: int  # which, unlike the time of the last write, no copy can set back


@functools.lru_cache(4096)
def is_users(path: str) -> bool:
    """Whether an absolute path is outside the system, installed packages, caches and runs."""
    packages = (package for folder in sys.path for package in _packages_in(folder))
    return not path.startswith((*_INSTALLED, *packages)) and not _OTHERS_FOLDER.search(path)


@functools.cache
def _packages_in(folder: str) -> list[str]:
    """The folders of the packages that pip has put there, as it does with --target."""
    records = Path(folder).glob("*.dist-info") if "-packages" not in folder else ()
    return [f"{Path(folder, record.name.partition('-')[0]).absolute()}/" for record in records]


def stamp(path: str | Path) -> Stamp | None:
    """A cheap sign of whether a file or folder has changed. None if there is neither."""
    with contextlib.suppress(OSError, ValueError):
        status = os.stat(path)
        if stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode):
            return Stamp(status.st_size, status.st_mtime_ns, status.st_ctime_ns)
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
    names = [name for name in sorted(os.listdir(folder)) if not _is_by_product(name)]
    if only_inputs:
        names = [name for name in names if may_be_input(folder / name)]
    return xxh3_128(os.fsencode("/".join(names))).hexdigest()


def _is_by_product(name: str) -> bool:
    return name.startswith(".") or name.endswith("~") or name == "__pycache__"


def whole_tree(path: Path) -> Iterator[Path]:
    """A file, or a folder and all that is in it."""
    yield path
    if path.is_dir():
        for entry in sorted(path.iterdir()):
            if entry.name != "__pycache__" and not path.resolve().is_relative_to(entry.resolve()):
                yield from whole_tree(entry)


def possible_inputs(folder: Path) -> Iterator[Path]:
    """The files under a folder that a simulation might read, the least deep first."""
    waiting = deque([folder])
    entries = 0
    while waiting and entries < _MOST_ENTRIES:
        parent = waiting.popleft()
        _, folders, files = next(os.walk(parent), ("", [], []))
        entries += 1 + len(folders) + len(files)
        if "pyvenv.cfg" not in files and "conda-meta" not in folders:
            waiting += filter(may_be_input, (parent / name for name in sorted(folders)))
            yield from filter(may_be_input, (parent / name for name in sorted(files)))


def may_be_input(path: Path) -> bool:
    """Whether a simulation might read it: it is no log, report, run file, checkpoint or export."""
    if _is_by_product(path.name) or _NO_INPUT.search(path.name) or not is_users(f"{path}/"):
        return False
    mark = _MARKS_OF_OURS.get(path.suffix)
    return mark is None or mark not in beginning(path, 4096)


def beginning(path: Path, length: int) -> bytes:
    """A file's first bytes, or none if it is no file that we may read."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return b""
    with path.open("rb") as file:
        return file.read(length)
