"""Whether a program uses the question's numbers, and only those, to compute its answer."""

import ast
import re
from collections.abc import Iterator

from workings.analysis.sums import cancelled
from workings.review.checks.table import Fault, check
from workings.review.work import Work

_CONSTANT_QUERY = re.compile(r"\s*select\s+(?:-?[\d.]+|'[^']*')(?:\s+as\s+\S+)?[\s;]*", re.I)


@check(
    "not-computed",
    meaning="The answer is written into the program, or was only stated in prose.",
    weight=-1.3,
    repair=True,
    observed=True,
    fails="grounded",
)
def not_computed(work: Work) -> Iterator[Fault]:
    if not work.program:
        yield Fault("The model stated the answer; no program computed it.")
    elif work.written_answer or _CONSTANT_QUERY.fullmatch(work.program):
        line = work.written_answer.lineno if work.written_answer else 1
        yield Fault("The answer is written into the program, not computed by it.", line)


@check(
    "unused-number",
    meaning="A number in the question bears on what was asked and does not reach the answer.",
    weight=-2.2,
    repair=True,
)
def unused_number(work: Work) -> Iterator[Fault]:
    if work.grounding and not work.question.tables and not any(not_computed(work)):
        for mention in work.grounding.forgotten:
            yield Fault(f"The question's “{mention.text.strip()}” does not reach the answer.")
        for term in cancelled(work.flow) if work.flow else ():
            yield Fault(
                "This number is added and taken away again, so it has no effect.", term.lineno
            )


@check(
    "ungrounded-number",
    meaning="A number is not from the question, the `--context` or common knowledge.",
    weight=-0.5,
    fails="grounded",
)
def ungrounded_number(work: Work) -> Iterator[Fault]:
    if work.grounding and work.flow and not work.question.tables:
        sources = f"{work.question.text}\n{work.question.context}"
        for one in work.grounding.ungrounded(sources, strict=work.flow.is_plain_arithmetic):
            yield Fault(
                f"{one.value:.12g} is neither in the question nor a well-known constant.", one.line
            )


@check("unused-value", meaning="A step is computed and never reaches the answer.", weight=-0.3)
def unused_value(work: Work) -> Iterator[Fault]:
    if not (flow := work.flow) or work.question.tables:
        return
    # A step about something that was not asked may lead nowhere.
    asides = set[object](work.grounding.beside_the_point if work.grounding else ())
    for assignment in flow.dead:
        parts = {
            getattr(node, "id", None) or getattr(node, "value", None)
            for node in ast.walk(assignment.value)
        }
        if parts & asides:
            asides.add(assignment.name)
        elif any(isinstance(node, ast.BinOp | ast.Call) for node in ast.walk(assignment.value)):
            yield Fault(
                f"`{assignment.name}` is computed and never reaches the answer.", assignment.line
            )
    for statement in flow.tree.body:
        is_sum = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.BinOp)
        if is_sum and (flow.answer_name or statement is not flow.tree.body[-1]):
            yield Fault("This line's value is computed and not kept.", statement.lineno)
