"""A request to a language model, and the model's reply."""

import re
from typing import Literal, Self

from pydantic import Field, JsonValue

from workings.core.record import Record
from workings.core.setting_groups import Effort, Models

DEFAULT_CONCURRENCY = Models.concurrency

# Reasoning counts toward a reply's limit. OpenAI advises the first; Gemini takes up to the second.
REASONING_LIMITS = (25_000, 64_000)

# Only a head start, for the first request: any other model is known by its first reply.
_REASONING_FAMILIES = re.compile(
    r"(?:^|[:/.])(?:o\d|gpt-(?:[5-9]|oss)|gemini-(?:2\.5|[3-9]|[a-z-]+-latest)"
    r"|claude-[a-z]+-[5-9]|deepseek-(?:r1|reasoner))",
    re.IGNORECASE,
)


def is_embedded(model_name: str) -> bool:
    return model_name.partition(":")[0] == "local"


def is_known_to_reason(model_name: str) -> bool:
    return bool(_REASONING_FAMILIES.search(model_name))


class Message(Record):
    role: Literal["system", "user", "assistant"]
    content: str


class Request(Record):
    messages: tuple[Message, ...]
    prefix: int = 0
    """How many leading messages are the same for every question, and so worth caching."""
    reusable: int = Field(0, exclude=True)
    """How many characters of the next message describe files. The embedded model saves its state
    after them, for other questions about those files."""
    max_tokens: int = 512
    temperature: float | None = None
    seed: int | None = None
    stop: tuple[str, ...] = ()
    grammar: str | None = None
    """A GBNF grammar for the reply. Only the embedded model follows it."""
    sample: int = 0
    """Tells apart requests that are otherwise the same and should each get their own reply."""
    hosted: bool = False
    """Ask the vendor to run the code."""
    probabilities: bool = False
    """Ask for `Reply.tokens`. A model that cannot give them answers without."""
    effort: Effort | None = None
    """How hard a reasoning model should think. None leaves it to the vendor."""


class Usage(Record):
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    """In US dollars. None where the price is unknown."""

    def __add__(self, other: "Usage") -> "Usage":
        costs = [usage.cost for usage in (self, other) if usage.calls]
        known = [cost for cost in costs if cost is not None]
        return Usage(
            calls=self.calls + other.calls,
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cost=sum(known) if known and known == costs else None,
        )


class HostedRun(Record):
    """A program that the vendor ran, and what it printed."""

    program: str
    output: str
    ok: bool = True


class TokenChoice(Record):
    """One token of a reply."""

    text: str
    probabilities: dict[str, float]
    """Of this token, and of the likeliest others that could have stood in its place."""


Finish = Literal["stop", "length", "filtered"]


class Reply(Record):
    text: str
    finish: Finish = "stop"
    model: str
    """The model that really answered, in the form that `--model` takes."""
    usage: Usage
    parameters: dict[str, JsonValue] = Field(default_factory=dict)
    """The sampling parameters as they were really sent."""
    hosted_runs: tuple[HostedRun, ...] = ()
    tokens: tuple[TokenChoice, ...] = ()
    """Empty unless the request asked for probabilities, and the model offers them."""
    reasoning_tokens: int = 0
    """How many of the output tokens were reasoning. An estimate where the vendor does not say."""
    prompt_trimmed: bool = False
    """Whether the server read only part of the prompt."""
    cached: bool = False

    def reused(self) -> Self:
        """The reply as it is given again, at no cost."""
        return self.but(cached=True, usage=self.usage.but(cost=0.0))
