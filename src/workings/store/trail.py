"""One run's events, passed to its listener and written down as they happen."""

import asyncio
import secrets
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager
from datetime import UTC, date, datetime
from pathlib import Path

from pydantic import JsonValue

from workings.core.bulk import TO_COPY, in_thread, is_bulky
from workings.core.errors import StoreError, WorkingsError
from workings.core.events import Emit, Event, Finished, Notice, Progress, Replied, Started, Token
from workings.core.execution import Artifact
from workings.core.files import write_new
from workings.core.model import Usage
from workings.core.record import Record
from workings.core.run import Run
from workings.core.settings import Settings
from workings.core.tracing import run_span
from workings.store.runs import Store
from workings.store.summaries import Relation

Write = Callable[[Store], None]


class Trail:
    def __init__(self, store: Store, settings: Settings, listener: Emit) -> None:
        self.run_id = secrets.token_hex(6)
        self.store = store if settings.store else None
        self._settings = settings
        self._listener = listener
        self._question: str | None = None
        self._notes: list[str] = []
        self._usage = Usage()
        self._backlog: deque[Write] = deque()
        self._writer: asyncio.Task[None] | None = None
        self._conclude_span: Callable[[Run], None] = lambda run: None
        self._created, self._began = datetime.now(UTC), time.monotonic()

    @asynccontextmanager
    async def recording(
        self,
        question: str | None,
        *,
        summary: str = "",
        context: Iterable[str] = (),
        follows: str | None = None,
        returns: dict[str, JsonValue] | None = None,
    ) -> AsyncIterator[None]:
        """Begin the run. An error that ends it early is stored, and then raised."""
        self._question = question
        settings = self._settings.but(today=self._settings.today or date.today())
        started = Started(
            run_id=self.run_id,
            question=question,
            settings=settings.to_json(),
            context=tuple(context),
            follows=follows,
            returns=returns,
        )
        if self.store:
            self.store.begin(self.run_id, question or summary, settings.metadata)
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
            case Notice(message=message):
                self._notes.append(message)
            case Replied(reply=reply):
                self._usage += reply.usage
        if not isinstance(event, Token | Progress):
            self._write(event, lambda store: store.append(self.run_id, event))
        self._listener(event)

    def link(self, original_id: str, relation: Relation) -> None:
        if self.store:
            with self._unless_store_fails():
                self.store.link(self.run_id, original_id, relation)

    async def finish(self, run: Run) -> Run:
        """Complete the run's record with what the trail saw, and store it."""
        run = run.but(
            id=self.run_id,
            question=self._question,
            artifacts=tuple(map(self._save, run.artifacts)),
            usage=self._usage,
            metadata=self._settings.metadata,
            created=self._created,
            seconds=round(time.monotonic() - self._began, 3),
        )
        stored = run.but(notes=(*self._notes, *run.notes))
        self._write(stored, lambda store: store.finish(stored))
        if self._writer:
            await asyncio.shield(self._writer)
        run = run.but(notes=(*self._notes, *run.notes))
        self._conclude_span(run)
        self._listener(Finished(run=run))
        return run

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
            self.emit(Notice(message=f"This run was not stored in full. {error}"))
