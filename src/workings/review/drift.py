"""Whether rounding on the way can explain a small gap between prose and a program."""

import ast
import re

from workings.analysis.flow import called_name
from workings.review.work import Work

_ROUNDS = frozenset({"round", "quantize", "ceil", "floor", "int"})
# Fewer digits than this, as in 0.5 or 12, are a constant and not a figure that was cut short.
_DIGITS_OF_AN_ESTIMATE = 3
_TO_TENS_OR_TENTHS = re.compile(r", (?:1|-\d)\)")


def may_have_drifted(prose: Work, program: Work) -> bool:
    """Where both worked exactly, a gap is a difference of plan, such as a fee that one left out."""
    if prose.program:
        return _rounds_on_the_way(prose) or _rounds_on_the_way(program)
    # Nothing shows how the prose worked, but the program shows whether there was anything to round.
    return "round" in program.program or len(program.answer.text.partition(".")[2]) > 2


def _rounds_on_the_way(work: Work) -> bool:
    if not (work.flow and work.flow.answer and work.grounding):
        return True
    # This looks past a last rounding, which agreement allows for unless it is coarse.
    steps = work.flow.sources(work.flow.resolve(work.flow.answer))
    given = work.question.sources.at_any_scale
    return (
        any(isinstance(node, ast.Call) and called_name(node) in _ROUNDS for node in steps)
        or bool(_TO_TENS_OR_TENTHS.search(work.program))
        or any(
            len(f"{one.value:e}".partition("e")[0].rstrip("0")) > _DIGITS_OF_AN_ESTIMATE
            for one in work.grounding.literals
            if one.value not in given
        )
    )
