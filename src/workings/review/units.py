"""Everyday units, and the constants that a question may leave unsaid."""

import math
import re
from dataclasses import dataclass
from functools import cache

from workings.core.bulk import cached_property
from workings.core.locales import CURRENCY_NAMES
from workings.core.numerals import CURRENCY_SIGNS, SIGNS_BY_CODE, significant_digits
from workings.review.mentions import Mention


@dataclass(frozen=True)
class Unit:
    name: str
    dimension: str
    size: float
    """In the dimension's base unit."""


_SPELLINGS: dict[str, dict[str, float]] = {
    "time": {
        "seconds second secs sec": 1,
        "minutes minute mins min": 60,
        "hours hour hrs hr hourly": 3600,
        "days day daily": 86_400,
        "weeks week weekly": 604_800,
        "months month monthly": 2_628_000,
        "years year yearly annual annually annum": 31_536_000,
    },
    "length": {
        "millimetres millimetre millimeters millimeter mm": 0.001,
        "centimetres centimetre centimeters centimeter cm": 0.01,
        "metres metre meters meter m": 1,
        "kilometres kilometre kilometers kilometer km": 1000,
        "inches inch": 0.0254,
        "feet foot ft": 0.3048,
        "yards yard yd": 0.9144,
        "miles mile": 1609.344,
    },
    "mass": {
        "milligrams milligram mg": 0.001,
        "grams gram g": 1,
        "kilograms kilogram kilos kilo kg": 1000,
        "tonnes tonne": 10**6,
        "ounces ounce oz": 28.349523125,
        "pounds pound lbs lb": 453.59237,
        "tons ton": 907_184.74,
    },
    "volume": {
        "millilitres millilitre milliliters milliliter ml": 0.001,
        "litres litre liters liter": 1,
        "pints pint": 0.473176473,
        "quarts quart": 0.946352946,
        "gallons gallon": 3.785411784,
        "cups": 0.2365882365,
    },
    "energy": {"joules joule": 1, "kilojoules kj": 1000, "calories": 4.184, "kwh": 3.6e6},
    "power": {"watts watt": 1, "kilowatts kw": 1000},
    "current": {"amps amperes": 1},
    "voltage": {"volts": 1},
    "area": {"hectares": 10_000, "acres": 4046.8564224},
    "money": {"cents cent": 0.01, "dollars dollar": 1},
}
UNITS = {
    spelling: Unit(spellings.split()[0], dimension, size)
    for dimension, sizes in _SPELLINGS.items()
    for spellings, size in sizes.items()
    for spelling in spellings.split()
}
CURRENCY_CODES = {
    code.lower(): SIGNS_BY_CODE.get(code, "another") for code in (*SIGNS_BY_CODE, "CHF")
}
CURRENCY_WORDS = {
    **CURRENCY_CODES,
    **{
        word: SIGNS_BY_CODE.get(code, "another")
        for code, names in CURRENCY_NAMES.items()
        for word in names.split()
        if code != "GBP"  # A pound is also a weight.
    },
    # Babel has these under another name or sign, or not at all.
    "sterling": "£",
    "yuan": "¥",
    "rs": "₹",
    "reais": "another",
    "bitcoin": "another",
}
PERCENT = Unit("per cent", "share", 0.01)

