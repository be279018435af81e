"""Rounding that a question plainly asks of its answer, done where the program left it out.

This is the one reading of English that changes an answer. So it takes only a few set phrases, it
stands aside at any doubt, and the answer keeps the figure that it was rounded from.
"""

import math
import re
from dataclasses import dataclass
from fractions import Fraction

from workings.core.numerals import SCALES, Number
from workings.core.values import Value, is_number
from workings.core.working import Answer, Working
from workings.guest.decimals.scalars import half_away
from workings.review.asked import Asked
from workings.review.mentions import find_mentions
from workings.review.presentation import may_be_ratio, unit_asked_for
from workings.review.reading import as_float
from workings.review.units import UNITS

_PLACES = {"cent": 2, "penny": 2, "tenth": 1, "hundredth": 2, "thousandth": 3}
_PLACES |= {"ten": -1, "hundred": -2, "thousand": -3, "million": -6}
_MONEY = ("dollar", "euro", "pound")
_PHRASE = re.compile(
    rf"""\b(?:round\w*\ (?:\w+\ ){{0,3}}?(?P<way>up|down)\ )?(?:to|with)\ (?:
        (?P<count>\d|one|two|three|four|five|six)\ ?
        (?: decimals?(?:\ (?:places?|points?))? | d\.?p | (?P<bare>places?)
          | (?P<significant>sig(?:nificant|\.)?\ (?:figures?|figs?|digits?)) )
      | the\ (?:nearest\ |(?=cent|penny))(?P<place>{"|".join(_PLACES)})
        (?:\ (?:of\ an?\ )?(?P<unit>[a-z]+))??
      | (?:the\ nearest|a\ whole)\ (?:whole\ )?(?P<whole>integer|number|percent|{"|".join(_MONEY)})
    )(?=\ ?(?:[,;:.?!()\n]|$|(?:and|if|where|please)\b))""",
    re.VERBOSE,
)
# A later sentence that is no instruction gives a fact: "Prices are kept to the cent."
_SENTENCE_BREAK = re.compile(r"[.?!]\s+|\n")
_INSTRUCTION = re.compile(
    r"\W*(?:please )?(?:round|give|express|answer|state|report|write|show|provide|present|to\b"
    r"|(?:the|your) (?:final )?(?:answer|result))"
)
_NOT_OF_THE_ANSWER = re.compile(
    r"\b(?:round\w* (?:each|every)|(?:on|for|at) (?:each|every)|intermediate"
    r"|(?:when|if|is|are|was|were|been|each|both) (?:rounded|given|kept|\w+ed to))\b"
)
_ANOTHER_WAY = re.compile(
    r"(?i)\bround\w*[^.?]{0,80}\b(?:up|down)(?:wards?)?\b|\b(?:to even|banker|truncat|unrounded)"
    r"|(?:\bnot|\bnever|\bwithout|n['’]t) (?:\w+ )?round|\b(?:cut|chop)\w* (?:\w+ )?off\b"
)
_SCALE = re.compile(rf"(?i)\b(?:{'|'.join(SCALES)}|in cents|in pence)")


