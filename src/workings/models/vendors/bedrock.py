"""Amazon Bedrock's Converse API."""

import json
from collections.abc import Generator
from contextlib import aclosing, closing, suppress
from typing import ClassVar

from workings.core.model import Request
from workings.core.setting_groups import Effort
from workings.models.endpoint import Endpoint
from workings.models.faults import Fault
from workings.models.parameters import Parameters
from workings.models.partial_reply import Finish, PartialReply, TokenCounts
from workings.models.vendors.aws import Account, aws_fault, in_thread
from workings.models.vendors.base import Json, Vendor, at_least_low, system_and_turns

_FINISHES: dict[str, Finish] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "content_filtered": "filtered",
    "guardrail_intervened": "filtered",
}


class Bedrock(Vendor):
    wire_names: ClassVar = {
        "max_tokens": "maxTokens",
        "temperature": "temperature",
        "stop": "stopSequences",
    }

    def __init__(self, model: str, endpoint: Endpoint) -> None:
        super().__init__(model, endpoint)
        self.account = Account(endpoint)
        self._client = self.account.client("bedrock-runtime")

    def effort(self, level: Effort) -> Parameters:
        return {"outputConfig": {"effort": at_least_low(level)}}

    def options(self, request: Request) -> Parameters:
        return {"cachePoint": {"type": "default"}} if request.prefix else {}

    def body(self, request: Request, parameters: Parameters) -> Json:
        config = dict(parameters)
        mark = [{"cachePoint": config.pop("cachePoint")}] if "cachePoint" in config else []
        system, turns = system_and_turns(
            request, lambda text, ends: [{"text": text}, *(mark if ends else [])]
        )
        messages = [{"role": role, "content": content} for role, content in turns]
        body: Json = {"messages": messages, "inferenceConfig": config}
        if "outputConfig" in config:
            body["outputConfig"] = config.pop("outputConfig")
        if system:
            body["system"] = system
        if request.hosted:
            body["toolConfig"] = {"tools": [{"systemTool": {"name": "nova_code_interpreter"}}]}
        return body

    async def stream(self, request: Request, parameters: Parameters, partial: PartialReply) -> None:
        runs = _CodeRuns(partial)
        async with aclosing(in_thread(self._events(self.body(request, parameters)))) as events:
            async for event in events:
                match event:
                    case {"contentBlockDelta": {"delta": {"text": text}}}:
                        partial.write(text)
                    case {"contentBlockDelta": {"delta": {"reasoningContent": {"text": thought}}}}:
                        partial.think(thought)
                    case {"messageStop": ending} | {"metadata": ending}:
                        _read_ending(ending, partial)
                    case _:
                        runs.read_event(event)

    def _events(self, body: Json) -> Generator[Json, None, None]:
        with closing(self._client.converse_stream(modelId=self.model, **body)["stream"]) as events:
            yield from events

    def read(self, response: Json, partial: PartialReply) -> None:
        for block in response["output"]["message"]["content"]:
            partial.write(block.get("text"))
        _read_ending(response, partial)

    def fault(self, error: Exception) -> Fault | None:
        return aws_fault(error)

    async def aclose(self) -> None:
        self.account.close()


def _read_ending(ending: Json, partial: PartialReply) -> None:
    if usage := ending.get("usage"):
        read, written = usage.get("cacheReadInputTokens", 0), usage.get("cacheWriteInputTokens", 0)
        partial.tokens = TokenCounts(
            usage["inputTokens"] + read + written, usage["outputTokens"], read, written
        )
    if reason := ending.get("stopReason"):
        if reason.startswith("malformed"):
            raise Fault(f"the reply broke off ({reason})")
        partial.finish = _FINISHES.get(reason, "stop")


class _CodeRuns:
    """Pairs each call of Nova's code interpreter with its result."""

    def __init__(self, partial: PartialReply) -> None:
        self._draft = partial
        self._arguments: dict[str, str] = {}
        self._call = ""
        self._result: Json | None = None

    def read_event(self, event: Json) -> None:
        match event:
            case {"contentBlockStart": {"start": {"toolUse": {"toolUseId": call}}}}:
                self._call, self._arguments[call] = call, ""
            case {"contentBlockDelta": {"delta": {"toolUse": {"input": piece}}}}:
                self._arguments[self._call] += piece
            case {"contentBlockStart": {"start": {"toolResult": {"toolUseId": call}}}}:
                self._call, self._result = call, {}
            case {"contentBlockDelta": {"delta": {"toolResult": [{"json": result}]}}}:
                self._result = result
            case {"contentBlockDelta": {"delta": {"toolResult": [{"text": text}]}}}:
                with suppress(json.JSONDecodeError):  # A run that timed out has no result.
                    self._result = json.loads(text)
            case {"contentBlockStop": _} if self._result is not None:
                self._record(self._result)
                self._result = None

    def _record(self, result: Json) -> None:
        arguments = json.loads(self._arguments[self._call])
        self._draft.ran(
            arguments.get("snippet") or arguments["code"],
            result.get("stdOut", "") + result.get("stdErr", ""),
            ok=result.get("exitCode") == 0 and not result.get("isError"),
        )
