"""Whether a step turns a comparison round: `ben = ann + 3` where Ann has 3 more than Ben."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from workings.analysis.flow import Assignment, Flow
from workings.review.checks.table import Fault, check
from workings.review.mentions import Mention, rounded
from workings.review.words import stems
from workings.review.work import Work

_LONGEST_CLAUSE = 300
_MORE = "more|older|taller|longer|heavier|higher|bigger|larger|greater|farther|further|wider"
_LESS = "less|fewer|younger|shorter|lighter|lower|smaller|cheaper"
_STANDARD = r"(?: [a-z]+){0,3}? (?:as|than) (?P<standard>[^.,;?]{1,300})"
_DIFFERENCE = re.compile(rf"(?: [a-z]+){{0,2}} (?:{_MORE}|(?P<less>{_LESS})){_STANDARD}")
_MULTIPLE = re.compile(rf"(?: times)? (?:as (?:many|much|old|long|tall|big)|{_MORE}){_STANDARD}")
_CLAUSE_BREAK = re.compile(r"[.,;?!]\s|\b(?:and|but|while|who|which|if)\b", re.IGNORECASE)


@dataclass(frozen=True)
class _Comparison:
    """Two things, each known by its words, of which one is so much larger."""

    larger: frozenset[str]
    smaller: frozenset[str]
    amount: float
    is_multiple: bool

    def reverses(self, other: "_Comparison") -> bool:
        high, low = self.larger - self.smaller, self.smaller - self.larger
        return (
            (self.amount, self.is_multiple) == (other.amount, other.is_multiple)
            and bool(high & other.smaller and low & other.larger)
            and not (high & other.larger or low & other.smaller)
        )


@check(
    "reversed-comparison",
    meaning="Ann has 3 more than Ben, and the program says `ben = ann + 3`.",
    weight=-2.6,
    repair=True,
)
def reversed_comparison(work: Work) -> Iterator[Fault]:
    if not ((flow := work.flow) and work.grounding):
        return
    stated: dict[float, dict[_Comparison, Mention]] = {}
    for one in work.grounding.used:
        if found := _stated(one, work.question.stem):
            stated.setdefault(found.amount, {}).setdefault(found, one)
    for assignment in flow.assignments if stated else ():
        step = _computed(assignment, flow)
        for comparison, mention in stated.get(step.amount, {}).items() if step else ():
            if step and step.reverses(comparison):
                yield Fault(
                    f"This seems to turn the question's “{mention.text}” the wrong way round.",
                    assignment.line,
                )


def _stated(mention: Mention, question: str) -> _Comparison | None:
    is_multiple = (
        mention.kind == "share"
        or mention.text.lower() in ("twice", "thrice")
        or question.startswith(" times", mention.end)
    )
    match = (_MULTIPLE if is_multiple else _DIFFERENCE).match(question, mention.end)
    if (
        not match
        or not mention.value
        or (mention.kind == "share" and not match[0].startswith(" as"))
    ):
        return None
    subject = stems(
        _CLAUSE_BREAK.split(question[max(mention.start - _LONGEST_CLAUSE, 0) : mention.start])[-1]
        + question[mention.end : match.start("standard")]
    )
    standard = stems(_CLAUSE_BREAK.split(match["standard"])[0])
    sides = subject - standard, standard - subject
    if is_multiple and mention.value < 1:
        return _Comparison(sides[1], sides[0], rounded(1 / mention.value), True)
    larger, smaller = sides[::-1] if match.groupdict().get("less") else sides
    return _Comparison(larger, smaller, rounded(mention.value), is_multiple)


def _computed(assignment: Assignment, flow: Flow) -> _Comparison | None:
    """What `a = b + 3`, `a = b / 2` and the like say about `a` and `b`."""
    match assignment.value:
        case ast.BinOp(ast.Name(other), operation, amount) | ast.BinOp(
            amount, ast.Mult() | ast.Add() as operation, ast.Name(other)
        ) if isinstance(operation, ast.Add | ast.Sub | ast.Mult | ast.Div):
            number = getattr(flow.resolve(amount), "value", None)
            sides = stems(assignment.name), stems(other)
            larger, smaller = sides if isinstance(operation, ast.Add | ast.Mult) else sides[::-1]
            if isinstance(number, int | float):
                return _Comparison(
                    larger, smaller, number, isinstance(operation, ast.Mult | ast.Div)
                )
    return None
