"""Reads from a question's wording what kind of quantity, unit and rounding it asks for."""

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from workings.core.numerals import CURRENCY_SIGNS
from workings.review.mentions import find_mentions
from workings.review.options import split_options
from workings.review.units import UNITS

Quantity = Literal["count", "amount", "probability", "percentage", "unknown"]

_SENTENCE_END = re.compile(r"(?<!\b[A-Z][rs])(?<!\bMrs)[.?!]\s+(?=[^a-z])|\n")
_REQUEST = re.compile(
    r"\b(?:how (?:many|much|long|far|old|tall|fast)|what|which|who|when is"
    r"|find|calculate|compute|determine)\b",
    re.IGNORECASE,
)
_PROBABILITY = re.compile(r"(?:[\w'’]+ ){1,5}(?:probability|chance|likelihood)\b")
_PERCENTAGE = re.compile(r"(?:[a-z'’]+ ){1,3}(?:percent(?:age)?\b|%)")
_COUNT = re.compile(
    r"(?:how many|(?:what \w+|what['’]s|find|calculate|compute|determine) the (?:\w+ )?number of)"
    r"(?: (?:more|fewer|less|total|extra|additional|whole|full|of|the))* ([a-z]+)(?: ([a-z]+))?"
)
# Things that are asked for with "how many" and still come in parts.
_DIVISIBLE = re.compile(
    r"percent\w*|degrees|euros|rupees|yen|(?:tea|table)spoons|cups|acres|hectares|square|cubic"
    r"|\w*calories|\w*bytes|\w*watts?|\w*joules|[kmgt]b|kwh|moles|volts|dozens?|servings|radians"
)
_RATE = re.compile(
    r"\b(?:average|mean|median|expected|per|rate|deviations|times (?:as|more|\w+er))\b"
)
_SIGNED = re.compile(
    r"\b(?:change|net|profit|gain|loss|balance|temperature|degrees|growth|return|score|increase"
    r"|decrease|elevation|altitude|negative|value of|worth|correlation|coefficient|slope|skew\w*)\b"
)
_AGE = re.compile(r"how old\b|(?:[\w'’]+ ){1,4}age\b")
_AMOUNT = re.compile(
    r"how (?:much (?!is [-\d(])|long|far|old|tall|fast)"
    r"|(?:[\w'’]+ ){1,5}(?:cost|price|area|volume|distance|length|age|weight|difference between)\b"
)
_UNIT = r"((?:square |cubic )?([a-z]+)(?:(?: per |/)[a-z]+)?)"
_UNIT_REQUESTS = (
    re.compile(rf"\b(?:answer|result)\b[a-z ]{{0,12}} in {_UNIT}"),
    re.compile(rf"^how many (?:more |fewer |total )?{_UNIT}"),
    re.compile(rf"[,(] ?in {_UNIT}"),
    re.compile(rf"^(?!how many)[^?.]* in {_UNIT} ?(?:[?.]|$)"),
)
_MONEY = re.compile(
    r"how much (?:more |less )?(?:money|change)\b"
    r"|how much (?:d\w+|will|would|is|was)\b.*\b(?:cost|pay|paid|earn|owe|charge)\b"
    r"|(?:what \w+|find|calculate) (?:the|his|her|their|its|my) (?:\w+ ){0,2}"
    r"(?:cost|price|profit|revenue|bill|salary)\b(?! (?:margin|ratio|percent))"
)
_ROUNDING = re.compile(
    r"(?:answer|result|\()[^.?\d]{0,40}nearest (?:integer|whole number)"
    r"|(?:to|with) (?P<places>\d|one|two|three|four) decimal places?"
)


@dataclass(frozen=True)
class Asked:
    text: str
    """From the question word to the end of its sentence, in lower case."""
    start: int
    quantity: Quantity
    unit: str | None
    places: int | None
    """How many decimal places the answer is to be rounded to."""

    @property
    def is_an_age(self) -> bool:
        return bool(_AGE.match(self.text)) and not _RATE.search(self.text)

    @property
    def may_be_negative(self) -> bool:
        return self.quantity == "unknown" or bool(_SIGNED.search(self.text))


def read_asked(question: str) -> Asked:
    start, text = _request(question)
    rest = question[start:].lower()
    quantity = _quantity(text)
    unit = "%" if quantity == "percentage" else _named_unit(rest) or _currency(question, text)
    return Asked(text, start, quantity, unit, _places(rest))


def answer_unit(question: str) -> str | None:
    """The answer's unit as the question spells it, or None where that would be a guess."""
    return read_asked(split_options(question)[0]).unit


def _request(question: str) -> tuple[int, str]:
    """The last sentence that asks for something, from its question word on."""
    edges = [0, *(end.end() for end in _SENTENCE_END.finditer(question)), len(question)]
    for start, end in reversed(list(pairwise(edges))):
        if words := list(_REQUEST.finditer(question, start, end)):
            # An earlier "who" or "which" usually opens a relative clause.
            word = next((word for word in words if word[0].lower().startswith("how")), words[0])
            return word.start(), question[word.start() : end].lower().strip()
    return edges[-2], question[edges[-2] :].lower().strip()


def _quantity(text: str) -> Quantity:
    if _PROBABILITY.match(text):
        return "probability"
    if _PERCENTAGE.match(text):
        return "percentage"
    if count := _COUNT.match(text):
        is_measure = any(word in UNITS or _DIVISIBLE.fullmatch(word) for word in count.groups(""))
        return "amount" if is_measure or _RATE.search(text) else "count"
    return "amount" if _AMOUNT.match(text) else "unknown"


def _named_unit(request: str) -> str | None:
    matches = (pattern.search(request) for pattern in _UNIT_REQUESTS)
    return next((match[1] for match in matches if match and match[2] in UNITS), None)


def _currency(question: str, request: str) -> str | None:
    signs = set(CURRENCY_SIGNS).intersection(question)
    return signs.pop() if len(signs) == 1 and _MONEY.match(request) else None


def _places(request: str) -> int | None:
    if not (rounding := _ROUNDING.search(request)):
        return None
    return int(find_mentions(rounding["places"])[0].value) if rounding["places"] else 0
