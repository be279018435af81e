"""The state that routes share: the solver, the queue, uploads and sessions."""

import asyncio
import copy
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Annotated, Any, Self

from fastapi import Depends, Request

from workings.server.admission import Admission
from workings.server.expiring import ExpiringItems
from workings.server.guard import HOLDER
from workings.server.metrics import Metrics
from workings.server.options import ServerOptions
from workings.server.uploads import Upload
from workings.solver import Session, Solver


class Service:
    def __init__(self, solver: Solver, options: ServerOptions) -> None:
        self.solver = solver
        self.options = options
        self.admission = Admission(solver.settings.concurrency, options.max_queue)
        self.uploads = ExpiringItems[Upload]("upload", options.max_uploads, options.idle_seconds)
        self.sessions = ExpiringItems[Session](
            "session", options.max_sessions, options.idle_seconds
        )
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
        return view

    @asynccontextmanager
    async def borrow_uploads(self, ids: Sequence[str]) -> AsyncIterator[list[Upload]]:
        async with AsyncExitStack() as stack:
            yield [await stack.enter_async_context(self.uploads.borrow(key)) for key in ids]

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
"""All that a route can reach. It holds nothing of another key's, so no route has to check."""
