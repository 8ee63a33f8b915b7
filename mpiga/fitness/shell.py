"""Run a simulator's command line in a call's folder."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mpiga.fitness.calls import STDERR, STDOUT, CallFailed
from mpiga.fitness.templates import CommandTemplate


class CommandLine:
    """A string for the shell, or a list of arguments for a program."""

    def __init__(self, command: str | list[str]) -> None:
        self._for_shell = isinstance(command, str)
        words = [command] if isinstance(command, str) else command
        self.templates = [CommandTemplate(word.encode(), "fitness.command") for word in words]

    def run(self, names: Mapping[str, Any], folder: Path) -> int:
        """Give its exit status, or minus the signal that killed it."""
        if self._for_shell:
            arguments = ["/bin/sh", "-c", self.templates[0].shell(names)]
        else:
            arguments = [argument for word in self.templates for argument in word.arguments(names)]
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
        return status
