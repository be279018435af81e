"""Answers requests from one GGUF file, loading it with as much room as they need."""

import asyncio
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import JsonValue

from workings.core.errors import ModelError
from workings.core.events import Emit, Progress, Token
from workings.core.model import Reply, Request, TokenChoice, Usage
from workings.models.local.engine import Engine, reading_progress
from workings.models.local.prefixes import Prefixes, states_folder
from workings.models.local.process import Capacity
from workings.models.local.prompt import prefix_tokens, prompt_tokens
from workings.models.local.slots import Slots
from workings.models.probabilities import ALTERNATIVES, token_choices

# Context takes memory and loading time whether or not it is used, so it starts small and doubles.
_SMALLEST_CONTEXT = 2048
_LARGEST_ESTIMATE = 8192
_LARGEST_CONTEXT = 32_768
# Replies that are written together share each pass over the weights, and this much context.
_SHARED_CONTEXT = 16_384
# Candidates take two packs in turn. With a slot each, neither reads a table's profile twice.
_PACKS_IN_TURN = 2
_LARGEST_DOUBLED_CONTEXT = 4096
_SHORTEST_USEFUL_REPLY = 64
# llama.cpp takes the largest 32-bit seed to mean "choose one at random".
_SEEDS = 2**32 - 1


@dataclass(frozen=True)
class _Loaded:
    engine: Engine
    prefixes: Prefixes
    slots: Slots


class LoadedModel:
    """Starts with room for one question, and makes room for `concurrency` once more overlap."""

    def __init__(self, file: Path, name: str, concurrency: int, *, gpu: bool) -> None:
        self.file = file
        self._name = name
        self._concurrency = concurrency
        self._gpu = gpu
        self._loaded: _Loaded | None = None
        self._admission = asyncio.Lock()
        self._unanswered = 0

    async def complete(self, request: Request, emit: Emit) -> Reply:
        self._unanswered += 1
        try:
            with ExitStack() as held:
                async with self._admission:
                    loaded, prompt, max_tokens = await self._fit(request, emit)
                    prefix = await prefix_tokens(loaded.engine, request)
                    slot = await loaded.slots.take(prompt, prefix)
                    held.callback(loaded.slots.release, slot)
                    await loaded.prefixes.enter(slot, prefix, emit)
                options = _options(request, max_tokens)
                return await self._generate(loaded.engine, slot.number, prompt, options, emit)
        finally:
            self._unanswered -= 1

    async def aclose(self) -> None:
        async with self._admission:
            await self._unload()

    async def _fit(self, request: Request, emit: Emit) -> tuple[_Loaded, list[int], int]:
        """An engine with room for the request, its prompt, and the most tokens for its reply."""
        # Counting tokens takes a loaded model, so the first load goes by an estimate.
        needed = self._loaded.engine.capacity.context if self._loaded else _likely_context(request)
        engine = (await self._with_context(needed, emit)).engine
        prompt = await prompt_tokens(engine, request.messages)
        max_tokens = _room(request, len(prompt), min(engine.trained_context, _LARGEST_CONTEXT))
        needed = max(len(prompt) + max_tokens, engine.capacity.context)
        return await self._with_context(needed, emit), prompt, max_tokens

    async def _with_context(self, needed: int, emit: Emit) -> _Loaded:
        context = 1 << (needed - 1).bit_length()
        usual = _PACKS_IN_TURN if context <= _LARGEST_DOUBLED_CONTEXT else 1
        wanted = self._concurrency if self._unanswered > usual else min(usual, self._concurrency)
        capacity = Capacity(context, max(min(wanted, _SHARED_CONTEXT // context), 1))
        if self._loaded and self._loaded.engine.can_serve(capacity):
            return self._loaded
        await self._unload()
        emit(Progress(task="Loading the model"))
        folder = states_folder()
        engine = Engine(self.file, capacity, folder, gpu=self._gpu)
        try:
            await engine.load()
        except BaseException:
            await engine.aclose()
            raise
        self._loaded = _Loaded(engine, Prefixes(engine, folder), Slots(capacity.slots))
        return self._loaded

    async def _unload(self) -> None:
        if loaded := self._loaded:
            await loaded.slots.drain()
            self._loaded = None
            await loaded.engine.aclose()

    async def _generate(
        self,
        engine: Engine,
        slot: int,
        prompt: list[int],
        options: dict[str, JsonValue],
        emit: Emit,
    ) -> Reply:
        pieces: list[str] = []
        tokens: list[TokenChoice] = []
        report = reading_progress("Reading the question", emit)

        def take(chunk: Any) -> None:
            report(chunk)
            tokens.extend(token_choices(chunk.get("completion_probabilities")))
            if text := chunk["content"]:
                pieces.append(text)
                emit(Token(text=text))

        last = await engine.generate(slot, prompt, options, take)
        return Reply(
            text="".join(pieces),
            finish="length" if last["stop_type"] == "limit" else "stop",
            model=self._name,
            usage=Usage(
                calls=1, input_tokens=len(prompt), output_tokens=last["tokens_predicted"], cost=0.0
            ),
            parameters=options,
            tokens=tuple(tokens),
        )


def _likely_context(request: Request) -> int:
    tokens = sum(len(message.content) // 3 + 5 for message in request.messages) + request.max_tokens
    return min(max(tokens, _SMALLEST_CONTEXT), _LARGEST_ESTIMATE)


def _room(request: Request, prompt_length: int, context: int) -> int:
    """How many tokens the reply may have."""
    room = min(request.max_tokens, context - prompt_length)
    if room < min(request.max_tokens, _SHORTEST_USEFUL_REPLY):
        raise ModelError(
            f"The prompt is {prompt_length:,} tokens, and the local model holds {context:,} with "
            "its reply. Shorten the question, the --context files, the data's description or the "
            "pack's examples, or choose a model with a longer context."
        )
    return room


def _options(request: Request, max_tokens: int) -> dict[str, JsonValue]:
    options: dict[str, JsonValue] = {
        "max_tokens": max_tokens,
        "temperature": request.temperature or 0.0,
        "top_k": 40,
        "top_p": 0.95,
        "min_p": 0.05,
        "stop": list(request.stop),
    }
    if request.seed is not None:
        options["seed"] = request.seed % _SEEDS
    if request.grammar:
        options["grammar"] = request.grammar
    if request.probabilities:
        options["n_probs"] = ALTERNATIVES
    return options
