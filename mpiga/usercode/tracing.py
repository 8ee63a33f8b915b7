"""See which files the user's Python reads and writes, through Python's audit hooks."""

import os
import shlex
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, NamedTuple

from mpiga.usercode.files import Role, Stamp, digest, is_users, stamp
from mpiga.usercode.mentions import Mentions, shell_code
from mpiga.usercode.scratch import CallFiles, ScratchFiles

# "unseen": a program may have written it in a working folder that other calls share.
Opened = Literal["to read", "to update", "unseen"]


class Use(NamedTuple):
    """The first time that a process has used a file in this way."""

    path: str
    role: Role
    stamp: Stamp | None  # at that moment
    opened: Opened | None = None  # or else it is only named in a command


class Tracer:
    """Notes file uses inside `with tracer:`. A process has one, as a hook cannot be removed."""

    def __init__(self) -> None:
        self._listening = self._hooked = False
        self._thread = threading.local()
        self._handlers: dict[str, Callable[..., None]] = {
            "open": self._open,
            "os.rename": self._rename,
            "os.remove": self._remove,
            "os.listdir": self._list,
            "os.scandir": self._list,
            "import": lambda module, file, *_: self._load(file),  # only a compiled one has a file
            "ctypes.dlopen": self._load,
            "sqlite3.connect": self._update,
            "os.system": lambda command: self._start(None, [command], None),
            "os.posix_spawn": lambda program, words, _: self._start(program, words, None),
            "subprocess.Popen": lambda program, words, cwd, _: self._start(program, words, cwd),
            "tempfile.mkstemp": self._temporary,
            "tempfile.mkdtemp": self._temporary,
        }
        self.reset()

    def reset(self) -> None:
        """Forget an earlier job."""
        self.uses: list[Use] = []
        self._noted: set[tuple[str, Role, Opened | None]] = set()
        self._appended: set[str] = set()
        self._written: set[str] = set()
        self._mentions = Mentions(Path("/"))
        self._call_has_files = True
        self.begin_call()

    def begin_call(self, folder: Path | None = None, has_solver: bool = False) -> None:
        """Start to follow a call, which has this `folder` to itself."""
        self._private: tuple[str, ...] = (str(folder),) if folder else ()
        if has_solver or self._call_has_files:  # a trivial call should cost next to nothing
            self._call = CallFiles(has_solver)
            self._call_has_files = has_solver
            self._newly_for_update: dict[str, Stamp | None] = {}  # as they were when opened

    def end_call(self) -> ScratchFiles:
        """Give the shared files through which the call has passed data, to itself or a program."""
        if not self._call_has_files:
            return {}
        for path, before in self._newly_for_update.items():
            if stamp(path) != before:
                self._note(path, "output")
        for path in filter(self._shared_path, self._call.changed_unseen()):
            write_was_seen = path in self._written or path in self._appended
            if not write_was_seen and (path, "output", None) not in self._noted:
                self._note(path, "nearby", "unseen")
        files = self._call.scratch()
        scratch = {path: content for path, content in files.items() if self._shared_path(path)}
        self.begin_call()
        return scratch

    def __enter__(self) -> None:
        if not self._hooked:
            sys.addaudithook(self._hear)
            self._hooked = True
        self._listening = True

    def __exit__(self, *error: object) -> None:
        self._listening = False

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if self._listening and event in self._handlers and not vars(self._thread).get("busy"):
            self._call_has_files = True
            self._thread.busy = True  # the handler opens files too
            try:
                self._handlers[event](*arguments)
            except OSError, ValueError:  # a bad path: let the user's own call report it
                pass
            finally:
                self._thread.busy = False

    def _shared_path(self, file: Any) -> str | None:
        """The absolute path, if it is the user's and other calls could reach it."""
        if not isinstance(file, str | bytes | os.PathLike):
            return None
        path = os.path.abspath(os.fsdecode(file))
        return path if is_users(path) and not path.startswith(self._private) else None

    def _note(self, path: str, role: Role, opened: Opened | None = None) -> None:
        if (path, role, opened) not in self._noted and (os.path.isfile(path) or role == "nearby"):
            self._noted.add((path, role, opened))
            self.uses.append(Use(path, role, stamp(path), opened))

    def _open(self, file: Any, mode: str | None, flags: int) -> None:
        if not (path := self._shared_path(file)):
            return
        if flags & os.O_APPEND:
            self._appended.add(path)
            self._note(path, "output")
        elif flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
            self._overwrite(path)
        elif path in self._appended or self._call.reads_back(path):
            self._note(path, "output")
        elif flags & os.O_RDWR:
            self._call.updates(path)
            self._update(path)
        elif path not in self._written:
            self._note(path, "code" if path.endswith(".py") else "data", "to read")

    def _update(self, file: Any) -> None:
        """Note a file opened for update. It is an output if the first such call changes it."""
        if (path := self._shared_path(file)) and (path, "data", "to update") not in self._noted:
            self._newly_for_update[path] = stamp(path)
            self._note(path, "data", "to update")

    def _list(self, folder: Any) -> None:
        """Note a folder that the user's code lists, since a new file there may be a new input."""
        importing = "importlib" in sys._getframe(2).f_code.co_filename
        path = self._shared_path(folder or ".")
        if path and not importing and is_users(f"{path}/"):
            self._note(path, "nearby", "to read")

    def _overwrite(self, path: str, content: str = "") -> None:
        self._note(path, "output")
        self._written.add(path)
        self._call.overwrites(path, content)

    def _rename(self, source: Any, target: Any, source_folder: int, target_folder: int) -> None:
        """Note the target with a hash, as calls that fill a cache may all write the same."""
        if source_folder == target_folder == -1 and (path := self._shared_path(target)):
            content = digest(Path(os.fsdecode(source))) if os.path.isfile(source) else ""
            self._overwrite(path, content)

    def _remove(self, file: Any, folder: int) -> None:
        if folder == -1 and (path := self._shared_path(file)):
            self._note(path, "output")

    def _temporary(self, path: Any) -> None:
        self._private += (os.path.abspath(os.fsdecode(path)),)

    def _load(self, file: Any) -> None:
        if path := self._shared_path(file):
            self._note(path, "code")

    def _start(self, program: Any, words: Any, cwd: Any) -> None:
        """Note a program that the call starts, and the files that its words name."""
        folder = Path(os.path.abspath(os.fsdecode(cwd or ".")))
        listed = [words] if isinstance(words, str | bytes | os.PathLike) else words
        texts = [os.fsdecode(word) for word in listed]
        for_shell = program is None or "-c" in texts[:2]
        command = texts[-1] if for_shell else shlex.join(texts)
        scripts = list(shell_code(command, folder))
        self._call.starts_program(folder, [command, *scripts] if for_shell else scripts)
        known = len(self._mentions.files)
        self._mentions.in_command(command, runs_in=folder)
        for file, role in list(self._mentions.files.items())[known:]:
            if not str(file).startswith(self._private) and str(file) not in self._written:
                self._note(str(file), "data" if role == "code" else role)  # a call may build it


TRACER = Tracer()
