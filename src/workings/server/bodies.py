"""All that a request may choose. No field here is a path, an address or an import."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, JsonValue

from workings.core.errors import InputError
from workings.core.run import Language
from workings.core.settings import Settings
from workings.datasets.inputs import MAX_INPUTS
from workings.solver.plan import sample_limit
from workings.store.runs import Decision
from workings.strategies import BUILT_IN
from workings.strategies.question import MAX_QUESTION_CHARACTERS

# `hosted` hands the user's work to a vendor's machine, which only the operator may decide.
STRATEGIES = ("auto", *(strategy.name for strategy in BUILT_IN if strategy.name != "hosted"))

_CAPPED = (
    *("repairs", "max_steps", "timeout", "memory"),
    *("max_calls", "max_total_tokens", "max_seconds", "max_cost"),
)
# Answers are validated outside the sandbox, where nothing could stop these from running for hours.
_COSTLY_KEYWORDS = {
    **dict.fromkeys(("$ref", "$dynamicRef", "$schema", "pattern"), str),
    "patternProperties": dict,
    "uniqueItems": bool,
}
_MAX_SCHEMA_ENTRIES = 500
_MAX_SCHEMA_DEPTH = 16


def _entries(node: JsonValue, depth: int = 0) -> Iterator[tuple[str | int, JsonValue]]:
    if depth > _MAX_SCHEMA_DEPTH:
        raise ValueError(f"nest a schema at most {_MAX_SCHEMA_DEPTH} deep")
    if isinstance(node, dict | list):
        for key, value in node.items() if isinstance(node, dict) else enumerate(node):
            yield key, value
            yield from _entries(value, depth + 1)


def _cheap_schema(schema: dict[str, JsonValue]) -> dict[str, JsonValue]:
    schema.pop("$schema", None)
    for number, (key, value) in enumerate(_entries(schema), 1):
        if number > _MAX_SCHEMA_ENTRIES:
            raise ValueError(f"give a schema at most {_MAX_SCHEMA_ENTRIES} entries")
        if type(value) is _COSTLY_KEYWORDS.get(str(key)):
            raise ValueError(f"write the schema without {key}")
    return schema


def _strategy(name: str) -> str:
    if name not in STRATEGIES:
        raise ValueError(f"use one of {', '.join(STRATEGIES)}")
    return name


Strategy = Annotated[
    str, AfterValidator(_strategy), Field(json_schema_extra={"enum": list(STRATEGIES)})
]
Schema = Annotated[dict[str, JsonValue], AfterValidator(_cheap_schema)]
Program = Annotated[str, Field(min_length=1, examples=["result = 6 * 7"])]


def ceilings(settings: Settings) -> dict[str, float]:
    """The server's own settings, which a request may lower and not raise."""
    limits = {"samples": sample_limit(settings)} | {n: getattr(settings, n) for n in _CAPPED}
    return {name: limit for name, limit in limits.items() if limit is not None}


class Body(BaseModel):
    model_config = ConfigDict(
        extra="forbid", strict=True, allow_inf_nan=False, use_attribute_docstrings=True
    )


class WithData(Body):
    data: list[str] = Field([], max_length=MAX_INPUTS)
    """The ids of uploads. Programs see them as `tables[name]`, and the first as `df`."""


class WithStream(Body):
    stream: bool = False
    """Reply with server-sent events, as `Accept: text/event-stream` also does."""


class ProgramOptions(Body):
    timeout: float | None = Field(None, gt=0)
    """Seconds for one program."""
    memory: int | None = Field(None, gt=0)
    """Megabytes for one program."""
    seed: int | None = Field(None, ge=0, le=2**31 - 1)
    today: str | None = Field(None, pattern=r"^[0-9]{4}-[0-9]{2}-[0-9]{2}$")
    """The date that programs see as `today`."""

    def settings(self, server: Settings) -> dict[str, Any]:
        """The settings that the request chose, once they are known to be within the server's."""
        chosen = self.model_dump(include=set(AskOptions.model_fields), exclude_none=True)
        for name, limit in ceilings(server).items():
            if chosen.get(name, limit) > limit:
                raise InputError(f"This server allows {name} up to {limit:g}. Ask for less.")
        for name in ("min_confidence", "schema_only"):
            if name in chosen and chosen[name] < getattr(server, name):
                raise InputError(f"This server sets {name} to {getattr(server, name)}. Keep to it.")
        strategy = chosen.get("strategy", server.strategy)
        # Another strategy may take more samples by default than the server's does.
        if sample_limit(server.but(strategy=strategy)) > sample_limit(server):
            chosen.setdefault("samples", sample_limit(server))
        return chosen


class AskOptions(ProgramOptions):
    strategy: Strategy | None = None
    samples: int | None = Field(None, ge=1)
    """At most this many candidates."""
    early_stop: bool | None = None
    """Stop once candidates agree."""
    repairs: int | None = Field(None, ge=0)
    max_steps: int | None = Field(None, ge=1)
    temperature: float | None = Field(None, ge=0, le=2)
    min_confidence: float | None = Field(None, ge=0, le=1)
    """Abstain below this."""
    judge: bool | None = None
    """Have the model judge each step."""
    explain: bool | None = None
    """Add the answer in words."""
    schema_only: bool | None = None
    """Send the model no cell's value."""
    max_calls: int | None = Field(None, ge=0)
    max_total_tokens: int | None = Field(None, ge=0)
    max_seconds: float | None = Field(None, ge=0)
    max_cost: float | None = Field(None, ge=0)


class TurnBody(AskOptions, WithStream):
    question: str = Field(
        min_length=1, max_length=MAX_QUESTION_CHARACTERS, examples=["What is 15% of 6,000?"]
    )
    context: str | list[str] | None = None
    """Rules or documents, as text."""
    returns: Schema | None = None
    """A JSON Schema that the answer must fit."""


class AskBody(TurnBody, WithData):
    pass


class ExecBody(ProgramOptions, WithData, WithStream):
    program: Program
    language: Language = "python"


class ReplayBody(WithData):
    program: Program | None = None
    """An edited program, in place of the run's own."""


class ReviewBody(Body):
    decision: Decision
    answer: str | None = Field(None, max_length=10_000)
    """The right answer, for a correction."""
    note: str | None = Field(None, max_length=10_000)
