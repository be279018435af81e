"""CPython in WebAssembly: Pyodide, in a Deno process that may read its libraries and no more.

Pyodide takes seconds to start. So it is started once, and each process begins from a snapshot of
its memory that no program has touched.
"""

import asyncio
import hashlib
import json
import logging
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import psutil
from filelock import AsyncFileLock

from workings.core.errors import SandboxError
from workings.core.execution import Job, Limits, Outcome, Runner
from workings.core.files import cache_folder
from workings.core.limits import MAX_DESCRIPTORS, Limit
from workings.guest.boot import SHARED_FOLDERS
from workings.sandbox.launch import BASE_ENVIRONMENT
from workings.sandbox.needs import Needs
from workings.sandbox.processes import Pool, ProcessBackend, succeeds, wait_until_ready
from workings.sandbox.table_processes import TableProcesses

MODULES = sys.stdlib_module_names | {"dateutil", "mpmath", "numpy", "sympy"}

_GUEST = Path(__file__).parents[1] / "guest" / "wasm"
_PINS = ("package.json", "deno.lock", "requirements.txt")
_PIP_INSTALL = (
    *("-m", "pip", "install", "--disable-pip-version-check", "--no-compile", "--no-user"),
    *("--platform=pyemscripten_2026_0_wasm32", "--python-version=3.14", "--only-binary=:all:"),
    *("--ignore-requires-python", "--no-deps", "--require-hashes", "-r", "requirements.txt"),
)
# Python's recursion through C, as in a cached function, takes far more stack than V8 allows.
_STACK_KB = 32_000
_DENO_RUN = (
    *("run", "--quiet", "--no-prompt", "--no-lock", "--no-code-cache", "--no-npm", "--no-remote"),
    f"--v8-flags=--disallow-code-generation-from-strings,--stack-size={_STACK_KB}",
    *("--deny-import", "--permission-set", "--config"),
)
_HOME, _PACKAGES, _PROJECT = "/.program", "/opt/packages", "/opt/workings"
_QUIET = {"NO_COLOR": "1", "DENO_NO_UPDATE_CHECK": "1"}
_BOOT = f"""
import runpy, sys
sys.path[:], sys.argv[:] = [*filter(None, sys.path), {_PACKAGES!r}], ["program"]
sys.dont_write_bytecode = False
wasm = runpy.run_path("{_PROJECT}/guest/boot.py")["load_guest"]("wasm")
"""
# Each installed version of Workings has its own, and they are large.
_SNAPSHOTS_KEPT = 3
# For compiled code, and copies on the way in and out.
_MEMORY_MARGIN_MB = 400

_log = logging.getLogger(__name__)


class WasmBackend(ProcessBackend):
    name = "wasm"

    def __init__(self) -> None:
        self._runtime, self._tables = Runtime(), TableProcesses()
        self._preparing: asyncio.Task[None] | None = None
        self._endings: set[asyncio.Task[str]] = set()
        super().__init__(Pool(self._start, 2), Pool(self._start, 1))

    @property
    def modules(self) -> frozenset[str]:
        return MODULES

    def can_start(self) -> bool:
        return self._runtime.deno_works()

    def warm(self, *, scientific: bool = False) -> None:
        if not scientific:
            super().warm()

    async def run(self, job: Job) -> Outcome:
        return await _route(job, super().run, self._tables)

    def session(self) -> Runner:
        return _Session(super().session(), self._tables)

    async def aclose(self) -> None:
        await asyncio.gather(super().aclose(), self._tables.aclose())
        if self._preparing:
            self._preparing.cancel()
            await asyncio.wait([self._preparing])
        await asyncio.gather(*self._endings)

    async def _start(self, needs: Needs) -> "_Deno":
        if not self._runtime.is_prepared:
            if not self._preparing or self._preparing.done():
                self._preparing = asyncio.create_task(self._runtime.prepare())
            await asyncio.shield(self._preparing)
        with self._runtime.serving(needs) as command:
            guest = _Deno(await _spawn(command, self._runtime.environment))
            self._endings.add(guest.last_words)
            guest.last_words.add_done_callback(self._endings.discard)
            if problem := await wait_until_ready(guest):
                raise self._runtime.failure("start", await guest.last_words or problem)
        return guest


class _Session:
    def __init__(self, programs: Runner, tables: TableProcesses) -> None:
        self._programs, self._tables = programs, tables

    async def run(self, job: Job) -> Outcome:
        return await _route(job, self._programs.run, self._tables)

    async def aclose(self) -> None:
        await self._programs.aclose()


