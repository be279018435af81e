"""Collects a streamed reply's text, ending and usage as they arrive."""

import re
from dataclasses import dataclass
from typing import Literal, TypeAlias

from workings.core.events import Emit, Token
from workings.core.model import HostedRun, TokenChoice
from workings.models.faults import Cause, Fault
from workings.models.secrets import Secrets

Finish: TypeAlias = Literal["stop", "length", "filtered"]

_OPEN, _CLOSE = "<think>", "</think>"
# Some chat templates open the block themselves, so that only its end is in the reply.
_THOUGHT = re.compile(rf"\A(?:(?!{_OPEN}).)*?{_CLOSE}|{_OPEN}.*?(?:{_CLOSE}|\Z)", re.DOTALL)


@dataclass(frozen=True)
class TokenCounts:
    input: int
    """With those read from and written to the vendor's prompt cache."""
    output: int
    """With reasoning."""
    cache_read: int = 0
    cache_write: int = 0


class Overrun(Exception):
    """The reply has passed a limit that the server would not apply."""


class PartialReply:
    """A vendor writes to it. It shows what is sure to be part of the reply."""

    def __init__(
        self, stop: tuple[str, ...], secrets: Secrets, emit: Emit, limit: int | None = None
    ) -> None:
        """`limit` is in characters."""
        self.finish: Finish | None = None
        """Stays None unless the server says that the reply has ended."""
        self.tokens: TokenCounts | None = None
        self.model: str | None = None
        self.hosted_runs: list[HostedRun] = []
        self.choices: list[TokenChoice] = []
        self.reasoned = False
        """Whether reasoning came in a field of its own."""
        self._stop = tuple(filter(None, stop))
        self._secrets = secrets
        self._emit = emit
        self._limit = limit
        self._received = ""
        self._shown = 0
        self._separator = ""

    def write(self, piece: str | None) -> None:
        if not piece:
            return
        # JSON can carry half of a surrogate pair, which no file or terminal takes.
        self._received += self._separator + piece.encode(errors="replace").decode()
        self._separator = ""
        if self._limit is not None and len(self._received) > self._limit:
            raise Overrun
        text, withheld = self.text, (*self._stop, *self._secrets.keys)
        self._show(text[: min((_settled(text, string) for string in withheld), default=None)])

    def ran(self, program: str, output: str, *, ok: bool) -> None:
        hide = self._secrets.hide_keys
        self.hosted_runs.append(HostedRun(program=hide(program), output=hide(output), ok=ok))
        self.end_paragraph()

    def end_paragraph(self) -> None:
        """Keep the text so far apart from any that follows."""
        self._separator = "\n\n" if self._received and not self._received.endswith("\n") else ""

    def settle(self, fault: Fault | None = None) -> Fault | None:
        """Why the attempt gave no reply, if it gave none. A filter's refusal is a reply."""
        if fault and fault.cause is Cause.FILTERED:
            self.finish, fault = "filtered", None
        return fault or (None if self.finish else Fault("the reply broke off"))

    def close(self) -> None:
        """Show what was held back, and settle why the reply ended."""
        self._show(self.text)
        if self.finish == "length" and self._stop_position() is not None:
            self.finish = "stop"

    @property
    def text(self) -> str:
        return self._secrets.hide_keys(self._received[: self._stop_position()])

    @property
    def safe_choices(self) -> tuple[TokenChoice, ...]:
        """None at all if they spell a key, which could not be hidden token by token."""
        spelled = "".join(choice.text for choice in self.choices)
        return tuple(self.choices) if self._secrets.hide_keys(spelled) == spelled else ()

    @property
    def ended_in_thought(self) -> bool:
        """Whether it ended before any answer, as when a server finds a stop string in reasoning."""
        unanswered = self.reasoned and not self._received.strip()
        unclosed = self._received.lstrip().startswith(_OPEN) and _CLOSE not in self._received
        return self.finish == "stop" and (unanswered or unclosed)

    def _stop_position(self) -> int | None:
        if not any(stop in self._received for stop in self._stop):
            return None
        answer = _THOUGHT.sub(lambda thought: "\0" * len(thought[0]), self._received)
        return min((answer.index(stop) for stop in self._stop if stop in answer), default=None)

    def _show(self, text: str) -> None:
        if len(text) > self._shown:
            self._emit(Token(text=text[self._shown :]))
            self._shown = len(text)


def _settled(text: str, string: str) -> int:
    """The length of `text`, less any ending that could grow into `string`."""
    start = max(len(text) - len(string) + 1, 0)
    while (start := text.find(string[0], start)) >= 0:
        if string.startswith(text[start:]):
            return start
        start += 1
    return len(text)
