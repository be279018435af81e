"""The one stream that feeds the stored trail, the terminal, server-sent events and MCP."""

from collections.abc import Callable, Iterable
from datetime import time
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import Field, JsonValue, WithJsonSchema

from workings.core.execution import Outcome, ToolCall
from workings.core.model import Reply, Request
from workings.core.notes import Note
from workings.core.record import Record, Worded
from workings.core.run import Candidate, Run
from workings.core.sources import Source, TableShape
from workings.core.working import LanguageName


class Started(Record):
    type: Literal["started"] = "started"
    run_id: str
    question: str | None
    """None for a program or an expression of the user's own."""
    settings: dict[str, JsonValue] = Field(default_factory=dict)
    context: tuple[str, ...] = ()
    """The rules or documents that came with the question, as the model had them."""
    document_names: tuple[str, ...] = ()
    """One for each, and empty for what was given as text. Earlier releases have none."""
    follows: str | None = None
    returns: dict[str, JsonValue] | None = None
    """The JSON Schema that the answer must fit."""
    effects: tuple[str, ...] = ()
    """The tools with effects that it may call. Empty for a dry run, and in earlier releases."""
    # JSON Schema's own format for a time demands an offset.
    clock: Annotated[time, WithJsonSchema({"type": "string"})] | None = None
    """The time of day that its programs read. None in earlier releases."""
    fresh_tables: bool = False
    """Whether earlier turns' changes to the tables were undone, as earlier releases did not do."""


class Progress(Record):
    """Slow work before a reply, such as a download. It is shown and not stored."""

    type: Literal["progress"] = "progress"
    task: str
    done: int = 0
    total: int | None = None
    unit: Literal["bytes", "steps"] = "steps"


class Notice(Record):
    """One line that the user should read. It joins the run's notes."""

    type: Literal["notice"] = "notice"
    message: Worded
    note: Note | None = None
    """The same, as data."""

    @classmethod
    def of(cls, note: Note) -> Self:
        return cls(message=str(note), note=note)


class DataRead(Record):
    type: Literal["data-read"] = "data-read"
    sources: tuple[Source, ...]
    tables: tuple[TableShape, ...] = ()
    names: tuple[str, ...] = ()
    """Those of its columns, in a run of store format 1, which kept no `tables`."""

    @property
    def all_names(self) -> set[str]:
        columns = (column.name for table in self.tables for column in table.columns)
        return {*self.names, *columns, *(table.name for table in self.tables)}


class Prompted(Record):
    type: Literal["prompted"] = "prompted"
    request: Request
    pack: str
    pack_hash: str


class Token(Record):
    """A piece of a reply as it arrives. It is shown and not stored."""

    type: Literal["token"] = "token"
    text: str


class Retrying(Record):
    """A model call is being made again, so the tokens so far are void."""

    type: Literal["retrying"] = "retrying"
    cause: str
    wait_seconds: float = 0


class Replied(Record):
    type: Literal["replied"] = "replied"
    reply: Reply


class Claimed(Record):
    """Whose calls to tools with effects are made, among a run and those that do it again."""

    type: Literal["claimed"] = "claimed"
    run_id: str
    candidate: int | None = None


class Calling(Record):
    """A call to a tool with effects is about to be made. This is on the disk before it is."""

    type: Literal["calling"] = "calling"
    call: ToolCall


class ToolCalled(Record):
    type: Literal["tool-called"] = "tool-called"
    call: ToolCall


class Executed(Record):
    type: Literal["executed"] = "executed"
    program: str
    language: LanguageName = "python"
    outcome: Outcome
    hosted: bool = False
    """Whether the vendor ran it."""


class Proposed(Record):
    type: Literal["proposed"] = "proposed"
    candidate: Candidate


class Finished(Record):
    type: Literal["finished"] = "finished"
    run: Run


Event: TypeAlias = Annotated[
    Started
    | Progress
    | Notice
    | DataRead
    | Prompted
    | Token
    | Retrying
    | Replied
    | Claimed
    | Calling
    | ToolCalled
    | Executed
    | Proposed
    | Finished,
    Field(discriminator="type"),
]

Emit: TypeAlias = Callable[[Event], None]
"""Takes each event, on the event loop's thread. It must not block."""


def start_of(events: Iterable[Event]) -> Started:
    """A blank one, for a run whose process died before it wrote any."""
    blank = Started(run_id="", question=None)
    return next((event for event in events if isinstance(event, Started)), blank)


def sources_in(events: Iterable[Event]) -> tuple[Source, ...]:
    return tuple(one for event in events if isinstance(event, DataRead) for one in event.sources)


def shapes_in(events: Iterable[Event]) -> tuple[TableShape, ...]:
    return tuple(one for event in events if isinstance(event, DataRead) for one in event.tables)


def ignore(event: Event) -> None:
    """The listener for callers that have none."""
