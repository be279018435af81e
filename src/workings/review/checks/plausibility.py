"""Whether a program's values could be what the question asks for."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import islice

from workings.analysis.flow import Flow, is_literal
from workings.core.execution import Step
from workings.core.values import Value, is_number, text_form
from workings.review.asked import Asked
from workings.review.checks.table import Fault, check
from workings.review.reading import as_float
from workings.review.words import stems
from workings.review.work import Work

_PART_OF_A_WHOLE = re.compile(r"what percent(?:age)? of (?:the|all|his|her|their)\b(?! original)")
_SIGNED = stems("change difference diff delta net profit gain loss balance offset error")
_SHOWN_LENGTH = 40


@check(
    "implausible",
    meaning="A count is negative or fractional, a share is out of range, rounding is missing, or "
    "the value is none of the options.",
    weight=-2.6,
)
def implausible(work: Work) -> Iterator[Fault]:
    asked, flow = work.question.asked, work.flow
    if message := _implausible_answer(asked, work.answer.value, work.program):
        yield Fault(message, flow.answer.lineno if flow and flow.answer else None)
    elif flow and work.is_plain_arithmetic:
        yield from islice(_negative_steps(asked, work.working.steps, flow), 1)


def _implausible_answer(asked: Asked, value: Value, program: str) -> str | None:
    """Why `value` cannot be the answer, if it cannot."""
    if isinstance(value, str) and not value.strip():
        return "The answer is empty text."
    number = as_float(value) if is_number(value) else None
    if number is None:
        return None
    fault = _fault(asked, number) or _share_fault(asked, number, program)
    return fault and f"The answer is {text_form(value)[:_SHOWN_LENGTH]}, but {fault}."


def _negative_steps(asked: Asked, steps: Sequence[Step], flow: Flow) -> Iterator[Fault]:
    """Values that are less than nothing, on the way to a count or an amount."""
    if asked.may_be_negative:
        return
    computed = {one.line for one in flow.assignments if not is_literal(one.value)}
    computed -= {one.line for one in flow.dead}
    for step in steps:
        is_negative = is_number(step.value) and (as_float(step.value) or 0) < 0
        if is_negative and step.line in computed and not stems(step.name) & _SIGNED:
            shown = text_form(step.value)[:_SHOWN_LENGTH]
            yield Fault(f"`{step.name}` comes to {shown}, which is less than nothing.", step.line)


def _fault(asked: Asked, number: float) -> str | None:
    if not math.isfinite(number):
        return "it should be a finite number"
    if number < 0 and asked.quantity in ("count", "amount") and not asked.may_be_negative:
        return f"the {asked.quantity} that was asked for cannot be negative"
    if asked.quantity == "count" and not _is_whole(number):
        return "a count is a whole number"
    if asked.is_an_age and not _is_whole(number * 12):
        return "an age comes in whole years or months"
    if asked.places is not None and not _is_whole(number * 10**asked.places):
        return "it was to be rounded"
    return None


def _share_fault(asked: Asked, number: float, program: str) -> str | None:
    if asked.quantity not in ("probability", "percentage"):
        return None
    in_percent = bool(re.search(r"percent(?:age)?\b|\ba %", asked.text)) or asked.unit == "%"
    top = 100 if in_percent else 1
    if (
        asked.quantity == "probability" or _PART_OF_A_WHOLE.match(asked.text)
    ) and not 0 <= number <= top:
        return f"a {'share of a whole' if in_percent else 'probability'} lies between 0 and {top}"
    if (
        in_percent
        and 0 < abs(number) < 1
        and not re.search(r"\* ?100\b|\b100(?:\.0)? ?\*", program)
    ):
        return "a percentage was asked for, and this looks like a fraction of 1"
    return None


def _is_whole(number: float) -> bool:
    return not math.isfinite(number) or math.isclose(number, round(number), abs_tol=1e-6)
