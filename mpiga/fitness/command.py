"""A fitness that is an external program, run in a fresh folder for each design."""

import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mpiga.errors import DISK_FULL
from mpiga.fitness import answers
from mpiga.fitness.call_folders import CallFolders, remove_and_check_disk
from mpiga.fitness.calls import STDERR, STDOUT, CallFailed, Fitness, Task
from mpiga.fitness.fail_if import FailText, raise_if_marked
from mpiga.fitness.outputs import Output
from mpiga.fitness.reading.text_files import tail
from mpiga.signals import death_cause
from mpiga.usercode.code import Code
from mpiga.usercode.tracing import TRACER

if TYPE_CHECKING:  # Jinja is slow to import
    from mpiga.fitness.shell.line import CommandLine

_NO_ROOM = 16_384  # bytes free, below which a program's output cannot be trusted


@dataclass
class Command(Fitness):
    """Runs the command line in a call's folder, and reads the results that it leaves there."""

    line: CommandLine
    outputs: dict[str, Output]
    fail_if: list[FailText]
    reader: Code | None  # the user's function, called after the outputs are read
    seed: int
    folders: CallFolders = field(kw_only=True)

    @property
    def names_used(self) -> set[str]:
        templates = [*self.line.templates, *self.folders.templates.values()]
        return {name for template in templates for name in template.names}

    def load(self) -> None:
        self._read = self.reader.load() if self.reader else None

    def call(self, task: Task) -> dict[str, Any]:
        folder, names = self.prepare(task, self.seed, self._output_files())
        self._execute(folder, names)
        answer = {name: output.read(folder) for name, output in self.outputs.items()}
        if self.reader and self._read:
            TRACER.begin_call(folder)
            with self.reader.running():
                returned = self._read(folder)
            answer |= answers.named(returned, self.goal, None)
        source = self.reader.name if self.reader else "fitness.outputs"
        results = answers.as_results(answer, self.goal, source)
        self.settle(task, results)
        return results

    def abandon(self, key: bytes, failed: bool) -> str:
        folder = self.folders.path(key)
        logs = [path.name for path in sorted(folder.glob("*.log"))[:3]]
        printed = tail(folder, logs + self._output_files())
        super().abandon(key, failed)
        return printed

    def _output_files(self) -> list[str]:
        return [*(output.file for output in self.outputs.values() if output.file), STDOUT, STDERR]

    def _execute(self, folder: Path, names: dict[str, Any]) -> None:
        status = self.line.run(names, folder)
        printed = tail(folder, self._output_files()) if status else ""
        no_room = folder.exists() and shutil.disk_usage(folder).free < _NO_ROOM
        if no_room or any(os.strerror(code) in printed for code in DISK_FULL):
            remove_and_check_disk(folder)  # a number in it may have been cut short
            raise CallFailed("the disk that holds its folder filled up")
        if status:
            raise CallFailed(f"the command {death_cause(status)}")
        raise_if_marked(folder, self.fail_if, self._output_files(), self.folders.inputs)
