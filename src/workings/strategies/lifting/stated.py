"""The answer that a reply in prose states."""

import math
import re
from contextlib import suppress
from datetime import date
from decimal import Decimal
from fractions import Fraction

from workings.core.locales import SHORT_MONTHS
from workings.core.numerals import SCALES, simplest
from workings.core.values import Value
from workings.strategies.lifting.notation import NUMERAL, without_markup

MAX_BARE_WORDS = 4
MAX_WORDS_IN_A_PART = 8
# A longer reply that neither announces an answer nor concludes has only broken off.
MAX_UNCONCLUDED = 400

_ANNOUNCEMENT = re.compile(
    r"(?<!this )(?<!that )(?<!my )(?<!find the )(?<!get the )"
    r"\banswers?(?: to [\w ]{1,30}?|,? (?:rounded|in) [\w ]{1,30}?,?)?"
    r"(?: (?:is|are)\b:?| would be\b| ?[:=])|^####(?= *-?\d)",
    re.I | re.M,
)
_SENTENCE_END = re.compile(r"(?<!\b[A-Z][rs])(?<![ap]\.m)(?<!\bapprox)[.!](?:\s|$)|\n")
_BULLETS = re.compile(r"(?:\s*^[ \t]*(?:[-*•]|\d[.)]) +.+$){2,}", re.M)
_HEDGE = re.compile(
    r"^(?:(?:about|approx(?:imately|\.)|around|roughly|exactly|therefore|that|option),? |~ ?)+",
    re.I,
)
_CONCLUDES = re.compile(r"(?i)\W*(?:so|therefore|thus|hence|in (?:total|all|conclusion))\b")
_NUMBER = re.compile(
    r"(?P<minus>(?<![\w)])-)?(?:(?:(?P<whole>\d{1,9}) )?(?P<top>\d{1,99})/(?P<bottom>[1-9]\d{0,99})"
    rf"|(?P<digits>(?:{NUMERAL})(?:e[-+]?\d\d?\b)?)(?: (?P<scale>{'|'.join(SCALES)})s?\b)?)"
)
_QUALIFIES = re.compile(r"\b(?:for|in|after|per|over|the|all|on|year|to) $", re.I)
_IS_STATED = re.compile(r"(?:\b(?:is|are|was|be|of)(?: about| approximately)?|[:=]) *$")
_EXPLAINS = re.compile(r", (?=[a-z])| \(| (?:because|since|for|after|in|per|when|which) ")
_LETTER = re.compile(r"\(([A-Za-z])\)(?:\s.*)?|([A-Z])(?:[):].*| \(.*)?")
_NOT_A_QUANTITY = re.compile(r"\d:\d|[√^π]|\d(?:st|nd|rd|th)\b|\d[xyn]\b|\b[xyn] ?[-+*/]")
_ONE_VALUE_IN_PARTS = re.compile(
    r"\b(?:between|from|remainder|and (?:s?he|they|we|it))\b"
    r"|and \d+ (?:minute|second|cent|pence|inch|ounce|month|day)"
    rf"|\b(?:{'|'.join(SHORT_MONTHS)})[a-z]*\.?,? \d"
)


def stated_answer(prose: str, question: str = "") -> Value | None:
    """What follows the last "The answer is": numbers, an ISO date, an option's letter or words.

    A reply without that phrase gives what it boxed, or else the figure in its last sentence.
    """
    boxed = re.sub(r"\\boxed(.*?(?:\. |$))", _announced, prose, flags=re.M)
    text = without_markup(boxed, question).strip()
    for announcement in reversed(list(_ANNOUNCEMENT.finditer(text))):
        rest = text[announcement.end() :]
        if bullets := _BULLETS.match(rest):
            rest = "; ".join(line.split(maxsplit=1)[1] for line in _lines(bullets[0]))
        if phrase := _SENTENCE_END.split(rest.strip(), maxsplit=1)[0]:
            return _several(phrase) or _read(phrase)
    if len(text.split()) <= MAX_BARE_WORDS:
        phrase = text.removesuffix(".")
        return _several(phrase) or _read(phrase)
    return _conclusion(text)


def _announced(boxes: re.Match[str]) -> str:
    """Boxes that share a sentence are one answer."""
    return f" answer: {boxes[0]}"


