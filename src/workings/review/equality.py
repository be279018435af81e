"""The strict definition of "the same answer". Grading uses it, and agreement builds on it."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, time
from decimal import Decimal
from fractions import Fraction
from functools import partial
from importlib.resources import files

from workings.core.bulk import off_loop
from workings.core.execution import Job, Limits, Runner
from workings.core.numerals import CURRENCY_SIGNS, PLACES_ALWAYS_KEPT, SIGNIFICANT_DIGITS, Number
from workings.core.values import Symbolic, Table, Value, is_number, plain_form, text_form
from workings.languages.expression.evaluator import evaluate
from workings.review.mentions import find_mentions
from workings.review.units import CURRENCY_CODES, CURRENCY_WORDS, UNITS

_MAX_LENGTH = 80
# Splitting megabytes in one call would let no other thread run for seconds.
_PIECE = re.compile(r"(?s).{1,50000}\S*")
_MAX_FIGURE_LENGTH = 10_000
_CURRENCY = re.compile(rf"([{CURRENCY_SIGNS}])\s*|\b(rs|{'|'.join(CURRENCY_CODES)})\b\.?\s*")
_FORMULA = re.compile(r"sqrt|cbrt|pi\b|exp\(|ln\(|\^|\*\*")
_SAYS_NOTHING = {"the", "final", "answer", "result", "total", "amount", "value", "is", "are"}
_DECIMAL = re.compile(r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d{1,6})?")
_LABEL = re.compile(
    rf"^[a-z][a-z ']{{2,60}}(?::| =| is| are) (?=[-{CURRENCY_SIGNS}]{{0,2}}\d[^:=]*$)"
)
_UNIT = re.compile(r"%|°[cf]?|(?: [a-z]+\.?|[a-z]{2,}|[mg])(?:[ /][a-z]+\.?){0,2}[²³]?")
_SHORT_SCALES = {"k": "thousand", "m": "million", "b": "billion", "t": "trillion"}
_SHORT_SCALE = re.compile(r"(?<=\d) ?(k|m[mn]?|bn?|tn)\b")
_CHANGES_THE_NUMBER = re.compile(r"\b(?:pi|[a-fi-kn-rt-z]|or|and|not|less|more|squared|cubed)\b")
# A date in figures is read month first, unless it cannot be.
_DATE_FORMATS = ("%Y-%m-%d", "%m/%d/%Y", "%d/%m/%Y", "%B %d %Y", "%b %d %Y", "%d %B %Y", "%d %b %Y")

_LIMITS = Limits(timeout=5)

ROUNDING_ERROR = Fraction(1, 10**9)
# However large two amounts are, a cent between them is a difference, if a float can hold it.
LARGEST_ROUNDING_ERROR = Fraction(1, 10**PLACES_ALWAYS_KEPT)
FLOAT_RESOLUTION = Fraction(1, 10**14)
MAX_EXPONENT = 10_000
# Members that take more comparisons than this to pair off count as different.
MAX_SEARCH = 50_000
_UNKNOWN = re.compile(r"\b(?!(?:pi|E|I)\b)[^\W\d]\w*\b(?!\()")
_HAS_IDENTITIES = re.compile(r"\b(?:sinh?|cosh?|log)\(")


@dataclass(frozen=True)
class Figure:
    """A number as it was written, with any unit and label."""

    number: Number
    unit: str = ""
    label: frozenset[str] = frozenset()
    """The words that name it, as in "Net loss: 500"."""


def same_answer(a: Value, b: Value) -> bool:
    """Whether two values say the same thing, in whatever type or spelling.

    Exact numbers must be equal; floats may differ by rounding error, relative to their size.
    """
    return matches(a, b, same_number)


def matches(a: Value, b: Value, numbers_match: Callable[[Number, Number], bool]) -> bool:
    """`same_answer`, with another rule for two numbers."""
    if type(a) is type(b) and type(a) in (int, float, str) and a == b:
        return True
    a, b = normalised(a), normalised(b)
    if isinstance(a, Figure) and isinstance(b, Figure):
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
    if (formulas := await off_loop(_formulas_to_compare, a, b)) is None:
        return False
    for one, other in formulas:
        if await equivalent_in(runner, one, [other]) is None:
            return False
    return True


def normalised(value: Value) -> Value:
    """The value without its spelling: any number as a `Figure`, and a table as its rows."""
    match value := _unwrapped(value if isinstance(value, list | tuple) else plain_form(value)):
        case bool():
            return "yes" if value else "no"
        case str():
            return read_text(value)
        case Symbolic(text, _, approximation):
            exact = read_text(text)
            if isinstance(exact, Figure) and not exact.unit:
                return exact
            # Case matters in algebra, so this text is not folded.
            return text if approximation is None else Figure(approximation)
        case datetime() if value.time() == time() and value.tzinfo is None:
            return value.date()
        case complex() if not value.imag:
            return Figure(value.real)
    return Figure(value) if is_number(value) else value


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


def read_text(text: str) -> Figure | date | str:
    """A number or a date, or else the text with its case, spacing and full stop evened out."""
    evened = (piece[0].replace("−", "-").casefold().split() for piece in _PIECE.finditer(text))
    text = " ".join(map(" ".join, filter(None, evened))).removesuffix(".")
    # A program that prints its answer often labels it: "Total: 42".
    if (label := _LABEL.match(text)) and isinstance(rest := read_text(text[label.end() :]), Figure):
        return replace(rest, label=rest.label | _label(label[0]))
    if label and not _label(label[0]):
        text = text[label.end() :]
    if _DECIMAL.fullmatch(text):
        return Figure(Decimal(text))
    if len(text) > _MAX_LENGTH:
        return text
    return (
        _date(text)
        or _number(text)
        or _formula(text)
        or {"true": "yes", "false": "no"}.get(text, text)
    )


def cells_in(value: Value) -> Iterator[Value]:
    """Each single value in it, with a mapping's keys."""
    match value := plain_form(value):
        case Table(rows=items) | (list() | tuple() | set() | frozenset() as items):
            yield from (cell for item in items for cell in cells_in(item))
        case dict():
            yield from cells_in(list(value.items()))
        case _:
            yield value


