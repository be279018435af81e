"""Pydantic's Monty: a subset of Python that reaches no file, socket or process, on any system.

Tables are read, and queried with SQL, in processes that run no program.
"""

import asyncio

import pydantic_monty as monty

from workings.core.errors import SandboxError
from workings.core.execution import Job, Outcome, Runner
from workings.sandbox.monty_attempt import REMEDY, Attempt
from workings.sandbox.monty_pool import MontyPool
from workings.sandbox.processes import PROGRAMS_AT_ONCE
from workings.sandbox.table_processes import TableProcesses

MODULES = frozenset(
    [
        "base64",
        "bisect",
        "collections",
        "copy",
        "csv",
        "dataclasses",
        "datetime",
        "decimal",
        "functools",
        "hashlib",
        "itertools",
        "json",
        "math",
        "random",
        "re",
        "statistics",
        "time",
        "typing",
        "unicodedata",
    ]
)
_MAX_SUSPENSIONS = 1_000_000


class MontyBackend:
    name = "monty"
    modules = MODULES

    def __init__(self) -> None:
        self._slots = asyncio.Semaphore(PROGRAMS_AT_ONCE)
        self._pool = MontyPool()
        self._tables = TableProcesses()

    def warm(self, *, scientific: bool = False) -> None:
        if not scientific:
            self._pool.warm()

    async def run(self, job: Job) -> Outcome:
        outcome, _ = await self._run(job, None, save=False)
        return outcome

    def session(self) -> Runner:
        return _Session(self)

    async def aclose(self) -> None:
        await self._tables.aclose()
        await self._pool.aclose()

    async def _run(
        self, job: Job, state: bytes | None, *, save: bool
    ) -> tuple[Outcome, bytes | None]:
        if job.task:
            return await self._tables.run(job.task, job), state
        if job.files:
            raise SandboxError(
                "In the monty sandbox Python cannot read files or tables, though SQL can query "
                f"tables. {REMEDY}"
            )
        limits = monty.ResourceLimits(
            max_feed_duration_secs=job.limits.timeout,
            max_memory=job.limits.memory_mb << 20,
            max_suspensions=_MAX_SUSPENSIONS,
        )
        pool = await self._pool.opened()
        async with self._slots, pool.checkout(limits=limits) as interpreter:
            if state:
                await interpreter.load_session(state)
            attempt = Attempt(job, interpreter)
            outcome = await attempt.run()
            return outcome, await interpreter.dump() if save and attempt.is_sound else state


class _Session:
    """Holds a dump of the interpreter, so a program that is stopped loses only its own changes."""

    def __init__(self, backend: MontyBackend) -> None:
        self._backend = backend
        self._state: bytes | None = None
        self._turn = asyncio.Lock()

    async def run(self, job: Job) -> Outcome:
        async with self._turn:
            outcome, self._state = await self._backend._run(job, self._state, save=job.keep)
            return outcome

    async def aclose(self) -> None:
        self._state = None
