"""Rounding, formatting and settling one number. Monty runs this source too, so it stays simple."""

import math
import re
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

NOISE = 2.0**-51
"""The most that one operation on two decimals is off by, as a share of its operands' size."""
# Past this many units, a float's noise can no longer be told from its digits.
MAX_UNITS = 1e13
# The largest power of ten that a float holds exactly.
MAX_PLACES = 22

_FIXED_POINT = re.compile(r".*?(?:\.(\d+))?([fF%])")
_CONVERSION = re.compile(r"%(?:\(([^)]*)\))?[-+ #0]*\d*(?:\.(\d+))?(.)")


def half_away(number: Any, ndigits: Any = None) -> Any:
    """`round`, with halves away from zero. A float within noise of a half is that half."""
    usual = round(number, ndigits)
    places = int(ndigits or 0)
    if isinstance(number, Decimal):
        rounded = number.quantize(Decimal(f"1e{-places}"), rounding=ROUND_HALF_UP)
        return int(rounded) if ndigits is None else rounded
    if isinstance(number, float) and not hasattr(number, "ratio"):
        if abs(places) > MAX_PLACES or not abs(number) * 10.0**places < 2**52:
            return usual
        units = abs(number) * 10.0**places
        whole = math.floor(units + 0.5 + (2 * NOISE * units if units < MAX_UNITS else 0))
        size = whole / 10**places if places > 0 else whole * 10**-places
        return type(usual)(math.copysign(size, number))
    if isinstance(number, int) or hasattr(number, "denominator"):
        # Where the usual rule took a half towards zero, the answer is as far on the other side.
        gap = number - usual
        is_half = 2 * abs(gap) * 10 ** max(places, 0) == 10 ** max(-places, 0)
        if is_half and abs(usual) < abs(number):
            return type(usual)(number + gap)
    return usual


def formatted(value: Any, spec: str = "") -> str:
    """`format`, with halves away from zero."""
    fixed = _FIXED_POINT.fullmatch(spec) if isinstance(value, float) else None
    if fixed:
        value = half_away(value, int(fixed[1] or 6) + (2 if fixed[2] == "%" else 0))
    return format(value, spec)


def interpolated(template: Any, values: Any) -> Any:
    """`template % values`, with halves away from zero."""
    if not isinstance(template, str) or "*" in template:
        return template % values
    conversions = [found for found in _CONVERSION.findall(template) if found[2] != "%"]
    by_name = isinstance(values, dict) and "%(" in template
    parts: Any = dict(values) if by_name else dict(enumerate(_as_tuple(values)))
    for position, (name, places, style) in enumerate(conversions):
        key = name if by_name else position
        if style in "fF" and isinstance(parts.get(key), float):
            parts[key] = half_away(parts[key], int(places or 6))
    return template % (parts if by_name else tuple(parts.values()))


def _as_tuple(values: Any) -> Any:
    return values if isinstance(values, tuple) else (values,)


SCALES = {
    exponent: 10.0 ** min(max(math.floor(14 - exponent * 0.30103), 2), MAX_PLACES)
    for exponent in range(-26, 45)
}
"""The power of ten that leaves about 14 digits in a number below `2**exponent`."""
FINEST_SCALE = 10.0**MAX_PLACES
# Adding this and taking it away again rounds to a whole number, quicker than a call.
_WHOLE = 1.5 * 2**52


def settled(result: float, size: float) -> float:
    """The short decimal within noise of a result, if there is one. `size` is of its operands.

    So `0.1 + 0.2` is the float that `0.3` is, and no result moves further than its own error.
    """
    if not size < MAX_UNITS:
        return result
    scale = SCALES.get(math.frexp(size)[1], FINEST_SCALE)
    nearest = (result * scale + _WHOLE - _WHOLE) / scale
    return nearest if abs(nearest - result) <= NOISE * size else result


def settled_division(result: float, left: Any, right: Any, *, is_remainder: bool) -> float:
    """The result of `//` or `%`. Noise decides it where the division is whole, as in 0.3 // 0.1."""
    quotient = settled(left / right, abs(left / right))
    if quotient and quotient % 1 == 0 and abs(quotient) < MAX_UNITS:
        return type(result)(0 if is_remainder else quotient)
    return settled(result, max(abs(left), abs(result))) if is_remainder else result


def total(numbers: Any, start: Any = 0) -> Any:
    """`sum`, settled."""
    terms = list(numbers)
    result = sum(terms, start)
    if not (isinstance(result, float) and math.isfinite(result)):
        return result
    terms.append(start)
    return settled(type(result)(math.fsum(terms)), sum(map(abs, terms)))
