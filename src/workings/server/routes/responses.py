"""OpenAI's Responses protocol, which newer frameworks use in place of its chat."""

import json
import time
from itertools import count
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Response
from fastapi.sse import format_sse_event
from pydantic import Field

from workings.core.errors import InputError
from workings.core.events import sources_in, start_of
from workings.core.run import Run
from workings.server.conversations import (
    HISTORY,
    MODEL,
    WHOLE_OR_STREAMED,
    Conversation,
    Dialect,
    Earlier,
    Reply,
    in_words,
)
from workings.server.openai_bodies import (
    MAX_MESSAGES,
    Content,
    Format,
    LenientBody,
    Message,
    ProtocolBody,
)
from workings.server.public import openai_error
from workings.server.service import Served, Service, finished_run, known_id
from workings.solver.documents import recorded

router = APIRouter(tags=["OpenAI's protocol"])


class InputItem(LenientBody):
    """A message, a call to a function, its output, or a reference to an earlier reply."""

    type: str | None = None
    id: str | None = None
    role: str | None = None
    content: Content = None
    arguments: Any = None
    output: Any = None

    def message(self, service: Service) -> Message:
        if self.role:
            return Message(role=self.role, content=self.content)
        if self.id and self.type in (None, "item_reference"):
            return Message(role="assistant", content=_said(_stored(self.id, service), service))
        said = self.output or self.arguments or ""
        text = said if isinstance(said, str) else _texts_in(said)
        return Message(role="tool" if self.output else "assistant", content=text)


def _texts_in(parts: Any) -> str:
    listed = parts if isinstance(parts, list) else ()
    return "\n".join(str(part.get("text", "")) for part in listed if isinstance(part, dict))


class TextOptions(LenientBody):
    format: Format | None = None


class ResponseBody(ProtocolBody):
    input: str | Annotated[list[InputItem], Field(max_length=MAX_MESSAGES)] = Field(
        examples=["What is 15% of 6,000?"]
    )
    """The last message from the user is the question, and the others are its context."""
    instructions: str | None = None
    text: TextOptions | None = None
    previous_response_id: str | None = None
    """Go on from that reply, with its files, and its instructions unless there are new ones."""
    background: Literal[False] | None = None
    conversation: Any = Field(None, description="Refused. Use `previous_response_id`.")
    prompt: Any = Field(None, description="Refused. Use `instructions`.")

    def wanted_format(self) -> Format | None:
        return self.text.format if self.text else None

    def messages(self, service: Service) -> list[Message]:
        if self.conversation or self.prompt:
            raise InputError(
                "No conversations or prompts are kept here. "
                "Use previous_response_id and instructions."
            )
        rules = Message(role="system", content=self.instructions)
        if isinstance(self.input, str):
            return [rules, Message(role="user", content=self.input)]
        return [rules, *(item.message(service) for item in self.input)]


def _stored(reply_id: str, service: Service) -> Run:
    """Each id in a reply is that of its run, after a prefix."""
    return finished_run(known_id(reply_id.rpartition("_")[2], service), service)


def _said(run: Run, service: Service) -> str:
    """Nothing, where the answer may hold cells that were kept from the model."""
    is_private = start_of(service.solver.store.events(run.id)).settings.get("schema_only")
    return "" if is_private else in_words(run)


def _earlier(reply_id: str, service: Service) -> Earlier:
    run = _stored(reply_id, service)
    started = start_of(events := service.solver.store.events(run.id))
    texts = [one.text for one in recorded(started) if not one.name]
    turns = [text.removeprefix(HISTORY).strip() for text in texts if text.startswith(HISTORY)]
    said, sources = _said(run, service), sources_in(events)
    return Earlier(
        "\n\n".join(text for text in texts if not text.startswith(HISTORY)),
        [*turns, f"user: {run.question}", said and f"assistant: {said}"],
        [one for one in recorded(started) if one.name],
        list(zip(service.uploads_like(sources), sources, strict=True)),
        bool(started.settings.get("schema_only")),
    )


