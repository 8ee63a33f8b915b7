"""Every message between rank 0, the workers, their keepers and the keepers' children.

An `MpigaError` is a message too, as is each `Outcome` that a child sends to its keeper.
"""

import pickle
from typing import TYPE_CHECKING, NamedTuple

from mpiga.errors import MpigaError
from mpiga.execution.placement import CoreShare

if TYPE_CHECKING:
    from mpiga.execution.report import Report
    from mpiga.fitness.calls import Fitness, Task


class Sealed[T]:
    """A value that stays pickled on its way, so that a worker can pass it on without NumPy."""

    def __init__(self, content: T) -> None:
        self._content = content
        self._pickled = b""

    def __getstate__(self) -> bytes:
        return self._pickled or pickle.dumps(self._content)

    def __setstate__(self, pickled: bytes) -> None:
        self._pickled = pickled

    def open(self) -> T:
        return pickle.loads(self._pickled) if self._pickled else self._content


class Setup(NamedTuple):
    """Load these fitnesses. The reply is `Loaded`."""

    rank: int
    fitnesses: Sealed[list[Fitness]]
    keepers_copy: bytes  # of the fitnesses, pickled without the user's objects
    in_rank: bool
    cores: CoreShare


class Start(NamedTuple):
    """Make this task's calls. The reply is `Finished`."""

    task: Sealed[Task]


class Cancel:
    """End the task now, if there is one. It is reported as usual."""


class Quit:
    """End the task, and then the processes that make calls. The last reply is `Stopped`."""


class Loaded(NamedTuple):
    seconds: float  # that it would take to load again


class Finished(NamedTuple):
    report: Sealed[Report]


class Stopped:
    """The rank makes no more calls."""


class Dismissal(NamedTuple):
    """Rank 0's last message to a worker: how the job ended."""

    output: str
    error: MpigaError | None


class Crashed:
    """From a keeper: its child has died in a call. The rank answers `Blame` or `Cancel`."""


class Blame:
    """No signal is ending the job, so the crash counts against the design."""


class Done(NamedTuple):
    """From a child: it has got to the end of loading, or of a task."""

    error: MpigaError | None


Order = Start | Cancel | Quit
Reply = Loaded | Finished | Stopped | MpigaError