def as_float(value: Value) -> float | None:
    """The real number that a value stands for, where a float can hold it."""
    match value:
        case Symbolic():
            return value.approximation
        case [Symbolic() | int() | float() | Fraction() as only]:
            return as_float(only)
        case str() if len(value) > _MAX_FIGURE_LENGTH:
            return None
        case str() if ratio := re.fullmatch(r"(\d{1,30}) ?: ?([1-9]\d{0,30})", value):
            return int(ratio[1]) / int(ratio[2])
        case str() if isinstance(figure := read_text(value), Figure):
            return as_float(figure.number)
    with suppress(OverflowError, ValueError):
        return float(value) if is_number(value) else None
    return None


def _date(text: str) -> date | None:
    if re.search(r"\d{4}", text):
        plain = re.sub(r"(?<=\d)(?:st|nd|rd|th)|,| 00:00:00$", "", text)
        for form in _DATE_FORMATS:
            with suppress(ValueError):
                return datetime.strptime(plain, form).date()
    return None


def _formula(text: str) -> Figure | None:
    text = re.sub(r"√ ?(\d+)", r"sqrt(\1)", text).replace("√", "sqrt").replace("π", "pi")
    text = re.sub(r"(?<=\d) ?(?=sqrt|pi)", "*", text)
    value = evaluate(text).value if _FORMULA.search(text) else None
    return Figure(value) if is_number(value) else None


def _number(text: str) -> Figure | None:
    currency = next((sign or code for sign, code in _CURRENCY.findall(text)), "")
    signed = _CURRENCY.sub("", text).strip()
    if currency:
        signed = _SHORT_SCALE.sub(lambda short: f" {_SHORT_SCALES[short[1][0]]}", signed)
    text = signed.removeprefix("-")
    match find_mentions(text):
        case [mention] if mention.start == 0 and mention.kind != "label":
            rest = "%" if mention.is_percent else ""
            rest += text[mention.end :]
            if not rest or (_UNIT.fullmatch(rest) and not _CHANGES_THE_NUMBER.search(rest)):
                number = mention.value if text == signed else -mention.value
                # With a currency for its unit, the words after it name it: "$500 loss".
                label = _label(rest).difference(CURRENCY_WORDS) if currency else frozenset()
                return Figure(number, _unit(currency or rest.strip()), label)
    return None


def _unit(written: str) -> str:
    """One spelling for each unit, which for the usual currencies is their sign."""
    unit = UNITS[written].name if written in UNITS else written
    sign = CURRENCY_WORDS.get(unit, "another")
    return unit.removesuffix("s") if sign == "another" else sign


def _label(text: str) -> frozenset[str]:
    return frozenset(re.findall("[a-z]+", text)) - _SAYS_NOTHING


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


async def equivalent_in(runner: Runner, text: str, others: Sequence[str]) -> int | None:
    """The place of the first of `others` that can be shown to equal `text`."""
    place = await _call(runner, "first_equivalent(text, others)", text=text, others=list(others))
    return place if isinstance(place, int) and 0 <= place < len(others) else None


async def evaluate_in(runner: Runner, texts: Sequence[str]) -> list[float | None]:
    """The value of each text that is a real number."""
    values = await _call(runner, "[real_value(text) for text in texts]", texts=list(texts))
    if not isinstance(values, list) or len(values) != len(texts):
        return [None] * len(texts)
    return [value if isinstance(value, float) else None for value in values]


async def _call(runner: Runner, expression: str, **variables: Value) -> Value:
    source = files("workings.guest").joinpath("symbolic.py").read_text(encoding="utf-8")
    job = Job(f"result = {expression}", _LIMITS, setup=source, variables=variables, keep=False)
    return (await runner.run(job)).value
