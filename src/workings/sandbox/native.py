"""CPython confined by the Linux kernel, in children of a fork server."""

import asyncio
import json
import os
import select
import signal
import socket
import subprocess
import time
from collections import deque
from collections.abc import Awaitable, Callable
from typing import TypeVar

from workings.core.errors import SandboxError
from workings.core.execution import Job, Outcome
from workings.core.loop import is_on_loop, post, run_blocking
from workings.guest import wire
from workings.guest.confine import kernel
from workings.sandbox.child import Child, Line, Meter
from workings.sandbox.exchange import WATCH_SECONDS, Exchange
from workings.sandbox.launch import Launch, guest_command, guest_environment, take_early
from workings.sandbox.needs import Needs
from workings.sandbox.processes import Pool, ProcessBackend, succeeds, wait_until_ready

T = TypeVar("T")

_SECONDS_TO_TIDY = 30

SPARES = 2


class NativeBackend(ProcessBackend):
    name = "native"

    def __init__(self, *, namespaces: bool = True, concurrency: int | None = None) -> None:
        """`namespaces=False` does without them even where the system allows them."""
        machine = os.uname().machine
        if not kernel.filter_path(machine).exists():
            raise SandboxError(f"The native sandbox does not run on {machine}. Use container.")
        if not kernel.landlock_version():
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
        needs, exchange = Needs.of(job), _DirectExchange(job, input_bytes=0, session=False)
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


class _ForkServer:
    def __init__(self, launch: Launch) -> None:
        self.is_alive = True
        self._loop = asyncio.get_running_loop()
        self._requested: deque[Child] = deque()
        self._running: dict[int, Child] = {}
        self._process, self._control, self._log = launch.process, launch.control, launch.log
        self._loop.add_reader(self._control, self._hear)

    def fork(self, needs: Needs) -> Child:
        request = {
            "libraries": sorted(needs.libraries),
            "files": dict(needs.files),
            "disk_mb": needs.disk_mb,
        }
        ours, theirs = socket.socketpair()
        child = Child(Line(ours))
        with theirs:
            try:
                socket.send_fds(self._control, [json.dumps(request).encode()], [theirs.fileno()])
            except OSError as error:
                child.kill()
                raise self.failure(str(error)) from error
        self._requested.append(child)
        return child

    def failure(self, problem: str) -> SandboxError:
        log = b"" if self._log.closed else os.pread(self._log.fileno(), 1 << 16, 0)
        if log.strip() and self._process.poll() is not None:
            problem = log.decode(errors="replace").strip().splitlines()[-1]
        return SandboxError(
            f"The native sandbox could not start: {problem}. "
            "Run `workings doctor`, or choose another sandbox."
        )

    async def aclose(self) -> None:
        self._hang_up()
        self._process.terminate()
        try:
            await asyncio.to_thread(self._process.wait, _SECONDS_TO_TIDY)
        except subprocess.TimeoutExpired:
            self._process.kill()
            await asyncio.to_thread(self._process.wait)
        self._log.close()

    def _hear(self) -> None:
        try:
            data, descriptors, _, _ = socket.recv_fds(self._control, 1 << 13, 1)
        except ConnectionError:
            data = b""
        if not data:
            self._hang_up()
        elif "status" in (news := wire.load(data)):
            self._running.pop(news["pid"]).detach(news["status"])
        elif descriptors:
            os.set_inheritable(descriptors[0], False)
            child = self._running[news["pid"]] = self._requested.popleft()
            child.attach(descriptors[0], Meter(news["pid"], news["folder"]))
        else:
            # The host is out of descriptors, and could not kill this child. The server can.
            self._hang_up()

    def _hang_up(self) -> None:
        if self.is_alive:
            self.is_alive = False
            self._loop.remove_reader(self._control)
            # Closing alone would go unnoticed while a fork of this process has the socket too.
            self._control.shutdown(socket.SHUT_RDWR)
            self._control.close()
            for child in (*self._requested, *self._running.values()):
                child.kill()
                child.detach(-signal.SIGKILL)


class _Forker:
    """Keeps one fork server alive."""

    def __init__(self, namespaces: bool) -> None:
        self._namespaces = namespaces
        self._server: _ForkServer | None = None

    async def start(self, needs: Needs) -> Child:
        if (dead := self._server) and not dead.is_alive:
            self._server = None
            await dead.aclose()
        try:
            server = self._server = self._server or _ForkServer(self._launch(needs))
            child = server.fork(needs)
        except OSError as error:
            raise SandboxError(
                f"The native sandbox could not start: {error.strerror}. Run fewer programs at once."
            ) from error
        if problem := await wait_until_ready(child):
            raise server.failure(problem)
        return child

    def _launch(self, needs: Needs) -> Launch:
        early = take_early() if self._namespaces and needs.libraries else None
        return early or Launch(namespaces=self._namespaces)

    async def aclose(self) -> None:
        if self._server:
            await self._server.aclose()


class _DirectExchange(Exchange):
    """Runs a job with no tools on the caller's thread, which saves two hops to the loop."""

    def run_here(self, child: Child) -> Outcome:
        self._next_look = time.monotonic() + WATCH_SECONDS
        with child.line.lent(self._wait):
            try:
                self.run(child).send(None)
            except StopIteration as end:
                outcome: Outcome = end.value
                return outcome
        raise AssertionError("a direct exchange waited for the loop")

    async def _watched(self, waiting: Awaitable[T]) -> T:
        return await waiting

    async def _exit_status(self) -> int:
        return run_blocking(super()._watched(self._guest.exit_status()))

    async def _decoded(self, read: Callable[[bytes], T], payload: bytes) -> T:
        return read(payload)

    async def _wait(self, descriptor: int, event: int) -> None:
        """The limits are looked at on time, however much the child says."""
        events = select.poll()
        events.register(descriptor, event)
        while True:
            if (now := time.monotonic()) >= self._next_look:
                self._next_look = now + WATCH_SECONDS
                if self._is_past_a_limit():
                    raise TimeoutError
            if events.poll(1000 * (self._next_look - now)):
                return
