"""Whether a program's value could be what the question asks for."""

import math
import re
from collections.abc import Iterator

from workings.core.values import is_number
from workings.review.checks.table import Fault, check
from workings.review.presentation import may_be_fraction, may_be_ratio
from workings.review.reading import as_float
from workings.review.work import Work

_PART_OF_A_WHOLE = re.compile(r"what percent(?:age)? of (?:the|all|his|her|their)\b(?! original)")
_SIGNED_MONEY = re.compile(r"(?i)\b(?:account|balance|overdra\w+|budget)\b")
_SHOWN_LENGTH = 40


@check(
    "implausible",
    meaning="A count is negative or fractional, an amount is negative, a share is out of range, or "
    "the value is none of the options.",
    weight=-4.4,
    repair=True,
)
def implausible(work: Work) -> Iterator[Fault]:
    value, flow = work.answer.value, work.flow
    line = flow.answer.lineno if flow and flow.answer else None
    number = as_float(value) if is_number(value) else None
    if isinstance(value, str) and not value.strip():
        yield Fault("The answer is empty text.", line)
    # Where there are options, they alone say which values can be the answer.
    elif number is not None and not work.question.options and (fault := _fault(work, number)):
        yield Fault(f"The answer is {work.answer.text[:_SHOWN_LENGTH]}, but {fault}.", line)


def _fault(work: Work, number: float) -> str | None:
    asked = work.question.asked
    if not math.isfinite(number):
        return "it should be a finite number"
    # A ledger's amounts have signs, and its quantities may be weights.
    if not (work.question.has_inputs or _SIGNED_MONEY.search(work.question.text)):
        if number < 0 and asked.quantity in ("count", "amount") and not asked.may_be_negative:
            return f"the {asked.quantity} that was asked for cannot be negative"
        if asked.quantity == "count" and abs(number - round(number)) > 1e-6:
            return "a count is a whole number"
    is_share = asked.quantity == "probability" or _PART_OF_A_WHOLE.match(asked.text)
    whole = 100 if re.search(r"percent|%|\b100\b", asked.text + work.program) else 1
    if is_share and not 0 <= number <= whole:
        return f"a share lies between 0 and {whole}"
    if asked.quantity == "percentage" and number != 1 and _is_a_share_of_one(work):
        return "a percentage was asked for, and this looks like a fraction of 1"
    return None


def _is_a_share_of_one(work: Work) -> bool:
    """1.25 is one too, where nothing that went into it could be in per cent."""
    question = work.question
    facts = f"{question.stem[: question.asked.start]} {question.context} {work.program}"
    has_per_cent = question.has_inputs or re.search(r"(?i)%|per ?cent|100", facts)
    return (may_be_fraction if has_per_cent else may_be_ratio)(work.working)
