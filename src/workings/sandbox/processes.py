"""What the native and container back ends share: slots, single runs and sessions."""

import asyncio
import os
from abc import ABC, abstractmethod

from workings.core.errors import InputError, SandboxError
from workings.core.execution import Job, Outcome, Runner
from workings.guest import wire
from workings.sandbox.exchange import Exchange, Guest
from workings.sandbox.needs import Needs

START_SECONDS = 180


class ProcessBackend(ABC):
    """Gives each program, or each session, a confined CPython process of its own."""

    def __init__(self, concurrency: int | None = None) -> None:
        # A program's clock is wall time, so more programs than cores would eat into it.
        self._slots = asyncio.Semaphore(concurrency or max(os.cpu_count() or 1, 2) * 2)
        self._live: set[Guest] = set()
        self._closed = False

    @property
    def modules(self) -> frozenset[str] | None:
        return None

    async def run(self, job: Job) -> Outcome:
        needs = Needs.of(job)
        exchange = Exchange(job, input_bytes=needs.input_bytes, session=False)
        async with self._slots:
            guest = await self._lease(needs)
            try:
                return await exchange.run(guest)
            finally:
                self._release(guest, finished=exchange.guest_survives)

    def session(self) -> Runner:
        return _Session(self)

    async def aclose(self) -> None:
        self._closed = True
        for guest in self._live:
            guest.kill()
        await self._shut_down()

    @abstractmethod
    async def _acquire(self, needs: Needs) -> Guest:
        """A process that has said that it is ready."""

    @abstractmethod
    async def _shut_down(self) -> None: ...

    async def _lease(self, needs: Needs) -> Guest:
        if self._closed:
            raise SandboxError("This sandbox is closed. Open another.")
        guest = await self._acquire(needs)
        self._live.add(guest)
        return guest

    def _release(self, guest: Guest, *, finished: bool = False) -> None:
        self._live.discard(guest)
        guest.kill()


class _Session:
    def __init__(self, backend: ProcessBackend) -> None:
        self._backend = backend
        self._guest: Guest | None = None
        self._needs: Needs | None = None
        self._turn = asyncio.Lock()

    async def run(self, job: Job) -> Outcome:
        async with self._turn, self._backend._slots:
            needs = Needs.of(job)
            self._needs = first = self._needs or needs
            if not set(needs.files) <= set(first.files):
                raise InputError("A session reads only its first job's files. Start another.")
            exchange = Exchange(job, input_bytes=first.input_bytes, session=True)
            guest = self._guest = self._guest or await self._backend._lease(first)
            try:
                outcome = await exchange.run(guest)
            finally:
                if exchange.guest_survives:
                    guest.end_job()
                else:
                    await self.aclose()
            return outcome if exchange.guest_survives else outcome.but(state_lost=True)

    async def aclose(self) -> None:
        if guest := self._guest:
            self._guest = None
            self._backend._release(guest)


async def wait_until_ready(guest: Guest) -> str | None:
    """Why the process did not become ready, if it did not. It is then killed."""
    problem: str | None = "its process ended"
    try:
        async with asyncio.timeout(START_SECONDS):
            kind, length = wire.HEADER.unpack(await guest.reader.readexactly(wire.HEADER.size))
            detail = await guest.reader.readexactly(length)
        problem = None if kind == wire.READY else detail.decode(errors="replace")
    except TimeoutError:
        problem = f"it was not ready after {START_SECONDS} s"
    except (EOFError, ConnectionError):
        pass
    finally:
        if problem:
            guest.kill()
    return problem
