"""The places in which one engine writes several replies at once."""

import asyncio
from dataclasses import dataclass, field
from itertools import takewhile
from operator import eq


@dataclass
class Slot:
    number: int
    prefix: list[int] = field(default_factory=list)
    """The instructions and examples that it has read."""
    prompt: list[int] = field(default_factory=list)
    """The last prompt that it read, whose start llama.cpp need not read again."""

    def has_read(self, prompt: list[int]) -> int:
        return sum(takewhile(bool, map(eq, self.prompt, prompt)))


class Slots:
    """One caller at a time may wait on it."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._free = [Slot(number) for number in range(count)]
        self._released = asyncio.Event()

    async def take(self, prompt: list[int], prefix: list[int]) -> Slot:
        """The free slot that has read most of `prompt`, or else one with nothing to lose."""
        await self._until_free(1)

        def merit(slot: Slot) -> tuple[int, bool, int]:
            saved = slot.has_read(prompt) if slot.prefix == prefix else 0
            # llama.cpp computes only neighbouring slots together, so a tie goes to the lowest.
            return saved, not slot.prompt, -slot.number

        slot = max(self._free, key=merit)
        self._free.remove(slot)
        slot.prompt = prompt
        return slot

    def release(self, slot: Slot) -> None:
        self._free.append(slot)
        self._released.set()

    async def drain(self) -> None:
        await self._until_free(self._count)

    async def _until_free(self, count: int) -> None:
        while len(self._free) < count:
            self._released.clear()
            await self._released.wait()
