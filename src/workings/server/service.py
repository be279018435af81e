"""What routes share: the solver, its queue, uploads, sessions, and the caller's own runs."""

import asyncio
import copy
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from pathlib import Path
from typing import Annotated, Any, Self

from fastapi import Depends, Request
from starlette.exceptions import HTTPException

from workings.core.errors import InputError, WorkingsError
from workings.core.events import Emit
from workings.core.run import Run
from workings.core.settings import ReadOptions
from workings.core.sources import Source
from workings.server.guard import HOLDER
from workings.server.jobs import Jobs, MakeRun
from workings.server.metrics import Metrics
from workings.server.options import MB, ServerOptions
from workings.server.public import RETRY_LATER
from workings.server.uploads import ExpiringItems, Upload, copied
from workings.solver import Session, Solver
from workings.solver.pairing import read_like
from workings.solver.recording import Recording
from workings.store.files import KeptFile
from workings.tables.dataset import Dataset, UploadedFile

_NOT_KEPT = "The server no longer has it. Upload it again first."


class Admission:
    """The queue: so many requests are worked on at once, and so many more may wait."""

    def __init__(self, at_once: int, max_waiting: int) -> None:
        self.active = 0
        self._admitted = 0
        self._room = at_once + max_waiting
        self._slots = asyncio.Semaphore(at_once)

    @property
    def waiting(self) -> int:
        return self._admitted - self.active

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """Wait for a turn, or refuse at once if too many are waiting."""
        if self._admitted >= self._room:
            raise HTTPException(503, "The queue is full. Try again shortly.", RETRY_LATER)
        self._admitted += 1
        try:
            async with self._slots:
                self.active += 1
                try:
                    yield
                finally:
                    self.active -= 1
        finally:
            self._admitted -= 1


