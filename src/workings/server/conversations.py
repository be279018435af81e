"""What OpenAI's two protocols share: a conversation goes in, and one reply comes out."""

import json
import secrets
from abc import ABC, abstractmethod
from base64 import b64decode
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from io import BytesIO
from mimetypes import guess_extension
from typing import Any, NamedTuple

from fastapi import Response

from workings.core.errors import InputError
from workings.core.events import Emit, Event, Finished, Started
from workings.core.model import Usage
from workings.core.run import Run
from workings.core.settings import ReadOptions
from workings.core.sources import Source
from workings.core.values import TABLE_ROWS_IN_TEXT, Table, json_form
from workings.render.view import StandingView
from workings.server.chores import chore_reply
from workings.server.delivery import EVENT_STREAM, STILL_WORKING, Delivery, StreamedDelivery
from workings.server.jobs import MakeRun
from workings.server.openai_bodies import Attachment, Message, ProtocolBody
from workings.server.public import public
from workings.server.service import Service
from workings.server.uploads import Upload, saved
from workings.solver.documents import Document
from workings.tables.inputs import MAX_INPUTS

MODEL = "workings"
HISTORY = "The conversation so far:"
WHOLE_OR_STREAMED: dict[int | str, dict[str, Any]] = {
    200: {
        "description": "The reply, or its events. The whole run is under `workings`.",
        "content": {EVENT_STREAM: {}},
    }
}

_INSTRUCTING = ("system", "developer")


@dataclass(frozen=True)
class Reply:
    id: str
    text: str
    function: str | None = None
    """Its name, where the text is the arguments of a call to it."""
    is_refusal: bool = False
    usage: Usage = field(default_factory=Usage)
    run: dict[str, Any] | None = None


class Dialect(ABC):
    """How a protocol writes a reply. A stream has it in one piece, since a vote must end first."""

    @abstractmethod
    def whole(self, reply: Reply) -> dict[str, Any]: ...

    @abstractmethod
    def opening(self, reply_id: str) -> bytes: ...

    @abstractmethod
    def closing(self, reply: Reply) -> bytes: ...

    @abstractmethod
    def failure(self, error: Exception) -> bytes: ...


class Earlier(NamedTuple):
    """What a stored run hands on to a request that names it, and does not repeat it."""

    rules: str = ""
    turns: Sequence[str] = ()
    documents: Sequence[Document] = ()
    uploads: Sequence[tuple[str, Source]] = ()
    """The id of each, and how the run read it."""
    schema_only: bool = False


class Conversation:
    """The last message from the user is the question, and the others are its context."""

    def __init__(
        self, body: ProtocolBody, messages: Sequence[Message], earlier: Earlier | None = None
    ) -> None:
        asked = next((one for one in reversed(messages) if one.role == "user"), None)
        if asked is None:
            raise InputError("No message is from the user. The last such is the question.")
        if asked.unreadable:
            raise InputError("Messages take text and files, and no images or sound.")
        self._body, self._messages, self._asked = body, messages, asked
        self._earlier = earlier or Earlier()
        self._function, self._returns = body.demanded_function(), body.returns()
        self._unread = [name for one in messages for name in one.unreadable]

    def respond(self, dialect: Dialect, service: Service) -> Response:
        options = self._body.workings.settings(service.solver.settings)
        options["metadata"] = (self._body.metadata or {}) | options.get("metadata", {})
        if self._earlier.schema_only:
            options["schema_only"] = True
        if self._returns is None and (said := chore_reply(self._asked.text)):
            reply = Reply(secrets.token_hex(6), said)
            if not self._body.stream:
                return _json(dialect.whole(reply))
            frames = dialect.opening(reply.id) + dialect.closing(reply)
            return Response(frames, media_type=EVENT_STREAM)

        async def work(emit: Emit) -> Run:
            async with AsyncExitStack() as stack:
                uploads = await self._uploads(service, stack)
                is_private = options.get("schema_only") or service.solver.settings.schema_only
                documents = _documents(uploads, is_private=is_private)
                read = [source for _, source in self._earlier.uploads]
                return await service.solver.ask_async(
                    self._asked.text,
                    data=await service.tables_of(
                        [one for one in uploads if one.tables], stack, read
                    ),
                    context=self._context() or None,
                    documents=[*self._earlier.documents, *documents] or None,
                    returns=self._returns,
                    on_event=emit,
                    **options,
                )

        return (_StreamedReply if self._body.stream else _WholeReply)(service, work, self, dialect)

    def reply(self, run: Run) -> Reply:
        shown = public(run).to_json()
        function = self._function.name if self._function and run.answer else None
        if run.answer is None:
            text = in_words(run)
        elif self._returns is None:
            text = "\n\n".join(filter(None, [in_words(run), self._unread_remark]))
        else:
            text = json.dumps(json_form(run.answer.value), ensure_ascii=False)
        # Plain text would be taken for JSON that does not fit.
        is_refusal = run.answer is None and self._returns is not None
        return Reply(run.id, text, function, is_refusal, run.usage, shown)

    def _context(self) -> list[str]:
        others = [one for one in self._messages if one is not self._asked and one.text]
        rules = "\n\n".join(one.text for one in others if one.role in _INSTRUCTING)
        turns = [f"{one.role}: {one.text}" for one in others if one.role not in _INSTRUCTING]
        turns = list(filter(None, [*self._earlier.turns, *turns, self._unread_remark]))
        history = "\n".join([HISTORY, *turns]) if turns else ""
        return list(filter(None, [rules or self._earlier.rules, history]))

    @property
    def _unread_remark(self) -> str:
        names = ", ".join(dict.fromkeys(self._unread))
        return names and f"Not read, from earlier messages: {names}."

    async def _uploads(self, service: Service, stack: AsyncExitStack) -> list[Upload]:
        """Those of the latest message come first, so that one of them is `df`."""
        files = [Attachment(file_id=key) for key in self._body.workings.data]
        files += (file for one in reversed(self._messages) for file in one.files)
        files += (Attachment(file_id=key) for key, _ in self._earlier.uploads)
        if len(files := list(dict.fromkeys(files))) > MAX_INPUTS:
            raise InputError(f"A conversation takes up to {MAX_INPUTS} files. Start another.")
        uploads = []
        for file in files:
            if file.file_id:
                uploads += await stack.enter_async_context(service.borrow_uploads([file.file_id]))
                continue
            try:
                name, content = _decoded(file)
                copy = await saved(name, content, stack)
                read = Upload.of(copy, ReadOptions(), service.solver, stack, "user_data")
                uploads.append(await read)
            except InputError:
                # A client sends it again with every later message.
                if file in self._asked.files:
                    raise
                self._unread.append(file.filename or "a file")
        return uploads


