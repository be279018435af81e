"""The calls that we make to a running llama.cpp."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import httpx2
from pydantic import JsonValue

from workings.core.errors import ModelError
from workings.core.events import Emit, Progress
from workings.core.model import Message
from workings.models.local.process import Capacity, EngineProcess


class EngineRefusalError(ModelError):
    """llama.cpp is well, and turned this request down."""


class Engine:
    def __init__(self, file: Path, capacity: Capacity, states: Path, *, gpu: bool) -> None:
        self.file = file
        self.capacity = capacity
        self.gpu = gpu
        self.trained_context = capacity.context
        self._process = EngineProcess(file, capacity, states, gpu=gpu)
        self._client = httpx2.AsyncClient(
            headers={
                "Authorization": f"Bearer {self._process.key}",
                "Content-Type": "application/json",
            },
            timeout=None,
            # A proxy named in the environment must never be sent a question.
            trust_env=False,
            # Connecting is free on loopback, whereas reuse races with the server's idle timer.
            limits=httpx2.Limits(max_keepalive_connections=0),
        )

    def can_serve(self, needed: Capacity) -> bool:
        has_room = self.capacity.context >= needed.context and self.capacity.slots >= needed.slots
        return has_room and self._process.running

    async def load(self) -> None:
        self._client.base_url = await self._process.load()
        [model] = (await self._call("/v1/models"))["data"]
        self.trained_context = model["meta"]["n_ctx_train"]

    async def aclose(self) -> None:
        await asyncio.to_thread(self._process.stop)
        await self._client.aclose()

    async def render(self, messages: Sequence[Message]) -> str:
        """The conversation in the model's own chat template."""
        body = {
            "messages": [message.model_dump() for message in messages],
            "chat_template_kwargs": {"enable_thinking": False},
        }
        return str((await self._call("/apply-template", body))["prompt"])

    async def tokenize(self, text: str, *, special: bool, first: bool = False) -> list[int]:
        """With `special` off, a control token's name is only text. `first` adds the start token."""
        body = {"content": text, "parse_special": special, "add_special": first}
        return list((await self._call("/tokenize", body))["tokens"])

    async def generate(
        self,
        slot: int,
        prompt: list[int],
        options: dict[str, JsonValue],
        take: Callable[[Any], None],
    ) -> dict[str, Any]:
        """Hands each chunk to `take`, and returns the last. Cancelling hangs up, which stops it."""
        body = {
            **options,
            "prompt": prompt,
            "id_slot": slot,
            "stream": True,
            "return_progress": True,
        }
        async with self._request("/completion", body) as response:
            pending = b""
            async for data in response.aiter_bytes():
                # Not `aiter_lines`, which also breaks at Unicode separators inside a reply.
                *lines, pending = (pending + data).split(b"\n")
                for line in lines:
                    if line.startswith(b"data: "):
                        take(chunk := _checked(line.removeprefix(b"data: ")))
                        if chunk["stop"]:
                            return chunk
        raise _stopped()

    async def save(self, slot: int, name: str) -> int:
        """Write what has been read so far to the states folder. Returns the bytes written."""
        saved = await self._call(f"/slots/{slot}?action=save", {"filename": name})
        return int(saved["n_written"])

    async def restore(self, slot: int, name: str) -> None:
        await self._call(f"/slots/{slot}?action=restore", {"filename": name})

    async def forget(self, slot: int) -> None:
        await self._call(f"/slots/{slot}?action=erase", {})

    async def _call(self, path: str, body: dict[str, Any] | None = None) -> dict[str, Any]:
        async with self._request(path, body) as response:
            return _checked(await response.aread())

    @asynccontextmanager
    async def _request(
        self, path: str, body: dict[str, Any] | None
    ) -> AsyncIterator[httpx2.Response]:
        method, content = "GET", None
        if body is not None:
            method, content = "POST", json.dumps(body, ensure_ascii=False).encode(errors="replace")
        try:
            async with self._client.stream(method, path, content=content) as response:
                if response.is_error:
                    _checked(await response.aread())
                yield response
        except httpx2.TransportError as error:
            await asyncio.to_thread(self._process.stop)
            raise _stopped() from error


def reading_progress(task: str, emit: Emit) -> Callable[[Any], None]:
    """Reports how much of a prompt has been read."""

    def report(chunk: Any) -> None:
        if read := chunk.get("prompt_progress"):
            done, total = read["processed"] - read["cache"], read["total"] - read["cache"]
            emit(Progress(task=task, done=done, total=total))

    return report


def _checked(data: bytes) -> dict[str, Any]:
    answer = dict(json.loads(data.decode(errors="replace")))
    if error := answer.get("error"):
        reason = " ".join(error["message"].split())[:200]
        raise EngineRefusalError(
            f"The local model refused the request ({reason}). Change that, or choose another model."
        )
    return answer


def _stopped() -> ModelError:
    return ModelError(
        "The local model stopped unexpectedly, most often for lack of memory. "
        "Close other programs, lower --concurrency or choose a smaller model, and ask again."
    )
