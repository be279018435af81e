"""What the host needs of a confined process, however it was started."""

from typing import Protocol

from workings.core.execution import Limits
from workings.guest.limits import Limit


class Reader(Protocol):
    async def readexactly(self, count: int, /) -> bytes: ...


class Writer(Protocol):
    def write(self, data: bytes, /) -> None: ...

    async def drain(self) -> None: ...


class Guest(Protocol):
    """A confined process that speaks the wire format."""

    @property
    def reader(self) -> Reader: ...

    @property
    def writer(self) -> Writer: ...

    @property
    def is_alive(self) -> bool: ...

    def start_job(self) -> None: ...

    def end_job(self) -> None:
        """The process will wait for a session's next job."""

    def breach(self, limits: Limits) -> Limit | None:
        """A limit that the process has passed, as seen from outside."""

    def kill(self) -> None: ...

    async def exit_status(self) -> int:
        """Waits for the end. A negative status is a signal's number."""
