"""What a program's text shows, apart from any run of it."""

import ast
from collections.abc import Sequence

from workings.analysis.flow import Flow, is_written_in
from workings.analysis.formulas import Formula
from workings.analysis.queries import Query
from workings.analysis.sums import list_lengths
from workings.analysis.syntax import MAX_PROGRAM_CHARACTERS, shared_tree
from workings.core.bulk import cached_property
from workings.core.table_profile import TableProfile
from workings.core.working import Language
from workings.review.asked import Asked
from workings.review.grounding import Givens, Grounding
from workings.review.literals import python_literals, query_literals


class Listing:
    """An empty program shows nothing."""

    def __init__(
        self,
        program: str,
        language: Language,
        givens: Givens,
        asked: Asked,
        tables: Sequence[TableProfile],
    ) -> None:
        self._program, self._language = program, language if program else None
        self._givens, self._asked, self._tables = givens, asked, tables

    @cached_property
    def formula(self) -> Formula | None:
        return Formula(self._program, self._tables) if self._language == "formula" else None

    @cached_property
    def query(self) -> Query | None:
        return Query(self._program) if self._language == "sql" else None

    @cached_property
    def flow(self) -> Flow | None:
        """None unless the program is Python or an expression."""
        is_python = self._language in ("python", "expression")
        if not is_python or len(self._program) > MAX_PROGRAM_CHARACTERS:
            return None
        try:
            return Flow(shared_tree(self._program.lstrip(" ")))
        except (SyntaxError, RecursionError):
            return None

    @cached_property
    def written_answer(self) -> ast.expr | None:
        """The literal that is the answer, where the program computes nothing."""
        answer = self.flow and self.flow.answer and self.flow.resolve(self.flow.answer)
        return answer if answer and is_written_in(answer) else None

    @cached_property
    def grounding(self) -> Grounding | None:
        """How the question's numbers meet those of a program that computes."""
        given, asked = self._givens, self._asked
        if self.flow and not self.written_answer:
            return Grounding(given, asked, python_literals(self.flow), set(list_lengths(self.flow)))
        query = self.query or self.formula
        return Grounding(given, asked, query_literals(query)) if query else None
