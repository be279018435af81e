"""The review of one candidate, from its text, its syntax tree and its traced values."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

from workings.analysis.flow import Flow, called_name, is_literal
from workings.analysis.sums import cancelled, list_lengths
from workings.analysis.syntax import MAX_PROGRAM_CHARACTERS, parse
from workings.core.run import Candidate, Finding
from workings.review.asked import Asked, read_asked
from workings.review.comparisons import reversed_comparisons
from workings.review.grounding import Grounding
from workings.review.literals import python_literals, sql_literals
from workings.review.mixed_units import missing_conversions, unlike_sums
from workings.review.options import split_options
from workings.review.plausibility import implausible_answer, negative_steps
from workings.review.remainders import shares_of_the_whole

_CONSTANT_QUERY = re.compile(r"\s*select\s+(?:-?[\d.]+|'[^']*')(?:\s+as\s+\S+)?[\s;]*", re.I)
_WRITTEN_IN = "The answer is written into the program, not computed by it."


def review(
    question: str, candidate: Candidate, *, context: str = "", has_data: bool = False
) -> tuple[Finding, ...]:
    """Reasons to doubt a candidate's answer, apart from those that it already carries.

    The numbers in `context` may be used and need not be. `has_data` says that tables or tools
    supply the program's inputs. Nothing is executed.
    """
    if candidate.answer is None:
        return ()
    stem = split_options(question)[0]
    subject = _Subject(stem, read_asked(stem), f"{question}\n{context}", has_data)
    program, value = candidate.program, candidate.answer.value
    flow = None
    if not candidate.computed or not program:
        findings = [
            Finding(
                code="not-computed", message="The model stated the answer; no program computed it."
            )
        ]
    elif candidate.language == "sql":
        findings = list(subject.review_query(program))
    else:
        flow = _read_flow(program)
        findings = list(subject.review_program(flow)) if flow else []
    line = flow.answer.lineno if flow and flow.answer else None
    if message := implausible_answer(subject.asked, value, program or ""):
        findings.append(Finding(code="implausible", message=message, line=line))
    elif flow and flow.is_plain_arithmetic and not has_data:
        findings += islice(negative_steps(subject.asked, candidate.steps, flow), 1)
    return tuple(findings)


def _read_flow(program: str) -> Flow | None:
    try:
        return Flow(parse(program.lstrip(" "))) if len(program) <= MAX_PROGRAM_CHARACTERS else None
    except (SyntaxError, RecursionError):
        return None


@dataclass(frozen=True)
class _Subject:
    """What a program is held against."""

    question: str
    """Without its multiple-choice options."""
    asked: Asked
    sources: str
    has_data: bool

    def review_query(self, query: str) -> Iterator[Finding]:
        if _CONSTANT_QUERY.fullmatch(query):
            yield Finding(code="not-computed", message=_WRITTEN_IN, line=1)
        else:
            yield from Grounding(self.question, self.asked, sql_literals(query)).unused_numbers()

    def review_program(self, flow: Flow) -> Iterator[Finding]:
        if flow.answer and _is_written_in(answer := flow.resolve(flow.answer)):
            yield Finding(code="not-computed", message=_WRITTEN_IN, line=answer.lineno)
            yield from _unused_values(flow)
            return
        literals = python_literals(flow)
        grounding = Grounding(self.question, self.asked, literals, set(list_lengths(flow)))
        yield from grounding.unused_numbers()
        yield from grounding.ungrounded_numbers(self.sources, strict=flow.is_plain_arithmetic)
        yield from _unused_values(flow, grounding.beside_the_point)
        for term in cancelled(flow):
            message = "This number is added and taken away again, so it has no effect."
            yield Finding(code="unused-number", message=message, line=term.lineno)
        yield from reversed_comparisons(self.question, grounding.used, flow)
        if flow.is_plain_arithmetic and not self.has_data:
            yield from shares_of_the_whole(self.question, grounding.used, flow)
            written = {literal.value for literal in literals}
            sums = unlike_sums(self.question, grounding.used, flow)
            conversions = missing_conversions(self.question, self.asked, grounding.used, written)
            yield from islice(chain(sums, conversions), 1)


def _is_written_in(answer: ast.expr) -> bool:
    """A literal, or a date that is made of literals."""
    match answer:
        case ast.Call(args=[_, *_] as fields) if called_name(answer) in ("date", "datetime"):
            return all(map(is_literal, fields))
    return is_literal(answer)


def _unused_values(flow: Flow, beside_the_point: Iterable[object] = ()) -> Iterator[Finding]:
    """Steps that lead nowhere, apart from those about something that was not asked."""
    asides = set(beside_the_point)
    for assignment in flow.dead:
        parts = {
            getattr(node, "id", None) or getattr(node, "value", None)
            for node in ast.walk(assignment.value)
        }
        if parts & asides:
            asides.add(assignment.name)
        elif any(isinstance(node, ast.BinOp | ast.Call) for node in ast.walk(assignment.value)):
            message = f"`{assignment.name}` is computed and never reaches the answer."
            yield Finding(code="unused-value", message=message, line=assignment.line)
    for statement in flow.tree.body:
        is_sum = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.BinOp)
        if is_sum and (flow.answer_name or statement is not flow.tree.body[-1]):
            message = "This line's value is computed and not kept."
            yield Finding(code="unused-value", message=message, line=statement.lineno)
