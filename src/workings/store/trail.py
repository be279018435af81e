"""One run's events, passed to its listener and written down as they happen."""

import asyncio
import secrets
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from datetime import UTC, date, datetime, time
from functools import partial
from pathlib import Path
from time import monotonic
from typing import Any, Protocol

from filelock import Timeout
from pydantic import JsonValue

from workings.core.bulk import TO_COPY, in_thread, is_bulky
from workings.core.errors import StoreError, WorkingsError
from workings.core.events import (
    Calling,
    Emit,
    Event,
    Finished,
    Notice,
    Progress,
    Replied,
    Started,
    Token,
    ToolCalled,
)
from workings.core.execution import Artifact, ToolCall
from workings.core.files import write_new
from workings.core.loop import call_hook
from workings.core.model import Usage
from workings.core.notes import Note, advice
from workings.core.record import Record
from workings.core.run import Run
from workings.core.settings import Settings
from workings.core.tracing import run_span
from workings.store.plans import Plan
from workings.store.runs import Store
from workings.store.summaries import Relation

LOCK_POLL_SECONDS = 0.05

Write = Callable[[Store], None]


class Redone(Protocol):
    """A stored run that is being done again."""

    @property
    def id(self) -> str: ...

    @property
    def relation(self) -> Relation: ...


