"""Read the keys of `[fitness]` that describe an external program."""

import os
import re
from pathlib import Path
from typing import Any

from mpiga.errors import BadInput
from mpiga.fitness.call_folders import CallFolders
from mpiga.fitness.command import Command
from mpiga.fitness.fail_if import read_fail_if
from mpiga.fitness.goal import PLAIN, Goal
from mpiga.fitness.outputs import Output, read_output
from mpiga.fitness.read_folders import check_inside
from mpiga.fitness.reading.text_files import has_wildcards
from mpiga.fitness.shell.line import CommandLine
from mpiga.genomes.genome import Genome
from mpiga.options import Options
from mpiga.usercode.files import whole_tree
from mpiga.usercode.library import Library
from mpiga.usercode.mentions import SCRIPTS

# `./name` or `../name` at the start of a word, bare or in quotes, and what stands before it.
_BESIDE = re.compile(
    r"""(^|[\s;&|(`]+|>\s*)(?:(["'])(\.\.?/.+?)\2|(\.\.?/(?:\\ |[^\s;&|()<>`])+))"""
)


def read_command(
    table: Options,
    genome: Genome,
    goal: Goal,
    seed: int,
    folders: CallFolders,
    library: Library,
) -> Command:
    if not "".join(table["command"]).strip():
        raise BadInput("fitness.command is empty.")
    fail_if = read_fail_if(table["fail_if"])
    for file in filter(None, (text.file for text in fail_if)):
        check_inside(file, "fitness.fail_if.file", folders.links)
    outputs = _outputs(table["outputs"], folders)
    reader = None if table["read"] is None else library.find(table["read"], "fitness.read")
    if reader and reader.given:
        raise BadInput('fitness.read must name a function in a file, as in "post.py:results".')
    if not reader:
        outputs = _with_needed(outputs, goal)
    inside = folders.inputs + [output.file for output in outputs.values() if output.file]
    command = _located(table["command"], inside, library)
    line = CommandLine(command)
    for template in line.templates:
        template.check([*genome.parts, *folders.names])
    library.opaque = True
    words = [command] if isinstance(command, str) else [f'"{word}"' for word in command]
    library.mentions.in_command(" ".join(words), folders.names)
    return Command(genome, goal, False, line, outputs, fail_if, reader, seed, folders=folders)


def _outputs(table: dict[str, Any] | None, folders: CallFolders) -> dict[str, Output]:
    outputs = {}
    for name, entry in (table or {}).items():
        output = outputs[name] = read_output(entry, f"fitness.outputs.{name}")
        if output.file is not None:
            check_inside(output.file, f"fitness.outputs.{name}.file", folders.links)
            _check_matches_no_input(output.file, f"fitness.outputs.{name}.file", folders)
    return outputs


def _check_matches_no_input(pattern: str, where: str, folders: CallFolders) -> None:
    """Or a wildcard could read the deck in place of the result."""
    if not has_wildcards(pattern):
        return
    shared = [
        Path(target, file.relative_to(source))
        for target, source in folders.links.items()
        for file in whole_tree(source)
    ]
    for path in [*map(Path, folders.templates), *shared]:
        if Path("/", path).match(f"/{pattern}"):
            raise BadInput(f"{where} is {pattern!r}, which also matches the input {path}.")


def _with_needed(outputs: dict[str, Output], goal: Goal) -> dict[str, Output]:
    """With one for each result that the goal needs."""
    if not outputs and len(goal.needed) == 1:
        return {goal.needed[0]: Output()}
    if goal.needed == [PLAIN] and len(outputs) == 1:
        return dict.fromkeys([PLAIN, *outputs], *outputs.values())
    for name in goal.needed:
        if name == PLAIN and name not in outputs:
            raise BadInput(f'fitness.goal must name an output: {{ {min(outputs)} = "minimize" }}.')
        if name not in outputs:
            raise BadInput(f"fitness.outputs.{name} is missing, and the goal or a limit needs it.")
    return outputs


def _located(command: str | list[str], inside: list[str], library: Library) -> str | list[str]:
    """Point each `./program` at the run file's folder, and watch the programs for edits."""

    def beside(name: str, first: bool) -> bool:
        path = library.folder / name
        if "{{" in name or any(own and Path(name).is_relative_to(own) for own in inside):
            return False
        if first:
            library.path(name, "fitness.command")
            if not os.access(path, os.X_OK):
                raise BadInput(f"fitness.command names {name}, which needs: chmod +x {name}")
        if first and path.is_file():
            with path.open("rb") as file:
                if re.match(rb"#!.*\r\n", file.read(200)):
                    raise BadInput(f"fitness.command names {name}, which has Windows line ends.")
        runs = path.is_file() and (os.access(path, os.X_OK) or path.suffix.lower() in SCRIPTS)
        if runs:
            library.declare(Path(os.path.abspath(path)))
        return runs

    def rewrite(match: re.Match[str]) -> str:
        before, quote, name = match[1], match[2] or "", match[3] or match[4]
        if ">" in before or not beside(name.replace("\\ ", " "), first=match.start() == 0):
            return match[0]
        return f"{before}{quote}{{{{ here }}}}/{name}{quote}"

    if isinstance(command, str):
        return _BESIDE.sub(rewrite, command.strip())
    return [
        f"{{{{ here }}}}/{word}" if word.startswith(("./", "../")) and beside(word, not n) else word
        for n, word in enumerate(command)
    ]
