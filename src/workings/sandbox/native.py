"""CPython confined by the Linux kernel: Landlock, seccomp, rlimits and, if allowed, namespaces."""

import asyncio
import os
from collections import deque
from dataclasses import replace

from workings.core.errors import SandboxError
from workings.guest.confine import landlock, seccomp
from workings.sandbox.exchange import Guest
from workings.sandbox.forkserver import Child, ForkServer
from workings.sandbox.needs import USUAL_LIBRARIES, Needs
from workings.sandbox.processes import ProcessBackend, wait_until_ready

SPARES = 2
# Ending one child and forking the next would compete with the answer on its way to the caller.
_TIDY_DELAY_SECONDS = 0.001


class NativeBackend(ProcessBackend):
    name = "native"

    def __init__(self, *, namespaces: bool = True, concurrency: int | None = None) -> None:
        """`namespaces=False` does without them even where the system allows them."""
        super().__init__(concurrency)
        machine = os.uname().machine
        if not seccomp.filter_path(machine).exists():
            raise SandboxError(f"The native sandbox does not run on {machine}. Use container.")
        if not landlock.version():
            raise SandboxError(
                "This kernel has no Landlock (Linux 5.13 or later). Use container or monty."
            )
        # A fork costs more with each library loaded, so plain programs get a server with none.
        self._lean, self._scientific = _Pool(namespaces), _Pool(namespaces)

    def warm(self, *, scientific: bool = False) -> None:
        if not self._closed:
            pool = self._scientific if scientific else self._lean
            pool.refill(USUAL_LIBRARIES if scientific else frozenset())

    async def _acquire(self, needs: Needs) -> Guest:
        return await (self._scientific if needs.libraries else self._lean).take(needs)

    def _release(self, guest: Guest, *, finished: bool = False) -> None:
        delay = _TIDY_DELAY_SECONDS if finished else 0
        asyncio.get_running_loop().call_later(delay, self._tidy, guest)

    def _tidy(self, guest: Guest) -> None:
        assert isinstance(guest, Child)
        super()._release(guest)
        if not self._closed:
            (self._scientific if guest.libraries else self._lean).refill()

    async def _shut_down(self) -> None:
        await asyncio.gather(self._lean.aclose(), self._scientific.aclose())


class _Pool:
    """A fork server, and children that it confined ahead of their jobs."""

    def __init__(self, namespaces: bool) -> None:
        self._namespaces = namespaces
        self._server: ForkServer | None = None
        self._libraries: frozenset[str] = frozenset()
        self._spares: deque[asyncio.Task[Child]] = deque()
        self._closing: set[asyncio.Task[None]] = set()

    def refill(self, libraries: frozenset[str] = frozenset()) -> None:
        self._require(libraries)
        while len(self._spares) < SPARES:
            spare = asyncio.create_task(self._start(Needs()))
            # Whoever takes a failed spare starts another, and hears the reason then.
            spare.add_done_callback(lambda task: task.cancelled() or task.exception())
            self._spares.append(spare)

    async def take(self, needs: Needs) -> Child:
        self._require(needs.libraries)
        while needs.is_usual and self._spares:
            spare = self._spares.popleft()
            try:
                if (child := await spare).is_alive:
                    return child
            except SandboxError:
                continue
            except asyncio.CancelledError:
                _discard(spare)
                raise
            child.kill()
        return await self._start(needs)

    async def aclose(self) -> None:
        spares = self._discard_spares()
        await asyncio.gather(*spares, *self._closing, return_exceptions=True)
        if self._server:
            await self._server.aclose()

    def _require(self, libraries: frozenset[str]) -> None:
        if not libraries <= self._libraries:
            self._libraries |= libraries
            self._discard_spares()

    def _discard_spares(self) -> list[asyncio.Task[Child]]:
        spares = list(self._spares)
        self._spares.clear()
        for spare in spares:
            _discard(spare)
        return spares

    async def _start(self, needs: Needs) -> Child:
        try:
            server = self._live_server()
            child = await server.fork(replace(needs, libraries=self._libraries))
        except OSError as error:
            raise SandboxError(
                f"The native sandbox could not start: {error.strerror}. Run fewer programs at once."
            ) from error
        if problem := await wait_until_ready(child):
            raise server.failure(problem)
        try:
            await child.forked.wait()
        except asyncio.CancelledError:
            child.kill()
            raise
        return child

    def _live_server(self) -> ForkServer:
        if self._server and not self._server.is_alive:
            closing = asyncio.create_task(self._server.aclose())
            self._closing.add(closing)
            closing.add_done_callback(self._closing.discard)
            self._server = None
        self._server = self._server or ForkServer(namespaces=self._namespaces)
        return self._server


def _discard(spare: asyncio.Task[Child]) -> None:
    if not spare.cancel() and not spare.cancelled() and not spare.exception():
        spare.result().kill()
