"""Find the files that a command line names, and those that its scripts name in turn.

What a program opens cannot be seen from outside, so its words are the best evidence that there is.
"""

import contextlib
import itertools
import os
import re
import shutil
import stat
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from mpiga.errors import BadInput
from mpiga.usercode import sources
from mpiga.usercode.files import Role, beginning, is_users, possible_inputs

SCRIPTS = (".py", ".sh", ".jl", ".r", ".m", ".pl", ".rb", ".js", ".jar", ".awk", ".tcl")
_LONGEST_SCRIPT = 100_000  # bytes that are searched
_MOST_FILES = 1000  # for one folder or wildcard
_SYSTEM = ("/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/")
_LAUNCHERS = re.compile(r"python[\d.]*|mpirun|mpiexec|srun|(ba|z)?sh|env|time")

_BASE = "\1"  # stands for the run file's folder, or for a script's own
_HERE = re.compile(r"\{\{-?\s*here\s*-?\}\}")
_COMPUTED = r"\$\((?:[^()]|\([^()]*\))*\)|`[^`]*`|\$\{[^}]*\}|\$\w+"
_COMPUTED_FOLDER = re.compile(rf"(?:{_COMPUTED})(?=[\"']?/)")
_COMPUTED_PART = re.compile(r"\{\{.*?\}\}|\$\{\w+\}|\$\w+")
_WORD = re.compile(r"\s*(>|\btee(?: -a)? )?\s*((?:\\ |[^\s;&|()<>`=,:])+)")
_QUOTED = re.compile(rf"(>?)\s*({_BASE}?\"[^\"\n]* [^\"\n]*\"|'[^'\n]* [^'\n]*')")


class Mentions:
    """Collects `files`, each with the role that the words suggest."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder  # the run file's
        self.files: dict[Path, Role] = {}

    def in_command(
        self, text: str, names: Mapping[str, Any] = {}, runs_in: Path | None = None
    ) -> None:
        """Add what a command line names, given the `names` that have one value in every call.

        Bare names in it are files only if it `runs_in` a folder of the user's.
        """
        for word, written in _words(_with_values(text, names)):
            if not written:
                self._add_program(word)
            if runs_in or _is_anchored(word):
                self._add_files(word, [runs_in or self._folder], "output" if written else "data")

    def in_deck(self, text: str, names: Mapping[str, Any]) -> None:
        """Add the files that an input deck includes by their paths."""
        text = _with_values(text, names)
        if text.startswith("#!"):
            self.in_command(text)
        lines = (line for line in text.splitlines() if "/" in line)
        for word, _ in itertools.chain.from_iterable(map(_words, lines)):
            if _is_anchored(word):
                self._add_files(word, [self._folder], "data")

    def in_texts(self, texts: Iterable[str], folder: Path) -> None:
        """Add what the short strings of some Python name."""
        for text in texts:
            if len(text) < 300:
                for word in {text, *text.split()}:
                    self._add_program(word)
                    self._add_files(word, [folder, self._folder], "nearby")

    def in_traced_texts(self, texts: Iterable[str], folder: Path) -> None:
        """Add the same, but all as nearby: tracing will show which programs are really started."""
        mentions = Mentions(self._folder)
        mentions.in_texts(texts, folder)
        for path in mentions.files:
            self.add(path, "nearby")

    def add(self, path: Path, role: Role) -> None:
        """Note a file, unless it has a surer role already. If it is a script, add what it names."""
        known = self.files.get(path)
        if not known or (known in ("data", "nearby") and role != "nearby"):
            self.files[path] = role
            if role == "code":
                self._in_script(path)

    def _in_script(self, path: Path) -> None:
        start = beginning(path, _LONGEST_SCRIPT)
        if path.suffix == ".py" or re.match(rb"#!.*python", start):
            with contextlib.suppress(BadInput, OSError):  # it may be meant for another Python
                contents = sources.collect(path.stem, path, path.parent)
                self.files.update({file: "code" for file, _ in contents.modules.values()})
                self.in_texts(contents.texts, path.parent)
        elif is_program(path) and b"\0" not in start:
            bases = [path.parent, self._folder]
            for word, written in _words(re.sub(r"(?m)^\s*#.*", "", os.fsdecode(start))):
                if not written:
                    self._add_program(word)
                    self._add_files(word, bases, "data" if _is_anchored(word) else "nearby")
                elif _is_anchored(word):
                    self._add_files(word, bases, "output")

    def _add_program(self, word: str) -> None:
        """Add the program that a word starts. One of the system's may differ to no effect."""
        is_bare = re.fullmatch(r"[A-Za-z_][\w.+-]*", word)
        if (is_bare or word.startswith("/")) and not _LAUNCHERS.fullmatch(os.path.basename(word)):
            with contextlib.suppress(ValueError):  # a text that no name can be
                if program := shutil.which(word):
                    role: Role = "nearby" if program.startswith(_SYSTEM) else "code"
                    self.add(Path(os.path.abspath(program)), role)

    def _add_files(self, word: str, bases: list[Path], role: Role) -> None:
        """Add the files that a word names from any of these folders, or that lie under it."""
        name = word.replace(_BASE, ".", 1) if word.startswith(_BASE) else word
        for base in bases:
            for path in _matches(Path(os.path.abspath(base / name)), role == "output"):
                if not is_users(str(path)) or _LAUNCHERS.fullmatch(path.name):
                    continue
                if not os.path.isdir(path):
                    self.add(path, "code" if role != "output" and is_program(path) else role)
                elif "/" in word and role != "output" and not self._holds_everything(path):
                    for file in itertools.islice(possible_inputs(path), _MOST_FILES):
                        self.add(file, role if word.startswith(_BASE) else "nearby")

    def _holds_everything(self, folder: Path) -> bool:
        """Whether it is above the run, or is one such as /tmp, and so no folder of inputs."""
        shared = folder.stat().st_mode & stat.S_IWOTH and not folder.is_relative_to(self._folder)
        return bool(shared) or self._folder.is_relative_to(folder)


