"""CPython confined by the Linux kernel: Landlock, seccomp, rlimits and, if allowed, namespaces."""

import asyncio
import os

from workings.core.errors import SandboxError
from workings.core.execution import Job, Outcome
from workings.core.loop import is_on_loop, post, run_blocking
from workings.guest.confine import landlock, seccomp
from workings.sandbox.child import Child
from workings.sandbox.direct import DirectExchange
from workings.sandbox.forkserver import ForkServer, guest_command, guest_environment
from workings.sandbox.needs import Needs
from workings.sandbox.pool import Pool
from workings.sandbox.processes import ProcessBackend, succeeds, wait_until_ready

SPARES = 2


class NativeBackend(ProcessBackend):
    name = "native"

    def __init__(self, *, namespaces: bool = True, concurrency: int | None = None) -> None:
        """`namespaces=False` does without them even where the system allows them."""
        machine = os.uname().machine
        if not seccomp.filter_path(machine).exists():
            raise SandboxError(f"The native sandbox does not run on {machine}. Use container.")
        if not landlock.version():
            raise SandboxError(
                "This kernel has no Landlock (Linux 5.13 or later). Use container or monty."
            )
        self._forkers = _Forker(namespaces), _Forker(namespaces)
        lean, scientific = (Pool(forker.start, SPARES) for forker in self._forkers)
        super().__init__(lean, scientific, concurrency)

    def run_here(self, job: Job) -> Outcome | None:
        """Run a job on this thread, if it has no tools and a process is waiting for it."""
        if job.tools or job.files or self._closed or is_on_loop():
            return None
        needs, exchange = Needs.of(job), DirectExchange(job, input_bytes=0, session=False)
        if not self._slots.take_now():
            return None
        pool = self._pool_for(needs)
        if not isinstance(child := pool.take_ready(needs), Child):
            post(self._slots.give_back)
            return None
        self._leased[child] = pool
        try:
            return exchange.run_here(child)
        finally:
            if exchange.guest_survives:
                post(lambda: self._finish(child))
            else:
                run_blocking(self._end(child))

    def can_start(self) -> bool:
        return succeeds(guest_command("confine.trial"), guest_environment())

    async def aclose(self) -> None:
        await super().aclose()
        await asyncio.gather(*(forker.aclose() for forker in self._forkers))

    def _finish(self, child: Child) -> None:
        self._release_soon(child)
        self._slots.give_back()

    async def _end(self, child: Child) -> None:
        self._release(child)
        self._slots.give_back()


class _Forker:
    """Keeps one fork server alive."""

    def __init__(self, namespaces: bool) -> None:
        self._namespaces = namespaces
        self._server: ForkServer | None = None

    async def start(self, needs: Needs) -> Child:
        if (dead := self._server) and not dead.is_alive:
            self._server = None
            await dead.aclose()
        try:
            server = self._server = self._server or ForkServer(namespaces=self._namespaces)
            child = server.fork(needs)
        except OSError as error:
            raise SandboxError(
                f"The native sandbox could not start: {error.strerror}. Run fewer programs at once."
            ) from error
        if problem := await wait_until_ready(child):
            raise server.failure(problem)
        return child

    async def aclose(self) -> None:
        if self._server:
            await self._server.aclose()
