"""The ranks of this job, and messages between them. Nothing else knows MPI."""

import os
import sys
import warnings
from typing import Any

from mpiga.errors import BadInput
from mpiga.execution.placement import locate_rank
from mpiga.launcher import launched, launcher_size


def pause(waited: float, longest: float) -> float:
    """How long to sleep before looking for a message again. A blocking receive would spin."""
    return min(max(waited / 8, 2e-5), longest)


class World:
    """This rank's link to the others. Without a launcher it is alone, and MPI is not loaded."""

    def __init__(self) -> None:
        self.rank = 0
        self.size = 1
        self._stuck = False
        self._sending: list[Any] = []
        location = locate_rank(launched())
        self.locations = [location]  # of all ranks, on rank 0
        if (launched() and launcher_size() != 1) or "mpi4py.MPI" in sys.modules:
            self._connect()
        if self.size > 1:
            self.locations = self._comm.gather(location) or []

    def _connect(self) -> None:
        try:
            import mpi4py

            if "mpi4py.MPI" not in sys.modules:  # start MPI only once we know whose it is
                mpi4py.rc(initialize=False, finalize=True)
            with warnings.catch_warnings(action="ignore"):  # of a mismatch, on every rank
                from mpi4py import MPI
        except (ImportError, RuntimeError) as error:
            raise BadInput(
                f"mpi4py cannot load an MPI library ({str(error).splitlines()[0]}). Load the "
                "cluster's MPI module, or see the README on installing."
            ) from None
        self._mpi = MPI
        library = MPI.get_vendor()[0]
        announced = launcher_size()
        mismatch = BadInput(
            f"the launcher started {announced} ranks, but each is alone: it does not belong to "
            f"{library}, which mpi4py loaded. Use that library's own mpirun, or srun --mpi=pmix."
        )
        if not MPI.Is_initialized():
            if library == "MPICH" and "OMPI_COMM_WORLD_SIZE" in os.environ:  # it would abort
                raise mismatch
            MPI.Init_thread()
        self.rank, self.size = MPI.COMM_WORLD.rank, MPI.COMM_WORLD.size
        if self.size > 1:
            self._comm = MPI.COMM_WORLD.Dup()  # the user's script may have messages of its own
        elif announced and announced > 1:
            raise mismatch

    def send(self, rank: int, message: Any) -> None:
        """Send without waiting. A long message moves on in `receive` or in `flush`."""
        self._sending.append(self._comm.isend(message, rank))

    def receive(self) -> tuple[int, Any] | None:
        """The sender and content of a message, if one has arrived."""
        if self.size == 1:
            return None
        self._sending = [request for request in self._sending if not request.Test()]
        status = self._mpi.Status()
        for _ in range(2):  # the first probe may only make progress
            if message := self._comm.improbe(status=status):
                return status.source, message.recv()
        return None

    def flush(self) -> None:
        """Wait until all that was sent has left, unless a rank may never take it."""
        while self._sending and not self._stuck:
            self._sending.pop().Wait()

    def give_up_waiting(self) -> None:
        """Note that some rank is stuck in a call that cannot be killed."""
        self._stuck = True

    def abort_if_stuck(self, status: int) -> None:
        if self._stuck:
            self.abort(status)

    def abort(self, status: int) -> None:
        """End every rank, whatever it is doing."""
        sys.stdout.flush()
        sys.stderr.flush()
        self._comm.Abort(status)