@dataclass(frozen=True)
class Rounding:
    places: int
    """Decimal places, which are negative for tens and hundreds, or else significant figures."""
    is_significant: bool
    way: str | None
    """Up or down. Otherwise it is to the nearest, with halves away from zero."""
    is_of_a_percentage: bool

    def applied_to(self, working: Working) -> Answer | None:
        """The rounded answer, or None where the program's own stands."""
        answer, own = working.answer, _own_places(working.program or "")
        # A tool is given the program's figure, and the answer must say what was done.
        if answer is None or working.deferred_calls or self._is_among(own):
            return None
        if self.is_of_a_percentage and may_be_ratio(working):
            return None
        rounded = Answer.of(self._each(answer.value, was_rounded=bool(own)))
        return None if rounded.text == answer.text else rounded.but(rounded_from=answer.text)

    def _is_among(self, places: set[int]) -> bool:
        return self.places in places and not self.is_significant

    def _each(self, value: Value, *, was_rounded: bool) -> Value:
        # Several figures may include a year or a count, which must keep its digits.
        keeps_integers = self.places >= 0 and not self.is_significant
        match value:
            case list() | tuple() if keeps_integers:
                return [self._each(item, was_rounded=was_rounded) for item in value]
            case dict() if keeps_integers:
                return {k: self._each(item, was_rounded=was_rounded) for k, item in value.items()}
        is_usual = is_number(value) and 1e-100 < abs(as_float(value) or 0) < 1e100
        return self._number(value, was_rounded=was_rounded) if is_usual else value

    def _number(self, number: Number, *, was_rounded: bool) -> Number:
        magnitude = 1 + math.floor(math.log10(abs(float(number)))) if self.is_significant else 0
        step = Fraction(10) ** (magnitude - self.places)
        # A float's last digits are noise, which must not tip a half or a ceiling.
        steps = Fraction(f"{number:.15g}" if isinstance(number, float) else number) / step
        # Up from a negative is either way, and 12.497 that became 12.5 must not go on to 13.
        is_open = steps < 0 if self.way else was_rounded and steps.denominator == 2
        whole = {"up": math.ceil, "down": math.floor}.get(self.way or "", half_away)(steps)
        # A figure that rounds to nothing is likelier to be in another scale.
        return number if is_open or not whole or whole == steps else whole * step


def read_rounding(question: str, asked: Asked, context: str = "") -> Rounding | None:
    """`context` may set a rule of its own, such as always rounding down."""
    request = question[asked.start :].lower()
    phrases = list(_PHRASE.finditer(request))
    if len(phrases) != 1 or not _is_an_instruction(phrase := phrases[0]):
        return None
    others = (question[: asked.start], request[: phrase.start()], request[phrase.end() :], context)
    if _ANOTHER_WAY.search(" ".join(others)) or not _fits_the_scale(phrase, question, asked):
        return None
    count = phrase["count"] and int(find_mentions(phrase["count"])[0].value)
    is_a_share = asked.is_rate and re.search("(?i)%|per ?cent", question)
    return Rounding(
        count or _PLACES.get(phrase["place"], 0),
        bool(phrase["significant"]),
        phrase["way"],
        bool(is_a_share or "percent" in phrase[0]),
    )


def _is_an_instruction(phrase: re.Match[str]) -> bool:
    *earlier, lead = _SENTENCE_BREAK.split(phrase.string[: phrase.start()])
    if _NOT_OF_THE_ANSWER.search(phrase.string) or (
        earlier and not _INSTRUCTION.match(lead + phrase[0])
    ):
        return False
    # "Up to 2 decimal places" is a limit, and "ship to 2 places" is no rounding at all.
    is_set_apart = earlier or lead.endswith((", ", "(", "correct ")) or "round" in lead
    return not (phrase["count"] and phrase["way"] == "up") and bool(
        is_set_apart or not phrase["bare"]
    )


def _fits_the_scale(phrase: re.Match[str], question: str, asked: Asked) -> bool:
    """A place that is named, such as a cent, belongs to a unit that the value may not be in."""
    if not (word := phrase["place"] or phrase["whole"]):
        return True
    unit = (phrase["unit"] or (word if word in _MONEY else "")).removesuffix("s")
    if wanted := UNITS.get(unit_asked_for(question, asked) or ""):
        is_that_unit = not unit or UNITS.get(unit) == wanted
    else:
        is_that_unit = unit in ("", "percent", *_MONEY)
    return is_that_unit and len(_SCALE.findall(question)) <= (word in SCALES)


def _own_places(program: str) -> set[int]:
    """The places to which a program may round for itself."""
    if not re.search(r"(?i)\bround\(", program):
        return set()
    return {int(places) for places in re.findall(r"(?:,|round\() ?(-?\d)\)", program)} or {0}
