"""Sends and receives the guest's messages to and from the host."""

import io
import os
import select
import signal
from _thread import RLock
from typing import Any

from .. import wire


class Channel:
    def __init__(self, incoming: int, outgoing: int) -> None:
        self._incoming = io.BufferedReader(io.FileIO(incoming))
        self._outgoing = outgoing
        self._turn = RLock()

    def send(self, kind: bytes, payload: bytes = b"") -> None:
        rest = memoryview(wire.frame(kind, payload))
        with self._turn:
            while rest:
                rest = rest[os.write(self._outgoing, rest) :]

    def receive(self) -> Any:
        if not (header := self._incoming.read(wire.HEADER.size)):
            os._exit(0)
        return wire.load(self._incoming.read(wire.HEADER.unpack(header)[1]))

    def ask(self, kind: bytes, message: Any) -> Any:
        """Send a message and wait for the reply, with the program's clock stopped."""
        with self._turn:
            remaining, _ = signal.setitimer(signal.ITIMER_REAL, 0)
            try:
                self.send(kind, wire.dump(message))
                return self.receive()
            finally:
                signal.setitimer(signal.ITIMER_REAL, remaining)

    def stays_quiet(self, seconds: float) -> bool:
        return not select.select([self._incoming], [], [], seconds)[0]

    def close(self) -> None:
        self._incoming.close()
        os.close(self._outgoing)
