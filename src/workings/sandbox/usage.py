"""Watches a native child from outside, for the limits that the kernel leaves loose."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from workings.core.execution import Limits
from workings.guest.limits import MAX_FILES, MAX_THREADS, Limit

# The guest's own alarm and rlimits come first, and give a line number. These margins let them.
_CPU_MARGIN_SECONDS = 0.5
# A child's resident memory includes the libraries that it shares with its server.
_MEMORY_MARGIN_MB = 400
_COUNTS = re.compile(rb"\n(Threads|RssAnon|VmSwap|VmPTE):\s+(\d+)")


class Meter:
    def __init__(self, pid: int, folder: str | None) -> None:
        """`folder` is where the child writes, unless it has a capped tmpfs."""
        self._pid, self._folder = pid, folder
        self._cpu_before = 0.0
        self._memory_mb = 0

    def restart(self) -> None:
        """Count CPU time from now."""
        with suppress(OSError):
            self._cpu_before = self._cpu_seconds()

    def breach(self, limits: Limits) -> Limit | None:
        # A session keeps its first job's memory limit.
        self._memory_mb = max(self._memory_mb, limits.memory_mb)
        with suppress(FileNotFoundError, ProcessLookupError):
            if self._cpu_seconds() - self._cpu_before > limits.timeout + _CPU_MARGIN_SECONDS:
                return "cpu"
            status = self._status()
            # Root ignores RLIMIT_NPROC, and for others it counts all of their processes.
            if status.get("Threads", 0) > MAX_THREADS:
                return "threads"
            # Pages that a program fills and then makes read-only no longer count as data.
            kilobytes = sum(status.get(name, 0) for name in ("RssAnon", "VmSwap", "VmPTE"))
            if kilobytes >> 10 > self._memory_mb + _MEMORY_MARGIN_MB:
                return "memory"
        return "disk" if self._folder and self._overflows(limits.disk_mb << 20) else None

    def _cpu_seconds(self) -> float:
        fields = self._read("stat").rpartition(b")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def _status(self) -> dict[str, int]:
        # If the first thread has exited, only the others show the process's memory.
        last = max(map(int, os.listdir(f"/proc/{self._pid}/task")))  # noqa: PTH208
        counts = _COUNTS.findall(self._read(f"task/{last}/status"))
        return {name.decode(): int(count) for name, count in counts}

    def _read(self, name: str) -> bytes:
        # With `Path`, these looks would take a twentieth of a busy server's time.
        with io.FileIO(f"/proc/{self._pid}/{name}") as file:
            return file.read()

    def _overflows(self, allowance: int) -> bool:
        try:
            for count, size in enumerate(self._file_sizes()):
                allowance -= size
                if allowance < 0 or count > MAX_FILES:
                    return True
        except OSError:
            # A folder too deep or too private to measure could hold anything.
            return True
        return False

    def _file_sizes(self) -> Iterator[int]:
        folders = [str(self._folder)]
        while folders:
            with suppress(FileNotFoundError), os.scandir(folders.pop()) as entries:
                for entry in entries:
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
                    yield entry.stat(follow_symlinks=False).st_size
        # A deleted file takes space for as long as it is open.
        with suppress(OSError):
            for descriptor in Path(f"/proc/{self._pid}/fd").iterdir():
                if (facts := descriptor.stat()).st_nlink == 0:
                    yield facts.st_size
