"""OpenAI's protocol, so that its clients need only another base URL."""

import time
from typing import Any, Literal

from fastapi import APIRouter, Response
from starlette.exceptions import HTTPException

from workings.core.events import Emit
from workings.core.record import Record
from workings.core.run import Run
from workings.server.chat_replies import MODEL, ChatDelivery, StreamedChatDelivery
from workings.server.chat_requests import ChatBody
from workings.server.delivery import EVENT_STREAM
from workings.server.service import Served

router = APIRouter(tags=["OpenAI's protocol"])

_COMPLETION: dict[int | str, dict[str, Any]] = {
    200: {
        "description": "A chat completion, or its chunks. The whole run is under `workings`.",
        "content": {EVENT_STREAM: {}},
    }
}


class ModelCard(Record):
    id: str
    object: Literal["model"] = "model"
    created: int
    owned_by: str


class ModelList(Record):
    object: Literal["list"] = "list"
    data: tuple[ModelCard, ...]


_CARD = ModelCard(id=MODEL, created=int(time.time()), owned_by=MODEL)


@router.get("/v1/models")
async def list_models() -> ModelList:
    """List the one model, `workings`."""
    return ModelList(data=(_CARD,))


@router.get("/v1/models/{model}")
async def get_model(model: str) -> ModelCard:
    """Show the model `workings`."""
    if model != MODEL:
        raise HTTPException(404, f"The only model here is {MODEL}.")
    return _CARD


@router.post("/v1/chat/completions", responses=_COMPLETION)
async def complete_chat(body: ChatBody, service: Served) -> Response:
    """Answer the last user message."""
    question, context = body.question()
    options = body.workings.settings(service.solver.settings)
    options["metadata"] = (body.metadata or {}) | options.get("metadata", {})
    options |= {"context": context or None, "returns": body.returns()}

    async def work(emit: Emit) -> Run:
        async with service.data(body.workings.data) as data:
            return await service.solver.ask_async(question, data=data, on_event=emit, **options)

    return (StreamedChatDelivery if body.stream else ChatDelivery)(service, work, body)
