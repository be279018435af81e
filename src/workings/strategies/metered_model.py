"""Every model call: its budget, its cache and its events."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass

from workings.core import bulk
from workings.core.errors import BudgetError, TooManyTokensError, UnfinishedReasoningError
from workings.core.events import Emit, Notice, Prompted, Replied
from workings.core.execution import Failure
from workings.core.model import (
    REASONING_LIMITS,
    Message,
    Reply,
    Request,
    Usage,
    is_embedded,
    is_known_to_reason,
)
from workings.core.notes import advice, flag, sentences
from workings.core.protocols import Model
from workings.core.quoting import storable
from workings.core.settings import Settings
from workings.core.tracing import model_span
from workings.prompts.pack import Pack
from workings.prompts.replies import read_code
from workings.store import ReplyCache

SAMPLING_TEMPERATURE = 0.7
# A small model that writes more than this is looping; a large one may write far more.
LOCAL_MAX_TOKENS = 400
REMOTE_MAX_TOKENS = 4096


class Budget:
    def __init__(self, settings: Settings) -> None:
        self.usage = Usage()
        self._settings = settings
        self._begun = 0
        self._began = time.monotonic()

    @property
    def seconds_left(self) -> float | None:
        limit = self._settings.max_seconds
        return None if limit is None else limit - (time.monotonic() - self._began)

    def deadline(self) -> AbstractContextManager[None]:
        """Within this, work on large texts and values stops at `--max-seconds` too."""
        limit = self._settings.max_seconds or 0
        return bulk.deadline(self.seconds_left, str(spent_error("max_seconds", limit)))

    def allows_at_once(self, candidates: int) -> bool:
        """Whether these can overlap without passing a limit that is checked call by call."""
        limits = self._settings
        calls = self.usage.calls + candidates * (1 + limits.repairs)
        has_calls = limits.max_calls is None or calls <= limits.max_calls
        return has_calls and limits.max_cost is None and limits.max_total_tokens is None

    def check(self) -> None:
        """Raises `BudgetError` unless there is room for another model call."""
        limits, usage = self._settings, self.usage
        if limits.max_cost is not None and usage.calls and usage.cost is None:
            raise BudgetError(
                advice("This model's price is unknown. {Use --max-total-tokens}, not {--max-cost}.")
            )
        for setting, limit, spent in (
            ("max_calls", limits.max_calls, max(usage.calls, self._begun)),
            ("max_total_tokens", limits.max_total_tokens, usage.input_tokens + usage.output_tokens),
            ("max_seconds", limits.max_seconds, time.monotonic() - self._began),
            ("max_cost", limits.max_cost, usage.cost or 0),
        ):
            if limit is not None and spent >= limit:
                raise spent_error(setting, limit)
        self._begun += 1


def spent_error(setting: str, limit: float | None) -> BudgetError:
    budget = advice("{} {}", flag(setting), f"{limit:g}")
    return BudgetError(
        advice("The question has spent its budget of {}. Raise it to go on.", budget)
    )


@dataclass(frozen=True)
class MeteredModel:
    unmetered: Model
    settings: Settings
    budget: Budget
    emit: Emit
    cache: ReplyCache | None = None

    @property
    def name(self) -> str:
        return self.unmetered.name

    async def reply(
        self, pack: Pack, turns: Sequence[Message], *, sample: int = 0, reusable: int = 0
    ) -> Reply:
        """Sample 0 is the model's likeliest reply, and each later one is drawn at random."""
        plain = self._request(pack, turns, sample).but(reusable=reusable)
        roomy = self._for_reasoning(plain)
        request = self._choose(plain, roomy)
        is_ours = self.settings.max_tokens is None
        higher = [limit for limit in REASONING_LIMITS if is_ours and limit > request.max_tokens]
        try:
            reply = await self._reply_to(request, pack)
        except TooManyTokensError:
            if not is_ours or request.max_tokens <= REMOTE_MAX_TOKENS:
                raise
            request, higher = request.but(max_tokens=REMOTE_MAX_TOKENS), []
            reply = await self._reply_to(request, pack)
        with suppress(TooManyTokensError):
            while higher and _ran_out_while_reasoning(reply):
                roomier = roomy.but(max_tokens=higher.pop(0))
                self._note(f"{_spent(self.name, request)}, so it was given {roomier.max_tokens:,}.")
                reply, request = await self._reply_to(roomier, pack), roomier
        if _ran_out_while_reasoning(reply):
            remedy = advice("Lower {--reasoning-effort}, or raise {--max-tokens}.")
            raise UnfinishedReasoningError(sentences(f"{_spent(self.name, request)}.", remedy))
        return reply

    async def _reply_to(self, request: Request, pack: Pack) -> Reply:
        self.budget.check()
        self.emit(Prompted(request=request, pack=pack.name, pack_hash=pack.hash))
        reply = self.cache.get(self.name, request) if self.cache else None
        if reply is None:
            with model_span(self.name, request) as conclude:
                conclude(reply := await self._complete(request))
            if self.cache and not reply.prompt_trimmed:
                self.cache.put(self.name, request, reply)
        if reply.reasoning_tokens and hasattr(self.unmetered, "reasons"):
            self.unmetered.reasons = True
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
                raise spent_error("max_seconds", self.settings.max_seconds) from None
            raise
        return reply.but(text=storable(reply.text))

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
            effort=settings.reasoning_effort,
        )

    def _for_reasoning(self, request: Request) -> Request:
        """Such models loop at a low temperature, or refuse any. The user's settings stand."""
        limit = self.settings.max_tokens or REASONING_LIMITS[0]
        return request.but(max_tokens=limit, temperature=self.settings.temperature)

    def _choose(self, plain: Request, roomy: Request) -> Request:
        if is_embedded(self.name):  # Its thinking is switched off.
            return plain
        both = (roomy, plain) if self._reasons() else (plain, roomy)
        # A stored reply may be from before or after the model was seen to reason.
        return next((one for one in both if self.cache and self.cache.get(self.name, one)), both[0])

    def _reasons(self) -> bool:
        is_asked_to = self.settings.reasoning_effort not in (None, "none")
        return is_asked_to or getattr(self.unmetered, "reasons", is_known_to_reason(self.name))

    def _note(self, message: str) -> None:
        self.emit(Notice(message=message))


def _ran_out_while_reasoning(reply: Reply) -> bool:
    """Whether reasoning took most of the limit, and left no room for a whole program."""
    mostly_reasoning = reply.reasoning_tokens > reply.usage.output_tokens / 2
    return reply.finish == "length" and mostly_reasoning and isinstance(read_code(reply), Failure)


def _spent(model: str, request: Request) -> str:
    return f"{model} used up {request.max_tokens:,} tokens on reasoning"
