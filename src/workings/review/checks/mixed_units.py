"""Whether quantities in different units meet with no conversion between them."""

import ast
import math
import re
from collections.abc import Iterator, Sequence
from itertools import chain, combinations, islice

from workings.analysis.flow import Flow
from workings.analysis.sums import sums, terms
from workings.review.checks.table import Fault, check
from workings.review.mentions import Mention, rounded
from workings.review.presentation import answer_unit
from workings.review.units import PERCENT, UNITS, Unit, unit_of
from workings.review.work import Work

_CALENDAR = {"days", "weeks", "months", "years"}


@check(
    "mixed-units",
    meaning="Hours are added to minutes, or two units meet with no conversion.",
    weight=-1.6,
    repair=True,
)
def mixed_units(work: Work) -> Iterator[Fault]:
    if work.is_plain_arithmetic and work.flow and work.grounding:
        stem, used = work.question.stem, work.grounding.used
        written = {literal.value for literal in work.grounding.literals}
        unconverted = _missing_conversions(
            stem, answer_unit(stem, work.question.asked, work.working), used, written
        )
        yield from islice(chain(_unlike_sums(stem, used, work.flow), unconverted), 1)


def _unlike_sums(question: str, used: Sequence[Mention], flow: Flow) -> Iterator[Fault]:
    """Sums of the question's own numbers, such as hours plus minutes or a price less 20%."""
    units: dict[float, set[Unit | None]] = {}
    for mention in used:
        unit = unit_of(question, mention)
        units.setdefault(rounded(mention.value), set()).add(unit)
        if unit == PERCENT:
            units.setdefault(rounded(mention.value / 100), set()).add(unit)
    for node in sums(flow):
        values = (term.value for term, _ in terms(node, flow) if isinstance(term, ast.Constant))
        readings = (
            units.get(value, ())
            for value in values
            if isinstance(value, int | float) and value not in (1, 100)
        )
        names = sorted(
            {unit.name for found in readings if len(found) == 1 for unit in found if unit}
        )
        if len(names) > 1:
            yield Fault(
                f"This adds or subtracts {names[0]} and {names[1]} as if they were one unit.",
                node.lineno,
            )


def _missing_conversions(
    question: str, wanted: str | None, used: Sequence[Mention], written: set[float]
) -> Iterator[Fault]:
    """Two units of one dimension, in a program that has no number which could convert them."""
    if written.difference(*(mention.forms for mention in used), (0, 1)):
        return
    units = {unit_of(question, one) for one in used if one.kind != "label" and one.value != 1}
    units.add(UNITS.get(wanted or ""))
    for small, large in combinations(sorted(filter(None, units), key=lambda unit: unit.size), 2):
        factor = large.size / small.size
        is_converted = any(math.isclose(value, factor, rel_tol=0.1) for value in written)
        if (
            small.dimension == large.dimension
            and not is_converted
            and not _is_rate(small, large, question)
        ):
            yield Fault(
                f"The question has {small.name} and {large.name}, and nothing converts them."
            )


def _is_rate(small: Unit, large: Unit, question: str) -> bool:
    """Nothing needs converting in "3 hours a day for 5 days"."""
    per_period = rf"\b(?:an?|per|each|every) {large.name[:-1]}\b"
    is_timetable = large.name in _CALENDAR and small.name not in _CALENDAR
    return is_timetable or bool(re.search(per_period, question))
