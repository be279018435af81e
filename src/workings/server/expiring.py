"""Holds uploads and sessions between requests, up to a count and until they are idle."""

import copy
import secrets
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from typing import Generic, Self, TypeVar

from starlette.exceptions import HTTPException

from workings.server.error_responses import RETRY_LATER

T = TypeVar("T")


@dataclass
class _Entry(Generic[T]):
    item: T
    cleanup: AsyncExitStack
    owner: str | None
    # The collection is one of the holders, until the item is removed.
    holders: int = 1
    last_used: float = field(default_factory=time.monotonic)


class ExpiringItems(Generic[T]):
    """An item that is removed while in use stays whole until its last user is done."""

    def __init__(self, noun: str, capacity: int, idle_seconds: float) -> None:
        self._noun = noun
        self._capacity = capacity
        self._idle_seconds = idle_seconds
        self._entries: dict[str, _Entry[T]] = {}
        self._places = Counter[str | None]()
        self._owner: str | None = None

    def for_owner(self, owner: str) -> Self:
        """The same collection, as if it held only this owner's items, with its own capacity."""
        view = copy.copy(self)
        view._owner = owner
        return view

    @property
    def size(self) -> int:
        return self._places.total()

    def items(self) -> dict[str, T]:
        # A copy, since routes in other threads ask too.
        entries = self._entries.copy()
        return {key: entry.item for key, entry in entries.items() if self._shows(entry)}

    async def add(self, make: Callable[[AsyncExitStack], Awaitable[T]]) -> tuple[str, T]:
        """Take a place, and then fill it. `make` puts whatever must be closed on the stack."""
        if self._places[self._owner] >= self._capacity:
            message = f"The server holds its limit of {self._noun}s, {self._capacity}. Delete one."
            raise HTTPException(429, message, RETRY_LATER)
        async with AsyncExitStack() as cleanup:
            self._places[self._owner] += 1
            cleanup.callback(self._free_place)
            item, key = await make(cleanup), secrets.token_hex(12)
            self._entries[key] = _Entry(item, cleanup.pop_all(), self._owner)
        return key, item

    def get(self, key: str) -> T:
        return self._entry(key).item

    @asynccontextmanager
    async def borrow(self, key: str) -> AsyncIterator[T]:
        entry = self._entry(key)
        entry.holders += 1
        try:
            yield entry.item
        finally:
            await self._let_go(entry)

    async def remove(self, key: str) -> None:
        entry = self._entry(key)
        del self._entries[key]
        await self._let_go(entry)

    async def remove_idle(self) -> None:
        cutoff = time.monotonic() - self._idle_seconds
        for key, entry in list(self._entries.items()):
            if key in self._entries and entry.holders == 1 and entry.last_used < cutoff:
                await self.remove(key)

    async def clear(self) -> None:
        while self._entries:
            await self.remove(next(iter(self._entries)))

    def _shows(self, entry: _Entry[T]) -> bool:
        return self._owner in (None, entry.owner)

    def _entry(self, key: str) -> _Entry[T]:
        if key not in self._entries or not self._shows(self._entries[key]):
            raise HTTPException(
                404, f"There is no {self._noun} with that id. It may have expired; make a new one."
            )
        return self._entries[key]

    async def _let_go(self, entry: _Entry[T]) -> None:
        entry.holders -= 1
        entry.last_used = time.monotonic()
        if not entry.holders:
            await entry.cleanup.aclose()

    def _free_place(self) -> None:
        self._places[self._owner] -= 1
