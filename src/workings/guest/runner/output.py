"""What a program prints, passed on to the host as it comes."""

import io
import signal
import sys
from typing import Any

from .. import wire
from .alarm import LimitReached
from .channel import Channel

# Early lines are sent at once, so that a killed program's output is not lost. A flood is batched.
_UNBATCHED_WRITES = 200


class Output:
    """A program's standard output and error, which share one allowance."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._stdout, self._stderr = self._open()
        self._allowance = self._writes = 0
        self.printed = bytearray()

    def begin(self, allowance: int) -> None:
        """Become `sys.stdout` and `sys.stderr`, whatever the last program did with them."""
        # This first, as a wrapper that a program put round a stream closes it on being dropped.
        sys.stdout, sys.stderr = self._stdout, self._stderr
        if not (_is_open(self._stdout) and _is_open(self._stderr) and self._stdout.line_buffering):
            sys.stdout, sys.stderr = self._stdout, self._stderr = self._open()
        self._allowance, self._writes = allowance, 0
        self.printed = bytearray()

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
        if self._writes == _UNBATCHED_WRITES and _is_open(self._stdout):
            self._stdout.reconfigure(line_buffering=False)

    def flush(self) -> None:
        # Programs often wrap the stream anew, to choose its encoding.
        for stream in (self._stdout, self._stderr, sys.stdout, sys.stderr):
            if _is_open(stream):
                stream.flush()

    def finish(self) -> None:
        """A program may have caught the exception that told it of the limit."""
        self.flush()
        if self._allowance < 0:
            raise LimitReached("output")

    def _open(self) -> tuple[io.TextIOWrapper, io.TextIOWrapper]:
        return _text_stream(self, wire.STDOUT), _text_stream(self, wire.STDERR)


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


def _is_open(stream: object) -> bool:
    try:
        return type(stream) is io.TextIOWrapper and not stream.closed
    except ValueError:  # It was detached.
        return False
