"""The strict definition of "the same answer". Grading uses it, and agreement builds on it."""

import re
from collections.abc import Callable, Collection
from datetime import datetime, time
from decimal import Decimal
from fractions import Fraction
from functools import partial

from workings.core.bulk import aside
from workings.core.execution import Runner
from workings.core.numerals import PLACES_ALWAYS_KEPT, SIGNIFICANT_DIGITS, Number
from workings.core.values import Symbolic, Table, Value, is_number, plain_form, text_form
from workings.review.algebra import equivalent_in
from workings.review.reading import Reading, read_text

ROUNDING_ERROR = Fraction(1, 10**9)
# However large two amounts are, a cent between them is a difference, if a float can hold it.
LARGEST_ROUNDING_ERROR = Fraction(1, 10**PLACES_ALWAYS_KEPT)
FLOAT_RESOLUTION = Fraction(1, 10**14)
MAX_EXPONENT = 10_000
# Members that take more comparisons than this to pair off count as different.
MAX_SEARCH = 50_000
_UNKNOWN = re.compile(r"\b(?!(?:pi|E|I)\b)[^\W\d]\w*\b(?!\()")
_HAS_IDENTITIES = re.compile(r"\b(?:sinh?|cosh?|log)\(")


def same_answer(a: Value, b: Value) -> bool:
    """Whether two values say the same thing, in whatever type or spelling.

    Exact numbers must be equal; floats may differ by rounding error, relative to their size.
    """
    return matches(a, b, same_number)


def matches(a: Value, b: Value, numbers_match: Callable[[Number, Number], bool]) -> bool:
    """`same_answer`, with another rule for two numbers."""
    if type(a) is type(b) and type(a) in (int, float, str) and a == b:
        return True
    a, b = essence(a), essence(b)
    if isinstance(a, Reading) and isinstance(b, Reading):
        units_agree = a.unit == b.unit or not (a.unit and b.unit)
        labels_agree = a.label <= b.label or b.label <= a.label
        return units_agree and labels_agree and numbers_match(a.number, b.number)
    same = partial(matches, numbers_match=numbers_match)
    if isinstance(a, dict) and isinstance(b, list):
        a, b = b, a
    match a, b:
        case list(), list():
            return len(a) == len(b) and all(map(same, a, b))
        case dict(), dict():
            return _same_members(a.items(), b.items(), same)
        case list(), dict():
            return _same_members(a, b.items(), same)
        case list() | set() | frozenset(), list() | set() | frozenset():
            return _same_members(a, b, same)
        case complex(), complex():
            return abs(a - b) <= ROUNDING_ERROR * max(abs(a), abs(b))
    return bool(a == b)


async def same_answer_in(runner: Runner, a: Value, b: Value) -> bool:
    """`same_answer`, with algebra in the sandbox for expressions that are written differently."""
    if (formulas := await aside(_formulas_to_compare, a, b)) is None:
        return False
    for one, other in formulas:
        if await equivalent_in(runner, one, [other]) is None:
            return False
    return True


def _formulas_to_compare(a: Value, b: Value) -> list[tuple[str, str]] | None:
    """The parts that only algebra can tell apart, or None if some other part differs."""
    a, b = _unwrapped(a), _unwrapped(b)
    if not (isinstance(a, list) and isinstance(b, list) and len(a) == len(b)):
        if same_answer(a, b):
            return []
        return [(text_form(a), text_form(b))] if _may_be_equivalent(a, b) else None
    formulas: list[tuple[str, str]] = []
    for found in map(_formulas_to_compare, a, b):
        if found is None:
            return None
        formulas += found
    return formulas


def _may_be_equivalent(a: Value, b: Value) -> bool:
    has_symbols = any(isinstance(one, Symbolic) and one.approximation is None for one in (a, b))
    if not (has_symbols and all(isinstance(one, Symbolic | str | Number) for one in (a, b))):
        return False
    # A lone word is a name or an option's letter, and in other text "2xy" has two unknowns.
    if words := [one for one in (a, b) if isinstance(one, str)]:
        return not words[0].isalpha()
    # A vote compares every pair, so formulas in different unknowns are not worth a sandbox run,
    # unless an identity such as sin² + cos² = 1 may remove one.
    texts = text_form(a), text_form(b)
    unknowns = [set(_UNKNOWN.findall(text)) for text in texts]
    return unknowns[0] == unknowns[1] or any(map(_HAS_IDENTITIES.search, texts))


def _unwrapped(value: Value) -> Value:
    """A table as its rows, and a lone item without the list around it."""
    if isinstance(value, Table):
        value = value.rows
    if isinstance(value, list | tuple | set | frozenset) and len(value) == 1:
        return _unwrapped(next(iter(value)))
    return list(value) if isinstance(value, tuple) else value


def essence(value: Value) -> Value:
    """The value without its spelling: any number as a `Reading`, and a table as its rows."""
    match value := _unwrapped(value if isinstance(value, list | tuple) else plain_form(value)):
        case bool():
            return "yes" if value else "no"
        case str():
            return read_text(value)
        case Symbolic(text, _, approximation):
            exact = read_text(text)
            if isinstance(exact, Reading) and not exact.unit:
                return exact
            # Case matters in algebra, so this text is not folded.
            return text if approximation is None else Reading(approximation)
        case datetime() if value.time() == time() and value.tzinfo is None:
            return value.date()
        case complex() if not value.imag:
            return Reading(value.real)
    return Reading(value) if is_number(value) else value


def same_number(a: Number, b: Number) -> bool:
    if not (_is_finite(a) and _is_finite(b)):
        return (
            _is_finite(a) == _is_finite(b) and text_form(a)[:3].lower() == text_form(b)[:3].lower()
        )
    # Writing out 1E+999999999 as a fraction would stall the host.
    if _is_vast(a) or _is_vast(b):
        return a == b if type(a) is type(b) else _as_decimal(a) == _as_decimal(b)
    x, y = Fraction(a), Fraction(b)
    if not (_is_rounded(a) or _is_rounded(b)):
        return x == y
    size = max(abs(x), abs(y))
    allowed = max(min(size * ROUNDING_ERROR, LARGEST_ROUNDING_ERROR), size * FLOAT_RESOLUTION)
    return abs(x - y) <= allowed


def _is_vast(number: Number) -> bool:
    return isinstance(number, Decimal) and (
        max(abs(number.adjusted()), len(str(number))) > MAX_EXPONENT
    )


def _as_decimal(number: Number) -> Decimal:
    return Decimal(text_form(number))


def _is_finite(number: Number) -> bool:
    return not isinstance(number, float | Decimal) or Decimal(number).is_finite()


def _is_rounded(number: Number) -> bool:
    if isinstance(number, Decimal):
        _, digits, exponent = number.as_tuple()
        return len(digits) >= SIGNIFICANT_DIGITS and not -PLACES_ALWAYS_KEPT <= int(exponent) <= 0
    return isinstance(number, float)


def _same_members(
    a: Collection[Value], b: Collection[Value], same: Callable[[Value, Value], bool]
) -> bool:
    if len(a) != len(b):
        return False
    # In this order, equal members usually meet at once.
    unmatched = sorted(b, key=_order, reverse=True)
    tries = iter(range(MAX_SEARCH + 2 * len(a)))
    for member in sorted(a, key=_order):
        places = (place for place, _ in zip(reversed(range(len(unmatched))), tries, strict=False))
        place = next((place for place in places if same(member, unmatched[place])), None)
        if place is None:
            return False
        del unmatched[place]
    return True


def _order(member: Value) -> str:
    return text_form(member).casefold()
