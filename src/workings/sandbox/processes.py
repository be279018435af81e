"""The base of the back ends that run CPython: slots, waiting processes and sessions."""

import asyncio
import os
import subprocess
import threading
from collections import deque
from collections.abc import Callable, Coroutine
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any

from workings.core.errors import InputError, SandboxError
from workings.core.execution import Job, Outcome, Runner
from workings.guest import wire
from workings.sandbox.exchange import Exchange, Guest
from workings.sandbox.launch import USUAL_LIBRARIES
from workings.sandbox.needs import Needs

CLOSED = "This sandbox is closed. Open another."
START_SECONDS = 180
# A program's clock is wall time, so many more programs than cores would eat into it.
PROGRAMS_AT_ONCE = 2 * max(os.cpu_count() or 1, 2)
# Ending one process and starting the next would compete with the answer on its way to the caller.
_TIDY_DELAY_SECONDS = 0.001


class Slots:
    """An asyncio semaphore from which another thread can also take a free slot."""

    def __init__(self, count: int) -> None:
        self._free = deque([True] * count)
        self._queue = asyncio.Lock()
        self._freed = asyncio.Event()

    def take_now(self) -> bool:
        """From any thread, and never ahead of a program that is waiting."""
        return not self._queue.locked() and self._take()

    def give_back(self) -> None:
        """Only on the loop."""
        self._free.append(True)
        self._freed.set()

    def _take(self) -> bool:
        try:
            return self._free.pop()
        except IndexError:
            return False

    async def __aenter__(self) -> None:
        async with self._queue:
            while not self._take():
                self._freed.clear()
                await self._freed.wait()

    async def __aexit__(self, *exception: object) -> None:
        self.give_back()


class Pool:
    """Processes started ahead of their jobs, each with every library needed so far."""

    def __init__(self, start: Callable[[Needs], Coroutine[Any, Any, Guest]], size: int) -> None:
        self._start, self._size = start, size
        self._libraries: frozenset[str] = frozenset()
        self._spares: deque[asyncio.Task[Guest]] = deque()
        self._taking = threading.Lock()

    def refill(self, libraries: frozenset[str] = frozenset()) -> None:
        self._require(libraries)
        while len(self._spares) < self._size:
            spare = asyncio.create_task(self._start(Needs(self._libraries)))
            # Whoever takes a failed spare starts another, and hears the reason then.
            spare.add_done_callback(lambda task: task.cancelled() or task.exception())
            self._spares.append(spare)

    async def take(self, needs: Needs) -> Guest:
        self._require(needs.libraries)
        while needs.is_usual and (spare := self._next_spare()):
            try:
                if (guest := await spare).is_alive:
                    return guest
            except SandboxError:
                continue
            except asyncio.CancelledError:
                _discard(spare)
                raise
            guest.kill()
        return await self._start(replace(needs, libraries=self._libraries))

    def take_ready(self, needs: Needs) -> Guest | None:
        """A process that is already waiting for such a job. Any thread may ask."""
        with self._taking:
            if not (needs.is_usual and needs.libraries <= self._libraries and self._spares):
                return None
            spare = self._spares[0]
            is_ready = spare.done() and _has_started(spare) and spare.result().is_alive
            return self._spares.popleft().result() if is_ready else None

    async def aclose(self) -> None:
        self._size = 0
        await asyncio.gather(*self._discard_spares(), return_exceptions=True)

    def _next_spare(self) -> asyncio.Task[Guest] | None:
        with self._taking:
            return self._spares.popleft() if self._spares else None

    def _require(self, libraries: frozenset[str]) -> None:
        if not libraries <= self._libraries:
            self._libraries |= libraries
            self._discard_spares()

    def _discard_spares(self) -> list[asyncio.Task[Guest]]:
        spares = list(iter(self._next_spare, None))
        for spare in spares:
            _discard(spare)
        return spares


def _has_started(spare: asyncio.Task[Guest]) -> bool:
    return not (spare.cancelled() or spare.exception())


