"""The host's handle on a fork server, and how one is started."""

import asyncio
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections import deque
from pathlib import Path

from workings.core.errors import SandboxError
from workings.core.folders import cache_folder
from workings.guest import boot, wire
from workings.sandbox.child import Child
from workings.sandbox.line import Line
from workings.sandbox.needs import BASE_ENVIRONMENT, Needs
from workings.sandbox.usage import Meter

_SECONDS_TO_TIDY = 30


class ForkServer:
    """Started by exec with a fixed environment, because the host's memory holds keys."""

    def __init__(self, *, namespaces: bool) -> None:
        self.is_alive = True
        self._loop = asyncio.get_running_loop()
        self._requested: deque[Child] = deque()
        self._running: dict[int, Child] = {}
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the server)
        self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self._process = subprocess.Popen(
                guest_command("confine.server", control=theirs.fileno(), namespaces=namespaces),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=self._log,
                cwd="/",
                env=guest_environment(),
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self._loop.add_reader(self._control, self._hear)

    def fork(self, needs: Needs) -> Child:
        request = {
            "libraries": sorted(needs.libraries),
            "files": dict(needs.files),
            "disk_mb": needs.disk_mb,
        }
        ours, theirs = socket.socketpair()
        child = Child(Line(ours))
        with theirs:
            try:
                socket.send_fds(self._control, [json.dumps(request).encode()], [theirs.fileno()])
            except OSError as error:
                child.kill()
                raise self.failure(str(error)) from error
        self._requested.append(child)
        return child

    def failure(self, problem: str) -> SandboxError:
        log = b"" if self._log.closed else os.pread(self._log.fileno(), 1 << 16, 0)
        if log.strip() and self._process.poll() is not None:
            problem = log.decode(errors="replace").strip().splitlines()[-1]
        return SandboxError(
            f"The native sandbox could not start: {problem}. "
            "Run `workings doctor`, or choose another sandbox."
        )

    async def aclose(self) -> None:
        self._hang_up()
        self._process.terminate()
        try:
            await asyncio.to_thread(self._process.wait, _SECONDS_TO_TIDY)
        except subprocess.TimeoutExpired:
            self._process.kill()
            await asyncio.to_thread(self._process.wait)
        self._log.close()

    def _hear(self) -> None:
        try:
            data, descriptors, _, _ = socket.recv_fds(self._control, 1 << 13, 1)
        except ConnectionError:
            data = b""
        if not data:
            self._hang_up()
        elif "status" in (news := wire.load(data)):
            self._running.pop(news["pid"]).detach(news["status"])
        elif descriptors:
            os.set_inheritable(descriptors[0], False)
            child = self._running[news["pid"]] = self._requested.popleft()
            child.attach(descriptors[0], Meter(news["pid"], news["folder"]))
        else:
            # The host is out of descriptors, and could not kill this child. The server can.
            self._hang_up()

    def _hang_up(self) -> None:
        if self.is_alive:
            self.is_alive = False
            self._loop.remove_reader(self._control)
            # Closing alone would go unnoticed while a fork of this process has the socket too.
            self._control.shutdown(socket.SHUT_RDWR)
            self._control.close()
            for child in (*self._requested, *self._running.values()):
                child.kill()
                child.detach(-signal.SIGKILL)


def guest_command(module: str, **settings: object) -> list[str]:
    # Not -I, which would ignore PYTHONHASHSEED. -S keeps out editable projects' .pth files.
    given = json.dumps({**settings, "packages": _packages()})
    return [sys.executable, "-SsP", boot.__file__, module, given]


def _packages() -> list[str]:
    """Where installed packages are. The rest of `sys.path` may be the user's own project."""
    return [path for path in sys.path if Path(path).name in ("site-packages", "dist-packages")]


def guest_environment() -> dict[str, str]:
    passed_on = {name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ}
    return {
        **BASE_ENVIRONMENT,
        **passed_on,
        "TMPDIR": tempfile.gettempdir(),
        "MPLCONFIGDIR": str(cache_folder() / "matplotlib"),
    }
