"""Run a simulator's command line in a call's folder."""

import contextlib
import os
import re
import signal
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mpiga.fitness.calls import STDERR, STDOUT, CallFailed
from mpiga.fitness.shell.script import Script
from mpiga.fitness.shell.steps import NOTES, ShellStep
from mpiga.fitness.shell.texts import Texts, takes_script
from mpiga.fitness.templates import HOLE, CommandTemplate, fill

SH = "/bin/sh"
_NOTES_FILE = ".mpiga.statuses"
_BROKEN_PIPE = re.compile(rb"Broken ?pipe|EPIPE", re.IGNORECASE)


class CommandLine:
    """Runs `fitness.command`: a string for the shell, or a list of arguments for a program."""

    def __init__(self, command: str | list[str]) -> None:
        self._for_shell = isinstance(command, str)
        parts = [command] if isinstance(command, str) else command
        self.templates = [CommandTemplate(part.encode(), "fitness.command") for part in parts]

    def run(self, names: Mapping[str, Any], folder: Path) -> int:
        """Run it, and give the status of the first step that failed, or minus its signal."""
        texts = Texts(names)
        if not self._for_shell:
            return _execute(self._arguments(names, texts), texts.environment, folder)
        script = Script(texts.inlined(*self.templates[0].with_holes(names)), texts)
        notes = folder.absolute() / _NOTES_FILE
        status = _execute([SH, "-c", script.code], texts.environment | {NOTES: str(notes)}, folder)
        failure = _first_failure(script.steps, notes, folder / STDERR)
        if failure is None or status < 0:
            return status
        step, step_status = failure
        if step_status != status:
            with (folder / STDERR).open("a", errors="surrogateescape") as errors:
                name = step.source.partition("\n")[0]
                errors.write(f"\n`{name}` gave status {step_status}. `|| true` allows that.\n")
        killed = 128 < step_status < 128 + 32  # as a shell reports a signal
        return 128 - step_status if killed else step_status

    def _arguments(self, names: Mapping[str, Any], texts: Texts) -> list[str]:
        """Give one argument for each template or, if it is nothing but a list, for each item."""
        arguments: list[str] = []
        for template in self.templates:
            text, values = template.with_holes(names)
            if takes_script(arguments):
                script = texts.inlined(text, values)
                has_text = HOLE.search(script)
                arguments.append(Script(script, texts, watch=False).code if has_text else script)
            elif hole := HOLE.fullmatch(text):
                arguments += values[int(hole[1])]
            else:
                arguments.append(fill(text, values))
        return arguments


def _execute(arguments: list[str], variables: dict[str, str], folder: Path) -> int:
    environment = os.environ | variables if variables else None
    with (folder / STDOUT).open("wb") as out, (folder / STDERR).open("wb") as err:
        try:
            process = subprocess.Popen(
                arguments, cwd=folder, env=environment, stdout=out, stderr=err, process_group=0
            )
        except OSError as error:
            raise CallFailed(f"{arguments[0]} cannot be started: {error.strerror}") from None
    status = process.wait()
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)  # whatever it left in the background
    return status


def _first_failure(
    steps: list[ShellStep], notes: Path, errors: Path
) -> tuple[ShellStep, int] | None:
    """Find the step that failed first, with its status, and remove the notes."""
    if not notes.exists():
        return None
    noted = re.findall(r"(\d+) (\d+)\n", notes.read_text())
    notes.unlink()
    broken_pipe = False
    if errors.exists() and any(step.may_be_cut_off for step in steps):
        with errors.open("rb") as lines:
            broken_pipe = any(map(_BROKEN_PIPE.search, lines))
    for number, status in noted:
        if steps[int(number)].failed(int(status), broken_pipe):
            return steps[int(number)], int(status)
    return None
