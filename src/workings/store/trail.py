"""One run's events, passed to its listener and written down as they happen."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime
from pathlib import Path

from workings.core.errors import StoreError, WorkingsError
from workings.core.events import Emit, Event, Finished, Notice, Progress, Replied, Started, Token
from workings.core.execution import Artifact
from workings.core.files import write_new
from workings.core.model import Usage
from workings.core.run import Run
from workings.core.settings import Settings
from workings.store.runs import Store


class Trail:
    def __init__(self, store: Store, settings: Settings, listener: Emit) -> None:
        self.run_id = secrets.token_hex(6)
        self.store = store if settings.store else None
        self._settings = settings
        self._listener = listener
        self._question: str | None = None
        self._notes: list[str] = []
        self._usage = Usage()
        self._created, self._began = datetime.now(UTC), time.monotonic()

    @contextmanager
    def recording(self, question: str | None, *, summary: str = "") -> Iterator[None]:
        """Begin the run. An error that ends it early is stored, and then raised."""
        self._question = question
        settings = self._settings.but(today=self._settings.today or date.today())
        started = Started(run_id=self.run_id, question=question, settings=settings.to_json())
        if self.store:
            self.store.begin(self.run_id, question or summary)
        self.emit(started)
        try:
            yield
        except WorkingsError as error:
            error.run = self.finish(Run.failed(error.kind, str(error)))
            raise

    def emit(self, event: Event) -> None:
        match event:
            case Notice(message=message) if message in self._notes:
                return
            case Notice(message=message):
                self._notes.append(message)
            case Replied(reply=reply):
                self._usage += reply.usage
        if self.store and not isinstance(event, Token | Progress):
            with self._unless_store_fails():
                self.store.append(self.run_id, event)
        self._listener(event)

    def finish(self, run: Run) -> Run:
        """Complete the run's record with what the trail saw, and store it."""
        run = run.but(
            id=self.run_id,
            question=self._question,
            artifacts=tuple(map(self._save, run.artifacts)),
            usage=self._usage,
            created=self._created,
            seconds=round(time.monotonic() - self._began, 3),
        )
        if self.store:
            with self._unless_store_fails():
                self.store.finish(run.but(notes=(*self._notes, *run.notes)))
        run = run.but(notes=(*self._notes, *run.notes))
        self._listener(Finished(run=run))
        return run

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
