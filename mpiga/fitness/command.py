"""A fitness that is an external program, run in a fresh folder for each design."""

import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mpiga.disk import raise_if_full, remove_tree
from mpiga.errors import DISK_FULL
from mpiga.fitness.call_folders import CallFolders
from mpiga.fitness.calls import STDERR, STDOUT, CallFailed, Fitness, Job
from mpiga.fitness.fail_if import FailText, raise_if_marked
from mpiga.fitness.outputs import Output, tail
from mpiga.fitness.shell import CommandLine
from mpiga.signals import death_cause
from mpiga.streams import call_seed

_NO_ROOM = 16_384  # bytes free, below which a program's output cannot be trusted


@dataclass
class Command(Fitness):
    line: CommandLine
    outputs: dict[str, Output]
    fail_if: list[FailText]
    seed: int
    folders: CallFolders = field(kw_only=True)

    def load(self) -> None:
        pass

    def call(self, job: Job) -> dict[str, Any]:
        key = job.keys.tobytes()
        names = self.folders.names | self.plain_names(job) | {"seed": call_seed(self.seed, key)}
        written = [*self._files(), *(text.file for text in self.fail_if if text.file)]
        try:
            folder = self.folders.prepare(key, names, written)
            self._execute(folder, names)
            results = {name: output.read(folder) for name, output in self.outputs.items()}
        except CallFailed as failed:
            raise CallFailed(failed.args[0], self.abandon(key, failed=True)) from None
        self.folders.settle(key, keep=not self.beaten(job, results))
        return results

    def abandon(self, key: bytes, failed: bool) -> str:
        folder = self.folders.path(key)
        logs = [path.name for path in sorted(folder.glob("*.log"))[:3]]
        printed = tail(folder, list(dict.fromkeys([*logs, *self._files()])))
        self.folders.settle(key, keep=failed, failed=True)
        return printed

    def close(self) -> None:
        self.folders.close()

    def _files(self) -> list[str]:
        return [*(output.file for output in self.outputs.values() if output.file), STDOUT, STDERR]

    def _execute(self, folder: Path, names: dict[str, Any]) -> None:
        status = self.line.run(names, folder)
        printed = tail(folder, self._files()) if status else ""
        no_room = folder.exists() and shutil.disk_usage(folder).free < _NO_ROOM
        if no_room or any(os.strerror(code) in printed for code in DISK_FULL):
            remove_tree(folder)  # a number in it may have been cut short
            raise_if_full(folder.parent)
            raise CallFailed("the command filled its disk")
        if status:
            raise CallFailed(f"the command {death_cause(status)}")
        inputs = [*self.folders.templates, *self.folders.links, *self.folders.copies]
        raise_if_marked(folder, self.fail_if, self._files(), inputs)