def overwritten_by(code: str) -> list[str]:
    """The names that shell code seems to replace with `>`."""
    words = _words(re.sub(r">>|\btee -a", " ", code))
    return [word for word, written in words if written and word and not {"*", _BASE} & set(word)]


def shell_code(command: str, folder: Path) -> Iterator[str]:
    """The text of each shell script in this folder that a command names."""
    for path in filter(is_program, (folder / word for word, _ in _words(command))):
        start = beginning(path, _LONGEST_SCRIPT)
        if path.suffix == ".sh" or re.match(rb"#!.*sh\b", start):
            yield os.fsdecode(start)


def is_program(path: Path) -> bool:
    return path.suffix.lower() in SCRIPTS or beginning(path, 4).startswith((b"#!", b"\x7fELF"))


def _with_values(text: str, names: Mapping[str, Any]) -> str:
    for name, value in names.items():
        if isinstance(value, str):
            around = re.split(r"\{\{\s*" + re.escape(name) + r"\s*\}\}", text)
            text = value.replace(" ", "\\ ").join(around)
    return text


def _words(text: str) -> Iterator[tuple[str, bool]]:
    """Each word that may be a path, and whether output is sent to it. What varies in it is `*`."""
    text = _HERE.sub(_BASE, os.path.expandvars(text))
    text = _COMPUTED_PART.sub("*", _COMPUTED_FOLDER.sub(_BASE, text))
    for redirection, word in dict.fromkeys([*_WORD.findall(text), *_QUOTED.findall(text)]):
        word = re.sub("[\"'\0]", "", word).replace("\\ ", " ")
        yield os.path.expanduser(word), bool(redirection)


def _is_anchored(word: str) -> bool:
    """Whether it names the same file wherever the command runs."""
    return word.startswith((_BASE, "/"))


def _matches(path: Path, may_be_missing: bool) -> list[Path]:
    """The files that a path names. A wildcard with no letters beside it names its folder."""
    if "*" not in str(path):
        return [path] if may_be_missing or os.path.exists(path) else []
    fixed = next(parent for parent in path.parents if "*" not in str(parent))
    pattern = re.sub(r"\*+", "*", str(path.relative_to(fixed)))
    if fixed == fixed.parent or not (os.path.isdir(fixed) and pattern.strip("*/")):
        return [fixed] if os.path.isdir(fixed) else []
    return sorted(itertools.islice(fixed.glob(pattern), _MOST_FILES))