def _documents(uploads: Sequence[Upload], *, is_private: bool) -> list[Document]:
    if not is_private:
        return [one.document for one in uploads if one.document]
    # A file's text holds its cells, even where no table was found in it.
    if text := next((one.copy.name for one in uploads if not one.tables), None):
        raise InputError(f"{text} has no table, and schema_only keeps its text from the model.")
    return []


def _decoded(file: Attachment) -> tuple[str, BytesIO]:
    """`file_data` is base64, bare or as a data URL."""
    heading, _, digits = (file.file_data or "").rpartition(",")
    try:
        content = b64decode("".join(digits.split()), validate=True)
    except ValueError:
        content = b""
    if not content:
        raise InputError("Give a file as a file_id, or as file_data in base64. No URL is fetched.")
    ending = guess_extension(heading.removeprefix("data:").partition(";")[0]) or ""
    return file.filename or f"data{ending}", BytesIO(content)


def in_words(run: Run) -> str:
    """An answer as a person reads it in a chat."""
    if run.answer is None:
        error = public(run).error
        return f"There is no answer. {error.message if error else run.reason}"
    value, cut = run.answer.value, None
    if isinstance(value, Table) and len(value.rows) > TABLE_ROWS_IN_TEXT:
        cut = f"These are the first {TABLE_ROWS_IN_TEXT} of {len(value.rows):,} rows."
    standing = StandingView.of(run)
    doubt = f"Check this: {standing.text}" if standing and standing.is_doubtful else None
    assumed = "\n".join(f"Assumed: {one}" for one in run.assumptions)
    return "\n\n".join(filter(None, [run.answer.display, cut, doubt, run.explanation, assumed]))


def _json(body: dict[str, Any]) -> Response:
    return Response(json.dumps(body), media_type="application/json")


class _WholeReply(Delivery):
    def __init__(
        self, service: Service, work: MakeRun, conversation: Conversation, dialect: Dialect
    ) -> None:
        super().__init__(service, work)
        self._conversation, self._dialect = conversation, dialect

    def _response(self, run: Run) -> Response:
        return _json(self._dialect.whole(self._conversation.reply(run)))


class _StreamedReply(_WholeReply, StreamedDelivery):
    def _frame(self, event: Event) -> bytes:
        match event:
            case Started(run_id=run_id):
                return self._dialect.opening(run_id)
            case Finished(run=run):
                return self._dialect.closing(self._conversation.reply(run))
        return STILL_WORKING

    def _failure_frame(self, error: Exception) -> bytes:
        return self._dialect.failure(error)
