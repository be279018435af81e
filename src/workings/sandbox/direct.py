"""An exchange on a blocking caller's own thread, which saves waking the loop's thread twice.

The messages and the limits are `Exchange`'s. Only the waiting differs: it blocks, so none of the
coroutines ever suspends.
"""

import os
import select
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from workings.core.execution import Job, Outcome
from workings.core.loop import run_blocking
from workings.sandbox.exchange import EXACT_WAIT_SECONDS, WATCH_SECONDS, Exchange
from workings.sandbox.forkserver import Child

T = TypeVar("T")

_READ_BYTES = 1 << 16


class DirectExchange(Exchange):
    """For a single job with no tools, in a process that is waiting for one."""

    def __init__(self, job: Job) -> None:
        super().__init__(job, input_bytes=0, session=False)
        self._unread = bytearray()
        self._events = select.poll()
        self._next_look = 0.0

    def run_here(self, child: Child, line: int) -> Outcome:
        """`line` is a descriptor of the child's socket that the loop will not close meanwhile."""
        self._line, self._next_look = line, time.monotonic() + WATCH_SECONDS
        try:
            self.run(child).send(None)
        except StopIteration as end:
            outcome: Outcome = end.value
            return outcome
        raise AssertionError("a direct exchange waited for the loop")

    async def _send_job(self) -> None:
        rest = memoryview(self._request)
        self._events.register(self._line, select.POLLOUT)
        while rest:
            with suppress(BlockingIOError):
                rest = rest[os.write(self._line, rest) :]
            if rest:
                self._wait()
        self._events.register(self._line, select.POLLIN)

    async def _read(self, count: int) -> bytes:
        while len(self._unread) < count:
            self._wait()
            if not (data := os.read(self._line, _READ_BYTES)):
                raise EOFError
            self._unread += data
        wanted = bytes(self._unread[:count])
        del self._unread[:count]
        return wanted

    async def _watched(self, waiting: Awaitable[T]) -> T:
        return await waiting

    async def _exit_status(self) -> int:
        return run_blocking(super()._watched(self._guest.exit_status()))

    async def _exact_frame(self) -> tuple[bytes, bytes]:
        self._deadline = time.monotonic() + EXACT_WAIT_SECONDS
        return await self._past_output()

    async def _decoded(self, read: Callable[[bytes], T], payload: bytes) -> T:
        return read(payload)

    def _wait(self) -> None:
        """Until the line is ready. The limits are looked at on time, however much it says."""
        while True:
            if (now := time.monotonic()) >= self._next_look:
                self._next_look = now + WATCH_SECONDS
                if self._is_past_a_limit():
                    raise TimeoutError
            if self._events.poll(1000 * (self._next_look - now)):
                return
