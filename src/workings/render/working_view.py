"""The part of a run's view that each of its candidates has too: a program, and its answer."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Self

from pydantic import JsonValue, computed_field

from workings.core.execution import Step
from workings.core.quoting import counted
from workings.core.record import Record
from workings.core.run import Candidate
from workings.core.values import TABLE_ROWS_IN_TEXT, Table, Value, is_number, json_form, text_form
from workings.core.working import Answer, Citation, Finding, LanguageName, Working
from workings.render import wording
from workings.render.figures import Figures, shortened
from workings.render.formats import Formats
from workings.render.summary import summary
from workings.render.tables import TableView, table_view, tables_in
from workings.render.wording import on_line
from workings.store.summaries import in_a_line


class AnswerPart(Record):
    """A figure or a table. It has a name where the answer has several."""

    name: str
    text: str = ""
    table: TableView | None = None


class AnswerView(Record):
    display: str
    unit: str | None
    in_full: str | None
    brief: str
    """On one line, where a table is only its size."""
    is_table: bool
    parts: tuple[AnswerPart, ...]
    """In the program's order. Empty unless the answer is a table or a mapping."""
    tables: tuple[TableView, ...]
    """As a workbook lays it out. Empty unless the answer is a table or a mapping."""


class ValueView(Record):
    name: str
    text: str
    brief: str
    """The same, but a table is only its size."""

    @classmethod
    def of(cls, step: Step) -> Self:
        return cls(name=step.name, text=text_form(step.value), brief=_in_brief(step.value))

    def __str__(self) -> str:
        return f"{self.name} = {self.brief}"


class FindingView(Record):
    code: str
    message: str
    text: str
    """The message, after the number of its line."""
    is_in_listing: bool


class CitationView(Record):
    citation: Citation
    text: str
    """The figure, and where it stands."""

    @classmethod
    def of(cls, one: Citation) -> Self:
        place = f"{one.document}, page {one.page}" if one.page else one.document
        labels = ", ".join(filter(None, [one.row, one.column]))
        return cls(citation=one, text=f"{one.figure} from {place}: {labels or f'“{one.quote}”'}")

    def __str__(self) -> str:
        return self.text


class LineView(Record):
    """One line of a program, with all that belongs beside it."""

    number: int
    code: str
    rows: tuple[str, ...]
    """What it did to tables' rows."""
    values: tuple[ValueView, ...]
    citations: tuple[CitationView, ...]
    findings: tuple[str, ...]
    error: str | None
    score: str

    @property
    def result(self) -> str:
        return ", ".join(value.text for value in self.values)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def brief(self) -> str:
        return ", ".join(value.brief for value in self.values)


class WorkingView(Record):
    """A program and what came of it, whether it is a run's or one candidate's."""

    program: str | None
    language: LanguageName
    summary: str | None
    """What it did, in plain words."""
    lines: tuple[LineView, ...]
    row_steps: tuple[str, ...]
    findings: tuple[FindingView, ...]
    answer: AnswerView | None


class VoteView(WorkingView):
    strategy: str
    title: str
    meaning: str
    model: str
    reasoning: str | None
    result: str
    """Its answer in brief, or why it has none."""
    vote: str
    tags: tuple[str, ...]


