"""The Chat Completions wire format, which OpenAI and most self-hosted servers speak."""

from typing import ClassVar

from workings.core.model import Request
from workings.core.setting_groups import Effort
from workings.models.faults import Fault
from workings.models.parameters import Parameters
from workings.models.partial_reply import Finish, PartialReply, TokenCounts
from workings.models.probabilities import ALTERNATIVES, token_choices
from workings.models.vendors.base import Json, Vendor

_FINISHES: dict[str, Finish] = {
    "length": "length",
    "model_length": "length",
    "content_filter": "filtered",
}
# How OpenRouter, vLLM and DeepSeek end a reply that they could not finish.
_BROKEN_OFF = ("error", "abort", "insufficient_system_resource")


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
            raise Fault("the response is not a chat completion", status=200)
        partial.finish = partial.finish or "stop"

    def read_chunk(self, chunk: Json, partial: PartialReply) -> None:
        if error := chunk.get("error"):
            raise Fault.from_response(None, error)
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
        raise Fault(f"the reply broke off ({reason})")
    if reason:
        partial.finish = partial.finish or _FINISHES.get(reason, "stop")
