"""The errors that users see, each with its exit status."""

import errno
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

DISK_FULL = (errno.ENOSPC, errno.EDQUOT)


class MpigaError(Exception):
    """An error whose message is complete without a traceback."""

    status = 1


class RunFailed(MpigaError):
    """The run cannot go on until something is mended."""


class BadInput(MpigaError):
    """The run file, the command line or a file that they name is wrong."""

    status = 2


class Locked(BadInput):
    """Another job has the run."""


class Edited(BadInput):
    """The saved run cannot go on as it is. With `scores_only`, --keep-scores would let it."""

    def __init__(self, message: str, scores_only: bool = False) -> None:
        super().__init__(message)
        self.scores_only = scores_only


class Interrupted(MpigaError):
    """The job stopped early with everything saved."""

    status = 75


def suggestion(word: str, known: Iterable[str]) -> str:
    """Name the known word nearest to `word`, or all of them if none is near."""
    import difflib  # here, as every process of a job pays for this file's imports

    names = sorted(known)
    if near := difflib.get_close_matches(word.lower(), names, n=1):
        return f"Did you mean {near[0]}?"
    return f"Choose from: {', '.join(names)}." if names else "It has no options."


def user_traceback(error: BaseException) -> str:
    """Format a fault in the user's code, without the frames of ours that led to it."""
    import traceback

    library = Path(traceback.__file__).parent
    ours = (f"{Path(__file__).parent}/", "<frozen", f"{library}/importlib/", f"{library}/ast.py")
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(ours):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames)).rstrip()


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Explain any write in this block that the file system refuses."""
    try:
        yield
    except OSError as error:
        raise cannot_write(path, error) from None


def cannot_write(path: Path, error: OSError) -> RunFailed:
    """Explain a write that the file system refused."""
    if error.errno not in DISK_FULL:
        return RunFailed(f"cannot write {path}: {error.strerror or error}")
    return RunFailed(
        f"the disk that holds {path} is full ({error.strerror}). What was saved is whole: "
        "free some space, then start the same command again."
    )
