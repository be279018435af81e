"""CPython in E2B's Firecracker microVMs, with internet access off.

One microVM serves a back end's programs, so that a table is sent once. Each program has a confined
process there, which sees only its own files.
"""

import asyncio
import io
import json
import os
import posixpath
import secrets
import shlex
import time
import zipfile
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from workings.core.errors import SandboxError, WorkingsError
from workings.core.execution import Limits
from workings.core.limits import Limit
from workings.guest.boot import SHARED_FOLDERS
from workings.sandbox.launch import BASE_ENVIRONMENT
from workings.sandbox.needs import Needs
from workings.sandbox.processes import Pool, ProcessBackend, exit_status_of, wait_until_ready

try:
    import e2b
except ImportError:
    raise SandboxError("The e2b sandbox needs: pip install 'workings[e2b]'") from None

T = TypeVar("T")

TEMPLATE = "workings-sandbox"
CORES, MEMORY_MB = 2, 4096

LEASE_SECONDS = 60
"""E2B kills a microVM this long after its last renewal, as it must if this process dies."""
RENEWAL_SECONDS = 15
IDLE_SECONDS = 120
# Past either, new programs get a new microVM. E2B's smallest plan ends each after an hour.
MAX_AGE_SECONDS, MAX_SENT_BYTES = 1800, 2 << 30

_MAX_TRANSIT_SECONDS = 60
_CHUNKS_HELD = 64
_SEND_BYTES = 1 << 20
# Root can give each program an empty root of its own, and then gives up its rights.
_AS_ROOT: dict[str, Any] = {"user": "root", "shell": ("/bin/sh", "-c")}
_REMEDIES: dict[type[Exception], str] = {
    e2b.AuthenticationException: "Check E2B_API_KEY.",
    e2b.RateLimitException: "Run fewer sandboxes at once, or try again later.",
}


class E2BBackend(ProcessBackend):
    name = "e2b"

    def __init__(self) -> None:
        if not os.environ.get("E2B_API_KEY"):
            raise SandboxError("The e2b sandbox needs a key. Set E2B_API_KEY.")
        self._machines: list[_Machine] = []
        super().__init__(Pool(self._start, 0), Pool(self._start, 0), 2 * CORES)

    def warm(self, *, scientific: bool = False) -> None:
        if not self._closed:
            self._machine()

    async def aclose(self) -> None:
        await super().aclose()
        for machine in self._machines:
            machine.end()
        await asyncio.gather(*(machine.life for machine in self._machines))

    def _pool_for(self, needs: Needs) -> Pool:
        # No process waits ahead of its job, so each loads only what that job needs.
        return Pool(self._start, 0)

    @contextmanager
    def _running(self) -> Iterator[None]:
        try:
            yield
        except asyncio.CancelledError:
            for machine in self._machines:
                if not machine.users:
                    machine.end()
            raise

    def _machine(self) -> "_Machine":
        self._machines = [machine for machine in self._machines if not machine.life.done()]
        if not (self._machines and self._machines[-1].takes_programs):
            self._machines.append(_Machine())
        return self._machines[-1]

    async def _start(self, needs: Needs) -> "_Command":
        command = _Command(self._machine())
        try:
            await command.start(needs)
            if problem := await wait_until_ready(command):
                raise SandboxError(
                    f"The guest did not start in E2B: {command.last_words or problem}. "
                    f"Build the template {TEMPLATE} again."
                )
        except BaseException:
            command.kill()
            raise
        return command


