"""A run as a completion in OpenAI's chat protocol, whole or in chunks."""

import json
import time
from typing import Any

from fastapi.sse import format_sse_event
from starlette.responses import Response

from workings.core.events import Event, Finished, Started
from workings.core.run import Run
from workings.core.values import json_form
from workings.server.chat_requests import ChatBody
from workings.server.delivery import STILL_WORKING, Delivery, StreamedDelivery
from workings.server.error_responses import openai_error
from workings.server.jobs import Work
from workings.server.public import public
from workings.server.service import Service

MODEL = "workings"


class ChatDelivery(Delivery):
    def __init__(self, service: Service, work: Work, body: ChatBody) -> None:
        super().__init__(service, work)
        self._body = body
        self._function = body.demanded_function()
        self._is_typed = body.returns() is not None
        self._created = int(time.time())

    def _response(self, run: Run) -> Response:
        shown = public(run).to_json()
        message = {"role": "assistant", "content": None, **self._message(run, shown)}
        choice = {"index": 0, "message": message, "finish_reason": _finish_reason(message)}
        fields = {"choices": [choice], "usage": _usage(run), "workings": shown}
        return Response(
            self._json("chat.completion", run.id, fields), media_type="application/json"
        )

    def _message(self, run: Run, shown: dict[str, Any]) -> dict[str, Any]:
        if run.answer is None:
            cause = shown["error"]["message"] if run.error else run.reason
            # Text in `content` would be taken for JSON that does not fit.
            return {"refusal" if self._is_typed else "content": f"There is no answer. {cause}"}
        if not self._is_typed:
            assumed = "\n".join(f"Assumed: {one}" for one in run.assumptions)
            parts = (run.answer.display, run.explanation, assumed)
            return {"content": "\n\n".join(filter(None, parts))}
        value = json.dumps(json_form(run.answer.value), ensure_ascii=False)
        if self._function is None:
            return {"content": value}
        call = {"name": self._function.name, "arguments": value}
        return {
            "tool_calls": [
                {"index": 0, "id": f"call_{run.id}", "type": "function", "function": call}
            ]
        }

    def _json(self, kind: str, run_id: str, fields: dict[str, Any]) -> str:
        heading = {"id": f"chatcmpl-{run_id}", "object": kind, "created": self._created}
        return json.dumps({**heading, "model": MODEL, **fields})


class StreamedChatDelivery(ChatDelivery, StreamedDelivery):
    """The answer comes in one piece, since nothing is sure until the vote has ended."""

    def _frame(self, event: Event) -> bytes:
        match event:
            case Started(run_id=run_id):
                return self._chunk(run_id, _delta({"role": "assistant"}))
            case Finished(run=run):
                shown = public(run).to_json()
                message = self._message(run, shown)
                chunks = [
                    _delta(message),
                    _delta({}, _finish_reason(message)) | {"workings": shown},
                ]
                if self._body.stream_options and self._body.stream_options.include_usage:
                    chunks.append({"choices": [], "usage": _usage(run)})
                frames = (self._chunk(run.id, chunk) for chunk in chunks)
                return b"".join([*frames, format_sse_event(data_str="[DONE]")])
        return STILL_WORKING

    def _failure_frame(self, error: Exception) -> bytes:
        return format_sse_event(data_str=json.dumps(openai_error(error)))

    def _chunk(self, run_id: str, fields: dict[str, Any]) -> bytes:
        return format_sse_event(data_str=self._json("chat.completion.chunk", run_id, fields))


def _delta(delta: dict[str, Any], finish_reason: str | None = None) -> dict[str, Any]:
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}


def _finish_reason(message: dict[str, Any]) -> str:
    return "tool_calls" if "tool_calls" in message else "stop"


def _usage(run: Run) -> dict[str, int]:
    read, written = run.usage.input_tokens, run.usage.output_tokens
    return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
