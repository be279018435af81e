"""The scales in which a question lets one figure be given: 0.15 or 15, and 1.2 or 1,200,000."""

import math
import re
from collections.abc import Iterator

from workings.core.numerals import SCALES, Number
from workings.core.values import Value
from workings.review.presentation import LARGEST_RATE, asks_for_money
from workings.review.reading import as_float
from workings.review.subject import Subject

_IN_PER_CENT = re.compile(r"(?<!\d)(?<!\d )(?:%|\bper ?cent)")
_IN_A_SCALE = re.compile(rf"\b(?:in|many) (?:\W |[a-z]{{3}} |\W)?(?:{'|'.join(SCALES)})")


class Scales:
    def __init__(self, question: Subject) -> None:
        asked, text = question.asked, question.text.lower()
        request = question.stem[asked.start :].lower()
        self._sizes = [size for word, size in SCALES.items() if word in text]
        self._wants_per_cent = bool(_IN_PER_CENT.search(request))
        self._wants_a_scale = bool(_IN_A_SCALE.search(request))
        # To "what is 15% of 3?", 45 is no way of writing 0.45.
        is_amount = asked.quantity != "unknown" or asks_for_money(asked) or "% of" in asked.text
        may_be_rate = "%" in text and not is_amount
        self._largest_rate = LARGEST_RATE if asked.is_rate else 1 if may_be_rate else 0

    def pairs(self, a: Number, b: Number) -> Iterator[tuple[float, float]]:
        """The two numbers, in each pair of scales that the question leaves open."""
        x, y = as_float(a), as_float(b)
        if x is None or y is None or not 1e-100 < abs(x) < 1e12:
            return
        yield x, y
        small, large = sorted((x, y), key=abs)
        if abs(small) < self._largest_rate:
            yield small * 100, large
        yield from ((small, large / size) for size in self._sizes)

    def prefers(self, value: Value, other: Value) -> bool:
        """Of two that agree, whether only the first is in the scale to give.

        That is plain units, which need no word beside them, unless the request names another.
        """
        if are_in_one_scale(value, other):
            return False
        x, y = abs(as_float(value) or 0), abs(as_float(other) or 0)
        is_per_cent = max(x, y) < 200 * min(x, y)
        return (x > y) == (self._wants_per_cent if is_per_cent else not self._wants_a_scale)


def are_in_one_scale(a: Value, b: Value) -> bool:
    """Of two that agree. It is true of whatever is not a figure."""
    x, y = as_float(a), as_float(b)
    return not (x and y and math.isfinite(x / y)) or 0.5 < x / y < 2