def _lines(text: str) -> list[str]:
    return [line.strip(" .") for line in text.splitlines() if line.strip()]


def _conclusion(text: str) -> Value | None:
    last = next((part for part in reversed(_SENTENCE_END.split(text)) if part.strip()), "")
    is_sentence = "=" not in last and not re.search(r"[*/+] *[\d.]+$", last)
    is_whole = text.endswith((".", "!")) and (is_sentence or _CONCLUDES.match(last))
    if last.count("(") > last.count(")") or not (is_whole or len(text) <= MAX_UNCONCLUDED):
        return None
    numbers = list(_NUMBER.finditer(last.rpartition("=")[2]))
    said = [n for n in numbers if _follows(n, _IS_STATED)]
    if len(said) > 1 and (values := _several(last)):
        return values
    # In "they cost 42 for 6 pens", the last number only qualifies the answer.
    free = [n for n in numbers if not _follows(n, _QUALIFIES)]
    return _number((said or free or numbers)[-1]) if numbers else None


def _several(phrase: str) -> list[Value] | None:
    """The values of `100 and 19`, or of `net: 100; tax: 19`."""
    phrase = re.sub(r" \([^()]*\)", "", phrase).strip("[] ")
    parts = re.split(r"[,;]? and |; |, (?=\S*\d|[\w ]+[:=])", phrase)
    if len(parts) < 2 or _ONE_VALUE_IN_PARTS.search(phrase) or _NOT_A_QUANTITY.search(phrase):
        return None
    values = []
    for part in parts:
        numbers = list(_NUMBER.finditer(re.split("[=:]", part)[-1]))
        if len(numbers) != 1 or len(part.split()) > MAX_WORDS_IN_A_PART:
            return None
        values.append(_number(numbers[0]))
    return values


def _read(phrase: str) -> Value | None:
    # An equation in an explanation is not the answer's.
    claim, *explanation = re.split(r"(?<=[\w%]) \((?=[a-z])|, (?=[a-z])", phrase, maxsplit=1)
    phrase = phrase if "=" in claim or not explanation or "=" not in phrase else claim
    phrase = _HEDGE.sub("", phrase.rpartition("=")[2].strip(" \"'“”"))
    if letter := _LETTER.fullmatch(phrase):
        return (letter[1] or letter[2]).upper()
    if re.fullmatch(r"\d{4}-\d\d-\d\d", phrase):
        with suppress(ValueError):
            return date.fromisoformat(phrase)
    # What follows a comma or a bracket explains the answer.
    head = _EXPLAINS.split(phrase)[0]
    numbers = list(_NUMBER.finditer(head))
    if len(numbers) > 1:
        numbers = [n for n in numbers if not _follows(n, _QUALIFIES)]
        numbers = numbers[:1] if _is_about_the_first(head, numbers) else numbers
    if len(numbers) == 1 and not _NOT_A_QUANTITY.search(head):
        is_name = re.fullmatch(r"[A-Z]\w* ?", head[: numbers[0].start()])
        return phrase if is_name else _number(numbers[0])
    return phrase or None


def _is_about_the_first(head: str, numbers: list[re.Match[str]]) -> bool:
    """`0.0533 or 5.33%` says one thing twice, and a long remark's figures are no answer."""
    if len(numbers) < 2:
        return False
    first, second, *_ = numbers
    between = head[first.end() : second.start()].split()
    if "or" in between:
        one, other = float(_number(first)), float(_number(second))
        return any(math.isclose(one * scale, other, rel_tol=0.01) for scale in (0.01, 1, 100))
    return first.start() == 0 and len(between) > MAX_BARE_WORDS


def _follows(number: re.Match[str], words: re.Pattern[str]) -> bool:
    return bool(words.search(number.string, max(number.start() - 30, 0), number.start()))


def _number(match: re.Match[str]) -> Value:
    if match["top"]:
        size = int(match["whole"] or 0) + Fraction(int(match["top"]), int(match["bottom"]))
    else:
        size = Fraction(Decimal(match["digits"].replace(",", ""))) * SCALES.get(match["scale"], 1)
    return simplest(-size if match["minus"] else size)
