"""The fresh folder that a call runs in: filling it with inputs, and keeping or removing it."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mpiga.disk import raise_if_full, remove_tree
from mpiga.errors import DISK_FULL, RunFailed, cannot_write, writing_to
from mpiga.fitness.calls import CallFailed
from mpiga.fitness.reading.text_files import matching

if TYPE_CHECKING:
    from mpiga.fitness.templates import Template

FAILED = "failed-"  # starts the name of a failed call's folder


@dataclass
class CallFolders:
    """Makes a folder for each call of one fitness, named by the design's key."""

    templates: dict[str, Template]  # by the file that each writes
    links: dict[str, Path]
    copies: dict[str, Path]
    keep: str
    names: dict[str, Any]  # that templates know beside the genes; each call fills in some
    scratch: str  # where this job makes them; each node expands the variables in it
    files: Path  # the run's folder
    kept: Path  # where those that are kept go

    @property
    def inputs(self) -> list[str]:
        """What a call finds in its folder when it begins."""
        return [*self.templates, *self.links, *self.copies]

    def path(self, key: bytes) -> Path:
        """Where a design's call runs. With an empty key, the folder that holds all of those."""
        scratch = os.path.expanduser(os.path.expandvars(self.scratch))
        unset = re.search(r"\$\{?\w+", scratch)
        if unset and key and not scratch.startswith(str(self.files)):
            raise RunFailed(f"fitness.scratch uses {unset[0]}, which is not set on this node.")
        return self.names["here"] / scratch / key.hex()

    def prepare(self, key: bytes, names: dict[str, Any], results: Iterable[str] = ()) -> Path:
        """Make a call's folder. Copied files that match `results` are old, and are left out."""
        folder = self.path(key)
        try:
            remove_tree(folder)
            folder.mkdir(parents=True)
            self._copy_inputs(folder)
            for old in [path for pattern in results for path in matching(folder, pattern)]:
                old.unlink()
            for target, source in self.links.items():
                _with_parents(folder / target).symlink_to(source)
            for target, template in self.templates.items():
                deck = _with_parents(folder / target)
                deck.unlink(missing_ok=True)
                deck.write_bytes(template.filled(names))
                is_executable = os.access(self.names["here"] / template.name, os.X_OK)
                deck.chmod(0o755 if is_executable else 0o644)
        except OSError as error:
            remove_and_check_disk(folder)
            if error.errno in DISK_FULL:
                raise CallFailed(f"its inputs cannot be written: {error.strerror}") from None
            raise cannot_write(folder, error) from None
        return folder

    def _copy_inputs(self, folder: Path) -> None:
        """Copy inputs into a call's folder. A copy may be written even if its source may not."""
        for target, source in self.copies.items():
            copy = _with_parents(folder / target)
            if source.is_dir():
                shutil.copytree(source, copy, ignore_dangling_symlinks=True, dirs_exist_ok=True)
            else:
                shutil.copy2(source, copy)
            for path in (copy, *copy.rglob("*")):
                path.chmod(path.stat().st_mode | 0o200)

    def settle(self, key: bytes, keep: bool, failed: bool = False) -> None:
        """Move the folder beside the run, where rank 0 prunes what it does not keep, or drop it."""
        folder = self.path(key)
        if keep and self.keep != "none" and folder.exists():
            target = self.kept / (FAILED + folder.name if failed else folder.name)
            with writing_to(target):
                self.kept.mkdir(parents=True, exist_ok=True)
                remove_tree(target)
                shutil.move(folder, target)
        remove_tree(folder)

    def close(self) -> None:
        with contextlib.suppress(OSError):  # the last rank on the node finds it empty
            self.path(b"").rmdir()


def remove_and_check_disk(folder: Path) -> None:
    """Remove a call's folder, and end the job if the disk is full even without it."""
    remove_tree(folder)
    raise_if_full(folder.parent)


def _with_parents(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
