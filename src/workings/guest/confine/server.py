"""The fork server: it imports libraries once, then forks a confined child for each request.

It never sees a program, data or a result. Those go over each child's own socket.
"""

import gc
import os
import select
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from workings.guest import wire
from workings.guest.confine.filesystems import best_filesystem, confine
from workings.guest.confine.kernel import (
    Quotas,
    close_from,
    compiled_filter,
    open_process,
    signal_process,
)
from workings.guest.runner import libraries
from workings.guest.runner.worker import rehearse, serve
from workings.guest.wire import Channel

_CHANNEL = 3
_REHEARSALS = 9
_MAX_REQUEST_BYTES = 1 << 18


class Server:
    def __init__(self, control: socket.socket, *, namespaces: bool) -> None:
        self._control = control
        self._filter = compiled_filter()
        self._filesystem = best_filesystem(namespaces=namespaces)
        self._children: dict[int, tuple[int, str | None]] = {}
        self._events = select.poll()
        self._libraries: set[str] = set()

    def run(self, ahead: list[str]) -> None:
        """Serve until the host closes its socket or dies."""
        self._load(ahead)
        host = open_process(os.getppid())
        self._events.register(host, select.POLLIN)
        self._events.register(self._control, select.POLLIN)
        try:
            while True:
                for source, event in self._events.poll():
                    if source in self._children:
                        self._control.send(wire.dump(self._reap(source)))
                    elif source == host or event & select.POLLHUP or not self._answer():
                        return
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            for child in list(self._children):
                signal_process(child, signal.SIGKILL)
                self._reap(child)

    def _answer(self) -> bool:
        message, descriptors, _, _ = socket.recv_fds(self._control, _MAX_REQUEST_BYTES, 1)
        if not message:
            return False
        request = wire.load(message)
        if new := [name for name in request["libraries"] if name not in self._libraries]:
            self._load(new)
        folder = self._filesystem.prepare()
        if (pid := os.fork()) == 0:
            self._become_child(descriptors[0], folder, request)
        os.close(descriptors[0])
        child = open_process(pid)
        self._children[child] = pid, folder
        self._events.register(child, select.POLLIN)
        socket.send_fds(self._control, [wire.dump({"pid": pid, "folder": folder})], [child])
        return True

    def _load(self, names: list[str]) -> None:
        # Imports take seconds, so the host may cut them short. Nothing else is left half done.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        # Importing frees almost nothing.
        gc.disable()
        libraries.preload(names)
        self._libraries.update(names)
        _settle()
        self._quotas = Quotas()
        signal.signal(signal.SIGTERM, signal.SIG_IGN)

    def _reap(self, child: int) -> dict[str, int]:
        pid, folder = self._children.pop(child)
        self._events.unregister(child)
        os.close(child)
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        self._filesystem.clear(folder)
        return {"pid": pid, "status": status}

    def _become_child(self, line: int, folder: str | None, request: dict[str, Any]) -> NoReturn:
        try:
            self._control.detach()
            os.dup2(line, _CHANNEL)
            os.dup2(0, 2)
            close_from(_CHANNEL + 1)
            channel = Channel(_CHANNEL, _CHANNEL)
            try:
                confine(
                    self._filesystem, folder, request["files"], request["disk_mb"], self._filter
                )
            except OSError as error:
                channel.send(wire.REFUSAL, str(error).encode(errors="replace"))
            else:
                serve(channel, self._quotas.apply)
        finally:
            os._exit(1)


def _settle() -> None:
    # Landlock and seccomp bind one thread, and a fork would copy another's locks.
    if len(list(Path("/proc/self/task").iterdir())) > 1:
        raise SystemExit("a library started a thread while it was imported")
    # Collections would write to every object, and so copy every page into each child.
    gc.freeze()
    gc.enable()


def main(control: int, namespaces: bool, ahead: list[str]) -> None:
    server = Server(socket.socket(fileno=control), namespaces=namespaces)
    libraries.prepare()
    # Python tunes code in place as it runs. Tuned here, its pages need no copy in each child.
    for _ in range(_REHEARSALS):
        rehearse()
    with suppress(ConnectionError):
        server.run(ahead)
    os._exit(0)
