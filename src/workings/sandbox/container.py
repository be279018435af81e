"""CPython in a Podman or Docker container, optionally under gVisor or a microVM."""

import asyncio
import csv
import io
import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO

from workings.core.errors import SandboxError
from workings.core.execution import Limits
from workings.core.limits import MAX_DESCRIPTORS, Limit
from workings.guest.boot import SHARED_FOLDERS
from workings.sandbox.launch import BASE_ENVIRONMENT
from workings.sandbox.needs import Needs
from workings.sandbox.processes import (
    Pool,
    ProcessBackend,
    exit_status_of,
    succeeds,
    wait_until_ready,
)

IMAGE = "localhost/workings-sandbox"
ENGINES = ("podman", "docker")

_HOME = "/.program"
_PROJECT = "/opt/workings"
# Engines pass these on by themselves, and they can hold passwords.
_PROXIES = ("http_proxy", "https_proxy", "ftp_proxy", "all_proxy", "no_proxy")
_SECONDS_TO_LEAVE = 3


class ContainerBackend(ProcessBackend):
    """One container for each program or session, with no network and a read-only root."""

    name = "container"

    def __init__(self, *, runtime: str | None = None) -> None:
        self._engine, self._runtime = _engine_with_image(runtime), runtime
        self._removals: set[asyncio.Task[int]] = set()
        super().__init__(Pool(self._start, 1), Pool(self._start, 1))

    def can_start(self) -> bool:
        return succeeds([*self._command(_new_name(), Needs()), "-c", "pass"])

    async def aclose(self) -> None:
        await super().aclose()
        await asyncio.gather(*self._removals)

    async def _start(self, needs: Needs) -> "_Container":
        name, settings = _new_name(), json.dumps({"preload": sorted(needs.libraries)})
        command = [
            *self._command(name, needs),
            f"{_PROJECT}/guest/boot.py",
            "confine.contained",
            settings,
        ]
        with tempfile.TemporaryFile() as log:
            container = await _Container.start(command, name, log)
            self._removals.add(container.removal)
            container.removal.add_done_callback(self._removals.discard)
            if problem := await wait_until_ready(container):
                await container.exit_status()
                log.seek(0)
                lines = log.read().decode(errors="replace").strip().splitlines() or [problem]
                raise SandboxError(
                    f"{self._engine} could not start the sandbox: {lines[-1]}. "
                    "Check the image, or name another runtime."
                )
        return container

    def _command(self, name: str, needs: Needs) -> list[str]:
        """Runs Python in a new container, given its arguments after these."""
        is_podman = "podman" in Path(self._engine).name
        scratch = f"{_HOME}:rw,noexec,nosuid,nodev,mode=1777,size={needs.disk_mb}m"
        options = [
            *("--rm", "--interactive", "--name", name, "--pull=never", "--log-driver=none"),
            *("--network=none", "--ipc=none", "--cap-drop=all", "--security-opt=no-new-privileges"),
            *("--read-only", "--tmpfs", scratch, "--workdir", _HOME),
            f"--ulimit=nofile={MAX_DESCRIPTORS}:{MAX_DESCRIPTORS}",
            *(_mount(str(folder), f"{_PROJECT}/{folder.name}") for folder in SHARED_FOLDERS),
            *(_mount(path, f"{_HOME}/inputs/{file}") for file, path in needs.files),
        ]
        environment = BASE_ENVIRONMENT | {"MPLCONFIGDIR": f"{_HOME}/.tmp"}
        environment |= {case(proxy): "" for proxy in _PROXIES for case in (str.lower, str.upper)}
        options += [f"--env={key}={value}" for key, value in environment.items()]
        if self._runtime:
            options.append(f"--runtime={self._runtime}")
        if is_podman:
            options += ["--read-only-tmpfs=false", "--ulimit=nproc=4096:4096"]
            options += ["--runtime-flag=network=none"] if "runsc" in (self._runtime or "") else []
        elif sys.platform == "linux":
            # Docker's root, with no capabilities, could not read the user's own files.
            options.append(f"--user={os.getuid()}:{os.getgid()}")
        return [self._engine, "run", *options, IMAGE, "python3", "-sP"]


class _Container:
    seconds_in_transit = 0.0

    def __init__(self, client: asyncio.subprocess.Process, remove: list[str]) -> None:
        assert client.stdout is not None and client.stdin is not None
        self.reader, self.writer = client.stdout, client.stdin
        self._client = client
        self._killed = asyncio.Event()
        self.removal = asyncio.create_task(self._remove(remove))

    @classmethod
    async def start(cls, command: list[str], name: str, log: IO[bytes]) -> "_Container":
        client = await asyncio.create_subprocess_exec(
            *command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            start_new_session=True,
        )
        return cls(client, [command[0], "rm", "--force", name])

    @property
    def is_alive(self) -> bool:
        return self._client.returncode is None and not self._killed.is_set()

    def start_job(self) -> None:
        """A container runs on between jobs, because pausing one takes longer than most jobs."""

    end_job = start_job

    def breach(self, limits: Limits) -> Limit | None:
        return None

    def kill(self) -> None:
        # The container's first process leaves when its input closes, as it does if the host dies.
        if not self.writer.is_closing():
            self.writer.transport.abort()
        self._killed.set()

    async def exit_status(self) -> int:
        self.kill()
        return await asyncio.shield(self.removal)

    async def _remove(self, command: list[str]) -> int:
        await self._killed.wait()
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(_SECONDS_TO_LEAVE):
                    await self._drain()
                    status = await self._client.wait()
                return exit_status_of(status)
            await asyncio.to_thread(subprocess.run, command, capture_output=True)
            with suppress(ProcessLookupError):
                self._client.kill()

    async def _drain(self) -> None:
        # The client cannot exit while its output is unread. A job's own read may be pending.
        with suppress(RuntimeError):
            while await self.reader.read(1 << 16):
                pass


def _new_name() -> str:
    return f"workings-{secrets.token_hex(8)}"


def _engine_with_image(runtime: str | None) -> str:
    # Kata's runtimes are containerd's shims, which Podman cannot start.
    engines = ("docker",) if (runtime or "").startswith("io.containerd.") else ENGINES
    installed = [engine for engine in engines if shutil.which(engine)]
    if not installed:
        raise SandboxError(f"The container sandbox needs {' or '.join(engines)}. Install one.")
    for engine in installed:
        with suppress(subprocess.SubprocessError):
            inspect = [engine, "image", "inspect", IMAGE]
            subprocess.run(inspect, capture_output=True, check=True, timeout=20)
            return engine
    raise SandboxError(
        f"{installed[0]} is not running or has no image {IMAGE}. In a clone of Workings, run "
        f"`{installed[0]} build --tag {IMAGE} --file Containerfile .`"
    )


def _mount(source: str, target: str) -> str:
    # Both engines read this option as a row of CSV, so a path may hold commas and quotes.
    row = io.StringIO()
    csv.writer(row).writerow(["type=bind", f"source={source}", f"target={target}", "readonly"])
    return f"--mount={row.getvalue().rstrip()}"
