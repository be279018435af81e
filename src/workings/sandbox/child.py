"""The host's handle on one process of the native sandbox."""

import asyncio
import os
import signal
from contextlib import suppress

from workings.core.execution import Limits
from workings.guest.confine.libc import signal_process
from workings.guest.limits import Limit
from workings.sandbox.line import Line
from workings.sandbox.usage import Meter


class Child:
    """One confined process. A pidfd names it, so a signal can never reach a stranger."""

    def __init__(self, line: Line) -> None:
        self.line = self.reader = self.writer = line
        self._ended = asyncio.Event()
        self._status = -signal.SIGKILL
        self._pidfd: int | None = None
        self._meter: Meter | None = None
        self._killed = self._paused = False

    @property
    def is_alive(self) -> bool:
        return not (self._killed or self._ended.is_set())

    def attach(self, pidfd: int, meter: Meter) -> None:
        self._pidfd, self._meter = pidfd, meter
        if self._killed:
            self._signal(signal.SIGKILL)

    def detach(self, status: int) -> None:
        if self._pidfd is not None:
            os.close(self._pidfd)
        self._pidfd, self._meter, self._status = None, None, status
        self._ended.set()

    def start_job(self) -> None:
        if self._paused and self._meter:
            self._meter.restart()
            self._signal(signal.SIGCONT)

    def end_job(self) -> None:
        # Threads that a program left behind must not run unwatched between a session's jobs.
        self._paused = True
        self._signal(signal.SIGSTOP)

    def breach(self, limits: Limits) -> Limit | None:
        return meter.breach(limits) if (meter := self._meter) else None

    def kill(self) -> None:
        self._killed = True
        self._signal(signal.SIGKILL)
        self.line.close()

    async def exit_status(self) -> int:
        await self._ended.wait()
        return self._status

    def _signal(self, number: int) -> None:
        if self._pidfd is not None:
            with suppress(ProcessLookupError):
                signal_process(self._pidfd, number)
