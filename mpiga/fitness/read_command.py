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
from mpiga.fitness.reading.text_files import has_wildcards, piece
from mpiga.fitness.shell.line import CommandLine
from mpiga.genomes.genome import Genome
from mpiga.options import Options
from mpiga.usercode.files import whole_tree
from mpiga.usercode.library import Library
from mpiga.usercode.mentions import SCRIPTS

# `./name` or `../name` at the start of a word, bare or in quotes, and what stands before it.
_RELATIVE_PATH = re.compile(
    r"""(^|[\s;&|(`]+|>\s*)(?:(["'])(\.\.?/.+?)\2|(\.\.?/(?:\\ |[^\s;&|()<>`])+))"""
)


def read_command(
    table: Options, genome: Genome, goal: Goal, seed: int, folders: CallFolders, library: Library
) -> Command:
    if not "".join(table["command"]).strip():
        raise BadInput("fitness.command is empty.")
    fail_if = read_fail_if(table["fail_if"])
    for file in filter(None, (marker.file for marker in fail_if)):
        check_inside(file, "fitness.fail_if.file", folders.links)
    entries = table["outputs"] or {}
    outputs = {name: _read_output(name, entry, folders) for name, entry in entries.items()}
    reader = None if table["read"] is None else library.find(table["read"], "fitness.read")
    if reader and reader.given:
        raise BadInput('fitness.read must name a function in a file, as in "post.py:results".')
    if not reader:
        outputs = _with_needed(outputs, goal)
    call_files = folders.inputs + [output.file for output in outputs.values() if output.file]
    command = _located(table["command"], call_files, library)
    line = CommandLine(command)
    for template in line.templates:
        template.check([*genome.parts, *folders.names])
    library.expect_unseen_reads()
    words = [command] if isinstance(command, str) else [f'"{word}"' for word in command]
    library.mentions.in_command(" ".join(words), folders.names)
    return Command(genome, goal, False, line, outputs, fail_if, reader, seed, folders=folders)


def _read_output(name: str, entry: Any, folders: CallFolders) -> Output:
    where = f"fitness.outputs.{name}"
    output = read_output(entry, where)
    if output.file is not None:
        check_inside(output.file, f"{where}.file", folders.links)
        _check_matches_no_input(output.file, f"{where}.file", folders)
    return output


def _check_matches_no_input(pattern: str, where: str, folders: CallFolders) -> None:
    """Refuse a wildcard that could read an input, such as the deck, in place of the result."""
    if not has_wildcards(pattern):
        return
    inputs = list(map(Path, folders.templates))
    for target, source in folders.links.items():
        inputs += [Path(target, file.relative_to(source)) for file in whole_tree(source)]
    for path in inputs:
        if Path("/", path).match(f"/{pattern}"):
            raise BadInput(f"{where} is {pattern!r}, which also matches the input {path}.")


def _with_needed(outputs: dict[str, Output], goal: Goal) -> dict[str, Output]:
    """The outputs, with one for each result that the goal needs."""
    if not outputs and len(goal.needed) == 1:
        return {goal.needed[0]: Output()}
    if goal.needed == [PLAIN] and len(outputs) == 1:
        (only_output,) = outputs.values()
        return {PLAIN: only_output} | outputs
    for name in goal.needed:
        if name == PLAIN and name not in outputs:
            raise BadInput(f'fitness.goal must name an output: {{ {min(outputs)} = "minimize" }}.')
        if name not in outputs:
            raise BadInput(f"fitness.outputs.{name} is missing, and the goal or a limit needs it.")
    return outputs


def _located(command: str | list[str], call_files: list[str], library: Library) -> str | list[str]:
    """The command with each `./program` pointed at the run file's folder, and watched for edits."""

    def locate(name: str, is_first_word: bool) -> bool:
        """Watch a path if it is a program beside the run file, and say whether it is."""
        if "{{" in name or any(file and Path(name).is_relative_to(file) for file in call_files):
            return False
        if is_first_word:
            _check_can_start(name, library)
        path = library.folder / name
        is_program = path.is_file() and (os.access(path, os.X_OK) or path.suffix.lower() in SCRIPTS)
        if is_program:
            library.declare(Path(os.path.abspath(path)))
        return is_program

    def rewrite(match: re.Match[str]) -> str:
        before, quote, name = match[1], match[2] or "", match[3] or match[4]
        if ">" in before or not locate(name.replace("\\ ", " "), match.start() == 0):
            return match[0]
        return f"{before}{quote}{{{{ here }}}}/{name}{quote}"

    if isinstance(command, str):
        return _RELATIVE_PATH.sub(rewrite, command.strip())
    words = list(command)
    for place, word in enumerate(command):
        if word.startswith(("./", "../")) and locate(word, place == 0):
            words[place] = "{{ here }}/" + word
    return words


def _check_can_start(name: str, library: Library) -> None:
    library.path(name, "fitness.command")
    path = library.folder / name
    if not os.access(path, os.X_OK):
        raise BadInput(f"fitness.command names {name}, which needs: chmod +x {name}")
    if path.is_file() and re.match(rb"#!.*\r\n", piece(path, 0, 200)):
        raise BadInput(f"fitness.command names {name}, which has Windows line ends.")
