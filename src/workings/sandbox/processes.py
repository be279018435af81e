"""The base of the native and container back ends: process slots, single runs and sessions."""

import asyncio
import os
import subprocess

from workings.core.errors import InputError, SandboxError
from workings.core.execution import Job, Outcome, Runner
from workings.guest import wire
from workings.sandbox.exchange import Exchange
from workings.sandbox.guest_process import Guest
from workings.sandbox.needs import USUAL_LIBRARIES, Needs
from workings.sandbox.pool import Pool
from workings.sandbox.slots import Slots

START_SECONDS = 180
# A program's clock is wall time, so many more programs than cores would eat into it.
PROGRAMS_AT_ONCE = 2 * max(os.cpu_count() or 1, 2)
# Ending one process and starting the next would compete with the answer on its way to the caller.
_TIDY_DELAY_SECONDS = 0.001


class ProcessBackend:
    """Gives each program, or each session, a confined CPython process of its own."""

    def __init__(self, lean: Pool, scientific: Pool, concurrency: int | None = None) -> None:
        # A process costs more with each library loaded, so plain programs get one with none.
        self._lean, self._scientific = lean, scientific
        self._slots = Slots(concurrency or PROGRAMS_AT_ONCE)
        self._leased: dict[Guest, Pool] = {}
        self._closed = False

    @property
    def modules(self) -> frozenset[str] | None:
        return None

    def warm(self, *, scientific: bool = False) -> None:
        if scientific:
            self._scientific.refill(USUAL_LIBRARIES)
        else:
            self._lean.refill()

    async def run(self, job: Job) -> Outcome:
        needs = Needs.of(job)
        exchange = await Exchange.of(job, input_bytes=needs.input_bytes, session=False)
        async with self._slots:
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

    async def _lease(self, needs: Needs) -> Guest:
        pool = self._pool_for(needs)
        if not self._closed:
            guest = await pool.take(needs)
            if not self._closed:
                self._leased[guest] = pool
                return guest
            guest.kill()
        raise SandboxError("This sandbox is closed. Open another.")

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
