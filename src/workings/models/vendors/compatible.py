"""Any server that speaks Chat Completions: llama.cpp, vLLM, Ollama, or a gateway.

OpenAI's SDK is not used here. It would add a second to each command, and it sends the user's
OpenAI organisation and project to whichever server it is pointed at.
"""

import json
from typing import ClassVar

import httpx2

from workings.core.model import Request
from workings.models.endpoint import Endpoint
from workings.models.faults import Fault
from workings.models.parameters import Parameters
from workings.models.partial_reply import PartialReply
from workings.models.vendors.base import waiting_as_told
from workings.models.vendors.chat import ChatCompletions
from workings.models.vendors.http import http_client, http_fault, response_fault

_PATH = "/chat/completions"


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

    async def stream(self, request: Request, parameters: Parameters, partial: PartialReply) -> None:
        body = json.dumps(self.body(request, parameters))
        async with self._client.stream("POST", self._url, content=body) as response:
            content_type = response.headers.get("Content-Type", "").lower()
            if response.is_success and "text/event-stream" in content_type:
                with waiting_as_told(self, response.headers):
                    return await self._read_events(response, partial)
            await response.aread()
        if not response.is_success:
            raise response_fault(response)
        if "html" in content_type:
            raise Fault("the response is a web page", status=response.status_code)
        return self.read(response.json(), partial)

    async def _read_events(self, response: httpx2.Response, partial: PartialReply) -> None:
        async for event in httpx2.EventSource(response):
            if event.data.strip() == "[DONE]":
                partial.finish = partial.finish or "stop"
            elif event.event == "error":
                raise Fault.from_response(None, event.json())
            elif event.data:
                self.read_chunk(json.loads(event.data), partial)

    def fault(self, error: Exception) -> Fault | None:
        return http_fault(error)

    async def aclose(self) -> None:
        await self._client.aclose()
