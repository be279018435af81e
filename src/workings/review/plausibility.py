"""Whether a value could be what the question asks for."""

import math
from collections.abc import Iterator

from workings.core.numerals import Number
from workings.core.run import Candidate, Finding
from workings.core.values import is_number, text_form
from workings.review.asked import Asked


def implausible_values(asked: Asked, candidate: Candidate, line: int | None) -> Iterator[Finding]:
    if candidate.answer and is_number(value := candidate.answer.value):
        if fault := _fault(asked, value):
            message = f"The answer is {text_form(value)}, but {fault}."
            yield Finding(code="implausible", message=message, line=line)


def _fault(asked: Asked, value: Number) -> str | None:
    if value != value or abs(value) == math.inf:
        return "a finite number was asked for"
    if asked.quantity == "probability" and not 0 <= value <= 1:
        return "a probability lies between 0 and 1"
    if value < 0 and not asked.may_be_negative:
        return f"the {asked.quantity} that was asked for cannot be negative"
    if asked.quantity == "count" and abs(value - round(value)) > 1e-6:
        return "a count is a whole number"
    return None