class Service:
    def __init__(self, solver: Solver, options: ServerOptions) -> None:
        self.solver = solver
        self.options = options
        self.admission = Admission(solver.settings.concurrency, options.max_queue)
        self.uploads = ExpiringItems[Upload]("upload", options.max_uploads, options.idle_seconds)
        self.sessions = ExpiringItems[Session](
            "session", options.max_sessions, options.idle_seconds
        )
        self.jobs = Jobs()
        self.metrics = Metrics()
        self._responding: set[asyncio.Task[Any]] = set()
        held = self.metrics.held
        held.labels("active").set_function(lambda: self.admission.active)
        held.labels("waiting").set_function(lambda: self.admission.waiting)
        held.labels("uploads").set_function(lambda: self.uploads.size)
        held.labels("sessions").set_function(lambda: self.sessions.size)

    def for_owner(self, owner: str) -> Self:
        """The service as a named key sees it."""
        view = copy.copy(self)
        view.solver = self.solver.for_owner(owner)
        view.uploads = self.uploads.for_owner(owner)
        view.sessions = self.sessions.for_owner(owner)
        view.jobs = self.jobs.for_owner(owner)
        return view

    async def answer(self, work: MakeRun, emit: Emit) -> Run:
        """Wait for a turn, do the work and count its run."""
        try:
            async with self.admission.turn():
                run = await work(emit)
        except WorkingsError as error:
            if error.run:
                self.metrics.count(error.run)
            raise
        self.metrics.count(run)
        return run

    @asynccontextmanager
    async def borrow_uploads(self, ids: Sequence[str]) -> AsyncIterator[list[Upload]]:
        async with AsyncExitStack() as stack:
            uploads = []
            for key in ids:
                held = await self._held(key)
                uploads.append(upload := await stack.enter_async_context(self.uploads.borrow(held)))
                # Its copy went with the last run that read it, and here is another.
                if upload.keep and not self.kept_like(upload.source):
                    await self.keep_upload(upload)
            yield uploads

    def kept(self, key: str) -> KeptFile | None:
        return self.solver.store.files.get(key) if self.solver.settings.store else None

    def kept_like(self, source: Source) -> KeptFile | None:
        files = self.solver.store.files
        return files.with_content(source.sha256) if self.solver.settings.store else None

    def kept_upload(self, key: str) -> UploadedFile | None:
        if not (kept := self.kept(key)) or kept.kind == "recipe":
            return None
        files = [UploadedFile(path, n) for n, path in self.solver.store.files.paths(kept).items()]
        if kept.kind == "file":
            return UploadedFile(files[0].path, kept.name)
        return UploadedFile(files[0].path.parent, kept.name, tuple(files), kept.unread)

    async def keep_upload(self, upload: Upload) -> None:
        source, copy = upload.source, upload.copy
        kept = KeptFile(
            name=copy.name,
            kind="folder" if copy.members else "file",
            sha256=source.sha256,
            options=source.to_json()["options"],
            unread=copy.unread,
        )
        await self.keep(kept, upload.paths)

    async def keep(self, kept: KeptFile, paths: Mapping[str, Path]) -> None:
        """If there is room. What cannot be kept can still be used."""
        if self.solver.settings.store:
            with suppress(OSError):
                room = self.options.max_kept_mb * MB
                await asyncio.to_thread(self.solver.store.files.keep, kept, paths, room)

    def held_with(self, sha256: str) -> dict[str, Source]:
        """How each upload of this content was read, by its id."""
        sources = {key: one.source for key, one in self.uploads.items().items() if one.tables}
        return {key: one for key, one in sources.items() if one.sha256 == sha256}

    async def _held(self, key: str) -> str:
        """The id of an upload. A kept file is read as one first, unless it has been."""
        if not ((kept := self.kept(key)) and (file := self.kept_upload(key))):
            return key
        options = ReadOptions.model_validate(kept.options)
        for held, source in self.held_with(kept.sha256).items():
            if source.options == options:
                return held

        async def make(stack: AsyncExitStack) -> Upload:
            return await Upload.of(await copied(file, stack), options, self.solver, stack)

        return (await self.uploads.add(make))[0]

    @asynccontextmanager
    async def data(self, ids: Sequence[str]) -> AsyncIterator[Dataset | None]:
        async with self.borrow_uploads(ids) as uploads, AsyncExitStack() as stack:
            yield await self.tables_of(uploads, stack)

    async def tables_of(
        self, uploads: Sequence[Upload], stack: AsyncExitStack, earlier: Sequence[Source] = ()
    ) -> Dataset | None:
        """A file that is among the `earlier` sources is read as it was then."""
        before = {source.sha256: source for source in earlier}
        sources = [before.get(upload.source.sha256, upload.source) for upload in uploads]
        return await self._read_as(sources, uploads, stack)

    @asynccontextmanager
    async def data_like(self, sources: Sequence[Source]) -> AsyncIterator[Dataset | None]:
        """A run's own tables, from uploads with the same content, read as the run read them."""
        ids = self.uploads_like(sources)
        async with self.borrow_uploads(ids) as uploads, AsyncExitStack() as stack:
            yield await self._read_as(sources, uploads, stack)

    async def _read_as(
        self, sources: Sequence[Source], uploads: Sequence[Upload], stack: AsyncExitStack
    ) -> Dataset | None:
        """One upload has been read already, and several are read anew."""
        if len(uploads) == 1 and uploads[0].source == sources[0]:
            return uploads[0].dataset
        files = [
            upload.file if one is upload.source else read_like(one, upload.copy, ReadOptions())
            for one, upload in zip(sources, uploads, strict=True)
        ]
        return stack.enter_context(closing(await self.solver.load_async(files))) if files else None

    def limits_for(self, recording: Recording) -> dict[str, Any]:
        """The run may have come from a terminal, with higher limits than this server's."""
        return {
            name: min(getattr(recording.settings, name), getattr(self.solver.settings, name))
            for name in ("timeout", "memory")
        }

    def upload_like(self, source: Source) -> str | None:
        """Found by content. The paths in a trail are never opened for a client."""
        same = self.held_with(source.sha256)
        held = min(same, key=lambda key: same[key] != source, default=None)
        return held or (kept.id if (kept := self.kept_like(source)) else None)

    def uploads_like(self, sources: Sequence[Source]) -> list[str]:
        ids = [self.upload_like(source) for source in sources]
        if None in ids:
            missing = sources[ids.index(None)].own_name
            raise HTTPException(409, f"The run read {missing}. {_NOT_KEPT}")
        return list(filter(None, ids))

    def await_at_shutdown(self) -> None:
        """Give the current request a moment to say goodbye, if the server stops under it."""
        if task := asyncio.current_task():
            self._responding.add(task)
            task.add_done_callback(self._responding.discard)

    @asynccontextmanager
    async def lifespan(self, app: object) -> AsyncIterator[None]:
        sweeping = asyncio.create_task(self._sweep())
        try:
            yield
        finally:
            sweeping.cancel()
            await asyncio.wait([sweeping, *self._responding], timeout=1)
            await self.jobs.clear()
            await self.sessions.clear()
            await self.uploads.clear()

    async def _sweep(self) -> None:
        while True:
            await asyncio.sleep(min(max(self.options.idle_seconds / 10, 0.05), 60))
            await self.sessions.remove_idle()
            await self.uploads.remove_idle()


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    holder = request.scope[HOLDER]
    return service if holder is None else service.for_owner(holder)


Served = Annotated[Service, Depends(_service)]
"""The service as the caller's key sees it, so that no route has to check an owner."""


def known_id(run_id: str, service: Served) -> str:
    # The whole id, since the start of one that is unique today could delete another run tomorrow.
    with suppress(InputError):
        if service.solver.settings.store and service.solver.store.resolve(run_id) == run_id:
            return run_id
    raise HTTPException(404, "There is no run with that id. It may have been deleted.")


def _held_id(run_id: str, service: Served) -> str:
    is_only_held = not service.solver.settings.store and service.jobs.get(run_id)
    return run_id if is_only_held else known_id(run_id, service)


RunId = Annotated[str, Depends(known_id)]
HeldRunId = Annotated[str, Depends(_held_id)]
"""With no store, a run that went on in the background is still held for a while."""


def finished_run(run_id: RunId, service: Served) -> Run:
    try:
        return service.solver.store.get(run_id)
    except InputError:
        raise HTTPException(409, "That run was stopped, or is still going.") from None


FinishedRun = Annotated[Run, Depends(finished_run)]
