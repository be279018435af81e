"""The unit and the rounding that a question plainly gives its answer. In doubt there is none."""

import math
import re
from fractions import Fraction

from workings.core.numerals import CURRENCY_SIGNS, SCALES, Number
from workings.core.values import Value, is_number
from workings.core.working import Working
from workings.review.asked import Asked
from workings.review.mentions import find_mentions
from workings.review.reading import as_float
from workings.review.units import CURRENCY_WORDS, UNITS

_UNIT = r"((?:square |cubic )?([a-z]+)(?:(?: per |/)[a-z]+)?)"
_UNIT_REQUESTS = (
    re.compile(rf"\b(?:answer|result)\b[a-z ]{{0,12}} in {_UNIT}(?= ?[,.?)]| to\b|$)"),
    re.compile(rf"^how many (?:more |fewer |total )?{_UNIT}\b(?!-| (?:an?|each|every)\b)"),
    re.compile(rf"^(?!how many)[^?.]*[,( ]in {_UNIT}(?= ?[,.?)]|$)"),
)
_SUMS = r"cost|price|profit|revenue|bill|salary|total|tax|vat|tip|fee|balance|interest|payment|pay"
_MONEY = re.compile(
    r"how much (?:more |less )?(?:money|change|tax|vat|interest|profit)\b"
    r"|(?:how much(?: more| less)?|what) (?:d\w+|will|would|is|was|must|should) [^,?]{0,60}"
    r"\b(?:cost|pay|paid|earn|owe|charge|worth)(?: ?[,?.]| (?:after|in total|altogether|for)\b)"
    rf"|(?:what \w+|find|calculate) (?:the|his|her|their|its|my) (?:\w+ ){{0,2}}(?:{_SUMS})"
    r"(?: ?[,?.]|$| (?:of|for|on|after|before|with|including|if|due|in total)\b)"
    rf"|what is (?:[\d.]+% (?:\w+ )?(?:of|on) )?[{CURRENCY_SIGNS}][\d,.]+(?:[,?]| (?:plus|less) )"
)
# With any of these the answer may be in another currency, or in thousands or cents of this one.
_OTHER_MONEY = re.compile(
    rf"(?i:\b(?:exchange|convert\w*|in (?:cents|pence|points|\W?000)|(?:{'|'.join(SCALES)})s?)\b)"
    rf"|[A-Z][{CURRENCY_SIGNS}]|\d(?:k|K|m|M|bn)\b"
    r"|\b(?!VAT|GST|USD|EUR|GBP)[A-Z]{3} ?\d|\bin [A-Z]{3}\b"
)
_PLACES = {"cent": 2, "penny": 2, "tenth": 1, "hundredth": 2, "thousandth": 3}
_PLACES |= {"ten": -1, "hundred": -2, "thousand": -3, "million": -6}
_ROUNDING = re.compile(
    r"(?:\bround\w* (?:\w+ ){0,2}?(?P<way>up|down) )?\b(?:to|with) (?:"
    r"(?P<count>\d|one|two|three|four|five|six) ?(?P<kind>decimals?|places?|d\.?p|sig\w*)\b"
    # Without "nearest", only money is plain: "to the ten boxes" asks for no rounding.
    rf"|the (?:nearest |(?=cent|penny))(?P<place>{'|'.join(_PLACES)})\b"
    r"(?![- ](?:thousand|million|cent|pence|of a (?:cent|penny)))"
    r"|(?:the nearest|a whole) (?:whole )?(?P<whole>integer|number|dollar|euro|pound|percent)\b)"
)
_OF_A_STEP = re.compile(
    r"\b(?:round\w* (?:each|every)|(?:on|for|at) (?:each|every)|intermediate)\b"
)


def answer_unit(question: str, asked: Asked, working: Working) -> str | None:
    """The unit of a numeric answer, as the question spells it."""
    if asked.quantity == "percentage":
        return None if may_be_fraction(working) else "%"
    for pattern in _UNIT_REQUESTS:
        found = pattern.search(question[asked.start :].lower())
        # The singular describes something else, as in "second graders".
        if found and found[2] in UNITS and re.fullmatch(r".*s|feet|\w\w?", found[2]):
            return found[1]
    signs = set(CURRENCY_SIGNS).intersection(question)
    named = {CURRENCY_WORDS.get(word) for word in re.findall("[a-z]+", question.lower())} - {None}
    is_money = _MONEY.match(asked.text) and not asked.is_rate and not _OTHER_MONEY.search(question)
    return signs.pop() if is_money and len(signs) == 1 and named <= signs else None


def may_be_fraction(working: Working) -> bool:
    """Whether 0.25 may stand for 25%, since nothing has multiplied it by 100."""
    number = as_float(working.answer.value) if working.answer else None
    is_scaled = re.search(r"\* ?100\b|\b100(?:\.0)? ?\*", working.program or "")
    return number is not None and 0 < abs(number) <= 1 and not is_scaled


def rounded_as_asked(question: str, asked: Asked, working: Working) -> Value:
    """The answer's value, rounded where the request says how and the program has not done it."""
    value, request = working.answer and working.answer.value, question[asked.start :].lower()
    match list(_ROUNDING.finditer(request)):
        case [rule] if not _OF_A_STEP.search(request):
            # The places are those of a scale that the value may not be in.
            word = rule["place"] or rule["whole"] or ""
            scales = re.findall(rf"(?i)\b(?:{'|'.join(SCALES)}|in cents|in pence)", question)
            is_scaled = bool(word) and len(scales) > (word in SCALES)
            is_share = re.search("%|percent", question) and asked.is_rate
            if not (is_scaled or (is_share and may_be_fraction(working))):
                return _each_rounded(value, rule)
    return value


def _each_rounded(value: Value, rule: re.Match[str]) -> Value:
    match value:
        case list():
            return [_each_rounded(item, rule) for item in value]
        case dict():
            return {key: _each_rounded(item, rule) for key, item in value.items()}
    size = abs(as_float(value) or 0) if is_number(value) else 0
    return _rounded(value, rule) if 1e-100 < size < 1e100 else value


def _rounded(number: Number, rule: re.Match[str]) -> Number:
    places = int(find_mentions(rule["count"])[0].value) if rule["count"] else 0
    if (rule["kind"] or "").startswith("sig"):
        places -= 1 + math.floor(math.log10(abs(float(number))))
    step = Fraction(10) ** -_PLACES.get(rule["place"], places)
    # A float's last digits are noise, which must not tip a half or a ceiling.
    steps = abs(Fraction(f"{number:.15g}" if isinstance(number, float) else number)) / step
    if steps.denominator == 1:
        return number
    way = {"up": math.ceil(steps), "down": math.floor(steps)}
    return (
        way.get(rule["way"], math.floor(steps + Fraction(1, 2)))
        * step
        * (1 if float(number) > 0 else -1)
    )