class Trail:
    def __init__(self, store: Store, settings: Settings, listener: Emit, run_id: str = "") -> None:
        """With `run_id`, it goes on with the trail of a stored run."""
        self.run_id = run_id or secrets.token_hex(6)
        self.store = store if settings.store else None
        self._settings = settings
        self._listener = listener
        self._question: str | None = None
        self.lost_prompt = False
        """Whether a model's server read only part of a prompt."""
        self.calls: list[ToolCall] = []
        self._notes: dict[str, Note | None] = {}
        self._usage = Usage()
        self._backlog: deque[Write] = deque()
        self._writer: asyncio.Task[None] | None = None
        self._conclude_span: Callable[[Run], None] = lambda run: None
        self._created, self._began = datetime.now(UTC), monotonic()
        self.clock = self._created.astimezone().time().replace(microsecond=0)
        """The time of day that the run's programs read."""

    @asynccontextmanager
    async def recording(
        self,
        question: str | None,
        *,
        summary: str = "",
        context: Iterable[str] = (),
        document_names: Iterable[str] = (),
        follows: str | None = None,
        returns: dict[str, JsonValue] | None = None,
        effects: Iterable[str] = (),
        original: Redone | None = None,
        clock: time | None = None,
        fresh_tables: bool = True,
    ) -> AsyncIterator[None]:
        """Begin the run. An error that ends it early is stored, and then raised."""
        self._question, self.clock = question, clock or self.clock
        settings = self._settings.but(today=self._settings.today or date.today())
        started = Started(
            run_id=self.run_id,
            question=question,
            settings=settings.to_json(),
            context=tuple(context),
            document_names=tuple(document_names),
            follows=follows,
            returns=returns,
            effects=tuple(effects),
            clock=self.clock,
            fresh_tables=fresh_tables,
        )
        if self.store:
            self.store.begin(self.run_id, question or summary, settings.metadata)
        if self.store and original:
            self.store.link(self.run_id, original.id, original.relation)
        self.emit(started)
        with run_span(self.run_id, question or summary, settings) as self._conclude_span:
            try:
                yield
            except WorkingsError as error:
                error.run = await self.finish(Run.failed(error.kind, str(error)))
                raise

    def emit(self, event: Event) -> None:
        match event:
            case Notice(message=message) if message in self._notes:
                return
            case Notice(message=message, note=note):
                self._notes[message] = note
            case ToolCalled(call=call):
                self.calls.append(call)
            case Replied(reply=reply):
                self._usage += reply.usage
                self.lost_prompt |= reply.prompt_trimmed
        self._append(event)
        self._listener(event)

    async def commit(self, event: Calling) -> None:
        """Emit an event once it is on the disk. Raises if a store is wanted, and has failed."""
        if store := await self._whole_store():
            await in_thread(store.append, self.run_id, event)
        self._listener(event)

    async def claim(self, run: Run) -> Plan:
        """The calls that the run may go on to make."""
        store = await self._whole_store()
        return await in_thread(store.claim, run) if store else Plan(calls=run.deferred_calls)

    async def hold(self, run: Run, also: Callable[[Run], Any] | None) -> None:
        """Store what the run is to be if it never finishes. `also` keeps a copy, first."""
        run = self._with_notes(self._completed(run)).but(artifacts=())
        if also:
            await call_hook(also, run)
        if store := await self._whole_store():
            await in_thread(partial(store.finish, for_now=True), run)

    @asynccontextmanager
    async def alone(self) -> AsyncIterator[None]:
        """Wait until nobody else is making this run's calls, and keep them out."""
        with ExitStack() as held:
            while self.store:
                with self.store.database.explained(), suppress(Timeout):
                    held.enter_context(self.store.lock(self.run_id))
                    break
                await asyncio.sleep(LOCK_POLL_SECONDS)
            yield
            await self._flush()

    async def finish(self, run: Run, *, matches: bool | None = None) -> Run:
        """Complete the run's record with what the trail saw, and store it."""
        run = self._with_files_kept(self._completed(run))
        stored = self._with_notes(run)
        self._write(stored, lambda store: store.finish(stored, matches=matches))
        await self._flush()
        run = self._with_notes(run)
        self._conclude_span(run)
        self._listener(Finished(run=run))
        return run

    async def copy_paused(self, run: Run) -> None:
        """Store a run on another machine as it is to be if it never finishes, like `hold`."""
        if store := await self._whole_store():
            for call in run.effects[-1:]:
                await self.claim(run)
                await self.commit(Calling(call=ToolCall(name=call.name, arguments=call.arguments)))
            await in_thread(partial(store.finish, for_now=True), run)

    async def copy_finished(self, run: Run) -> Run:
        """Store a run that another machine made, with its files."""
        stored = self._with_files_kept(run)
        self._write(stored, lambda store: store.finish(stored))
        await self._flush()
        return self._with_notes(stored)

    def _with_files_kept(self, run: Run) -> Run:
        run = run.but(artifacts=tuple(map(self._save, run.artifacts)))
        for at, candidate in enumerate(run.candidates):
            # A reviewer may choose it.
            for artifact in candidate.artifacts if candidate.answer and at != run.leader else ():
                if self.store:
                    with self._unless_store_fails():
                        self.store.keep_artifact(self.run_id, artifact, at)
        return run

    def copy(self, events: Iterable[Event]) -> None:
        """Store what has happened so far to a run on another machine."""
        for event in events:
            if isinstance(event, Started):
                # The other machine had its own paths, and stored nothing.
                own = self._settings.to_json() | {"today": event.settings["today"]}
                event = event.but(settings=own)
                if self.store:
                    self.store.begin(self.run_id, event.question or "", self._settings.metadata)
            # `copy_paused` has stored each `Calling`, before the call was made.
            if not isinstance(event, Calling | Finished):
                self._append(event)

    def _append(self, event: Event) -> None:
        if not isinstance(event, Token | Progress):
            self._write(event, lambda store: store.append(self.run_id, event))

    def _with_notes(self, run: Run) -> Run:
        details = (*filter(None, self._notes.values()), *run.note_details)
        return run.but(notes=(*self._notes, *run.notes), note_details=details)

    def _completed(self, run: Run) -> Run:
        return run.but(
            id=self.run_id,
            question=self._question,
            usage=self._usage,
            metadata=self._settings.metadata,
            created=self._created,
            seconds=round(monotonic() - self._began, 3),
        )

    async def _flush(self) -> None:
        if self._writer:
            await asyncio.shield(self._writer)

    async def _whole_store(self) -> Store | None:
        await self._flush()
        if self._settings.store and self.store is None:
            raise StoreError(
                advice(
                    "A call to a tool with effects was not made, since the run store cannot be "
                    "written. Free some space, or {use --no-store}."
                )
            )
        return self.store

    def _write(self, record: Record, write: Write) -> None:
        """At once, unless the record is large or comes after one that is still being written."""
        if self.store is None:
            return
        if self._backlog or is_bulky(record, TO_COPY):
            if not self._backlog:
                self._writer = asyncio.create_task(self._write_backlog())
            self._backlog.append(write)
        else:
            with self._unless_store_fails():
                write(self.store)

    async def _write_backlog(self) -> None:
        while self._backlog and self.store:
            with self._unless_store_fails():
                await in_thread(self._backlog[0], self.store)
            self._backlog.popleft()

    def _save(self, artifact: Artifact) -> Artifact:
        if self.store:
            with self._unless_store_fails():
                artifact = self.store.keep_artifact(self.run_id, artifact)
        if folder := self._settings.artifacts_dir:
            try:
                return artifact.but(path=write_new(Path(folder, artifact.name), artifact.content))
            except OSError as error:
                self.emit(
                    Notice(message=f"Cannot save {artifact.name} in {folder}: {error.strerror}.")
                )
        return artifact

    @contextmanager
    def _unless_store_fails(self) -> Iterator[None]:
        # The model has been paid by now, so a full disk costs the record and not the answer.
        try:
            yield
        except StoreError as error:
            self.store = None
            self.emit(Notice(message=advice("This run was not stored in full. {}", error)))
