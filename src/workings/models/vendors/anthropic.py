"""Anthropic's Messages API, and its batch jobs."""

import json
from collections import defaultdict
from contextlib import suppress
from typing import Any, ClassVar
from urllib.parse import quote

import anthropic
import httpx2

from workings.core.model import Finish, Request
from workings.core.setting_groups import Effort
from workings.models.endpoint import Endpoint
from workings.models.faults import ApiFault
from workings.models.parameters import Json, Parameters
from workings.models.partial_reply import PartialReply, TokenCounts
from workings.models.vendors.base import JobStatus, Outcomes, Vendor, at_least_low, system_and_turns
from workings.models.vendors.http import http_client, http_fault, response_fault

_FINISHES: dict[str, Finish] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "pause_turn": "length",  # The vendor's own loop of code runs reached its limit.
    "refusal": "filtered",
}


class Anthropic(Vendor):
    wire_names: ClassVar = {
        "max_tokens": "max_tokens",
        "temperature": "temperature",
        "stop": "stop_sequences",
    }

    def __init__(self, model: str, endpoint: Endpoint) -> None:
        super().__init__(model, endpoint)
        self.client = anthropic.AsyncAnthropic(
            api_key=endpoint.key,
            base_url=endpoint.url,
            http_client=http_client(endpoint),
            max_retries=0,
        )

    def effort(self, level: Effort) -> Parameters:
        thinking = "disabled" if level == "none" else "adaptive"
        return {"thinking": {"type": thinking}, "output_config": {"effort": at_least_low(level)}}

    def options(self, request: Request) -> Parameters:
        return {"cache_control": {"type": "ephemeral"}} if request.prefix else {}

    def body(self, request: Request, parameters: Parameters) -> Json:
        # The SDK insists on a cap, even where one has been refused.
        body: Json = {"model": self.model, "max_tokens": request.max_tokens, **parameters}
        mark = {"cache_control": body.pop("cache_control")} if "cache_control" in body else {}
        system, turns = system_and_turns(
            request, lambda text, ends: [{"type": "text", "text": text, **(mark if ends else {})}]
        )
        body["messages"] = [{"role": role, "content": content} for role, content in turns]
        if system:
            body["system"] = system
        return body

    async def stream(self, body: Json, partial: PartialReply) -> None:
        # The SDK has no argument for temperature, which the newest models refuse and others take.
        events = await self.client.messages.create(
            model=body.pop("model"),
            messages=body.pop("messages"),
            max_tokens=body.pop("max_tokens"),
            stream=True,
            extra_body=body,
        )
        message = _Message(partial)
        async with events:
            async for event in events:
                message.read_event(event.to_dict(warnings=False))

    def read(self, response: Json, partial: PartialReply) -> None:
        message = _Message(partial)
        for block in response["content"]:
            message.read_block(block)
        message.end(response)

    def fault(self, error: Exception) -> ApiFault | None:
        if isinstance(error, anthropic.APIStatusError):
            if error.response.is_success:
                return ApiFault.from_response(None, error.body, error.response.headers)
            return response_fault(error.response)
        if isinstance(error, anthropic.APIConnectionError):
            return ApiFault.from_connection(error.__cause__ or error)
        return http_fault(error)

    async def aclose(self) -> None:
        await self.client.close()


class _Message:
    """Reads one message, whole or as the events of a stream."""

    def __init__(self, partial: PartialReply) -> None:
        self._partial = partial
        self._head: Json = {"usage": {}}
        self._open_blocks: dict[int, Json] = {}
        self._arguments: defaultdict[int, str] = defaultdict(str)

    def read_event(self, event: Json) -> None:
        match event:
            case {"type": "message_start", "message": message}:
                self._head = message
            case {"type": "content_block_start", "index": index, "content_block": block}:
                self._open_blocks[index] = block
            case {"type": "content_block_delta", "delta": {"text": text}}:
                self._partial.write(text)
            case {"type": "content_block_delta", "delta": {"thinking": thought}}:
                self._partial.think(thought)
            case {"type": "content_block_delta", "index": index, "delta": {"partial_json": piece}}:
                self._arguments[index] += piece
            case {"type": "content_block_stop", "index": index}:
                self._close_block(index)
            case {"type": "message_delta", "delta": delta, "usage": usage}:
                known = {name: count for name, count in usage.items() if count is not None}
                self._head |= {**delta, "usage": self._head["usage"] | known}
            case {"type": "message_stop"}:
                self.end(self._head)

    def _close_block(self, index: int) -> None:
        block = self._open_blocks.pop(index)
        with suppress(json.JSONDecodeError):  # There are none, or the token cap cut them short.
            block["input"] = json.loads(self._arguments[index])
        self.read_block(block)

    def read_block(self, block: Json) -> None:
        if block.get("type") == "text":
            self._partial.write(block.get("text"))
        else:
            self._partial.use_tool(block)

    def end(self, message: Json) -> None:
        usage = message["usage"]
        read = usage.get("cache_read_input_tokens") or 0
        written = usage.get("cache_creation_input_tokens") or 0
        thinking = (usage.get("output_tokens_details") or {}).get("thinking_tokens") or 0
        self._partial.tokens = TokenCounts(
            usage["input_tokens"] + read + written, usage["output_tokens"], read, written, thinking
        )
        self._partial.model = message.get("model")
        self._partial.finish = _FINISHES.get(message["stop_reason"], "stop")


class AnthropicJobs:
    most_requests = 100_000
    most_bytes = 250 * 10**6
    submits_once = False  # A batch has no name or metadata to find it by.

    def __init__(self, vendor: Anthropic) -> None:
        self._client = vendor.client
        self._batches = vendor.client.messages.batches

    async def submit(self, bodies: dict[str, Json], label: str) -> str:
        requests: Any = [{"custom_id": record, "params": body} for record, body in bodies.items()]
        return (await self._batches.create(requests=requests)).id

    async def status(self, job: str) -> JobStatus:
        batch = await self._batches.retrieve(job)
        counts = batch.request_counts
        return JobStatus(
            state="finished" if batch.processing_status == "ended" else "running",
            detail=batch.processing_status,
            done=counts.succeeded + counts.errored + counts.canceled + counts.expired,
        )

    async def outcomes(self, job: str) -> Outcomes:
        # The SDK's own call would take the key to whichever host the server names.
        path = f"/v1/messages/batches/{quote(job, safe='')}/results"
        reply = await self._client.get(path, cast_to=httpx2.Response)
        lines = map(json.loads, filter(bytes.strip, reply.content.split(b"\n")))
        return {line["custom_id"]: _outcome(line["result"]) for line in lines}


def _outcome(result: Json) -> Json | ApiFault:
    match result:
        case {"type": "succeeded", "message": dict(message)}:
            return message
        case {"type": "errored", "error": error}:
            return ApiFault.from_response(None, error)
    return ApiFault(f"the request was not run ({result['type']})")
