"""What a question asks for, where its wording makes that plain."""

import re
from dataclasses import dataclass
from typing import Literal

from workings.review.options import split_options
from workings.review.units import UNITS

Quantity = Literal["count", "amount", "probability", "percentage", "unknown"]

_SENTENCE_END = re.compile(r"(?<!\b[A-Z][rs])(?<!\bMrs)[.?!]\s+(?=[^a-z])|\n")
_REQUEST = re.compile(
    r"\b(?:how (?:many|much|long|far|old|tall|fast)|what|which|who|when is"
    r"|find|calculate|compute|determine)\b",
    re.IGNORECASE,
)
_COUNT = re.compile(
    r"(?:how many|(?:what \w+|find|calculate|compute|determine) the (?:\w+ )?number of)"
    r"(?: (?:more|fewer|less|total|extra|additional|whole|full|of|the))* ([a-z]+)(?: ([a-z]+))?"
)
# Things that are counted in the plural and still come in parts.
_DIVISIBLE = re.compile(
    r"times|percent\w*|degrees|euros|rupees|yen|(?:tea|table)spoons|cups|acres|hectares|square|cubic"
    r"|\w*calories|\w*bytes|\w*watts?|\w*joules|[kmgt]b|kwh|moles|volts|points|units|dozens?|servings"
)
_RATE = re.compile(r"\b(?:average|mean|median|expected|per|rate|times as|times more)\b")
_SIGNED = re.compile(
    r"\b(?:change|net|profit|gain|loss|balance|temperature|degrees|difference|growth|return|score"
    r"|increase|decrease|elevation|altitude|negative|value of|worth)\b"
)
_AMOUNT = re.compile(
    r"how (?:much|long|far|old|tall|fast)|\b(?:cost|price|area|volume|distance|length|age|weight)\b"
)


@dataclass(frozen=True)
class Asked:
    text: str
    """From the question word to the end of its sentence, in lower case."""
    start: int
    quantity: Quantity
    noun: str | None = None
    """What is counted or measured: `seats` in "how many seats"."""

    @property
    def may_be_negative(self) -> bool:
        return self.quantity == "unknown" or bool(_SIGNED.search(self.text))


def read_asked(question: str) -> Asked:
    start, text = _request(question)
    if re.match(r"(?:\w+ ){1,5}(?:probability|chance|likelihood)\b", text):
        return Asked(text, start, "probability")
    if re.match(r"(?:\w+ ){1,3}(?:percent(?:age)?\b|%)", text) and not re.search(
        r"\d ?(?:%|per)", text[:16]
    ):
        return Asked(text, start, "percentage")
    if count := _COUNT.match(text):
        measures = [
            word for word in count.groups("") if word in UNITS or _DIVISIBLE.fullmatch(word)
        ]
        is_whole = not measures and not _RATE.search(text)
        return Asked(text, start, "count" if is_whole else "amount", (*measures, count[1])[0])
    return Asked(text, start, "amount" if _AMOUNT.search(text) else "unknown")


def answer_unit(question: str) -> str | None:
    """The answer's unit as the question spells it, or None where that would be a guess."""
    question = split_options(question)[0]
    asked = read_asked(question)
    if asked.quantity == "percentage":
        return "%"
    named = re.search(
        r"(?:^how many (?:more |fewer )?|\b(?:answer|result)\b[a-z ]{0,12} in |, in )"
        r"((?:square |cubic )?([a-z]+)(?:(?: per |/)[a-z]+)?)",
        question[asked.start :].lower(),
    ) or re.match(
        r"(?:what|find|how (?:much|far|tall|fast)).* in ((?:square |cubic )?([a-z]+)(?:(?: per |/)[a-z]+)?)\W*$",
        asked.text,
    )
    if named and named[2] in UNITS:
        return named[1]
    currencies = set(re.findall("[$€£¥₹]", question))
    is_money = re.match(
        r"how much (?:more |less )?(?:money|change)\b"
        r"|how much (?:d\w+|will|would|is|was)\b.*\b(?:cost|pay|paid|earn|owe|charge)\b"
        r"|(?:what \w+|find|calculate) (?:the|his|her|their|its|my) (?:\w+ ){0,2}"
        r"(?:cost|price|profit|revenue|bill|salary)\b(?! (?:margin|ratio|percent))",
        asked.text,
    )
    return currencies.pop() if is_money and len(currencies) == 1 else None


def _request(question: str) -> tuple[int, str]:
    """The last sentence that asks for something, from its question word on."""
    edges = [0, *(end.end() for end in _SENTENCE_END.finditer(question)), len(question)]
    for start, end in reversed(list(zip(edges, edges[1:], strict=False))):
        if words := list(_REQUEST.finditer(question, start, end)):
            # An earlier "who" or "which" usually opens a relative clause.
            word = next((word for word in words if word[0].lower().startswith("how")), words[0])
            return word.start(), question[word.start() : end].lower().strip()
    return edges[-2], question[edges[-2] :].lower().strip()
