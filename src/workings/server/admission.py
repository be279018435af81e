"""The bounded queue in front of the solver."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.exceptions import HTTPException

from workings.server.error_responses import RETRY_LATER


class Admission:
    def __init__(self, at_once: int, max_waiting: int) -> None:
        self.active = 0
        self._admitted = 0
        self._room = at_once + max_waiting
        self._slots = asyncio.Semaphore(at_once)

    @property
    def waiting(self) -> int:
        return self._admitted - self.active

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """Wait for a turn, or refuse at once if too many are waiting."""
        if self._admitted >= self._room:
            raise HTTPException(503, "The queue is full. Try again shortly.", RETRY_LATER)
        self._admitted += 1
        try:
            async with self._slots:
                self.active += 1
                try:
                    yield
                finally:
                    self.active -= 1
        finally:
            self._admitted -= 1
