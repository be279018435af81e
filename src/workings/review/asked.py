"""Reads from a question's wording what kind of quantity it asks for. Every reading is a guess."""

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from workings.review.units import UNITS

Quantity = Literal["count", "amount", "probability", "percentage", "unknown"]

_SENTENCE_END = re.compile(r"(?<!\b[A-Z][rs])(?<!\bMrs)[.?!]\s+(?=[^a-z])|\n")
_REQUEST = re.compile(
    r"\b(?:how (?:many|much|long|far|old|tall|fast)|what|which|who|when is"
    r"|find|calculate|compute|determine)\b",
    re.IGNORECASE,
)
_PROBABILITY = re.compile(r"(?:[\w'’]+ ){1,5}(?:probability|chance|likelihood)\b")
_PERCENTAGE = re.compile(r"(?:[a-z'’]+ ){1,3}(?:percent(?:age)?\b|%)(?! points?)")
_HOW_MANY = re.compile(
    r"(?:how many|(?:what \w+|what['’]s|find|calculate|compute|determine) the (?:\w+ )?number of)"
    r"(?: (?:more|fewer|less|total|extra|additional|whole|full|of|the))* ([a-z]+)(?: ([a-z]+))?"
)
_PEOPLE = re.compile(r"people|persons|children|(?:wo)?men|boys|girls|kids|students|guests|friends")
_DIVISIBLE = re.compile(r"shares|units|coins|tokens|points|credits|servings|batches|degrees|doses")
_AVERAGE = re.compile(r"\b(?:average|mean|median|expected|per|rate|deviations|times|equivalent)\b")
_RATE = re.compile(
    r"%|\b(?:percent\w*|(?<!hourly )(?<!exchange )rates?|ratio|margin|growth|return|yield"
    r"|share of|proportion|fraction"
    r"|probability|chance|volatility|elasticity|index|multiple|markup|ap[ry]|[im]?irr|ro[aei]|wacc"
    r"|cagr|cost of (?:\w+ )?(?:capital|equity|debt))\b"
)
_SIGNED = re.compile(
    r"\b(?:change|net|profit|gain|loss|balance|temperature|degrees|growth|return|score|increase"
    r"|decrease|elevation|altitude|negative|value of|worth|cash|variance|surplus|deficit)\b"
)
_AMOUNT = re.compile(
    r"how (?:much (?!is [-\d(])|long|far|old|tall|fast)"
    r"|what \w+ the (?:total )?(?:cost|price|area|volume|distance|length|weight) (?:of|for)\b"
)
_SUMMARY = re.compile(r"\b(?:the (?:total|sum|average|mean|median)|(?:come|add up) to|in all)\b")
_SEVERAL = re.compile(
    r"(?i)\b(?:each|every|per|by|list|show|respective\w*|top|running|cumulative)\b"
)


@dataclass(frozen=True)
class Asked:
    text: str
    """From the question word to the end of its sentence, in lower case."""
    start: int
    quantity: Quantity

    @property
    def may_be_negative(self) -> bool:
        return self.quantity == "unknown" or bool(_SIGNED.search(self.text))

    def is_one_figure(self, question: str) -> bool:
        is_figure = self.quantity != "unknown" or _SUMMARY.search(self.text)
        return bool(is_figure) and not _SEVERAL.search(question)

    @property
    def is_rate(self) -> bool:
        """Whether it names a rate or a ratio. A request such as "how much tax at 5%" does not."""
        head = re.split(r"\d|\b(?:if|when|given|using|assuming|after|at)\b", self.text)[0]
        return bool(_RATE.search(head) or re.search(r"\b(?:as a|in) (?:percent|%)", self.text))


def read_asked(question: str) -> Asked:
    """From the last sentence that asks for something."""
    edges = [0, *(end.end() for end in _SENTENCE_END.finditer(question)), len(question)]
    start, end = edges[-2:]
    for first, last in reversed(list(pairwise(edges))):
        if words := list(_REQUEST.finditer(question, first, last)):
            # An earlier "who" or "which" usually opens a relative clause.
            word = next((word for word in words if word[0].lower().startswith("how")), words[0])
            start, end = word.start(), last
            break
    text = question[start:end].lower().strip()
    return Asked(text, start, _quantity(text, question))


def _quantity(text: str, question: str) -> Quantity:
    if _PROBABILITY.match(text):
        return "probability"
    if _PERCENTAGE.match(text):
        return "percentage"
    if things := _HOW_MANY.match(text):
        nouns = things.groups("")
        is_measure = _AVERAGE.search(text) or any(
            n in UNITS or _DIVISIBLE.fullmatch(n) for n in nouns
        )
        is_count = not is_measure and any(_is_counted(noun, question) for noun in nouns)
        return "count" if is_count else "amount"
    return "amount" if _AMOUNT.match(text) else "unknown"


def _is_counted(noun: str, question: str) -> bool:
    """People, or things that the question counts or fills. Bitcoin, amps and FTEs come in parts."""
    one = re.sub("e?s$", "", noun)
    holds = rf"\b(?:[Aa]n?|[Ee]ach) {one}e? (?:hold|seat|carr|take|cover)|\b{noun} of \d"
    counted = rf"(?<![\d./])\d+ (?:[a-z]+ )?{noun}\b|{holds}"
    return bool(_PEOPLE.fullmatch(noun) or (noun.endswith("s") and re.search(counted, question)))
