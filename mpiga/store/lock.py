"""One job at a time on a run, and what that job is doing.

The lock is `flock`, which dies with its job. Cluster file systems may lack it, or honour it on
one node only, so the job also rewrites a status file every few seconds: a pulse that others see.
"""

import contextlib
import fcntl
import os
import secrets
import socket
import threading
import time
from typing import IO

import msgspec
from msgspec.structs import replace

from mpiga.disk import remove_tree
from mpiga.errors import BadInput, Interrupted, Locked, RunFailed, writing_to
from mpiga.fitness.read_folders import SCRATCH
from mpiga.store.paths import RunPaths
from mpiga.store.state import JobStatus, SlowCall

PULSE = 2.0  # seconds
_LINGER = 4.0  # ranks can outlive their killed launcher for a moment
_SURELY_DEAD = 300.0  # without a pulse, whatever the two nodes' clocks say


def read_status(paths: RunPaths) -> JobStatus:
    with contextlib.suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(paths.status.read_bytes(), type=JobStatus)
    return JobStatus()


def _flock(file: IO[bytes], kind: int) -> bool | None:
    """Whether we got the lock, or None where the file system has no locks."""
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError, PermissionError:
        return False
    except OSError:
        return None
    return True


def _may_live(status: JobStatus, flock_works: bool, silence: float) -> bool:
    """Whether the status names a running job that the lock cannot speak for."""
    vouched = flock_works and status.host == socket.gethostname()
    return status.state == "running" and not vouched and time.time() - status.at < silence


def is_running(paths: RunPaths) -> bool:
    try:
        with paths.lock.open("rb") as file:
            free = _flock(file, fcntl.LOCK_SH)
    except OSError:
        return False
    return free is False or _may_live(read_status(paths), bool(free), 10 * PULSE)


class Lock:
    """Holds a run for one job. It makes the run's folder, and removes it if that stays empty."""

    def __init__(self, paths: RunPaths) -> None:
        self.paths = paths
        self._ended = threading.Event()
        self._lost = False
        self._begun = self._finished = False  # the run, in this job
        with writing_to(paths.folder):
            self._file = self._acquire()
        self._earlier = read_status(paths)
        names = secrets.token_hex(8), socket.gethostname(), os.getpid()
        self._status = JobStatus("running", *names, elapsed=self._earlier.elapsed)
        self._write()
        self._pulse = threading.Thread(target=self._beat, daemon=True)
        self._pulse.start()

    def _acquire(self) -> IO[bytes]:
        deadline = time.monotonic() + _LINGER
        while time.monotonic() < deadline:
            self.paths.folder.mkdir(parents=True, exist_ok=True)
            with contextlib.ExitStack() as failing, contextlib.suppress(FileNotFoundError):
                file = failing.enter_context(self.paths.lock.open("ab"))
                got = _flock(file, fcntl.LOCK_EX)
                # The job before us may have removed the file that we have just locked.
                if got is not False and os.path.samestat(
                    os.fstat(file.fileno()), self.paths.lock.stat()
                ):
                    if self._has_pulse(bool(got)):
                        break
                    failing.pop_all()
                    return file
            time.sleep(0.05)
        other = read_status(self.paths)
        who = f" (process {other.process} on {other.host})" if other.host else ""
        raise Locked(f"another job is already running {self.paths.head}{who}.")

    def _has_pulse(self, flock_works: bool) -> bool:
        before = read_status(self.paths)
        deadline = time.monotonic() + 4 * PULSE
        while _may_live(before, flock_works, _SURELY_DEAD) and time.monotonic() < deadline:
            time.sleep(PULSE / 8)
            if (now := read_status(self.paths)) != before:
                return now.state == "running"
        return False

    def _beat(self) -> None:
        while not self._ended.wait(PULSE):
            self._lost = read_status(self.paths).job not in ("", self._status.job)
            if self._lost:
                return
            self._write()

    def _write(self) -> None:
        temporary = self.paths.status.with_suffix(".new")
        with contextlib.suppress(OSError):  # a full disk is reported by the writes that matter
            temporary.write_bytes(msgspec.json.encode(replace(self._status, at=time.time())))
            temporary.replace(self.paths.status)

    @property
    def elapsed(self) -> float:
        """The run's time so far, as the latest job has told it."""
        return self._status.elapsed

    def begin(self, elapsed: float) -> None:
        """From now on, leave word of how this job ends."""
        self._begun = True
        self._status = replace(self._status, elapsed=elapsed)

    def note_progress(self, elapsed: float, calls: int, slow: list[SlowCall]) -> None:
        """Let the next pulse say how far the run is."""
        self._status = replace(self._status, elapsed=elapsed, calls=calls, slow=slow)

    def finish(self) -> None:
        """Remove what a finished run no longer needs. The lock's own files go as it is released."""
        for path in self.paths.checkpoint_files():
            path.unlink()
        for folder in (self.paths.folder / SCRATCH, self.paths.jobs):
            remove_tree(folder)
        self._finished = True

    def check(self) -> None:
        if self._lost:
            raise RunFailed(f"another job has taken over {self.paths.head}.")

    def __enter__(self) -> Lock:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        """Leave word of how the job ended or, if it never began, the word that we found."""
        self._ended.set()
        self._pulse.join()
        status = self._earlier
        if self._begun:
            state = "failed" if error and not isinstance(error, Interrupted) else "interrupted"
            message = str(error) if isinstance(error, RunFailed | BadInput) else ""
            message = message.encode(errors="replace").decode()  # a file's name may be no text
            status = replace(self._status, state=state, message=message)
        if not self._lost:
            self._status = status
            if status.state in ("interrupted", "failed") and not self._finished:
                self._write()
            else:
                self.paths.status.unlink(missing_ok=True)
                self.paths.lock.unlink(missing_ok=True)
        _flock(self._file, fcntl.LOCK_UN)  # closing is not enough while a fork of ours lives
        self._file.close()
        with contextlib.suppress(OSError):
            self.paths.folder.rmdir()
