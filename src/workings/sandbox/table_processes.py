"""Child processes that read files and run SQL for a back end that has no confined CPython.

Nothing confines them but their limits and DuckDB's own lock, so they are never sent a job's code.
"""

import asyncio
import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

from workings.core.errors import SandboxError
from workings.core.execution import Job, Limits, Outcome, TableTask
from workings.core.files import cache_folder
from workings.core.limits import Limit
from workings.guest import boot, wire
from workings.sandbox.exchange import Exchange
from workings.sandbox.launch import BASE_ENVIRONMENT
from workings.sandbox.processes import CLOSED, PROGRAMS_AT_ONCE, START_SECONDS

IDLE_PROCESSES = 2
# An allocator keeps what a large task used. Past this, a new process is worth its start.
MAX_IDLE_MB = 400
# What Python and its libraries need in order to load, and no key.
_PASSED_ON = ("SYSTEMROOT", "WINDIR", "PATH", "LD_LIBRARY_PATH", "TZ")


class TableProcesses:
    def __init__(self) -> None:
        self._slots = asyncio.Semaphore(PROGRAMS_AT_ONCE)
        self._idle: list[_Process] = []
        self._running: set[_Process] = set()
        self._closed = False

    async def run(self, task: TableTask, job: Job) -> Outcome:
        inputs = {f"inputs/{name}": str(path.absolute()) for name, path in job.files.items()}
        variables = {"kind": task.kind, "inputs": inputs, "arguments": dict(task.arguments)}
        codeless = Job("", job.limits, variables=variables, save_to=job.save_to, seed=job.seed)
        exchange = Exchange(codeless, input_bytes=0, session=False)
        async with self._slots:
            process = await self._take()
            try:
                await process.prepare(task)
                outcome = await exchange.run(process)
            finally:
                is_sound = exchange.guest_survives and process.megabytes() < MAX_IDLE_MB
                if is_sound and len(self._idle) < IDLE_PROCESSES and not self._closed:
                    self._idle.append(process)
                else:
                    await self._end(process)
        return outcome.but(resources=outcome.resources.but(peak_memory_bytes=None))

    async def aclose(self) -> None:
        self._closed = True
        await asyncio.gather(*map(self._end, list(self._running)))

    async def _take(self) -> "_Process":
        while self._idle and not self._closed:
            if (process := self._idle.pop()).is_alive:
                return process
            await self._end(process)
        if self._closed:
            raise SandboxError(CLOSED)
        self._running.add(process := await _Process.start())
        return process

    async def _end(self, process: "_Process") -> None:
        self._running.discard(process)
        await process.aclose()


class _Process:
    """A `Guest` whose memory and disk the host watches, in the same way on every system."""

    seconds_in_transit = 0.0

    def __init__(self, child: asyncio.subprocess.Process, folder: Path) -> None:
        assert child.stdout and child.stdin
        self.reader, self.writer = child.stdout, child.stdin
        self._child, self._folder = child, folder
        self._worker: psutil.Process | None = None
        self._megabytes_before = 0

    @classmethod
    async def start(cls) -> "_Process":
        packages = [path for path in sys.path if Path(path).is_absolute()]
        settings = {"packages": packages, "font_cache": str(cache_folder() / "matplotlib")}
        passed_on = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
        try:
            folder = Path(tempfile.mkdtemp(prefix="workings-tables-"))
            with (folder / ".log").open("wb") as log:
                child = await asyncio.create_subprocess_exec(
                    *(sys.executable, "-sP", boot.__file__, "table_tasks", json.dumps(settings)),
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    cwd=folder,
                    env=BASE_ENVIRONMENT | passed_on | {"USERPROFILE": str(folder)},
                )
        except OSError as error:
            raise SandboxError(f"No process for tables could start: {error.strerror}.") from error
        return cls(child, folder)

    async def prepare(self, task: TableTask) -> None:
        """Wait until it has loaded what the task needs."""
        needs = {"kind": task.kind, "text": task.arguments.get("text", "")}
        self.writer.write(wire.frame(wire.JOB, wire.dump(needs)))
        try:
            async with asyncio.timeout(START_SECONDS):
                _, length = wire.HEADER.unpack(await self.reader.readexactly(wire.HEADER.size))
                self._worker = psutil.Process(int(await self.reader.readexactly(length)))
        except TimeoutError:
            raise SandboxError(
                f"The process for tables was not ready after {START_SECONDS} s. "
                "Try again when the machine is less busy."
            ) from None
        except (EOFError, ConnectionError, psutil.Error):
            raise SandboxError(
                f"The process for tables did not start ({self._last_words()}). Reinstall Workings."
            ) from None

    @property
    def is_alive(self) -> bool:
        return self._child.returncode is None

    def start_job(self) -> None:
        self._megabytes_before = self.megabytes()

    def end_job(self) -> None:
        """It holds nothing between tasks."""

    def megabytes(self) -> int:
        with suppress(psutil.Error):
            return self._worker.memory_info().rss >> 20 if self._worker else 0
        return 0

    def breach(self, limits: Limits) -> Limit | None:
        if self.megabytes() - self._megabytes_before > limits.memory_mb:
            return "memory"
        # DuckDB itself caps what it spills into a folder below this one.
        with suppress(OSError):
            if sum(path.stat().st_size for path in self._folder.iterdir()) > limits.disk_mb << 20:
                return "disk"
        return None

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            self._child.kill()
        if self._worker:
            with suppress(psutil.Error):
                self._worker.kill()

    async def exit_status(self) -> int:
        return await self._child.wait()

    async def aclose(self) -> None:
        self.kill()
        try:
            # It counts as ended only once its output has been read. A task's read may be pending.
            with suppress(RuntimeError, ConnectionError):
                await self.reader.read()
            await self._child.wait()
        finally:
            shutil.rmtree(self._folder, ignore_errors=True)

    def _last_words(self) -> str:
        with suppress(OSError, IndexError):
            return (self._folder / ".log").read_text("utf-8", "replace").splitlines()[-1][:200]
        return "it gave no reason"
