"""An exchange on a blocking caller's own thread, which saves waking the loop's thread twice.

The messages and the limits are `Exchange`'s. Only the waiting differs: it blocks, so none of the
coroutines ever suspends.
"""

import select
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from workings.core.execution import Outcome
from workings.core.loop import run_blocking
from workings.sandbox.child import Child
from workings.sandbox.exchange import WATCH_SECONDS, Exchange

T = TypeVar("T")


class DirectExchange(Exchange):
    """For a single job with no tools, in a process that is waiting for one."""

    def run_here(self, child: Child) -> Outcome:
        self._next_look = time.monotonic() + WATCH_SECONDS
        with child.line.lent(self._wait):
            try:
                self.run(child).send(None)
            except StopIteration as end:
                outcome: Outcome = end.value
                return outcome
        raise AssertionError("a direct exchange waited for the loop")

    async def _watched(self, waiting: Awaitable[T]) -> T:
        return await waiting

    async def _exit_status(self) -> int:
        return run_blocking(super()._watched(self._guest.exit_status()))

    async def _decoded(self, read: Callable[[bytes], T], payload: bytes) -> T:
        return read(payload)

    async def _wait(self, descriptor: int, event: int) -> None:
        """The limits are looked at on time, however much the child says."""
        events = select.poll()
        events.register(descriptor, event)
        while True:
            if (now := time.monotonic()) >= self._next_look:
                self._next_look = now + WATCH_SECONDS
                if self._is_past_a_limit():
                    raise TimeoutError
            if events.poll(1000 * (self._next_look - now)):
                return
