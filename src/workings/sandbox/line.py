"""The host's end of a native child's socket."""

import asyncio
import socket
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from select import POLLIN, POLLOUT

_READ_BYTES = 1 << 16

Wait = Callable[[int, int], Awaitable[None]]
"""Given a descriptor and one of `poll`'s events, ends when that event has come."""


class Line:
    """Reads and writes as asyncio's streams do, at less cost, and can be lent to a thread."""

    def __init__(self, end: socket.socket) -> None:
        end.setblocking(False)
        self._socket = end
        self._unread, self._unsent = bytearray(), bytearray()
        self._lent_wait: Wait | None = None
        self._waking: Callable[[], None] | None = None
        # Held while it is lent, so that its descriptor cannot go to another file meanwhile.
        self._keeping_open = threading.Lock()

    def write(self, data: bytes) -> None:
        self._unsent += data
        self._send()

    async def drain(self) -> None:
        while self._unsent:
            await self._wait(POLLOUT)
            self._send()

    async def readexactly(self, count: int) -> bytes:
        await self.drain()
        while len(self._unread) < count:
            # Always, so that a child that never stops writing cannot keep the clock from its turn.
            await self._wait(POLLIN)
            if not (data := self._open_socket().recv(_READ_BYTES)):
                raise EOFError
            self._unread += data
        wanted = bytes(self._unread[:count])
        del self._unread[:count]
        return wanted

    @contextmanager
    def lent(self, wait: Wait) -> Iterator[None]:
        """For a thread that waits in its own way. The loop must close the line afterwards."""
        with self._keeping_open:
            self._lent_wait = wait
            yield
            self._lent_wait = None

    def close(self) -> None:
        """Only on the loop. Whoever is waiting finds that the line has ended."""
        if self._waking:
            self._waking()
        # This reaches a thread that has borrowed it, and a fork of this process that holds it.
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        if self._keeping_open.acquire(blocking=False):
            self._socket.close()
            self._keeping_open.release()

    def _open_socket(self) -> socket.socket:
        if self._socket.fileno() < 0:
            raise EOFError
        return self._socket

    def _send(self) -> None:
        with suppress(BlockingIOError):
            del self._unsent[: self._open_socket().send(self._unsent, socket.MSG_NOSIGNAL)]

    def _wait(self, event: int) -> Awaitable[None]:
        return (self._lent_wait or self._wait_on_loop)(self._open_socket().fileno(), event)

    async def _wait_on_loop(self, descriptor: int, event: int) -> None:
        loop = asyncio.get_running_loop()
        ready = loop.create_future()

        def wake() -> None:
            self._waking = None
            (loop.remove_reader if event == POLLIN else loop.remove_writer)(descriptor)
            if not ready.done():
                ready.set_result(None)

        self._waking = wake
        (loop.add_reader if event == POLLIN else loop.add_writer)(descriptor, wake)
        try:
            await ready
        finally:
            if self._waking is wake:
                wake()
