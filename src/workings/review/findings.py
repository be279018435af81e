"""The review of one candidate, from its text, its syntax tree and its traced values."""

import ast
import re
from collections.abc import Iterator

from workings.core.run import Candidate, Finding
from workings.review.asked import read_asked
from workings.review.flow import Flow, is_literal
from workings.review.grounding import ungrounded_numbers, unused_numbers
from workings.review.literals import python_literals, sql_literals
from workings.review.mentions import find_mentions
from workings.review.options import split_options
from workings.review.plausibility import implausible_values

MAX_FINDINGS_OF_A_KIND = 5
_CONSTANT_QUERY = re.compile(r"\s*select\s+(?:-?[\d.]+|'[^']*')(?:\s+as\s+\S+)?[\s;]*", re.I)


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
    findings = list(_in_working(stem, candidate, f"{question}\n{context}", has_data))
    findings += implausible_values(read_asked(stem), candidate, None)
    return tuple(findings)


def _in_working(
    question: str, candidate: Candidate, sources: str, has_data: bool
) -> Iterator[Finding]:
    if not candidate.computed or not candidate.program:
        yield Finding(code="not-computed", message="The model stated the answer; nothing ran.")
        return
    mentions = find_mentions(question)
    if candidate.language == "sql":
        yield from unused_numbers(question, mentions, sql_literals(candidate.program))
        return
    try:
        flow = Flow(ast.parse(candidate.program.strip(" ")))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return
    if flow.answer and is_literal(answer := flow.resolve(flow.answer)):
        message = "The answer is written into the program, not computed by it."
        yield Finding(code="not-computed", message=message, line=answer.lineno)
        return
    literals = python_literals(flow)
    yield from unused_numbers(question, mentions, literals)
    yield from ungrounded_numbers(sources, mentions, literals)
    for assignment in flow.dead:
        if not is_literal(assignment.value):
            message = f"`{assignment.name}` is computed and never reaches the answer."
            yield Finding(code="unused-value", message=message, line=assignment.line)
