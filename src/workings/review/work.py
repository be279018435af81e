"""What a check looks at: a question, and a program with what it did."""

import ast
from dataclasses import dataclass

from workings.analysis.flow import Flow
from workings.analysis.formulas import Formula
from workings.analysis.queries import Query
from workings.core.bulk import cached_property
from workings.core.run import Candidate
from workings.core.working import Answer, Working
from workings.review.account import Account
from workings.review.grounding import Grounding
from workings.review.listing import Listing
from workings.review.subject import Subject


@dataclass(frozen=True)
class Work:
    """A working that gave an answer. Nothing here runs its program."""

    question: Subject
    working: Working

    @property
    def answer(self) -> Answer:
        return self.working.answer or Answer.of(None)

    @cached_property
    def program(self) -> str:
        """Empty where the answer is only the model's word."""
        is_stated = isinstance(self.working, Candidate) and not self.working.computed
        return "" if is_stated else self.working.program or ""

    @property
    def formula(self) -> Formula | None:
        return self._listing.formula

    @property
    def query(self) -> Query | None:
        return self._listing.query

    @property
    def flow(self) -> Flow | None:
        return self._listing.flow

    @property
    def written_answer(self) -> ast.expr | None:
        return self._listing.written_answer

    @property
    def grounding(self) -> Grounding | None:
        return self._listing.grounding

    @cached_property
    def account(self) -> Account:
        """What the program did with the question's tables. It is empty where there are none."""
        text, tables = self.question.stem, self.question.tables
        if not tables:
            return Account("", (), (), None, None)
        return Account(text, tables, self.working.row_steps, self.flow, self.query or self.formula)

    @property
    def is_plain_arithmetic(self) -> bool:
        return bool(self.flow and self.flow.is_plain_arithmetic and not self.question.has_inputs)

    @cached_property
    def _listing(self) -> Listing:
        return self.question.listing(self.program, self.working.language)
