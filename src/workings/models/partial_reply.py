"""Collects a streamed reply's text, ending and usage as they arrive."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from workings.core.events import Emit, Token
from workings.core.model import Finish, HostedRun, Reply, TokenChoice, Usage
from workings.core.quoting import storable
from workings.models.endpoint import Secrets
from workings.models.faults import ApiFault, Cause, OversizedReply
from workings.models.hosted import Interpreter
from workings.models.parameters import Json, Parameters

CHARACTERS_PER_TOKEN = 4
LONGEST_REPLY = 2**20
"""In characters. It is several times what the highest limit on tokens allows."""
# Finding what may be shown takes a pass over the text, so a long reply is shown in growing steps.
_SHOWN_PIECE_BY_PIECE, _STEP = 8192, 1.03

_OPEN, _CLOSE = "<think>", "</think>"
# Some chat templates open the block themselves, so that only its end is in the reply.
_THOUGHT = re.compile(rf"\A(?:(?!{_OPEN}).)*?{_CLOSE}|{_OPEN}.*?(?:{_CLOSE}|\Z)", re.DOTALL)

ALTERNATIVES = 5
"""How many of the likeliest tokens are asked for at each place. Azure allows no more."""


@dataclass(frozen=True)
class TokenCounts:
    input: int
    """With those read from and written to the vendor's prompt cache."""
    output: int
    """With reasoning."""
    cache_read: int = 0
    cache_write: int = 0
    reasoning: int = 0


class Overrun(Exception):
    """The reply has passed a limit that the server would not apply."""


class PartialReply:
    """A reply as it streams in. Text is shown once it cannot be a stop string or a key."""

    def __init__(
        self,
        stop: tuple[str, ...],
        secrets: Secrets,
        emit: Emit,
        limit: int | None = None,
        interpreter: Interpreter | None = None,
    ) -> None:
        """`limit` is in characters."""
        self.finish: Finish | None = None
        """Stays None unless the server says that the reply has ended."""
        self.tokens: TokenCounts | None = None
        self.model: str | None = None
        self._runs: list[HostedRun] = []
        self.choices: list[TokenChoice] = []
        self.interpreter = interpreter
        self._stop = tuple(filter(None, stop))
        self._secrets = secrets
        self._emit = emit
        self._limit = limit
        self._pieces: list[str] = []
        self._length = self._next_look = 0
        self._thought_apart = 0
        self._shown = 0
        self._separator = ""

    def write(self, piece: str | None) -> None:
        if not piece:
            return
        # JSON can carry half of a surrogate pair, which no file or terminal takes.
        self._pieces.append(self._separator + storable(piece))
        self._length += len(self._pieces[-1])
        self._separator = ""
        if self._length > LONGEST_REPLY:
            raise OversizedReply
        if self._limit is not None and self._length > self._limit:
            raise Overrun
        if self._length >= self._next_look:
            self._look()

    def think(self, piece: object) -> None:
        """Count reasoning that came in a field of its own. It is not kept."""
        self._thought_apart += len(str(piece or ""))

    def _look(self) -> None:
        self._next_look = int(self._length * _STEP) if self._length > _SHOWN_PIECE_BY_PIECE else 0
        text, withheld = self.text, (*self._stop, *self._secrets.keys)
        self._show(text[: min((_settled(text, string) for string in withheld), default=None)])

    def use_tool(self, part: Json) -> None:
        """Take a part of the reply that is not text, and so may belong to the interpreter."""
        if self.interpreter and (run := self.interpreter.read(part)):
            hide = self._secrets.hide_keys
            self._runs.append(run.but(program=hide(run.program), output=hide(run.output)))
            self.end_paragraph()

    def end_paragraph(self) -> None:
        """Keep the text so far apart from any that follows."""
        self._separator = "\n\n" if self._received and not self._received.endswith("\n") else ""

    def settle(self, fault: ApiFault | None = None) -> ApiFault | None:
        """Why the attempt gave no reply, if it gave none. A filter's refusal is a reply."""
        if fault and fault.cause is Cause.FILTERED:
            self.finish, fault = "filtered", None
        return fault or (None if self.finish else ApiFault("the reply broke off"))

    def close(self, model: str, usage: Usage, parameters: Parameters) -> Reply:
        """Show what was held back, and give the whole reply."""
        self._show(self.text)
        if self.finish == "length" and self._stop_position() is not None:
            self.finish = "stop"
        # Choices that spell a key are dropped, since it could not be hidden token by token.
        spelled = "".join(choice.text for choice in self.choices)
        return Reply(
            text=self.text,
            finish=self.finish or "stop",
            model=model,
            usage=usage,
            parameters=parameters,
            hosted_runs=tuple(self._runs),
            tokens=tuple(self.choices) if self._secrets.hide_keys(spelled) == spelled else (),
            reasoning_tokens=self._reasoning_tokens(),
        )

    @property
    def _received(self) -> str:
        self._pieces[:] = ["".join(self._pieces)]
        return self._pieces[0]

    def _reasoning_tokens(self) -> int:
        if self.tokens and self.tokens.reasoning:
            return self.tokens.reasoning
        thoughts = _THOUGHT.findall(self._received)
        written = sum(len(one.removeprefix(_OPEN).removesuffix(_CLOSE).strip()) for one in thoughts)
        is_silent = not (_THOUGHT.sub("", self._received).strip() or self._runs)
        if is_silent and self.finish == "length":  # Nothing else uses up tokens unseen.
            return self.tokens.output if self.tokens else 1
        return math.ceil((written + self._thought_apart) / CHARACTERS_PER_TOKEN)

    @property
    def text(self) -> str:
        return self._secrets.hide_keys(self._received[: self._stop_position()])

    @property
    def ended_in_thought(self) -> bool:
        """Whether it ended before any answer, as when a server finds a stop string in reasoning."""
        unanswered = self._thought_apart > 0 and not self._received.strip()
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


def token_choices(entries: Iterable[Mapping[str, Any]] | None) -> list[TokenChoice]:
    """Each entry has a `token`, its `logprob`, and perhaps `top_logprobs` with more of both."""
    return [
        TokenChoice(
            text=_text(entry),
            probabilities={
                _text(each): math.exp(min(each["logprob"], 0))
                for each in (*(entry.get("top_logprobs") or ()), entry)
                if each.get("logprob") is not None
            },
        )
        for entry in entries or ()
    ]


def _text(entry: Mapping[str, Any]) -> str:
    # A token can be part of a character, which JSON carries and no store can.
    return storable(str(entry.get("token") or ""))
