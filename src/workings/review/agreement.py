"""Whether two candidates give one answer. Unlike grading, it allows rounding and per cents."""

import ast
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from workings.core.bulk import cached_property, off_loop
from workings.core.execution import Runner
from workings.core.numerals import Number, significant_digits
from workings.core.values import Table, Value
from workings.core.working import Working
from workings.languages.python.flow import called_name
from workings.review.equality import (
    Figure,
    as_float,
    matches,
    normalised,
    same_answer_in,
    same_number,
)
from workings.review.presentation import asks_for_money
from workings.review.shapes import same_figures
from workings.review.solution import ParsedQuestion, Solution

# As a share of 1. Past this, two figures a hundred times apart are likelier a slip.
LARGEST_RATE = 10

_IN_PER_CENT = re.compile(r"(?<!\d)(?<!\d )(?:%|\bper ?cent)")

_ROUNDS = frozenset({"round", "quantize", "ceil", "floor", "int"})
# Fewer digits than this, as in 0.5 or 12, are a constant and not a figure that was cut short.
_DIGITS_OF_AN_ESTIMATE = 3
_ROUNDING = re.compile(
    r"(?i)(?:round|quantize|ceil|floor|trunc|int)\(|\.\d+f|\.\d+%}|//"
    r"|(?:::|\bas )(?:decimal|numeric|\w*int)"
)
_TO_TENS_OR_TENTHS = re.compile(r", (?:1|-\d)\)")

# Rounding further than to cents must keep this much of a number, or 3 would agree with 3.4.
COARSEST_ROUNDING = 0.001
COARSEST_IN_CENTS = 0.05
# Prose rounds as it goes, and ends about this far from the exact value.
PROSE_DRIFT = 0.002
_ASKS_WHICH = re.compile(r"(?i)\b(which|who)\b")


class Scales:
    """Whether a question lets 0.25 and 25 be one rate, and which of them it asks for."""

    def __init__(self, question: ParsedQuestion) -> None:
        asked = question.asked
        self._wants_per_cent = bool(_IN_PER_CENT.search(question.stem[asked.start :].lower()))
        # To "what is 15% of 3?", 45 is no way of writing 0.45.
        is_amount = asked.quantity != "unknown" or asks_for_money(asked) or "% of" in asked.text
        may_be_rate = "%" in question.text and not is_amount
        self._largest_rate = LARGEST_RATE if asked.is_rate else 1 if may_be_rate else 0

    def pairs(self, a: Number, b: Number) -> Iterator[tuple[float, float]]:
        """The two numbers as they are, and with the smaller in per cent if it may be a rate."""
        x, y = as_float(a), as_float(b)
        if x is None or y is None or not 1e-100 < abs(x) < 1e12:
            return
        yield x, y
        small, large = sorted((x, y), key=abs)
        if abs(small) < self._largest_rate:
            yield small * 100, large

    def prefers(self, value: Value, other: Value) -> bool:
        """Of a rate and its percentage, whether the first is in the form that was asked for."""
        return (abs(as_float(value) or 0) > abs(as_float(other) or 0)) == self._wants_per_cent


