"""Read the keys of `[fitness]` that describe an external program."""

import os
import re
import secrets
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mpiga import options
from mpiga.errors import BadInput
from mpiga.fitness.command import Command
from mpiga.fitness.goal import PLAIN, Goal
from mpiga.fitness.outputs import Output
from mpiga.genomes.genome import Genome
from mpiga.usercode.library import Library

KEPT, SCRATCH = "calls", "scratch"  # in the run's folder

# `./name` or `../name` at the start of a word, bare or in quotes, and what stands before it.
_BESIDE = re.compile(
    r"""(^|[\s;&|(`]+|>\s*)(?:(["'])(\.\.?/.+?)\2|(\.\.?/(?:\\ |[^\s;&|()<>`])+))"""
)
_AT_HERE = re.compile(r"""\{\{\s*here\s*\}\}["']?/([^\s;&|()<>`"'{]+)""")
_SCRIPTS = (".py", ".sh", ".jl", ".r", ".m", ".pl", ".rb", ".js", ".jar")
_SYSTEM = ("/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/")  # these differ from machine to machine
_LAUNCHERS = re.compile(r"python[\d.]*|mpirun|mpiexec|srun|(ba|z)?sh|env|time")


@dataclass(kw_only=True)
class CommandTable:
    command: str | list[str] | None = None
    templates: dict[str, str] | None = None
    link: str | list[str] | None = None
    copy: str | list[str] | None = None
    outputs: dict[str, Any] | None = None
    fail_if: str | list[str] | None = None
    keep: str = "best"
    scratch: str | None = None


def read_command(
    table: CommandTable,
    genome: Genome,
    goal: Goal,
    names: dict[str, Any],
    seed: int,
    files: Path,
    library: Library,
) -> Command:
    if not "".join(table.command or "").strip():
        raise BadInput("fitness.command is empty.")
    for name in genome.parts.keys() & names.keys():
        raise BadInput(f"genome.genes.{name} has a name that templates already use. Rename it.")
    if "" in options.listed(table.fail_if):
        raise BadInput("fitness.fail_if is empty, so every call would fail.")
    links = _inputs(table.link, "fitness.link", files, library)
    copies = _inputs(table.copy, "fitness.copy", files, library)
    for target in links:
        for other in (links | copies).keys() - {target} | copies.keys() & {target}:
            if Path(other).is_relative_to(target) or Path(target).is_relative_to(other):
                raise BadInput(f"fitness.link names {target}, which overlaps {other}.")
    templates = {}
    for target, name in (table.templates or {}).items():
        _check_inside(target, f"fitness.templates.{target}", links)
        path = library.path(name, "fitness.templates")
        if not path.is_file():
            raise BadInput(f"fitness.templates names {name}, which is not a file.")
        library.watch(name, path)
        templates[os.path.normpath(target)] = (
            name,
            path.read_bytes().decode(errors="surrogateescape"),
        )
    outputs = _outputs(table.outputs, goal, links)
    inside = [*links, *copies, *templates, *(output.file or "" for output in outputs.values())]
    scratch = f"{table.scratch}/mpiga-" if table.scratch else f"{files / SCRATCH}/"
    command = Command(
        genome,
        goal,
        vectorized=False,
        command=_located(table.command or "", inside, library),
        templates=templates,
        links=links,
        copies=copies,
        outputs=outputs,
        fail_if=options.listed(table.fail_if),
        keep=options.choose(table.keep, ("best", "all", "none"), "fitness.keep"),
        names=names,
        seed=seed,
        scratch=scratch + secrets.token_hex(4),  # a dead job's programs may still be writing
        files=files,
        kept=files / KEPT,
    )
    command.load()  # finds the mistakes in templates
    return command


def _inputs(names: Any, where: str, files: Path, library: Library) -> dict[str, Path]:
    """Each input by its place in a call's folder: the same path, or for an outside one its name."""
    inputs: dict[str, Path] = {}
    for name in options.listed(names):
        path = library.path(name, where)
        if files.is_relative_to(path):
            raise BadInput(f"{where} names {name}, which holds the run itself. Name what is in it.")
        beside = path.is_relative_to(library.folder)
        target = str(path.relative_to(library.folder)) if beside else path.name
        if inputs.setdefault(target, path) != path:
            raise BadInput(f"{where} names two inputs that are both called {target}.")
        library.watch_script(target, path)
    return inputs


def _check_inside(target: str, where: str, links: dict[str, Path]) -> None:
    """Calls run side by side, so what they write must lie in their own folders."""
    path = Path(os.path.normpath(target))
    if path.is_absolute() or path.parts[:1] in ((), ("..",)):
        raise BadInput(f"{where} is {target!r}, but must be a file inside the call's folder.")
    for link in links:
        if path.is_relative_to(link):
            raise BadInput(f"{where} lies in {link}, which all calls share. Use copy, not link.")


def _outputs(table: dict[str, Any] | None, goal: Goal, links: dict[str, Path]) -> dict[str, Output]:
    outputs = {}
    for name, entry in (table or {}).items():
        where = f"fitness.outputs.{name}"
        output = outputs[name] = Output(**options.read(options.declared(Output), entry, where))
        ways = [way for way in (output.after, output.pattern, output.key) if way is not None]
        if len(ways) > 1 or "" in ways:
            raise BadInput(f"{where} takes one of after, pattern or key, with some text.")
        if output.file is not None:
            _check_inside(output.file, f"{where}.file", links)
        try:
            re.compile((output.pattern or "").encode())
        except re.error as error:
            raise BadInput(f"{where}.pattern is not a regular expression: {error}.") from None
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
        runs = path.is_file() and (os.access(path, os.X_OK) or path.suffix.lower() in _SCRIPTS)
        if runs:
            library.watch_program(os.path.normpath(name), path)
        return runs

    def rewrite(match: re.Match[str]) -> str:
        before, quote, name = match[1], match[2] or "", match[3] or match[4]
        if ">" in before or not beside(name.replace("\\ ", " "), first=match.start() == 0):
            return match[0]
        return f"{before}{quote}{{{{ here }}}}/{name}{quote}"

    words = re.split(r"""[\s;&|()<>`"']+""", command) if isinstance(command, str) else command
    for name in _AT_HERE.findall(command if isinstance(command, str) else " ".join(command)):
        beside(name, first=False)
    for word in words:
        word = os.path.expanduser(os.path.expandvars(word))
        relative = word.startswith(".") or ("/" in word and not word.startswith("/"))
        found = None if relative else shutil.which(word)
        found = found or (word if word.startswith("/") and word.endswith(_SCRIPTS) else None)
        ours = found and not found.startswith(_SYSTEM) and not _LAUNCHERS.fullmatch(Path(word).name)
        if found and ours and found != sys.executable and os.path.isfile(found):
            library.watch_program(Path(word).name, Path(found))
    if isinstance(command, str):
        return _BESIDE.sub(rewrite, command.strip())
    return [
        f"{{{{ here }}}}/{word}" if word.startswith(("./", "../")) and beside(word, not n) else word
        for n, word in enumerate(command)
    ]