def _discard(spare: asyncio.Task[Guest]) -> None:
    if not spare.cancel() and _has_started(spare):
        spare.result().kill()


class ProcessBackend:
    """Gives each program, or each session, a confined CPython process of its own."""

    name: str

    def __init__(self, lean: Pool, scientific: Pool, concurrency: int | None = None) -> None:
        # A process costs more with each library loaded, so plain programs get one with none.
        self._lean, self._scientific = lean, scientific
        self._slots = Slots(concurrency or PROGRAMS_AT_ONCE)
        self._leased: dict[Guest, Pool] = {}
        self._closed = False

    @property
    def modules(self) -> frozenset[str] | None:
        return None

    def can_start(self) -> bool:
        """Whether it may be chosen by default, now that it has opened."""
        return True

    def warm(self, *, scientific: bool = False) -> None:
        if scientific:
            self._scientific.refill(USUAL_LIBRARIES)
        else:
            self._lean.refill()

    async def run(self, job: Job) -> Outcome:
        needs = Needs.of(job)
        exchange = await Exchange.of(job, input_bytes=needs.input_bytes, session=False)
        async with self._slots:
            with self._running():
                guest = await self._lease(needs)
                try:
                    outcome = await exchange.run(guest)
                except BaseException:
                    self._release(guest)
                    raise
        self._release_soon(guest)
        return outcome

    def session(self) -> Runner:
        return _Session(self)

    async def aclose(self) -> None:
        self._closed = True
        for guest in list(self._leased):
            guest.kill()
        await asyncio.gather(self._lean.aclose(), self._scientific.aclose())

    def _running(self) -> AbstractContextManager[None]:
        """Around each job, for a back end that has more to end than the job's process."""
        return nullcontext()

    async def _lease(self, needs: Needs) -> Guest:
        pool = self._pool_for(needs)
        if not self._closed:
            guest = await pool.take(needs)
            if not self._closed:
                self._leased[guest] = pool
                return guest
            guest.kill()
        raise SandboxError(CLOSED)

    def _pool_for(self, needs: Needs) -> Pool:
        return self._scientific if needs.libraries else self._lean

    def _release_soon(self, guest: Guest) -> None:
        asyncio.get_running_loop().call_later(_TIDY_DELAY_SECONDS, self._release, guest)

    def _release(self, guest: Guest) -> None:
        guest.kill()
        self._leased.pop(guest).refill()


class _Session:
    def __init__(self, backend: ProcessBackend) -> None:
        self._backend = backend
        self._guest: Guest | None = None
        self._needs: Needs | None = None
        self._turn = asyncio.Lock()
        self._loss_untold = False

    async def run(self, job: Job) -> Outcome:
        with self._backend._running():
            return await self._run(job)

    async def _run(self, job: Job) -> Outcome:
        async with self._turn, self._backend._slots:
            needs = Needs.of(job)
            self._needs = first = self._needs or needs
            if not set(needs.files) <= set(first.files):
                raise InputError("A session reads only its first job's files. Start another.")
            exchange = await Exchange.of(job, input_bytes=first.input_bytes, session=True)
            guest = self._guest = self._guest or await self._backend._lease(first)
            try:
                outcome = await exchange.run(guest)
            finally:
                if exchange.guest_survives:
                    guest.end_job()
                else:
                    self._loss_untold = True
                    await self.aclose()
            # A cancelled run has no outcome, so the next one tells of the loss.
            lost, self._loss_untold = self._loss_untold, False
            return outcome.but(state_lost=True) if lost else outcome

    async def aclose(self) -> None:
        if guest := self._guest:
            self._guest = None
            self._backend._release(guest)


def exit_status_of(code: int) -> int:
    """A parent passes on the signal that ended its guest as a shell would."""
    return 128 - code if 128 < code < 160 else code


def succeeds(command: list[str], environment: dict[str, str] | None = None) -> bool:
    try:
        trial = subprocess.run(
            command, input=b"", capture_output=True, env=environment, timeout=START_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired):
        return False
    return trial.returncode == 0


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
