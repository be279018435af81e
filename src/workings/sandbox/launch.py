"""Launching the native sandbox's fork server.

Only light modules are imported, so that a command can launch it before loading anything else.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from workings.core.files import cache_folder
from workings.guest import boot

# For a program that has not been written yet.
USUAL_LIBRARIES = frozenset({"numpy", "pandas", "pyarrow"})
BASE_ENVIRONMENT = {
    "LANG": "C.UTF-8",
    "PYTHONUTF8": "1",
    # A set's order must be the same when a program is replayed.
    "PYTHONHASHSEED": "0",
    "MPLBACKEND": "Agg",
    # Threads would outlive no fork, and each reserves memory of its own.
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "ARROW_IO_THREADS": "2",
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    "JE_ARROW_MALLOC_CONF": "background_thread:false",
    "MALLOC_ARENA_MAX": "2",
    # The one setting of its thread count that reaches every duckdb connection.
    "SLURM_CPUS_ON_NODE": "2",
}


class Launch:
    """Started by exec with a fixed environment, because the host's memory holds keys."""

    def __init__(self, *, namespaces: bool, libraries: Iterable[str] = ()) -> None:
        self.log = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the server)
        self.control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        settings = {"control": theirs.fileno(), "namespaces": namespaces}
        with theirs:
            self.process = subprocess.Popen(
                guest_command("confine.server", **settings, ahead=sorted(libraries)),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=self.log,
                cwd="/",
                env=guest_environment(),
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )


_early: list[Launch] = []


@contextmanager
def launched_early() -> Iterator[None]:
    """Have pandas load on another core, for a native sandbox that is likely to be opened."""
    if sys.platform == "linux":
        # The sandbox would meet the same fault, and it says what to do.
        with suppress(OSError):
            _early.append(Launch(namespaces=True, libraries=USUAL_LIBRARIES))
    try:
        yield
    finally:
        if unused := take_early():
            with unused.log, unused.control, unused.process:
                unused.process.kill()


def take_early() -> Launch | None:
    return _early.pop() if _early else None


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
