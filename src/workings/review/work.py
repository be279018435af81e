"""What a check looks at: a question, and a program with what it did."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from workings.analysis.flow import Flow, is_written_in
from workings.analysis.formulas import Formula
from workings.analysis.queries import Query
from workings.analysis.sums import list_lengths
from workings.analysis.syntax import MAX_PROGRAM_CHARACTERS, parse
from workings.core.bulk import cached_property
from workings.core.run import Candidate
from workings.core.table_profile import TableProfile
from workings.core.working import Answer, Working
from workings.review.account import Account
from workings.review.asked import Asked, read_asked
from workings.review.grounding import Givens, Grounding, quotes_a_table
from workings.review.literals import formula_literals, python_literals, sql_literals
from workings.review.options import split_options

_NONE_OF_THESE = re.compile(r"(?i)\b(?:none|cannot|can['’]t|in(?:adequate|sufficient))\b")
_FINANCE = re.compile(
    r"(?i)\b(?:compound\w*|bonds?|yields?|dividends?|equity|portfolio|depreciation|amorti\w+"
    r"|vat|npv|irr|annuity|mortgage|ledger|liabilit\w+|assets?|cash flows?|basis points"
    r"|interest rate"
    r"|stock price|earnings|corporation|volatility|inventory|tax rate"
    r"|options? (?:price|contract))\b"
)
LONG_QUESTION_WORDS = 150

Kind = Literal["tables", "tools", "documents", "choices", "finance", "word problems"]


@dataclass(frozen=True)
class Subject:
    """A question, as its programs are held against it."""

    text: str
    context: str = ""
    """Documents, whose numbers may be used and need not be."""
    tables: Sequence[TableProfile] = ()
    has_inputs: bool = False
    """Whether tables, tools or earlier turns supply numbers."""
    is_follow_up: bool = False

    @cached_property
    def stem(self) -> str:
        """The text without its multiple-choice options."""
        return split_options(self.text)[0]

    @cached_property
    def options(self) -> dict[str, str]:
        return split_options(self.text)[1]

    @cached_property
    def lists_every_answer(self) -> bool:
        """Lettered phrases may be the parts of a question, and not its answers."""
        options = self.options.values()
        figures = sum(bool(re.search(r"\d", one)) and len(one.split()) < 4 for one in options)
        return figures > len(options) / 2 and not any(map(_NONE_OF_THESE.search, options))

    @cached_property
    def kind(self) -> Kind:
        """A calibration holds only for the kinds that it was fitted on."""
        is_long = len(self.text.split()) > LONG_QUESTION_WORDS
        kinds: dict[Kind, object] = {
            "tables": self.tables,
            "tools": self.has_inputs,
            "choices": self.options,
            "finance": _FINANCE.search(self.text),
            "documents": self.context or is_long or quotes_a_table(self.text),
        }
        return next((kind for kind, fits in kinds.items() if fits), "word problems")

    @cached_property
    def works(self) -> dict[tuple[str, bool], "Work"]:
        return {}

    @cached_property
    def givens(self) -> Givens:
        return Givens(self.stem)

    @cached_property
    def sources(self) -> Givens:
        """Of the whole question, with its documents."""
        return Givens(f"{self.text}\n{self.context}")

    @cached_property
    def asked(self) -> Asked:
        return read_asked(self.stem)


@dataclass(frozen=True)
class Work:
    """A working that gave an answer. Nothing here runs its program."""

    question: Subject
    working: Working

    @property
    def answer(self) -> Answer:
        return self.working.answer or Answer.of(None)

    @property
    def program(self) -> str:
        """Empty where the answer is only the model's word."""
        is_stated = isinstance(self.working, Candidate) and not self.working.computed
        return "" if is_stated else self.working.program or ""

    @property
    def is_sql(self) -> bool:
        return bool(self.program) and self.working.language == "sql"

    @property
    def _bare(self) -> "Work":
        """The program alone, whose text is read once however often it is reviewed."""
        works, key = self.question.works, (self.program, self.is_sql)
        if key not in works:
            bare = Working(program=self.program, language=self.working.language)
            works[key] = Work(self.question, bare)
        return works[key]

    @cached_property
    def formula(self) -> Formula | None:
        is_formula = self.program and self.working.language == "formula"
        return Formula(self.program, self.question.tables) if is_formula else None

    @cached_property
    def flow(self) -> Flow | None:
        """None unless the program is Python or an expression."""
        if self._bare is not self:
            return self._bare.flow
        if self.is_sql or self.formula or not 0 < len(self.program) <= MAX_PROGRAM_CHARACTERS:
            return None
        try:
            return Flow(parse(self.program.lstrip(" ")))
        except (SyntaxError, RecursionError):
            return None

    @cached_property
    def account(self) -> Account:
        """What the program did with the question's tables. It is empty where there are none."""
        text, tables = self.question.stem, self.question.tables
        if not tables:
            return Account(text, (), (), None, None)
        query = Query(self.program) if self.is_sql else self.formula
        return Account(text, tables, self.working.row_steps, self.flow, query)

    @cached_property
    def written_answer(self) -> ast.expr | None:
        """The literal that is the answer, where the program computes nothing."""
        answer = self.flow and self.flow.answer and self.flow.resolve(self.flow.answer)
        return answer if answer and is_written_in(answer) else None

    @cached_property
    def grounding(self) -> Grounding | None:
        """How the question's numbers meet those of a program that computes."""
        if self._bare is not self:
            return self._bare.grounding
        given, asked = self.question.givens, self.question.asked
        if self.flow and not self.written_answer:
            return Grounding(given, asked, python_literals(self.flow), set(list_lengths(self.flow)))
        if self.formula:
            return Grounding(given, asked, formula_literals(self.formula))
        return Grounding(given, asked, sql_literals(self.program)) if self.is_sql else None

    @property
    def is_plain_arithmetic(self) -> bool:
        return bool(self.flow and self.flow.is_plain_arithmetic and not self.question.has_inputs)
