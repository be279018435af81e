"""Parses a short answer text as a number, a date or a yes or no."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime
from decimal import Decimal
from fractions import Fraction

from workings.arithmetic import evaluate
from workings.core.numerals import CURRENCY_SIGNS, Number
from workings.core.values import Symbolic, Value, is_number
from workings.review.mentions import find_mentions
from workings.review.units import CURRENCY_WORDS, UNITS

MAX_LENGTH = 80
# Splitting megabytes in one call would let no other thread run for seconds.
_PIECE = re.compile(r"(?s).{1,50000}\S*")
_MAX_FIGURE_LENGTH = 10_000
_CURRENCY = re.compile(rf"([{CURRENCY_SIGNS}])\s*|\b(rs|usd|eur|gbp|inr|jpy|chf)\b\.?\s*")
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


@dataclass(frozen=True)
class Reading:
    number: Number
    unit: str = ""
    label: frozenset[str] = frozenset()
    """The words that name it, as in "Net loss: 500"."""


def read_text(text: str) -> Reading | date | str:
    """A number or a date, or else the text with its case, spacing and full stop evened out."""
    evened = (piece[0].replace("−", "-").casefold().split() for piece in _PIECE.finditer(text))
    text = " ".join(map(" ".join, filter(None, evened))).removesuffix(".")
    # A program that prints its answer often labels it: "Total: 42".
    if (label := _LABEL.match(text)) and isinstance(
        rest := read_text(text[label.end() :]), Reading
    ):
        return replace(rest, label=rest.label | _label(label[0]))
    text = _LABEL.sub("", text)
    if _DECIMAL.fullmatch(text):
        return Reading(Decimal(text))
    if len(text) > MAX_LENGTH:
        return text
    return (
        _date(text)
        or _number(text)
        or _formula(text)
        or {"true": "yes", "false": "no"}.get(text, text)
    )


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
        case str() if isinstance(reading := read_text(value), Reading):
            return as_float(reading.number)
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


def _formula(text: str) -> Reading | None:
    text = re.sub(r"√ ?(\d+)", r"sqrt(\1)", text).replace("√", "sqrt").replace("π", "pi")
    text = re.sub(r"(?<=\d) ?(?=sqrt|pi)", "*", text)
    value = evaluate(text).value if _FORMULA.search(text) else None
    return Reading(value) if is_number(value) else None


def _number(text: str) -> Reading | None:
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
                return Reading(number, _unit(currency or rest.strip()), label)
    return None


def _unit(written: str) -> str:
    """One spelling for each unit, which for the usual currencies is their sign."""
    unit = UNITS[written].name if written in UNITS else written
    sign = CURRENCY_WORDS.get(unit, "another")
    return unit.removesuffix("s") if sign == "another" else sign


def _label(text: str) -> frozenset[str]:
    return frozenset(re.findall("[a-z]+", text)) - _SAYS_NOTHING
