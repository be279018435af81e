"""How many programs may run at once."""

import asyncio
from collections import deque


class Slots:
    """A semaphore of the loop's, of which another thread can take a free slot too."""

    def __init__(self, count: int) -> None:
        self._free = deque([True] * count)
        self._queue = asyncio.Lock()
        self._freed = asyncio.Event()

    def take_now(self) -> bool:
        """From any thread, and never ahead of a program that is waiting."""
        return not self._queue.locked() and self._take()

    def give_back(self) -> None:
        """Only on the loop."""
        self._free.append(True)
        self._freed.set()

    def _take(self) -> bool:
        try:
            return self._free.pop()
        except IndexError:
            return False

    async def __aenter__(self) -> None:
        async with self._queue:
            while not self._take():
                self._freed.clear()
                await self._freed.wait()

    async def __aexit__(self, *exception: object) -> None:
        self.give_back()