class _Machine:
    """One microVM, from its creation to its death."""

    def __init__(self) -> None:
        self.users: set[_Command] = set()
        self.folder = ""
        self._born = self._last_used = time.monotonic()
        self._ending = asyncio.Event()
        self._sent: dict[tuple[str, int, int], asyncio.Task[str]] = {}
        self._tasks: set[asyncio.Task[Any]] = set()
        self._creating = asyncio.create_task(_create())
        self._installing = self.do(self._install())
        self.life = asyncio.create_task(self._live())

    @property
    def takes_programs(self) -> bool:
        is_young = time.monotonic() - self._born < MAX_AGE_SECONDS
        has_room = sum(size for _, size, _ in self._sent) < MAX_SENT_BYTES
        return is_young and has_room and not self._ending.is_set()

    def do(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Work that ends with the microVM. If it fails, the microVM is not trusted further."""

        def finished(task: asyncio.Task[T]) -> None:
            self._tasks.discard(task)
            if not task.cancelled() and task.exception():
                self.end()

        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(finished)
        return task

    async def ready(self) -> e2b.AsyncSandbox:
        return await _result(self._installing)

    async def holding(self, path: str) -> str:
        """Where a host file is in the microVM, once it has been sent."""
        facts = Path(path).stat()
        if (version := (path, facts.st_size, facts.st_mtime_ns)) not in self._sent:
            self._sent[version] = self.do(self._send(Path(path)))
        return await _result(self._sent[version])

    def leave(self, user: "_Command") -> None:
        self.users.discard(user)
        self._last_used = time.monotonic()

    def end(self) -> None:
        self._ending.set()

    async def _install(self) -> e2b.AsyncSandbox:
        # Shielded, since a microVM that is being created can be killed only once it is there.
        sandbox = await asyncio.shield(self._creating)
        with _explained("take the guest's code"):
            code = await asyncio.to_thread(_guest_zip)
            archive = await sandbox.files.write("guest.zip", code, user="root")
            self.folder = posixpath.dirname(archive.path)
            unpack = "python3 -m zipfile -e guest.zip workings"
            await sandbox.commands.run(unpack, cwd=self.folder, **_AS_ROOT)
        return sandbox

    async def _send(self, path: Path) -> str:
        sandbox, inside = await self.ready(), f"inputs/{secrets.token_hex(8)}/{path.name}"
        with _explained(f"take {path.name}"), path.open("rb") as file:
            return (await sandbox.files.write(inside, file, user="root")).path

    async def _live(self) -> None:
        try:
            sandbox = await self._creating
        except SandboxError:
            return  # Whoever waits for it hears why.
        self.do(self._renew(sandbox))
        await self._ending.wait()
        with suppress(Exception):  # Its lease will run out.
            await sandbox.kill()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _renew(self, sandbox: e2b.AsyncSandbox) -> None:
        while self.users or time.monotonic() - self._last_used < IDLE_SECONDS:
            await asyncio.sleep(RENEWAL_SECONDS)
            try:
                await sandbox.set_timeout(LEASE_SECONDS, request_timeout=RENEWAL_SECONDS)
            except e2b.SandboxNotFoundException:
                break
            except Exception:  # The lease has room for another try.
                continue
        self.end()


class _Command:
    """A `Guest` at the far end of a command's input and output."""

    def __init__(self, machine: _Machine) -> None:
        self.reader = self.writer = self
        self.last_words = ""
        self._machine = machine
        self._handle: e2b.AsyncCommandHandle[Any] | None = None
        self._arrived = asyncio.Queue[str](_CHUNKS_HELD)
        self._unread, self._unsent = bytearray(), bytearray()
        self._ended: asyncio.Task[int]
        self._killed = asyncio.Event()
        self._transit, self._sending_since = 0.0, float("inf")
        machine.users.add(self)

    async def start(self, needs: Needs) -> None:
        sandbox = await self._machine.ready()
        files = {name: await self._machine.holding(path) for name, path in needs.files}
        settings = {"preload": sorted(needs.libraries), "files": files, "disk_mb": needs.disk_mb}
        line = ["python3", "-sP", "workings/guest/boot.py", "confine.remote", json.dumps(settings)]
        starting = self._machine.do(self._open(sandbox, f"exec {shlex.join(line)}"))
        self._ended = self._machine.do(self._follow(starting))
        self._machine.do(self._kill_when_asked(starting))
        self._handle = await _result(starting)

    @property
    def is_alive(self) -> bool:
        return not (self._killed.is_set() or self._ended.done())

    @property
    def seconds_in_transit(self) -> float:
        under_way = max(time.monotonic() - self._sending_since, 0)
        return min(self._transit + under_way, _MAX_TRANSIT_SECONDS)

    def start_job(self) -> None:
        self._transit = 0

    def end_job(self) -> None:
        """It runs on between jobs, as a container does."""

    def breach(self, limits: Limits) -> Limit | None:
        return None

    def write(self, data: bytes) -> None:
        self._unsent += data

    async def drain(self) -> None:
        while self._handle and self._unsent and self.is_alive:
            part, self._sending_since = bytes(self._unsent[:_SEND_BYTES]), time.monotonic()
            del self._unsent[:_SEND_BYTES]
            try:
                # If the process has gone, its output ends, and that tells why.
                with _explained("take a message"), suppress(e2b.NotFoundException):
                    await self._handle.send_stdin(part)
            except SandboxError:
                self._machine.end()
                raise
            finally:
                self._transit, self._sending_since = self.seconds_in_transit, float("inf")

    async def readexactly(self, count: int) -> bytes:
        await self.drain()
        while len(self._unread) < count:
            if self._arrived.empty() and self._ended.done():
                await self.exit_status()
                raise EOFError
            arriving = asyncio.create_task(self._arrived.get())
            try:
                await asyncio.wait([arriving, self._ended], return_when=asyncio.FIRST_COMPLETED)
            finally:
                if not arriving.cancel():
                    self._unread += arriving.result().encode("latin-1", "replace")
        wanted = bytes(self._unread[:count])
        del self._unread[:count]
        return wanted

    def kill(self) -> None:
        self._killed.set()
        self._machine.leave(self)

    async def exit_status(self) -> int:
        return await _result(self._ended)

    async def _open(self, sandbox: e2b.AsyncSandbox, line: str) -> "e2b.AsyncCommandHandle[Any]":
        with _explained("start a process"):
            handle: e2b.AsyncCommandHandle[Any] = await sandbox.commands.run(
                line,
                background=True,
                stdin=True,
                cwd=self._machine.folder,
                envs=BASE_ENVIRONMENT,
                timeout=0,
                on_stdout=self._arrived.put,
                on_stderr=self._note,
                retain_output=False,
                **_AS_ROOT,
            )
        return handle

    def _note(self, text: str) -> None:
        self.last_words = text.strip().rpartition("\n")[2][:300] or self.last_words

    async def _follow(self, starting: "asyncio.Task[e2b.AsyncCommandHandle[Any]]") -> int:
        handle = await starting
        try:
            with _explained("run the program to its end"), suppress(e2b.CommandExitException):
                await handle.wait()
        finally:
            await handle.disconnect()
        return exit_status_of(handle.exit_code or 0)

    async def _kill_when_asked(self, starting: "asyncio.Task[e2b.AsyncCommandHandle[Any]]") -> None:
        handle = await starting
        await self._killed.wait()
        with _explained("kill a process"):
            await handle.kill()
        self._ended.cancel()


async def _create() -> e2b.AsyncSandbox:
    with _explained("start a microVM"):
        try:
            return await e2b.AsyncSandbox.create(
                TEMPLATE,
                timeout=LEASE_SECONDS,
                allow_internet_access=False,
                # So that the SDK's retries cannot make two.
                idempotency_key=secrets.token_hex(16),
                # In its debugging mode, the SDK would run commands on this machine.
                debug=False,
            )
        except e2b.SandboxException as error:
            if error.status_code != 404:
                raise
            raise SandboxError(
                f"E2B has no template {TEMPLATE}. In a clone of Workings, run "
                "`python scripts/build-e2b-template`."
            ) from None


async def _result(task: asyncio.Task[T]) -> T:
    """Of a microVM's task, which others may be waiting for too."""
    await asyncio.wait([task])
    if task.cancelled():
        raise SandboxError("E2B's microVM ended before the program did. Try again.")
    return task.result()


@contextmanager
def _explained(action: str) -> Iterator[None]:
    """The SDK's errors have no common base, and a server's words may quote the key."""
    try:
        yield
    except WorkingsError:
        raise
    except Exception as error:
        words = str(error).strip().rstrip(".") or type(error).__name__
        if key := os.environ.get("E2B_API_KEY", "").strip():
            words = words.replace(key, "[key]")
        remedy = _REMEDIES.get(type(error), "Try again.")
        raise SandboxError(f"E2B could not {action}: {words[:400]}. {remedy}") from None


def _guest_zip() -> bytes:
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for folder in SHARED_FOLDERS:
            for path in folder.rglob("*"):
                if path.is_file() and "__pycache__" not in path.parts:
                    archive.writestr(path.relative_to(folder.parent).as_posix(), path.read_bytes())
    return packed.getvalue()
