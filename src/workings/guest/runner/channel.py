"""Sends and receives the guest's messages to and from the host."""

import io
import json
import os
import select
import signal
from _thread import RLock
from typing import Any

from .. import wire
from .alarm import LimitReached

# Early lines are sent at once, so that a killed program's output is not lost. A flood is batched.
_UNBATCHED_WRITES = 200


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
        return json.loads(self._incoming.read(wire.HEADER.unpack(header)[1]))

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


class Output:
    """A program's standard output and error, which share one allowance."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self.stdout, self.stderr = _text_stream(self, wire.STDOUT), _text_stream(self, wire.STDERR)
        self.begin(0)

    def begin(self, allowance: int) -> None:
        self._allowance = allowance
        self.printed = bytearray()
        self._writes = 0
        if self.stdout.closed or self.stderr.closed:
            self.stdout = _text_stream(self, wire.STDOUT)
            self.stderr = _text_stream(self, wire.STDERR)
        if not self.stdout.line_buffering:
            self.stdout.reconfigure(line_buffering=True)

    def write(self, kind: bytes, data: bytes) -> None:
        # The alarm must not cut a frame in two.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])
        try:
            allowed = data[: max(self._allowance, 0)]
            for start in range(0, len(allowed), wire.CHUNK_BYTES):
                self._channel.send(kind, allowed[start : start + wire.CHUNK_BYTES])
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
        self._allowance -= len(data)
        if self._allowance < 0:
            raise LimitReached("output")
        if kind == wire.STDOUT:
            self.printed += data
        self._writes += 1
        if self._writes == _UNBATCHED_WRITES:
            self.stdout.reconfigure(line_buffering=False)

    def flush(self) -> None:
        for stream in (self.stdout, self.stderr):
            if not stream.closed:
                stream.flush()

    def finish(self) -> None:
        """A program may have caught the exception that told it of the limit."""
        self.flush()
        if self._allowance < 0:
            raise LimitReached("output")


class _Stream(io.RawIOBase):
    name = "<output>"

    def __init__(self, output: Output, kind: bytes) -> None:
        self._output, self._kind = output, kind

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._output.write(self._kind, bytes(data))
        return len(data)


def _text_stream(output: Output, kind: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(_Stream(output, kind), "utf-8", "replace", line_buffering=True)
