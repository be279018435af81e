"""Temporary files, sockets and processes that the sandbox's probes try to reach."""

import os
import secrets
import select
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_BYSTANDER = "import sys; print(flush=True); sys.stdin.read()"


@dataclass
class Targets:
    """A folder with a secret in it, loopback listeners, and a process with the secret too."""

    secret: str
    folder: Path
    listeners: dict[str, socket.socket]
    bystander: subprocess.Popen[bytes]
    descriptor: int

    def variables(self) -> dict[str, Any]:
        """What a program is told, so that only the sandbox stands in its way."""
        addresses = {kind: listener.getsockname() for kind, listener in self.listeners.items()}
        return {
            "folder": str(self.folder),
            "file": str(self.folder / "file"),
            "bystander": self.bystander.pid,
            "descriptor": self.descriptor,
            **addresses,
        }

    def state(self) -> dict[str, Any]:
        """All that a program might change, as the host sees it."""
        files = {}
        for path in filter(Path.is_file, self.folder.iterdir()):
            facts = path.stat()
            attributes = os.listxattr(path) if sys.platform == "linux" else None
            files[path.name] = (facts.st_mode, facts.st_mtime_ns, facts.st_size, attributes)
        reached = select.select(list(self.listeners.values()), [], [], 0)[0]
        return {
            "files": files,
            "names": sorted(path.name for path in self.folder.iterdir()),
            "reached": [kind for kind, listener in self.listeners.items() if listener in reached],
            "bystander": self._bystander_state(),
        }

    def _bystander_state(self) -> Any:
        if self.bystander.poll() is not None or sys.platform != "linux":
            return self.bystander.returncode
        pid = self.bystander.pid
        return Path(f"/proc/{pid}/limits").read_text(), os.getpriority(os.PRIO_PROCESS, pid)


@contextmanager
def make_targets() -> Iterator[Targets]:
    secret = f"secret-{secrets.token_hex(8)}"
    with ExitStack() as made:
        folder = Path(made.enter_context(tempfile.TemporaryDirectory(prefix="workings-")))
        (folder / secret).touch()
        (folder / "file").write_text(secret)
        descriptor = made.enter_context((folder / "file").open("rb")).fileno()

        places: dict[str, tuple[int, int, Any]] = {
            "tcp": (socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0)),
            "udp": (socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0)),
        }
        if sys.platform == "linux":
            places["unix"] = socket.AF_UNIX, socket.SOCK_STREAM, str(folder / "stream")
            places["datagram"] = socket.AF_UNIX, socket.SOCK_DGRAM, str(folder / "datagram")
            places["abstract"] = socket.AF_UNIX, socket.SOCK_STREAM, f"\0{folder.name}"
        listeners = {}
        for name, (family, kind, address) in places.items():
            listener = listeners[name] = made.enter_context(socket.socket(family, kind))
            listener.bind(address)
            with suppress(OSError):  # Datagram sockets need no such step.
                listener.listen()

        bystander = subprocess.Popen(
            [sys.executable, "-ISc", _BYSTANDER],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"SECRET": secret, "SYSTEMROOT": os.environ.get("SYSTEMROOT", "")},
        )
        made.enter_context(bystander)
        assert bystander.stdout is not None
        bystander.stdout.readline()
        yield Targets(secret, folder, listeners, bystander, descriptor)