class Responses(Dialect):
    def __init__(self, body: ResponseBody) -> None:
        self._numbers = count()
        self._heading = {
            "object": "response",
            "created_at": int(time.time()),
            "model": MODEL,
            "error": None,
            "incomplete_details": None,
            "parallel_tool_calls": False,
            "tool_choice": "auto",
            "tools": [],
            **body.model_dump(include={"instructions", "metadata", "previous_response_id"}),
        }

    def whole(self, reply: Reply) -> dict[str, Any]:
        read, written = reply.usage.input_tokens, reply.usage.output_tokens
        usage = {
            "input_tokens": read,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": written,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": read + written,
        }
        done = {"output": [_item(reply)], "usage": usage, "workings": reply.run}
        return self._response(reply.id, "completed") | done

    def opening(self, reply_id: str) -> bytes:
        begun = self._response(reply_id, "in_progress")
        return self._event("created", response=begun) + self._event("in_progress", response=begun)

    def closing(self, reply: Reply) -> bytes:
        item = _item(reply)
        empty: dict[str, Any] = {"arguments": ""} if reply.function else {"content": []}
        events = [
            ("output_item.added", {"item": item | empty | {"status": "in_progress"}}),
            *((kind, {"item_id": item["id"], **fields}) for kind, fields in _filling(reply)),
            ("output_item.done", {"item": item}),
        ]
        frames = [self._event(kind, output_index=0, **fields) for kind, fields in events]
        return b"".join([*frames, self._event("completed", response=self.whole(reply))])

    def failure(self, error: Exception) -> bytes:
        # The protocol has the cause at the top, and OpenAI's own clients raise what is in `error`.
        cause = openai_error(error)["error"]
        told = {name: cause[name] for name in ("code", "message", "param")}
        return self._frame("error", told | {"error": cause})

    def _response(self, reply_id: str, status: str) -> dict[str, Any]:
        return {"id": f"resp_{reply_id}", "status": status, "output": [], **self._heading}

    def _event(self, kind: str, **fields: Any) -> bytes:
        return self._frame(f"response.{kind}", fields)

    def _frame(self, kind: str, fields: dict[str, Any]) -> bytes:
        event = {"type": kind, "sequence_number": next(self._numbers), **fields}
        return format_sse_event(event=kind, data_str=json.dumps(event))


def _item(reply: Reply) -> dict[str, Any]:
    if reply.function:
        call = {"call_id": f"call_{reply.id}", "name": reply.function, "arguments": reply.text}
        return {"type": "function_call", "id": f"fc_{reply.id}", "status": "completed", **call}
    said = {"role": "assistant", "content": [_part(reply, reply.text)]}
    return {"type": "message", "id": f"msg_{reply.id}", "status": "completed", **said}


def _part(reply: Reply, text: str) -> dict[str, Any]:
    if reply.is_refusal:
        return {"type": "refusal", "refusal": text}
    return {"type": "output_text", "text": text, "annotations": [], "logprobs": []}


def _filling(reply: Reply) -> list[tuple[str, dict[str, Any]]]:
    """The events that fill an empty item."""
    text = reply.text
    if reply.function:
        return [
            ("function_call_arguments.delta", {"delta": text}),
            ("function_call_arguments.done", {"name": reply.function, "arguments": text}),
        ]
    part = _part(reply, text)
    events: list[tuple[str, dict[str, Any]]] = [
        ("content_part.added", {"part": _part(reply, "")}),
        (f"{part['type']}.delta", {"delta": text, "logprobs": []}),
        (f"{part['type']}.done", {name: part[name] for name in part.keys() - {"type"}}),
        ("content_part.done", {"part": part}),
    ]
    return [(kind, {"content_index": 0, **fields}) for kind, fields in events]


@router.post("/v1/responses", responses=WHOLE_OR_STREAMED)
def create_response(body: ResponseBody, service: Served) -> Response:
    """Answer the last user message."""
    earlier = _earlier(body.previous_response_id, service) if body.previous_response_id else None
    return Conversation(body, body.messages(service), earlier).respond(Responses(body), service)
