"""The record of one question: its candidates, its answer, and how far to trust it."""

import secrets
from datetime import UTC, datetime
from typing import Any, Literal, Self

from pydantic import Field

from workings.core.errors import ErrorKind
from workings.core.execution import Artifact, Failure, Step
from workings.core.markup import run_html
from workings.core.model import Usage
from workings.core.numerals import CURRENCY_SIGNS, exact_text
from workings.core.record import Record, TypedValue
from workings.core.values import Symbolic, Value, is_number, simplified, text_form, type_name

Status = Literal["answered", "failed", "abstained"]
Language = Literal["python", "expression", "sql"]


class Answer(Record):
    type: str
    text: str
    """Canonical, and for people."""
    value: TypedValue
    """The typed value in Python, and its plain form in JSON."""
    exact: str | None = None
    """A number with no rounding, where that is known and short."""
    unit: str | None = None

    @property
    def text_with_unit(self) -> str:
        if self.unit in tuple(CURRENCY_SIGNS):
            digits = self.text.removeprefix("-")
            return f"{self.text.removesuffix(digits)}{self.unit}{digits}"
        return self.text + {None: "", "%": "%"}.get(self.unit, f" {self.unit}")

    @classmethod
    def of(cls, value: Value, unit: str | None = None) -> Self:
        value = simplified(value)
        exact = exact_text(value) if is_number(value) else None
        if isinstance(value, Symbolic):
            exact = value.text
        return cls(
            type=type_name(value), text=text_form(value), value=value, exact=exact, unit=unit
        )


class Finding(Record):
    """A reason to look twice at a program that ran."""

    code: str
    message: str
    line: int | None = None


class Working(Record):
    """One way to an answer, or the reason that it led to none."""

    answer: Answer | None = None
    program: str | None = None
    language: Language = "python"
    steps: tuple[Step, ...] = ()
    output: str = ""
    """What the program printed."""
    findings: tuple[Finding, ...] = ()
    assumptions: tuple[str, ...] = ()
    """As the model stated them."""
    artifacts: tuple[Artifact, ...] = ()
    seed: int | None = None
    """The seed of the program's random numbers."""
    error: Failure | None = None

    def values_on(self, line: int) -> str:
        """What a line of the program assigned, as text."""
        return ", ".join(text_form(step.value) for step in self.steps if step.line == line)


class Candidate(Working):
    """One strategy's attempt at a question."""

    strategy: str
    model: str = ""
    reasoning: str | None = None
    """The model's prose, where the strategy asks for it."""
    computed: bool = True
    """False where the answer is the model's word, not a program's value."""
    needs: str | None = None
    """A fact that the question lacks, which the model asked for instead of guessing."""
    repairs: int = 0


class Check(Record):
    """One line of a run's report."""

    name: Literal["parsed", "ran", "models-question", "grounded", "contained"]
    passed: bool | None
    """None where it does not apply or could not be told."""
    detail: str


class Run(Working):
    """All that a caller gets for one question."""

    id: str = Field(default_factory=lambda: secrets.token_hex(6))
    status: Status
    question: str | None = None
    follows: str | None = None
    """In a session, the last run whose variables this one could use."""
    confidence: float | None = None
    calibrated: bool = False
    """Whether the confidence was fitted to this model."""
    reason: str | None = None
    """Why the run abstained."""
    explanation: str | None = None
    report: tuple[Check, ...] = ()
    candidates: tuple[Candidate, ...] = ()
    leader: int | None = None
    """Which of the candidates the run's program and answer come from."""
    notes: tuple[str, ...] = ()
    model: str | None = None
    usage: Usage = Field(default_factory=Usage)
    created: datetime = Field(default_factory=lambda: datetime.now(UTC))
    seconds: float = 0

    @classmethod
    def of(cls, working: Working, **fields: Any) -> Self:
        """A run that shows this working."""
        shown = {name: getattr(working, name) for name in Working.model_fields}
        return cls(**(shown | {"status": "answered" if working.answer else "failed"} | fields))

    @classmethod
    def failed(cls, kind: ErrorKind, message: str, **fields: Any) -> Self:
        return cls(status="failed", error=Failure(kind=kind, message=message), **fields)

    @property
    def leading_candidate(self) -> Candidate | None:
        return None if self.leader is None else self.candidates[self.leader]

    @property
    def leading_answer(self) -> Answer | None:
        """The answer, or the one that was ahead when the run abstained."""
        leader = self.leading_candidate
        return self.answer or (leader.answer if leader else None)

    def _repr_html_(self) -> str:
        return run_html(self)
