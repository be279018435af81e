"""Follow-up questions over live variables."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, Unpack

from workings.core.forks import in_each_process
from workings.core.loop import Closing, run_async, run_blocking
from workings.core.run import Run
from workings.solver.live import LiveState
from workings.solver.options import SessionOptions

Ask = Callable[[str, dict[str, Any], LiveState], Coroutine[Any, Any, Run]]


class Session(Closing):
    """Questions that share data and variables. `Solver.session` makes one.

    Each candidate runs on a copy of the variables. Only the winner then runs on the real ones, so
    a failed attempt, an extra sample or an abstention leaves nothing behind.
    """

    def __init__(self, ask: Ask, live: LiveState, options: dict[str, Any]) -> None:
        self._ask = ask
        self._live = live
        self._options = options
        in_each_process(self._start_idle)

    def _start_idle(self) -> None:
        self._turn = asyncio.Lock()

    @property
    def runs(self) -> tuple[Run, ...]:
        """The turns whose programs made the live variables."""
        return self._live.runs

    def ask(self, question: str, **options: Unpack[SessionOptions]) -> Run:
        """Takes what `Solver.ask` takes, except `data`."""
        return run_blocking(self._take_turn(question, options))

    async def ask_async(self, question: str, **options: Unpack[SessionOptions]) -> Run:
        return await run_async(self._take_turn(question, options))

    async def _take_turn(self, question: str, options: SessionOptions) -> Run:
        async with self._turn:
            return await self._ask(question, {**self._options, **options}, self._live)

    async def _release(self) -> None:
        await self._live.release()
