"""Runs several attempts at once, while their results and events keep the order of asking."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from workings.core.events import Emit, Event

T = TypeVar("T")


async def at_once(attempts: Sequence[Callable[[Emit], Awaitable[T]]], emit: Emit) -> list[T]:
    """Each attempt's events wait for those before it to end. An exception cancels the rest."""
    lanes = [_Lane(emit) for _ in attempts]
    tasks = [asyncio.ensure_future(one(lane)) for one, lane in zip(attempts, lanes, strict=True)]
    results = []
    try:
        for lane, task in zip(lanes, tasks, strict=True):
            lane.open()
            results.append(await task)
        return results
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        # What was paid for belongs in the trail, however the question ends.
        for lane in lanes:
            lane.open()


class _Lane:
    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self._held: list[Event] | None = []

    def __call__(self, event: Event) -> None:
        if self._held is None:
            self._emit(event)
        else:
            self._held.append(event)

    def open(self) -> None:
        held, self._held = self._held, None
        for event in held or ():
            self._emit(event)
