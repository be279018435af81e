"""What a loopback vendor is scripted to do, and what it is asked."""

import math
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
    piece: int = 5
    """Characters in each event."""
    odds: dict = field(default_factory=dict)
    """For any of its pieces, the probabilities of the tokens that could have stood there."""

    @property
    def pieces(self):
        text = self.text or ""
        return [text[start : start + self.piece] for start in range(0, len(text), self.piece)]

    def logprobs(self, *pieces):
        """In OpenAI's form. Empty unless the turn has odds."""

        def entry(token, probability):
            return {"token": token, "logprob": math.log(probability), "bytes": []}

        return [
            entry(piece, odds[piece]) | {"top_logprobs": [entry(*each) for each in odds.items()]}
            for piece in pieces
            if self.odds and (odds := self.odds.get(piece, {piece: 1}))
        ]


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