@dataclass(frozen=True)
class Agreement:
    """Compares the answers of one question's candidates."""

    question: ParsedQuestion
    runner: Runner
    """For algebra."""

    @cached_property
    def scales(self) -> Scales:
        return Scales(self.question)

    async def holds(self, a: Value, b: Value) -> bool:
        given = a, b
        a = await off_loop(self._aligned, a, b)
        b = await off_loop(self._aligned, b, a)
        return (
            await off_loop(matches, a, b, self._one_figure)
            or await off_loop(same_figures, *given, self._one_figure)
            or await same_answer_in(self.runner, a, b)
        )

    def is_near(self, prose: Working, program: Working) -> bool:
        """Whether prose took the program's way, and only drifted from it by rounding."""

        def near(x: Number, y: Number) -> bool:
            return any(abs(p - q) <= PROSE_DRIFT * abs(p) for p, q in self.scales.pairs(x, y))

        said, computed = Solution(self.question, prose), Solution(self.question, program)
        a, b = computed.answer.value, said.answer.value
        is_close = matches(self._aligned(a, b), self._aligned(b, a), near)
        return is_close and _may_have_drifted(said, computed)

    def can_compare(self, a: Value, b: Value) -> bool:
        """A figure neither confirms nor contradicts a sentence, a table or several figures."""
        a, b = normalised(self._aligned(a, b)), normalised(self._aligned(b, a))
        return type(a) is type(b) and (not isinstance(a, list) or len(a) == len(b))

    def _aligned(self, value: Value, other: Value) -> Value:
        """Without the names or figures that only one of the two gives."""
        if isinstance(value, dict) and isinstance(other := normalised(other), list | Figure):
            has_names = isinstance(other, list) and any(isinstance(o, list | tuple) for o in other)
            return value if has_names else list(value.values())
        # A query says which by a lone row, such as (North, 86618.9).
        if isinstance(value, Table) and len(value.rows) == 1 and isinstance(other, str):
            names = [cell for cell in value.rows[0] if isinstance(cell, str)]
            if len(names) == 1 and _ASKS_WHICH.search(self.question.text):
                return names[0]
        return value

    def _one_figure(self, a: Number, b: Number) -> bool:
        return same_number(a, b) or any(
            _is_rounding(x, y) or _is_rounding(y, x) for x, y in self.scales.pairs(a, b)
        )


def are_in_one_scale(a: Value, b: Value) -> bool:
    """Whether two answers that agree are not a rate and its percentage."""
    x, y = as_float(a), as_float(b)
    return not (x and y and math.isfinite(x / y)) or 0.5 < x / y < 2


def _may_have_drifted(prose: Solution, program: Solution) -> bool:
    """Whether either rounded on the way. If not, a gap is a difference of plan, such as a fee."""
    if prose.program:
        return _rounds_on_the_way(prose) or _rounds_on_the_way(program)
    # Nothing shows how the prose worked, but the program shows whether there was anything to round.
    return "round" in program.program or len(program.answer.text.partition(".")[2]) > 2


def is_rounded(solution: Solution) -> bool:
    """Whether its program rounds anywhere, or computes with a figure that was cut short."""
    return (
        not solution.program
        or bool(_ROUNDING.search(solution.program))
        or _has_an_estimate(solution)
    )


def _rounds_on_the_way(solution: Solution) -> bool:
    if not (solution.flow and solution.flow.answer and solution.grounding):
        return True
    # This looks past a last rounding, which agreement allows for unless it is coarse.
    steps = solution.flow.sources(solution.flow.resolve(solution.flow.answer))
    return (
        any(isinstance(node, ast.Call) and called_name(node) in _ROUNDS for node in steps)
        or bool(_TO_TENS_OR_TENTHS.search(solution.program))
        or _has_an_estimate(solution)
    )


def _has_an_estimate(solution: Solution) -> bool:
    return any(
        significant_digits(one.value) >= _DIGITS_OF_AN_ESTIMATE
        for one in (solution.grounding.literals if solution.grounding else ())
        if one.value not in solution.question.sources.at_any_scale
    )


def _is_rounding(short: float, full: float) -> bool:
    """Whether `short` is `full`, rounded to as many places as `short` has."""
    places, full_places = _places(short), _places(full)
    gap = abs(short - full)
    if gap <= abs(full) * 1e-14:
        return True
    # 16.1 and 16.07 are two sums of money, where 16.1 and 16.0654 are one figure.
    is_fine = places >= 2 or (full_places > 2 and abs(short) >= 100 / 10**places)
    limit = COARSEST_IN_CENTS if is_fine else COARSEST_ROUNDING
    return places < full_places and gap <= min(0.5000001 / 10**places, limit * abs(full))


def _places(number: float) -> int:
    exponent = Decimal(f"{number:.14g}").normalize().as_tuple().exponent
    return max(-exponent, 0) if isinstance(exponent, int) else 0
