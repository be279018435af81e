"""Chat Completions, as OpenAI, llama.cpp, vLLM, Ollama and gateways speak it."""

import json
from typing import ClassVar

import httpx2

from workings.core.model import Finish, Request
from workings.core.setting_groups import Effort
from workings.models.endpoint import Endpoint
from workings.models.faults import ApiFault
from workings.models.parameters import Json, Parameters
from workings.models.partial_reply import (
    ALTERNATIVES,
    PartialReply,
    TokenCounts,
    token_choices,
)
from workings.models.vendors.base import Vendor
from workings.models.vendors.http import http_client, http_fault, response_fault, waiting_as_told

_FINISHES: dict[str, Finish] = {
    "length": "length",
    "model_length": "length",
    "content_filter": "filtered",
}
# How OpenRouter, vLLM and DeepSeek end a reply that they could not finish.
_BROKEN_OFF = ("error", "abort", "insufficient_system_resource")

_PATH = "/chat/completions"


class ChatCompletions(Vendor):
    asks_probabilities: ClassVar[Parameters] = {"logprobs": True, "top_logprobs": ALTERNATIVES}

    def effort(self, level: Effort) -> Parameters:
        return {"reasoning_effort": level}

    def options(self, request: Request) -> Parameters:
        return {"stream": True, "stream_options": {"include_usage": True}}

    def body(self, request: Request, parameters: Parameters) -> Json:
        messages = [{"role": each.role, "content": each.content} for each in request.messages]
        return {"model": self.model, "messages": messages, **parameters}

    def read(self, response: Json, partial: PartialReply) -> None:
        self.read_chunk(response, partial)
        if "choices" not in response:
            raise ApiFault("the response is not a chat completion", status=200)
        partial.finish = partial.finish or "stop"

    def read_chunk(self, chunk: Json, partial: PartialReply) -> None:
        if error := chunk.get("error"):
            raise ApiFault.from_response(None, error)
        partial.model = chunk.get("model") or partial.model
        if usage := chunk.get("usage"):
            details = usage.get("prompt_tokens_details") or {}
            partial.tokens = TokenCounts(
                input=int(usage.get("prompt_tokens") or 0),
                output=int(usage.get("completion_tokens") or 0),
                cache_read=details.get("cached_tokens") or 0,
                cache_write=details.get("cache_write_tokens") or 0,
                reasoning=(usage.get("completion_tokens_details") or {}).get("reasoning_tokens")
                or 0,
            )
        if choices := chunk.get("choices"):
            _read_choice(choices[0], partial)


def _read_choice(choice: Json, partial: PartialReply) -> None:
    message = choice.get("delta") or choice.get("message") or {}
    content = message.get("content")
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part.get("type") == "text")
    partial.write(content)
    partial.choices += token_choices((choice.get("logprobs") or {}).get("content"))
    partial.think(message.get("reasoning_content") or message.get("reasoning"))
    if message.get("refusal"):
        partial.finish = "filtered"
    if (reason := choice.get("finish_reason")) in _BROKEN_OFF:
        raise ApiFault(f"the reply broke off ({reason})")
    if reason:
        partial.finish = partial.finish or _FINISHES.get(reason, "stop")


class Compatible(ChatCompletions):
    # Older servers ignore `max_completion_tokens` in silence, so the older name goes first.
    wire_names: ClassVar = {name: name for name in ("max_tokens", "temperature", "seed", "stop")}

    def __init__(self, model: str, endpoint: Endpoint) -> None:
        super().__init__(model, endpoint)
        self._url = (endpoint.url or "").removesuffix(_PATH) + _PATH
        self._client = http_client(endpoint)
        self._client.headers["Content-Type"] = "application/json"
        if endpoint.key:
            self._client.headers["Authorization"] = f"Bearer {endpoint.key}"

    async def stream(self, body: Json, partial: PartialReply) -> None:
        async with self._client.stream("POST", self._url, content=json.dumps(body)) as response:
            content_type = response.headers.get("Content-Type", "").lower()
            if response.is_success and "text/event-stream" in content_type:
                with waiting_as_told(self, response.headers):
                    return await self._read_events(response, partial)
            await response.aread()
        if not response.is_success:
            raise response_fault(response)
        if "html" in content_type:
            raise ApiFault("the response is a web page", status=response.status_code)
        return self.read(response.json(), partial)

    async def _read_events(self, response: httpx2.Response, partial: PartialReply) -> None:
        async for event in httpx2.EventSource(response):
            if event.data.strip() == "[DONE]":
                partial.finish = partial.finish or "stop"
            elif event.event == "error":
                raise ApiFault.from_response(None, event.json())
            elif event.data:
                self.read_chunk(json.loads(event.data), partial)

    def fault(self, error: Exception) -> ApiFault | None:
        return http_fault(error)

    async def aclose(self) -> None:
        await self._client.aclose()
