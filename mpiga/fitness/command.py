"""A fitness that is an external program, run in a fresh folder for each design."""

import contextlib
import errno
import os
import re
import shutil
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mpiga.errors import DISK_FULL, RunFailed, cannot_write
from mpiga.fitness.calls import CallFailed, Fitness, Job
from mpiga.fitness.goal import outdone
from mpiga.fitness.outputs import STDERR, STDOUT, Output, contents, tail
from mpiga.signals import death_cause
from mpiga.streams import call_seed

FAILED = "failed-"  # starts the name of a failed call's folder
_NO_ROOM = 16_384  # bytes free, below which a program's output cannot be trusted


@dataclass
class Command(Fitness):
    command: str | list[str]
    templates: dict[str, tuple[str, str]]  # target: the template's name and text
    links: dict[str, Path]
    copies: dict[str, Path]
    outputs: dict[str, Output]
    fail_if: list[str]
    keep: str
    names: dict[str, Any]  # cores and here, and those that each call fills in
    seed: int
    scratch: str  # this job's own; variables in it are each node's
    files: Path  # the run's folder
    kept: Path

    def load(self) -> None:
        from mpiga.fitness.templates import CommandTemplate, Template

        words = [self.command] if isinstance(self.command, str) else self.command
        self._words = [CommandTemplate(word, "fitness.command") for word in words]
        self._decks = {
            target: Template(text, name) for target, (name, text) in self.templates.items()
        }
        for template in (*self._words, *self._decks.values()):
            template.check([*self.genome.parts, *self.names])

    def call(self, job: Job) -> dict[str, Any]:
        key = job.keys.tobytes()
        folder = self._folder(key)
        told = self.told(job, lambda rows: self.genome.designs(rows, plain=True)[0])
        design = told.pop("design")
        names = self.names | told | {"seed": call_seed(self.seed, key)}
        names |= design if self.genome.named else {"x": design}
        try:
            self._prepare(folder, names)
            self._execute(folder, names)
            results = {name: output.read(folder) for name, output in self.outputs.items()}
        except CallFailed as failed:
            raise CallFailed(str(failed), self.abandon(key, failed=True)) from None
        judged = self.goal.judge(self.goal.values(results, 1))  # type: ignore[arg-type]
        beaten = job.bar is not None and outdone(judged, job.bar)[0]
        self._settle(folder, None if beaten else folder.name)
        return results

    def abandon(self, key: bytes, failed: bool) -> str:
        folder = self._folder(key)
        logs = [path.name for path in sorted(folder.glob("*.log"))[:3]]
        printed = tail(folder, list(dict.fromkeys([*logs, *self._files()])))
        self._settle(folder, FAILED + folder.name if failed else None)
        return printed

    def close(self) -> None:
        with contextlib.suppress(OSError):  # the last rank on the node finds it empty
            self._folder(b"").rmdir()

    def _folder(self, key: bytes) -> Path:
        scratch = os.path.expanduser(os.path.expandvars(self.scratch))
        if (
            not scratch.startswith(str(self.files))
            and key
            and (unset := re.match(r".*?(\$\{?\w+)", scratch))
        ):
            raise RunFailed(f"fitness.scratch uses {unset[1]}, which is not set on this node.")
        return self.names["here"] / scratch / key.hex()

    def _files(self) -> list[str]:
        return [*(output.file for output in self.outputs.values() if output.file), STDOUT, STDERR]

    def _prepare(self, folder: Path, names: dict[str, Any]) -> None:
        def place(target: str) -> Path:
            (folder / target).parent.mkdir(parents=True, exist_ok=True)
            return folder / target

        try:
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            for target, source in self.copies.items():
                if source.is_dir():
                    shutil.copytree(
                        source, place(target), ignore_dangling_symlinks=True, dirs_exist_ok=True
                    )
                else:
                    shutil.copy(source, place(target))
            for target, source in self.links.items():
                place(target).symlink_to(source)
            for output in self.outputs.values():  # a copied case may hold an old result
                if output.file and not any(Path(output.file).is_relative_to(t) for t in self.links):
                    (folder / output.file).unlink(missing_ok=True)
            for target, deck in self._decks.items():
                place(target).unlink(missing_ok=True)
                place(target).write_bytes(deck.render(names).encode(errors="surrogateescape"))
                place(target).chmod(
                    0o755 if os.access(self.names["here"] / deck.name, os.X_OK) else 0o644
                )
        except OSError as error:
            self._check_disk(folder)
            raise cannot_write(folder, error) from None

    def _execute(self, folder: Path, names: dict[str, Any]) -> None:
        if isinstance(self.command, str):
            arguments = ["/bin/sh", "-c", self._words[0].shell(names)]
        else:
            arguments = [argument for word in self._words for argument in word.arguments(names)]
        with (folder / STDOUT).open("wb") as out, (folder / STDERR).open("wb") as err:
            try:
                process = subprocess.Popen(
                    arguments, cwd=folder, stdout=out, stderr=err, process_group=0
                )
            except OSError as error:
                raise CallFailed(f"{arguments[0]} cannot be started: {error.strerror}") from None
        status = process.wait()
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)  # whatever it left in the background
        self._check_disk(folder, tail(folder, self._files()) if status else "")
        if status:
            raise CallFailed(f"the command {death_cause(status)}")
        for name in self._files() if self.fail_if else ():
            if (folder / name).is_file():
                with contents(folder / name) as data:
                    for text in self.fail_if:
                        if data.find(text.encode()) >= 0:
                            raise CallFailed(f"the output holds {text!r}")

    def _check_disk(self, folder: Path, printed: str = "") -> None:
        """A full disk ends the job: it is no fault of the design, and may cut a number short."""
        codes = [code for code in DISK_FULL if os.strerror(code) in printed]
        if codes or (folder.exists() and shutil.disk_usage(folder).free < _NO_ROOM):
            shutil.rmtree(folder, ignore_errors=True)
            code = codes[0] if codes else errno.ENOSPC
            raise cannot_write(folder.parent, OSError(code, os.strerror(code)))

    def _settle(self, folder: Path, name: str | None) -> None:
        """Move the folder beside the run, where rank 0 prunes what it does not keep, or drop it."""
        if name and self.keep != "none" and folder.exists():
            target = self.kept / name
            try:
                self.kept.mkdir(parents=True, exist_ok=True)
                shutil.rmtree(target, ignore_errors=True)
                shutil.move(folder, target)
            except OSError as error:
                raise cannot_write(target, error) from None
        shutil.rmtree(folder, ignore_errors=True)
