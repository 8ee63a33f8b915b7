"""The keeper: a small process between a rank and the child that makes its calls.

It forks a new child whenever the rank sends it a socket, which is far quicker than starting
Python again, and safe because the keeper has run neither MPI nor the user's code. When the child
dies, the rank asks, or the rank itself dies, it kills everything that the child started.
"""

import contextlib
import ctypes
import os
import pickle
import select
import signal
import socket
import sys
import time
from multiprocessing.connection import Connection

import psutil

from mpiga.errors import MpigaError
from mpiga.signals import JOB_SIGNALS

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36


def main(control_fd: int, cpus: list[int]) -> None:
    control = socket.socket(fileno=control_fd)
    alarm, bell = socket.socketpair()
    bell.setblocking(False)
    signal.set_wakeup_fd(bell.fileno(), warn_on_full_buffer=False)
    for number in (*JOB_SIGNALS, signal.SIGCHLD):
        signal.signal(number, lambda *_: None)
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)  # a program that detaches itself stays our descendant
    if cpus:
        os.sched_setaffinity(0, cpus)
    import mpiga.fitness.function  # noqa: F401 (NumPy, once for all children, on their cores)

    with contextlib.suppress(ConnectionError):
        while (message := socket.recv_fds(control, 1, 1))[0]:
            if not message[1]:
                continue  # a request to kill a child that has died meanwhile
            if not (child := os.fork()):
                break
            os.close(message[1][0])
            control.send(_watch(child, control, alarm).to_bytes(2, signed=True))
        else:
            return
        signal.set_wakeup_fd(-1)
        for inherited in (control, alarm, bell):
            inherited.close()
        _serve(message[1][0])


def _watch(child: int, control: socket.socket, alarm: socket.socket) -> int:
    """Wait for the child's death or a word from the rank, leave no process, and give the status."""
    status = None
    while status is None and control not in select.select([control, alarm], [], [])[0]:
        alarm.recv(4096)
        status = _reap().get(child)
    if status is None:
        os.kill(child, signal.SIGKILL)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    while _has_children():
        for process in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                process.kill()
        time.sleep(0.002)
        _reap()
    return status


def _reap() -> dict[int, int]:
    statuses = {}
    with contextlib.suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            statuses[ended[0]] = os.waitstatus_to_exitcode(ended[1])
    return statuses


def _has_children() -> bool:
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return False
    return True


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, ctypes.c_ulong(value), 0, 0, 0)


def _serve(descriptor: int) -> None:
    """The child: it answers with its loading time, then each job with outcomes and a None."""
    import numpy as np

    for number in (*JOB_SIGNALS, signal.SIGCHLD):
        signal.signal(number, signal.SIG_DFL)
    _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    os.set_inheritable(descriptor, False)
    np.random.seed()  # or every child of this keeper would draw the same numbers
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    rank = Connection(descriptor)

    pid = os.getpid()

    def send(message: object) -> None:
        if os.getpid() != pid:  # a fork of the user's, which has left the function
            os._exit(0)
        rank.send_bytes(pickle.dumps(message))

    with contextlib.suppress(EOFError, ConnectionError):
        try:
            fitnesses, began = rank.recv(), time.time()
            for fitness in fitnesses:
                fitness.load()
            send(time.time() - began)
            while True:
                task = rank.recv()
                for outcome in fitnesses[task.fitness].outcomes(task):
                    send(outcome)
                send(None)
        except MpigaError as error:
            send(error)
            rank.recv()  # the rank ends the job
