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
_QUOTED = re.compile(r"(>?)\s*(\1?\"[^\"\n]* [^\"\n]*\"|'[^'\n]* [^'\n]*')".replace(r"\1", _BASE))


class Mentions:
    """Collects `files`, each with the role that the words suggest."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder  # the run file's
        self.files: dict[Path, Role] = {}

    def in_command(
        self, text: str, names: Mapping[str, Any] = {}, runs_in: Path | None = None
    ) -> None:
        """A command line, in which `names` have these values in every call.

        Bare names in it are files only if it `runs_in` a folder of the user's.
        """
        for word, written in _words(_filled(text, names)):
            if not written:
                self._program(word)
            bases = [runs_in] if runs_in else [self._folder] * _is_anchored(word)
            self._word(word, bases, "output" if written else "data")

    def in_deck(self, text: str, names: Mapping[str, Any]) -> None:
        """An input deck, which may include other files by their paths."""
        text = _filled(text, names)
        if text.startswith("#!"):
            self.in_command(text)
        for line in text.splitlines():
            for word, _ in _words(line) if "/" in line else ():
                self._word(word, [self._folder] * _is_anchored(word), "data")

    def in_texts(self, texts: Iterable[str], folder: Path, traced: bool = False) -> None:
        """The texts in some Python. If it is `traced`, the programs that it starts will be seen."""
        found = Mentions(self._folder) if traced else self
        for text in texts:
            for word in {text, *text.split()} if len(text) < 300 else ():
                found._program(word)
                found._word(word, [folder, self._folder], "nearby")
        for path in found.files if traced else ():
            self.add(path, "nearby")

    def add(self, path: Path, role: Role) -> None:
        """Note a file and, if it is a script, what it names."""
        known = self.files.get(path)
        if known not in ("code", "output") and (role != "nearby" or not known):
            self.files[path] = role
            if role == "code":
                self._in_script(path)

    def _in_script(self, path: Path) -> None:
        start = beginning(path, _LONGEST_SCRIPT)
        first_line = start.partition(b"\n")[0]
        if path.suffix == ".py" or re.match(rb"#!.*python", first_line):
            with contextlib.suppress(BadInput, OSError):  # it may be meant for another Python
                found = sources.collect(path.stem, path, path.parent)
                self.files.update({module: "code" for module, _ in found.modules.values()})
                self.in_texts(found.texts, path.parent)
        elif is_program(path) and b"\0" not in start:
            for word, written in _words(re.sub(r"(?m)^\s*#.*", "", os.fsdecode(start))):
                if not written:
                    self._program(word)
                role: Role = "output" if written else "data" if _is_anchored(word) else "nearby"
                if _is_anchored(word) or not written:
                    self._word(word, [path.parent, self._folder], role)

    def _program(self, word: str) -> None:
        """Those of the system differ from machine to machine, mostly to no effect."""
        name = os.path.basename(word)
        bare = re.fullmatch(r"[A-Za-z_][\w.+-]*", word)
        if (bare or word.startswith("/")) and not _LAUNCHERS.fullmatch(name):
            with contextlib.suppress(ValueError):  # a text that no name can be
                if found := shutil.which(word):
                    path = Path(os.path.abspath(found))
                    self.add(path, "nearby" if found.startswith(_SYSTEM) else "code")

    def _word(self, word: str, bases: list[Path], role: Role) -> None:
        for base in bases:
            name = word.replace(_BASE, ".", 1) if word.startswith(_BASE) else word
            for path in _existing(Path(os.path.abspath(base / name)), role == "output"):
                if not is_users(str(path)) or _LAUNCHERS.fullmatch(path.name):
                    continue
                if not os.path.isdir(path):
                    self.add(path, "code" if role != "output" and is_program(path) else role)
                elif "/" in word and role != "output" and self._may_hold_inputs(path):
                    for file in itertools.islice(possible_inputs(path), _MOST_FILES):
                        self.add(file, role if word.startswith(_BASE) else "nearby")

    def _may_hold_inputs(self, folder: Path) -> bool:
        """Not so one above the run, or one such as /tmp, which hold everything else as well."""
        shared = folder.stat().st_mode & stat.S_IWOTH and not folder.is_relative_to(self._folder)
        return not (shared or self._folder.is_relative_to(folder))


def overwritten_by(code: str) -> list[str]:
    """The names that shell code seems to replace with `>`."""
    words = _words(re.sub(r">>|\btee -a", " ", code))
    return [word for word, written in words if written and word and not {"*", _BASE} & set(word)]


def shell_code(command: str, folder: Path) -> list[str]:
    """The text of each shell script in this folder that a command names."""
    paths = [folder / word for word, _ in _words(command)]
    starts = [beginning(path, _LONGEST_SCRIPT) if is_program(path) else b"" for path in paths]
    scripts = zip(paths, starts, strict=True)
    return [
        os.fsdecode(start)
        for path, start in scripts
        if path.suffix == ".sh" or re.match(rb"#!.*sh\b", start)
    ]


def is_program(path: Path) -> bool:
    return path.suffix.lower() in SCRIPTS or beginning(path, 4).startswith((b"#!", b"\x7fELF"))


def _filled(text: str, names: Mapping[str, Any]) -> str:
    for name, value in names.items():
        if isinstance(value, str):
            around = re.split(r"\{\{\s*" + re.escape(name) + r"\s*\}\}", text)
            text = value.replace(" ", "\\ ").join(around)
    return text


def _words(text: str) -> Iterator[tuple[str, bool]]:
    """Each word that may be a path, and whether output is sent to it. What varies in it is `*`."""
    text = _HERE.sub(_BASE, os.path.expandvars(text))
    text = _COMPUTED_PART.sub("*", _COMPUTED_FOLDER.sub(_BASE, text))
    for sent, word in dict.fromkeys([*_WORD.findall(text), *_QUOTED.findall(text)]):
        word = re.sub("[\"'\0]", "", word).replace("\\ ", " ")
        yield os.path.expanduser(word), bool(sent)


def _is_anchored(word: str) -> bool:
    """Whether it names the same file wherever the command runs."""
    return word.startswith((_BASE, "/"))


def _existing(path: Path, even_if_not: bool) -> list[Path]:
    """The file, or those that match it. A wildcard needs some letters beside it."""
    if "*" not in str(path):
        return [path] if even_if_not or os.path.exists(path) else []
    fixed = next(parent for parent in path.parents if "*" not in str(parent))
    pattern = re.sub(r"\*+", "*", str(path.relative_to(fixed)))
    if fixed == fixed.parent or not (os.path.isdir(fixed) and pattern.strip("*/")):
        return [fixed] if os.path.isdir(fixed) else []
    return sorted(itertools.islice(fixed.glob(pattern), _MOST_FILES))
