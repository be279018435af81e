"""Every model call goes through here: budget, cache, events."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from workings.core.events import Emit, Prompted, Replied
from workings.core.model import Message, Reply, Request, is_embedded
from workings.core.protocols import Model
from workings.core.settings import Settings
from workings.prompts.pack import Pack
from workings.store import ReplyCache
from workings.strategies.budget import Budget, spent_error

SAMPLING_TEMPERATURE = 0.7
# A small model that writes more than this is looping; a large one may think for far longer.
LOCAL_MAX_TOKENS = 400
REMOTE_MAX_TOKENS = 4096


@dataclass(frozen=True)
class MeteredModel:
    unmetered: Model
    settings: Settings
    budget: Budget
    emit: Emit
    cache: ReplyCache | None = None

    @property
    def model(self) -> Model:
        """The name under which released strategies know `unmetered`."""
        return self.unmetered

    @property
    def name(self) -> str:
        return self.unmetered.name

    async def reply(self, pack: Pack, turns: Sequence[Message], *, sample: int = 0) -> Reply:
        """Sample 0 is the model's likeliest reply, and each later one is drawn at random."""
        self.budget.check()
        request = self._request(pack, turns, sample)
        self.emit(Prompted(request=request, pack=pack.name, pack_hash=pack.hash))
        reply = self.cache.get(self.name, request) if self.cache else None
        if reply is None:
            reply = await self._complete(request)
            if self.cache:
                self.cache.put(self.name, request, reply)
        self.budget.usage += reply.usage
        self.emit(Replied(reply=reply))
        return reply

    async def _complete(self, request: Request) -> Reply:
        deadline = asyncio.timeout(self.budget.seconds_left)
        try:
            async with deadline:
                reply = await self.unmetered.complete(request, self.emit)
        except TimeoutError:
            if deadline.expired():
                raise spent_error("--max-seconds", self.settings.max_seconds) from None
            raise
        # JSON can carry half a surrogate pair, which no terminal or store can.
        return reply.but(text=reply.text.encode(errors="replace").decode())

    def _request(self, pack: Pack, turns: Sequence[Message], sample: int) -> Request:
        settings = self.settings
        longest = LOCAL_MAX_TOKENS if is_embedded(self.name) else REMOTE_MAX_TOKENS
        temperature = SAMPLING_TEMPERATURE if sample else 0
        return Request(
            messages=(*pack.prefix, *turns),
            prefix=len(pack.prefix),
            max_tokens=settings.max_tokens or longest,
            temperature=temperature if settings.temperature is None else settings.temperature,
            seed=(settings.seed or 0) + sample,
            stop=pack.stop,
            grammar=pack.grammar,
            sample=sample,
            hosted=pack.form == "hosted",
            probabilities=pack.form == "judge",
        )