_ALWAYS_KNOWN = {0, 0.5, 2, 12, 360, 365, *(10.0**power for power in range(-12, 13))}
# These subjects have more constants than any list could hold.
_SCIENCE = re.compile(
    r"(?i)\b(?:k?j|joules?|heat\w*|mol(?:e|ar)?s?|gas|pressure|densit\w+|gravit\w+|force|newtons?"
    r"|energy|light|sound|electr\w+|atom\w*|orbit\w*|fall\w*|drop\w*|thrown|celsius|fahrenheit"
    r"|kelvin|confidence|var|z-\w+|percentile|trading days|annuali[sz]\w+)\b|°"
)
_MONEY = re.compile(rf"(?i)[{CURRENCY_SIGNS}]|\b(?:{'|'.join(CURRENCY_WORDS)}|cost|price)\b")
_KNOWN_WHEN_MENTIONED = {
    r"second|minute|hour|day|daily|week|month|year|annu|time|date|clock|mph|km/?h|m/s|[ap]\.?m\b": (
        *(3, 4, 5, 6, 7, 12, 14, 24, 26, 28, 29, 30, 31, 52, 60, 360, 365, 365.25, 366, 400),
        *(3.6, 18, 1440, 3600, 86_400),
    ),
    r"dozen|gross|egg": (6, 12, 144),
    r"quarter|dime|nickel|penn|coin": (3, 4, 5, 25, 0.05, 0.1, 0.25),
    r"leg|wheel|tire|tyre|paw|finger|toe|side|feet": (3, 4, 5, 6, 8),
    r"circ|radius|diameter|spher|cylind|cone|\bpi\b|π": (3, 4, 7, 22, 3.14, 3.1416, 3.14159),
    r"angle|degree|°|gon\b|square|cub|pyramid|perimeter": (3, 4, 5, 6, 8, 90, 180, 360),
    r"\bdie\b|dice|card|deck": (4, 6, 12, 13, 26, 36, 52, 216),
    r"letter|alphabet|vowel|digit": (5, 9, 21, 26),
    r"byte|\bbits?\b|\b[kmgt]i?b\b": (8, 1024, 1024**2, 1024**3),
    r"cup|spoon|ounce|\boz\b": (3, 4, 8, 16, 32, 128),
}
# A conversion such as 2.2 pounds to the kilogram is usually written rounded.
_ROUNDING = 0.006
_NEXT_WORD = re.compile(r"[- ]?([A-Za-z]+)\b(?!/| per )")


def unit_of(text: str, mention: Mention) -> Unit | None:
    if mention.is_percent:
        return PERCENT
    if text[max(mention.start - 2, 0) : mention.start].rstrip().endswith("$"):
        return UNITS["dollars"]
    word = _NEXT_WORD.match(text, mention.end)
    return UNITS.get(word[1].lower()) if word else None


class Constants:
    """The numbers that anyone who read a text could supply without being told them."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __contains__(self, number: float) -> bool:
        return self._is_science or self.lists(number)

    def lists(self, number: float) -> bool:
        """Without the benefit of the doubt that a scientific subject gets."""
        return (
            number in _ALWAYS_KNOWN
            or number in self._cued
            or any(
                math.isclose(number, factor, rel_tol=_ROUNDING)
                or math.isclose(number * factor, 1, rel_tol=_ROUNDING)
                for factor in self._factors
            )
        )

    @cached_property
    def is_about_money(self) -> bool:
        return bool(_MONEY.search(self._text))

    @cached_property
    def _is_science(self) -> bool:
        return bool(_SCIENCE.search(self._text))

    @cached_property
    def _cued(self) -> set[float]:
        text, cues = self._text.lower(), _KNOWN_WHEN_MENTIONED.items()
        return {number for cue, constants in cues if re.search(cue, text) for number in constants}

    @cached_property
    def _factors(self) -> set[float]:
        words = UNITS.keys() & re.findall("[a-z]+", self._text.lower())
        return {factor for word in words for factor in conversions(UNITS[word])}


def is_known_constant(number: float, *texts: Constants) -> bool:
    # Nobody makes up four digits of a density or a conversion, as they might of a price.
    is_long = significant_digits(number) >= 4
    is_recalled = is_long and not any(text.is_about_money for text in texts)
    return is_recalled or any(number in text for text in texts)


@cache
def conversions(unit: Unit) -> frozenset[float]:
    """What one of `unit` comes to in each other unit of its dimension."""
    kin = {other for other in UNITS.values() if other.dimension == unit.dimension} - {unit}
    return frozenset(unit.size / other.size for other in kin)