async def _route(
    job: Job, run_program: Callable[[Job], Awaitable[Outcome]], tables: TableProcesses
) -> Outcome:
    if job.task:
        return await tables.run(job.task, job)
    if job.files and "pandas" in Needs.of(job).libraries:
        raise SandboxError(
            "The wasm sandbox has no pandas, so Python cannot read tables there, though SQL can "
            "query them. Use the native sandbox on Linux, or the container sandbox."
        )
    return await run_program(job)


class Runtime:
    """Pyodide, its libraries and its snapshots, in the cache, and the commands that run them."""

    def __init__(self) -> None:
        try:
            from deno import find_deno_bin

            self._deno = find_deno_bin()
        except (ImportError, FileNotFoundError):
            raise SandboxError("The wasm sandbox needs: pip install 'workings[wasm]'") from None
        self.folder = cache_folder() / "wasm" / _digest(_GUEST / name for name in _PINS)
        self._libraries = self.folder / "libraries"
        sources = [path for folder in SHARED_FOLDERS for path in sorted(folder.rglob("*.py"))]
        self._snapshots = self.folder / f"snapshots-{_digest([*sources, Path(__file__)])}"
        # Deno keeps caches and web storage with no permission. Under a file, it can keep none.
        nowhere = dict.fromkeys(("DENO_DIR", "TMPDIR", "TMP"), str(_GUEST / "main.js"))
        system = {name: os.environ[name] for name in ("SYSTEMROOT",) if name in os.environ}
        self.environment = nowhere | system | _QUIET | {"RUST_MIN_STACK": str(_STACK_KB << 11)}

    @property
    def is_fetched(self) -> bool:
        return self._libraries.exists()

    @property
    def is_prepared(self) -> bool:
        return self._snapshots.exists()

    def deno_works(self) -> bool:
        return succeeds([self._deno, "eval", "--no-config", "0"], self.environment)

    async def prepare(self) -> None:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            async with AsyncFileLock(self.folder / "lock"):
                if not self.is_fetched:
                    await self._fetch()
                if not self.is_prepared:
                    await self._take_snapshots()
        except OSError as error:
            raise self.failure("be set up", str(error)) from error

    def serving(self, needs: Needs) -> AbstractContextManager[list[str]]:
        snapshot = self._snapshots / ("sympy" if "sympy" in needs.libraries else "lean")
        inputs = {f"{_HOME}/inputs/{name}": path for name, path in needs.files}
        preload = sorted(needs.libraries & {"numpy"})
        return self._command(inputs, [], snapshot=str(snapshot), preload=preload)

    def failure(self, action: str, reason: str) -> SandboxError:
        return SandboxError(
            f"The wasm sandbox could not {action}: {reason.rstrip('.')}. "
            f"Delete {self.folder} to have it set up again, or use the monty sandbox."
        )

    async def _fetch(self) -> None:
        """Deno and pip know the user's own registries, and check each hash."""
        with _whole_folder(self._libraries) as new, tempfile.TemporaryDirectory() as scratch:
            for name in _PINS:
                shutil.copy(_GUEST / name, scratch)
            environment = {"DENO_TLS_CA_STORE": "mozilla,system", **os.environ, **_QUIET}
            environment["DENO_DIR"] = f"{scratch}/cache"
            await _step("fetch Pyodide (7 MB)", [self._deno, "install"], environment, scratch)
            shutil.copytree(Path(scratch, "node_modules", "pyodide"), new / "pyodide")
            pip = [sys.executable, *_PIP_INSTALL, "--target", str(new / "packages")]
            # The user's constraints are for their own Python.
            environment["PIP_CONSTRAINT"] = os.devnull
            await _step("fetch numpy and sympy (13 MB)", pip, environment, scratch)

    async def _take_snapshots(self) -> None:
        with _whole_folder(self._snapshots) as new:
            snapshots = [(str(new / "lean"), []), (str(new / "sympy"), ["sympy"])]
            taking = self._command(
                {}, [new, self._libraries], boot=_BOOT, snapshots=snapshots, preload=["numpy"]
            )
            with taking as command:
                await _step("compile its libraries (about 30 s)", command, self.environment)
        by_age = sorted(self.folder.glob("snapshots-*"), key=lambda path: -path.stat().st_mtime)
        for old in by_age[_SNAPSHOTS_KEPT:]:
            shutil.rmtree(old, ignore_errors=True)

    @contextmanager
    def _command(
        self, inputs: Mapping[str, str], writable: list[Path], **settings: object
    ) -> Iterator[list[str]]:
        pyodide = self._libraries / "pyodide"
        mounts = {f"{_PROJECT}/{folder.name}": str(folder) for folder in SHARED_FOLDERS}
        mounts |= {_PACKAGES: str(self._libraries / "packages"), **inputs}
        settings |= {
            "pyodide": pyodide.as_uri(),
            "index": str(pyodide),
            "mounts": mounts,
            "environment": BASE_ENVIRONMENT | {"HOME": _HOME},
            "descriptors": MAX_DESCRIPTORS,
        }
        permissions = {"read": [str(pyodide), str(self._snapshots), *mounts.values()]}
        permissions |= {"write": list(map(str, writable))} if writable else {}
        with tempfile.TemporaryDirectory(prefix="workings-wasm-") as folder:
            # In a file, since a flag would take a path with a comma for two paths.
            config = Path(folder, "deno.json")
            config.write_text(json.dumps({"permissions": {"default": permissions}}))
            yield [
                self._deno,
                *_DENO_RUN,
                str(config),
                str(_GUEST / "main.js"),
                json.dumps(settings),
            ]


