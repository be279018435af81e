"""Whether a share "of the rest" is taken of something from which nothing has been taken."""

import ast
import re
from collections.abc import Iterator, Sequence

from workings.analysis.flow import Flow
from workings.review.checks.table import Fault, check
from workings.review.mentions import Mention, rounded
from workings.review.work import Work

_OF_THE_REST = re.compile(
    r" (?:of )?(?:(?:the|his|her|their|its|those) (?:remain\w+|rest\b|left ?over)"
    r"|what(?:['’]s| is| was) (?:left|remaining)|what remain\w+)"
)


@check("wrong-base", meaning='A share "of the rest" is taken of the whole.', weight=-1.6)
def wrong_base(work: Work) -> Iterator[Fault]:
    if not (work.is_plain_arithmetic and (flow := work.flow) and work.grounding):
        return
    question, mentions = work.question.stem, work.grounding.used
    for share in mentions:
        if share.kind != "share" or not _OF_THE_REST.match(question, share.end):
            continue
        earlier = [one for one in mentions if one.end <= share.start]
        # Where two numbers are written alike, there is no telling which a line means.
        if any(one.forms & share.forms for one in earlier):
            continue
        # The last number before the share may itself be what is left.
        wholes = {rounded(one.value) for one in earlier[:-1]}
        line, bases = _first_use(share, flow)
        if len(bases) == 1 and bases <= wholes:
            yield Fault(
                f"The question's “{share.text}” is of what remains, not of the whole.", line
            )


def _first_use(share: Mention, flow: Flow) -> tuple[int | None, set[float]]:
    """The first line on which the share meets other numbers, and those numbers."""
    for step in flow.assignments:
        numbers = _numbers(flow.sources(step.value))
        if numbers & share.forms and (others := numbers - share.forms - {1, 100}):
            return step.line, others
    return None, set()


def _numbers(nodes: Sequence[ast.AST]) -> set[float]:
    values = (node.value for node in nodes if isinstance(node, ast.Constant))
    return {rounded(value) for value in values if isinstance(value, int | float) and value < 1e300}
