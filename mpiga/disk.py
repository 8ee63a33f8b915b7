"""Removing folders, and telling a full disk from a call that has written too much."""

import contextlib
import errno
import os
import shutil
import tempfile
from pathlib import Path

from mpiga.errors import DISK_FULL, cannot_write

_ROOMY_SHARE, _ROOMY_BYTES = 0.05, 10**9  # a disk with either of these free is not full


def remove_tree(folder: Path) -> None:
    """Remove a folder, if there is one, even where a program has write-protected parts of it."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        for parent, subfolders, _ in os.walk(folder):
            for path in (Path(parent), *(Path(parent, name) for name in subfolders)):
                if not path.is_symlink():
                    with contextlib.suppress(OSError):
                        path.chmod(0o700)
        shutil.rmtree(folder, ignore_errors=True)


def raise_if_full(folder: Path) -> None:
    """End the job if this folder's disk, or the user's quota on it, has no room."""
    try:
        total, _, free = shutil.disk_usage(folder)
        if free < min(_ROOMY_SHARE * total, _ROOMY_BYTES):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        with tempfile.TemporaryFile(dir=folder) as probe:  # only a write shows a quota
            probe.write(bytes(2**16))
            probe.flush()
            os.fsync(probe.fileno())
    except OSError as error:
        if error.errno in DISK_FULL:
            raise cannot_write(folder, error) from None
