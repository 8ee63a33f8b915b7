"""Messages between two processes of one node."""

import contextlib
import pickle
import select
import socket
from collections import deque

_HEADER = 8  # bytes, which give the length of the pickle after them


class Channel:
    """One end of a pair of sockets. Unlike multiprocessing's, it cannot hang on half a message."""

    def __init__(self, end: socket.socket) -> None:
        end.setblocking(True)  # whatever default the user's script has set
        self._socket = end
        self._poller = select.poll()  # select() refuses the high descriptors of a big job's rank
        self._poller.register(end, select.POLLIN)
        self._partial = bytearray()
        self._inbox: deque[object] = deque()

    def fileno(self) -> int:
        return self._socket.fileno()

    def close(self) -> None:
        self._socket.close()

    def send(self, message: object) -> None:
        pickled = pickle.dumps(message)
        with contextlib.suppress(ConnectionError):  # the next `receive` tells of it
            self._socket.sendall(len(pickled).to_bytes(_HEADER) + pickled)

    def receive(self, wait: float | None) -> object:
        """Take the next message, or None after `wait` seconds. EOFError if no more can come."""
        return None if self.peek(wait) is None else self._inbox.popleft()

    def peek(self, wait: float | None) -> object:
        """Like `receive`, but the message stays."""
        while not self._inbox and self._poller.poll(None if wait is None else int(1000 * wait)):
            self._read()
        return self._inbox[0] if self._inbox else None

    def _read(self) -> None:
        try:
            arrived = self._socket.recv(65_536)
        except ConnectionError:
            arrived = b""
        if not arrived:
            raise EOFError
        self._partial += arrived
        while len(self._partial) >= (end := _HEADER + int.from_bytes(self._partial[:_HEADER])):
            self._inbox.append(pickle.loads(self._partial[_HEADER:end]))
            del self._partial[:end]
