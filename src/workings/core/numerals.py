"""Numbers as canonical text: `18`, never `18.0`, and every digit of an integer."""

import math
import re
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from typing import TypeAlias

Number: TypeAlias = int | float | Decimal | Fraction

CURRENCY_SIGNS = "$€£¥₹"
SCALES = {
    "thousand": 10**3,
    "lakh": 10**5,
    "million": 10**6,
    "crore": 10**7,
    "billion": 10**9,
    "trillion": 10**12,
}
SIGNIFICANT_DIGITS = 12
# An amount of money is not a long decimal, however large it is.
PLACES_ALWAYS_KEPT = 4
SHORT_FRACTION_TERM = 10**30
# Past this many zeros, a number is written with an exponent.
MAX_PADDING = 100

_UNROUNDED = Context(prec=MAX_PREC, Emax=MAX_EMAX, Emin=MIN_EMIN)
_ROUNDED = Context(prec=SIGNIFICANT_DIGITS, Emax=MAX_EMAX, Emin=MIN_EMIN)


def number_text(number: Number) -> str:
    if isinstance(number, Decimal):
        exponent = number.as_tuple().exponent
        padded = isinstance(exponent, int) and max(exponent, -number.adjusted()) < MAX_PADDING
        return format(number if number else number.copy_abs(), "f" if padded else "")
    if isinstance(number, float):
        if not math.isfinite(number):
            return repr(number)
        # Past 2**53 a float's last digits are not its own.
        ratio = Fraction(repr(number))
        return number_text(ratio) if abs(number) <= 2**53 else _rounded_text(ratio)
    simple = simplest(Fraction(number))
    if isinstance(simple, Fraction):
        return _rounded_text(simple)
    return format(_as_decimal(simple) if isinstance(simple, int) else simple, "f")


def grouped_text(text: str, *, is_money: bool) -> str:
    """A canonical number with its thousands marked. Money gets cents, unless it is a unit price."""
    if not re.fullmatch(r"-?\d{1,30}(\.\d+)?", text):
        return text
    number, places = Decimal(text), len(text.partition(".")[2])
    is_long = places > PLACES_ALWAYS_KEPT and abs(number) >= 1
    if is_money and (places == 1 or is_long):
        number = number.quantize(Decimal("0.01"), ROUND_HALF_UP, _UNROUNDED)
    return f"{number:,f}"


def exact_text(number: Number) -> str | None:
    """The number with no rounding, or None for a float or a long fraction."""
    if isinstance(number, float):
        return None
    if isinstance(number, Fraction) and isinstance(simplest(number), Fraction):
        is_short = max(abs(number.numerator), number.denominator) < SHORT_FRACTION_TERM
        return str(number) if is_short else None
    return number_text(number)


def simplest(ratio: Fraction) -> int | Decimal | Fraction:
    """The same number as an integer or a short decimal, where it is one."""
    if ratio.denominator == 1:
        return ratio.numerator
    if 10**MAX_PADDING % ratio.denominator:
        return ratio
    scaled = ratio.numerator * (10**MAX_PADDING // ratio.denominator)
    decimal = _as_decimal(scaled).scaleb(-MAX_PADDING, _UNROUNDED).normalize(_UNROUNDED)
    is_short = len(decimal.as_tuple().digits) <= SIGNIFICANT_DIGITS
    return decimal if is_short or 10**PLACES_ALWAYS_KEPT % ratio.denominator == 0 else ratio


def _rounded_text(ratio: Fraction) -> str:
    terms = _as_decimal(ratio.numerator), _as_decimal(ratio.denominator)
    rounded = _ROUNDED.divide(*terms).normalize(_ROUNDED)
    return format(rounded, "f" if -10 < rounded.adjusted() < SIGNIFICANT_DIGITS else "e")


def _as_decimal(integer: int) -> Decimal:
    # str() refuses more than 4,300 digits and Decimal() is quadratic, so convert by halves.
    half = integer.bit_length() // 2
    if half < 2048:
        return Decimal(integer)
    high, low = _as_decimal(integer >> half), _as_decimal(integer & ((1 << half) - 1))
    return _UNROUNDED.fma(high, _UNROUNDED.power(2, half), low)
