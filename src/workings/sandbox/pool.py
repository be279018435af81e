"""Processes that were started and confined ahead of their jobs."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable, Coroutine
from dataclasses import replace
from typing import Any

from workings.core.errors import SandboxError
from workings.sandbox.guest_process import Guest
from workings.sandbox.needs import Needs


class Pool:
    """Each process has every library that any job so far has needed."""

    def __init__(self, start: Callable[[Needs], Coroutine[Any, Any, Guest]], size: int) -> None:
        self._start, self._size = start, size
        self._libraries: frozenset[str] = frozenset()
        self._spares: deque[asyncio.Task[Guest]] = deque()
        self._taking = threading.Lock()

    def refill(self, libraries: frozenset[str] = frozenset()) -> None:
        self._require(libraries)
        while len(self._spares) < self._size:
            spare = asyncio.create_task(self._start(Needs(self._libraries)))
            # Whoever takes a failed spare starts another, and hears the reason then.
            spare.add_done_callback(lambda task: task.cancelled() or task.exception())
            self._spares.append(spare)

    async def take(self, needs: Needs) -> Guest:
        self._require(needs.libraries)
        while needs.is_usual and (spare := self._next_spare()):
            try:
                if (guest := await spare).is_alive:
                    return guest
            except SandboxError:
                continue
            except asyncio.CancelledError:
                _discard(spare)
                raise
            guest.kill()
        return await self._start(replace(needs, libraries=self._libraries))

    def take_ready(self, needs: Needs) -> Guest | None:
        """A process that is already waiting for such a job. Any thread may ask."""
        with self._taking:
            if not (needs.is_usual and needs.libraries <= self._libraries and self._spares):
                return None
            spare = self._spares[0]
            is_ready = spare.done() and _has_started(spare) and spare.result().is_alive
            return self._spares.popleft().result() if is_ready else None

    async def aclose(self) -> None:
        self._size = 0
        await asyncio.gather(*self._discard_spares(), return_exceptions=True)

    def _next_spare(self) -> asyncio.Task[Guest] | None:
        with self._taking:
            return self._spares.popleft() if self._spares else None

    def _require(self, libraries: frozenset[str]) -> None:
        if not libraries <= self._libraries:
            self._libraries |= libraries
            self._discard_spares()

    def _discard_spares(self) -> list[asyncio.Task[Guest]]:
        spares = list(iter(self._next_spare, None))
        for spare in spares:
            _discard(spare)
        return spares


def _has_started(spare: asyncio.Task[Guest]) -> bool:
    return not (spare.cancelled() or spare.exception())


def _discard(spare: asyncio.Task[Guest]) -> None:
    if not spare.cancel() and _has_started(spare):
        spare.result().kill()
