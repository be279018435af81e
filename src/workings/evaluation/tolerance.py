"""How far an answer's figures may lie from a target's."""

import math
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Self

from workings.core.values import Value
from workings.review.equality import matches, same_number
from workings.review.reading import as_float


@dataclass(frozen=True)
class Tolerance:
    """A rule that lets each figure be off by `amount`, or by that percentage of the target's."""

    amount: Decimal
    is_percent: bool = False

    @classmethod
    def read(cls, given: object) -> Self:
        text = str(given).strip()
        with suppress(ArithmeticError):
            if (amount := Decimal(text.removesuffix("%"))).is_finite() and amount >= 0:
                return cls(amount, text.endswith("%"))
        raise ValueError('has a "tolerance" that is not an amount such as 0.01, or "0.5%".')

    def __call__(self, answer: Value, target: Any) -> bool:
        return matches(answer, target, self._is_near)

    def _is_near(self, figure: Value, wanted: Value) -> bool:
        a, b = _as_decimal(figure), _as_decimal(wanted)
        if a is None or b is None:
            return same_number(figure, wanted)
        allowed = abs(b) * self.amount / 100 if self.is_percent else self.amount
        return abs(a - b) <= allowed or same_number(figure, wanted)


def _as_decimal(number: Value) -> Decimal | None:
    """In decimals, since as floats 1.01 and 1 are over 0.01 apart."""
    if (rough := as_float(number)) is None or not math.isfinite(rough):
        return None
    return Decimal(number if isinstance(number, int | Decimal) else repr(rough))
