"""Numbers as canonical text, and their exact roots.

The text is `18`, never `18.0`, and has every digit of an integer.
"""

import math
import re
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache
from typing import TypeAlias

from workings.core.locales import CURRENCY_SYMBOLS

Number: TypeAlias = int | float | Decimal | Fraction

SIGNS_BY_CODE = {code: sign for code, sign in CURRENCY_SYMBOLS.items() if len(sign) == 1}
CURRENCY_SIGNS = "".join(SIGNS_BY_CODE.values())
SCALES = {
    "thousand": 10**3,
    "lakh": 10**5,
    "million": 10**6,
    "crore": 10**7,
    "billion": 10**9,
    "trillion": 10**12,
}
SHORT_SCALES = {
    "000": "thousand",
    "k": "thousand",
    "m": "million",
    "mn": "million",
    "bn": "billion",
}
SIGNIFICANT_DIGITS = 12
# An amount of money is not a long decimal, however large it is.
PLACES_ALWAYS_KEPT = 4
SHORT_FRACTION_TERM = 10**30
# Past this many zeros, a number is written with an exponent.
MAX_PADDING = 100
MAX_DEGREE = 100
"""Of a root that is sought exactly."""

_MONEY = rf"(?:[{CURRENCY_SIGNS}]|\b(?:USD|EUR|GBP|RMB))"
_STATED_SCALE = (
    rf"(?i)(?:\bin |\(|{_MONEY} ?(?:in )?)(?:{_MONEY} ?)?(thousand|million|billion)s?\b"
    rf"|(?:['’]|{_MONEY} ?|\()(000)s?\b(?![,.]\d)|{_MONEY} ?['’]?(k|m|mn|bn)\b"
)
_LONG_BITS = 2048
_UNROUNDED = Context(prec=MAX_PREC, Emax=MAX_EMAX, Emin=MIN_EMIN)
_LONGER = Context(prec=40, Emax=MAX_EMAX, Emin=MIN_EMIN)


def number_text(number: Number) -> str:
    if type(number) is int:
        return str(number) if number.bit_length() < _LONG_BITS else _long_text(number)
    if isinstance(number, Decimal):
        exponent = number.as_tuple().exponent
        padded = isinstance(exponent, int) and max(exponent, -number.adjusted()) < MAX_PADDING
        return format(number if number else number.copy_abs(), "f" if padded else "")
    if isinstance(number, float):
        return _float_text(number) if math.isfinite(number) else repr(number)
    simple = simplest(Fraction(number))
    if isinstance(simple, Fraction):
        return _rounded_text(_LONGER.divide(*map(_as_decimal, simple.as_integer_ratio())))
    return number_text(simple) if isinstance(simple, int) else format(simple, "f")


def grouped_text(text: str, *, is_money: bool) -> str:
    """A canonical number with its thousands marked. Money gets cents, unless it is under one."""
    if not re.fullmatch(r"-?\d{1,30}(\.\d+)?", text):
        return text
    number, places = Decimal(text), len(text.partition(".")[2])
    if is_money and (places == 1 or (places and abs(number) >= 1)):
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


def _float_text(number: float) -> str:
    decimal = Decimal(repr(number + 0.0)).normalize(_UNROUNDED)
    _, digits, exponent = decimal.as_tuple()
    most_places = MAX_PADDING if len(digits) <= SIGNIFICANT_DIGITS else PLACES_ALWAYS_KEPT
    # Past 2**53 a float's last digits are not its own.
    is_whole = abs(number) <= 2**53 and -int(exponent) <= most_places
    return format(decimal, "f") if is_whole else _rounded_text(decimal)


def _rounded_text(number: Decimal) -> str:
    # Tens of billions keep their cents, for as long as a float would have them.
    to_cents = number.adjusted() + 3
    digits = to_cents if SIGNIFICANT_DIGITS < to_cents <= 15 else SIGNIFICANT_DIGITS
    rounded = number.normalize(Context(digits, Emax=MAX_EMAX, Emin=MIN_EMIN))
    return format(rounded, "f" if -10 < rounded.adjusted() < digits else "e")


# One answer is written out many times: for each candidate, each event and the reply.
@lru_cache(maxsize=2)
def _long_text(integer: int) -> str:
    return format(_as_decimal(integer), "f")


def _as_decimal(integer: int) -> Decimal:
    # str() refuses more than 4,300 digits and Decimal() is quadratic, so convert by halves.
    if integer.bit_length() < _LONG_BITS:
        return Decimal(integer)
    powers = {_LONG_BITS: Decimal(1 << _LONG_BITS)}
    while 2 * (bits := max(powers)) < integer.bit_length():
        powers[2 * bits] = _UNROUNDED.multiply(powers[bits], powers[bits])

    def joined(part: int, half: int) -> Decimal:
        if half < _LONG_BITS:
            return Decimal(part)
        high, low = part >> half, part & ((1 << half) - 1)
        return _UNROUNDED.fma(joined(high, half // 2), powers[half], joined(low, half // 2))

    return joined(integer, bits)


def bits(number: Fraction | float) -> int:
    """The size of its numerator or its denominator, whichever is larger."""
    top, bottom = number.as_integer_ratio()
    return max(top.bit_length(), bottom.bit_length())


def exact_root(number: Fraction, degree: int) -> Fraction | None:
    """The real root, where it is rational."""
    if degree == 1:
        return number
    if degree > MAX_DEGREE or (number < 0 and degree % 2 == 0):
        return None
    root = Fraction(*(_integer_root(abs(term), degree) for term in number.as_integer_ratio()))
    root = -root if number < 0 else root
    return root if root**degree == number else None


def _integer_root(number: int, degree: int) -> int:
    root: int = 1 << -(-number.bit_length() // degree)
    while (
        root and (closer := ((degree - 1) * root + number // root ** (degree - 1)) // degree) < root
    ):
        root = closer
    return root


def stated_scales(heading: str) -> set[str]:
    """`thousand`, for a heading that has "in thousands" or "£'000"."""
    words = ("".join(found).lower() for found in re.findall(_STATED_SCALE, heading))
    return {SHORT_SCALES.get(word, word) for word in words}


def significant_digits(number: float) -> int:
    return len(f"{abs(number):.11e}".partition("e")[0].replace(".", "").rstrip("0"))
