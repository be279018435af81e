"""The private child process that llama.cpp runs in.

Inside our own process it would hold the interpreter's lock for as long as a model takes to load,
print past its logger to the terminal, and abort us on a file that fails one of its assertions.
"""

import asyncio
import json
import os
import re
import secrets
import signal
import subprocess
import sys
import tempfile
import weakref
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from workings.core.errors import ModelError
from workings.models.local.hardware import has_engine, threads
from workings.models.local.remedies import damaged

_SERVE = (sys.executable, "-P", Path(__file__).with_name("serve.py"))
# By default OpenMP's threads spin for milliseconds, which on busy cores starves the one they await.
_BRIEF_WAITS = {"GOMP_SPINCOUNT": "2000", "KMP_BLOCKTIME": "0"}
# Attention reads a little from each of many pages, and the context is cleared faster too.
_HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}


@dataclass(frozen=True)
class Capacity:
    context: int
    """The most tokens in one prompt and its reply."""
    slots: int = 1
    """How many replies can be written at once."""


class EngineProcess:
    """A llama.cpp server on loopback. It ends when stopped, when dropped, or when we die."""

    def __init__(self, file: Path, capacity: Capacity, states: Path, *, gpu: bool) -> None:
        self.key = secrets.token_urlsafe(32)
        self._file = file
        self._settings = {
            "file": str(file),
            **asdict(capacity),
            "states": f"{states}{os.sep}",
            "threads": threads(),
            "gpu": gpu,
            "key": self.key,
        }
        held = ExitStack()
        self._log = held.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._child = subprocess.Popen(
            _SERVE,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env={**_BRIEF_WAITS, **_HUGE_PAGES, **os.environ},
            # Ctrl-C in a chat cancels one reply, and should leave the model loaded.
            start_new_session=True,
        )
        held.enter_context(self._child)
        held.callback(self._child.kill)
        self.stop = weakref.finalize(self, held.close)

    @property
    def running(self) -> bool:
        return self._child.poll() is None

    async def load(self) -> str:
        """The server's address, once it has loaded the model."""
        if address := await asyncio.to_thread(self._exchange_greetings):
            return address
        raise self._failure()

    def _exchange_greetings(self) -> str:
        assert self._child.stdin and self._child.stdout
        # The key goes down a pipe because other users can read a command line.
        with suppress(BrokenPipeError):
            os.write(self._child.stdin.fileno(), f"{json.dumps(self._settings)}\n".encode())
        address = self._child.stdout.readline().decode().strip()
        if not address:
            self._child.wait()
        return address

    def _failure(self) -> ModelError:
        self._log.seek(0)
        log = self._log.read().decode(errors="replace")
        if unknown := re.search(
            r"unknown (?:model architecture|pre-tokenizer type): '[\w.-]*'", log
        ):
            return ModelError(
                f"llama.cpp cannot run {self._file.name} ({unknown[0]}). "
                "Choose another model, or upgrade the xllamacpp package."
            )
        if missing := re.search(r"^(?:Import|ModuleNotFound)Error: (.*)", log, re.MULTILINE):
            return ModelError(
                f"llama.cpp cannot start ({missing[1]}). Install what is missing "
                "(libgomp is the libgomp1 package on Debian), or name a remote model."
            )
        if self._child.returncode == -signal.SIGILL:
            return ModelError("llama.cpp needs a newer processor than this. Name a remote model.")
        if self._settings["gpu"] and re.search(r"CUDA|ROCm|ggml_(metal|vulkan)", log):
            return ModelError(
                f"llama.cpp could not load {self._file.name} with the GPU. Try --no-gpu."
            )
        if re.search(r"failed to allocate|bad_alloc|Cannot allocate", log) or not log:
            return ModelError(
                f"llama.cpp ran out of memory, or was killed, while loading {self._file.name}. "
                "Close other programs, lower --concurrency, or choose a smaller model."
            )
        return damaged(self._file)


def describe_engine(*, gpu: bool = True) -> tuple[bool, str]:
    """Whether llama.cpp starts here, and one line on what it would run on or why it does not."""
    if not has_engine():
        return False, "not installed"
    probe = subprocess.run([*_SERVE, "--gpus"], capture_output=True, text=True, errors="replace")
    if probe.returncode:
        last_words = probe.stderr.strip().rpartition("\n")[2] or f"exit status {probe.returncode}"
        return False, f"llama.cpp cannot start ({last_words[:200]})"
    found = ", ".join(json.loads(probe.stdout))
    if found and gpu:
        return True, f"llama.cpp on {found}; --no-gpu keeps it on the processor"
    reason = f"{found} is turned off" if found else "this build of it finds no GPU"
    try:
        return True, f"llama.cpp on the processor, threads: {threads()}; {reason}"
    except ModelError as error:
        return False, str(error)
