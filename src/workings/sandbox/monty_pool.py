"""Monty's worker processes, and the care that its own threads need at a fork and at exit.

Monty's client starts threads of its own, once in a process, and has no way to stop them.
"""

import asyncio
import atexit
import os
import sys
import time
from contextlib import suppress
from traceback import walk_stack

import pydantic_monty as monty

from workings.core.errors import SandboxError
from workings.sandbox.processes import PROGRAMS_AT_ONCE

_threads_are_in: int | None = None
"""The process that started them."""


class MontyPool:
    def __init__(self) -> None:
        self._opening: asyncio.Future[monty.AsyncMonty] | None = None
        self._closed = False

    def warm(self) -> None:
        if not (self._opening or self._closed):
            self._opening = asyncio.ensure_future(_open())
            # The first program hears of a failure, if there is a program.
            self._opening.add_done_callback(lambda pool: pool.cancelled() or pool.exception())

    async def opened(self) -> monty.AsyncMonty:
        self.warm()
        if self._opening is None:
            raise SandboxError("This sandbox is closed. Open another.")
        return await asyncio.shield(self._opening)

    async def aclose(self) -> None:
        opening, self._opening, self._closed = self._opening, None, True
        if opening:
            with suppress(SandboxError):
                await (await opening).__aexit__(None, None, None)
                # The caller may be an exit handler that runs after ours.
                _let_threads_leave()


async def _open() -> monty.AsyncMonty:
    global _threads_are_in
    _threads_are_in = _threads_are_in or os.getpid()
    if _threads_are_in != os.getpid():
        # A child has none of the threads but shares their poller, so using it crashes the parent.
        raise SandboxError(
            "Monty cannot run Python in a process that was forked after Monty had started. Ask "
            "the first question after the fork, or start workers with the spawn method."
        )
    try:
        return await monty.AsyncMonty(max_processes=PROGRAMS_AT_ONCE).__aenter__()
    except (OSError, RuntimeError, monty.MontyError) as error:
        raise SandboxError(
            f"Monty could not start ({str(error).partition(';')[0]}). "
            "Run `pip install --force-reinstall pydantic-monty`, or set MONTY_BIN to its program."
        ) from error


@atexit.register
def _let_threads_leave() -> None:
    """Wait until none of Monty's threads is still handing a result to the loop.

    Waking the loop lets go of the interpreter's lock, so Python can take the result and begin to
    exit first. The thread then aborts the process when it asks for the lock again.
    """
    while any(
        [*walk_stack(frame)][-1][0].f_code is asyncio.BaseEventLoop.call_soon_threadsafe.__code__
        for frame in sys._current_frames().values()
    ):
        time.sleep(0.001)