@dataclass(frozen=True)
class Viewer:
    """Makes the views of programs and answers, whose tables all take the same formats."""

    units: Mapping[str, str] = field(default_factory=dict)
    """Those of the inputs' columns."""
    max_rows: int = TABLE_ROWS_IN_TEXT
    figures: Figures = field(default_factory=Figures)
    question: str = ""

    def working(self, working: Working) -> WorkingView:
        lines = _listing(working)
        return WorkingView(
            program=working.program,
            language=working.language,
            summary=summary(working, self.figures),
            lines=lines,
            row_steps=[on_line(step.line, step.text) for step in working.row_steps],
            findings=[_finding(one, len(lines)) for one in working.findings],
            answer=self.answer(working.answer, working),
        )

    def vote(self, candidate: Candidate, *, is_chosen: bool = False) -> VoteView:
        working = self.working(candidate)
        title, meaning = wording.strategy_words(candidate.strategy)
        cause = wording.failure(candidate.error) if candidate.error else "No answer"
        cause = f"Needs {candidate.needs}" if candidate.needs else cause
        tags = (
            is_chosen and "chosen",
            candidate.repairs and counted(candidate.repairs, "repair"),
            candidate.findings and counted(len(candidate.findings), "finding"),
            candidate.answer and not candidate.computed and "not computed",
        )
        return VoteView(
            **dict(working),
            strategy=candidate.strategy,
            title=title,
            meaning=meaning,
            model=candidate.model,
            reasoning=candidate.reasoning,
            result=working.answer.brief if working.answer else cause,
            vote=wording.VOTES[candidate.vote],
            tags=filter(None, tags),
        )

    def answer(self, answer: Answer | None, working: Working) -> AnswerView | None:
        if answer is None:
            return None
        value, formats = answer.value, Formats(working.program or "", self.units)
        is_table = isinstance(value, Table)
        tables = tables_in(value) if is_table or (isinstance(value, dict) and value) else ()
        return AnswerView(
            display=self._display(answer),
            unit=answer.unit,
            in_full=self._in_full(answer),
            brief=in_a_line(answer),
            is_table=is_table,
            parts=self._parts("", value, formats) if tables else (),
            tables=[self._table(name, table, formats) for name, table in tables],
        )

    def _display(self, answer: Answer) -> str:
        if isinstance(answer.value, date):
            asks_month = re.search(r"(?i)\b(which|what) month\b", self.question)
            return self.figures.dates([answer.value], "month" * bool(asks_month))[0]
        return (
            self.figures.number(shortened(answer.display))
            if is_number(answer.value)
            else answer.display
        )

    def _in_full(self, answer: Answer) -> str | None:
        text = answer.in_full
        if not text and is_number(answer.value) and shortened(answer.display) != answer.display:
            text = f"{'Exactly' if answer.exact == answer.text else 'More precisely'} {answer.text}"
        opening, space, digits = (text or "").rpartition(" ")
        return opening + space + self.figures.number(digits) or None

    def _table(self, name: str, table: Table, formats: Formats) -> TableView:
        return table_view(name, table, formats, self.max_rows, self.figures)

    def _parts(self, name: str, value: Value, formats: Formats) -> Iterator[AnswerPart]:
        if isinstance(value, Table):
            yield AnswerPart(name=name, table=self._table(name, value, formats))
        elif _has_parts(value):
            for key, item in value.items():
                yield from self._parts(f"{name} {text_form(key)}".strip(), item, formats)
        elif isinstance(value, dict) and value:
            for inner, table in tables_in(value):
                yield from self._parts(f"{name} {inner}".strip(), table, formats)
        else:
            yield AnswerPart(name=name, text=self.figures.value(value))


def _listing(working: Working) -> list[LineView]:
    codes = re.split(r"\r?\n", working.program.rstrip()) if working.program else []
    error = working.error
    return [
        LineView(
            number=number,
            code=code,
            rows=working.rows_on(number),
            values=[ValueView.of(step) for step in working.steps if step.line == number],
            citations=[CitationView.of(one) for one in working.citations if one.line == number],
            findings=[one.message for one in working.findings if one.line == number],
            error=wording.failure(error) if error and error.line == number else None,
            score=working.score_on(number),
        )
        for number, code in enumerate(codes, 1)
    ]


def _has_parts(value: Value) -> bool:
    return isinstance(value, dict) and any(isinstance(one, Table | dict) for one in value.values())


def _in_brief(value: Value) -> str:
    if isinstance(value, Table):
        return in_a_line(Answer.of(value))
    if _has_parts(value):
        return f"{{{', '.join(f'{text_form(k)}: {_in_brief(v)}' for k, v in value.items())}}}"
    return text_form(value)


def _finding(finding: Finding, lines: int) -> FindingView:
    return FindingView(
        code=finding.code,
        message=finding.message,
        text=on_line(finding.line, finding.message),
        is_in_listing=0 < (finding.line or 0) <= lines,
    )


def whole(answer: Answer) -> JsonValue:
    """For telling answers apart. A table's text holds only its first rows."""
    return json_form(answer.value) if isinstance(answer.value, Table) else answer.text
