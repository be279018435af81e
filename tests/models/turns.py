"""What a loopback vendor is scripted to do, and what it is asked."""

from dataclasses import dataclass, field

from workings.core.model import HostedRun

INPUT_TOKENS, CACHED_TOKENS, OUTPUT_TOKENS = 1000, 400, 100
"""What every reply reports. The cached tokens are among the input tokens."""


@dataclass(frozen=True)
class Says:
    """A reply. The vendor runs `runs` first, and then says `text`."""

    text: str | None = None
    finish: str = "stop"
    runs: tuple[HostedRun, ...] = ()
    breaks: str | None = None
    """How the stream stops after its text: `drop` the socket, `end` cleanly, or send an `error`."""
    delay: float = 0
    """Seconds before each event."""

    @property
    def pieces(self):
        text = self.text or ""
        return [text[start : start + 5] for start in range(0, len(text), 5)]


@dataclass(frozen=True)
class Fails:
    status: int
    message: str = "scripted failure"
    headers: dict = field(default_factory=dict)
    fields: dict = field(default_factory=dict)
    """More of the error object, such as its `code`."""


@dataclass(frozen=True)
class Sends:
    """Any response at all."""

    body: str | bytes
    content_type: str = "application/json"
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Received:
    method: str
    path: str
    headers: dict
    data: bytes
    json: dict | None