class _Deno:
    """A `Guest` that has no threads, and so does nothing between a session's jobs."""

    seconds_in_transit = 0.0

    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdout and process.stdin
        self.reader, self.writer = process.stdout, process.stdin
        self._process = process
        self._killed = asyncio.Event()
        self._megabytes_at_first = self._memory_mb = 0
        self.last_words = asyncio.create_task(self._end())

    @property
    def is_alive(self) -> bool:
        return self._process.returncode is None and not self._killed.is_set()

    def start_job(self) -> None:
        self._megabytes_at_first = self._megabytes_at_first or self._megabytes()

    def end_job(self) -> None:
        pass

    def breach(self, limits: Limits) -> Limit | None:
        # Its files are in memory too. A session keeps its first job's limits.
        self._memory_mb = max(self._memory_mb, limits.memory_mb + 2 * limits.disk_mb)
        grown = self._megabytes() - self._megabytes_at_first
        return "memory" if grown > self._memory_mb + _MEMORY_MARGIN_MB else None

    def kill(self) -> None:
        self._killed.set()
        with suppress(ProcessLookupError):
            self._process.kill()

    async def exit_status(self) -> int:
        return await self._process.wait()

    def _megabytes(self) -> int:
        with suppress(psutil.Error):
            return psutil.Process(self._process.pid).memory_info().rss >> 20
        return 0

    async def _end(self) -> str:
        await self._killed.wait()
        # It counts as ended only once its output has been read. A job's own read may be pending.
        while not self.reader.at_eof():
            with suppress(RuntimeError):
                await self.reader.read()
            await asyncio.sleep(0)
        return _reason((await self._process.communicate())[1])


async def _spawn(
    command: list[str], environment: Mapping[str, str], folder: str | None = None
) -> asyncio.subprocess.Process:
    pipe = subprocess.PIPE
    try:
        return await asyncio.create_subprocess_exec(
            *command,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            env=environment,
            cwd=folder or _GUEST,
            start_new_session=True,
        )
    except OSError as error:
        raise SandboxError(f"The wasm sandbox could not start: {error.strerror}.") from error


async def _step(
    action: str, command: list[str], environment: Mapping[str, str], folder: str | None = None
) -> None:
    _log.warning("The wasm sandbox is being set up, once. It will now %s.", action)
    process = await _spawn(command, environment, folder)
    try:
        _, errors = await process.communicate(b"")
    except asyncio.CancelledError:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
        raise
    if process.returncode:
        raise SandboxError(
            f"The wasm sandbox could not {action.partition(' (')[0]}: {_reason(errors)}. "
            "Try again, or use the monty sandbox, which downloads nothing."
        )


@contextmanager
def _whole_folder(target: Path) -> Iterator[Path]:
    """Only under the lock. What an earlier attempt left is thrown away."""
    new = target.with_name("unfinished")
    shutil.rmtree(new, ignore_errors=True)
    new.mkdir()
    yield new
    new.rename(target)


def _digest(files: Iterable[Path]) -> str:
    return hashlib.sha256(b"\0".join(map(Path.read_bytes, files))).hexdigest()[:12]


def _reason(output: bytes) -> str:
    """Deno and pip each begin an error with that word, and follow it with details."""
    lines = output.replace(b"\0", b"").decode(errors="replace").strip().splitlines() or [""]
    errors = [line.partition(":")[2] for line in lines if line.lower().startswith("error:")]
    return [*errors, lines[-1]][0].strip().partition(". ")[0].rstrip(".")[:300]
