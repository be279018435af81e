"""Answers requests from one GGUF file, loading it with as much context as they need."""

from pathlib import Path
from typing import Any

from pydantic import JsonValue

from workings.core.errors import ModelError
from workings.core.events import Emit, Progress, Token
from workings.core.model import Reply, Request, Usage
from workings.models.local.engine import Engine, reading_progress
from workings.models.local.prefixes import Prefixes, states_folder
from workings.models.local.prompt import prefix_tokens, prompt_tokens

# Context takes memory and loading time whether or not it is used, so it starts small and doubles.
_SMALLEST_CONTEXT = 2048
_LARGEST_ESTIMATE = 8192
_LARGEST_CONTEXT = 32_768
_SHORTEST_USEFUL_REPLY = 64
# llama.cpp takes the largest 32-bit seed to mean "choose one at random".
_SEEDS = 2**32 - 1


class Runner:
    """Not for concurrent use: `LocalModel` queues its callers."""

    def __init__(self, file: Path, name: str) -> None:
        self.file = file
        self._name = name
        self._loaded: tuple[Engine, Prefixes] | None = None

    async def complete(self, request: Request, emit: Emit) -> Reply:
        # Counting tokens takes a loaded model, so the first load goes by an estimate.
        needed = self._loaded[0].context if self._loaded else _likely_context(request)
        engine, _ = await self._with_context(needed, emit)
        prompt = await prompt_tokens(engine, request.messages)
        longest = min(engine.trained_context, _LARGEST_CONTEXT)
        max_tokens = _room(request, len(prompt), longest)
        engine, prefixes = await self._with_context(len(prompt) + max_tokens, emit)
        await prefixes.enter(await prefix_tokens(engine, request), emit)

        pieces: list[str] = []
        report = reading_progress("Reading the question", emit)

        def take(chunk: Any) -> None:
            report(chunk)
            if text := chunk["content"]:
                pieces.append(text)
                emit(Token(text=text))

        options = _options(request, max_tokens)
        last = await engine.generate(prompt, options, take)
        return Reply(
            text="".join(pieces),
            finish="length" if last["stop_type"] == "limit" else "stop",
            model=self._name,
            usage=Usage(
                calls=1, input_tokens=len(prompt), output_tokens=last["tokens_predicted"], cost=0.0
            ),
            parameters=options,
        )

    async def aclose(self) -> None:
        loaded, self._loaded = self._loaded, None
        if loaded:
            await loaded[0].aclose()

    async def _with_context(self, needed: int, emit: Emit) -> tuple[Engine, Prefixes]:
        if self._loaded and self._loaded[0].running and self._loaded[0].context >= needed:
            return self._loaded
        await self.aclose()
        emit(Progress(task="Loading the model"))
        folder = states_folder()
        engine = Engine(self.file, 1 << (needed - 1).bit_length(), folder)
        try:
            await engine.load()
        except BaseException:
            await engine.aclose()
            raise
        self._loaded = engine, Prefixes(engine, folder)
        return self._loaded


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
    return options
