"""The answer that a reply in prose states."""

import re
from contextlib import suppress
from datetime import date
from decimal import Decimal
from fractions import Fraction

from workings.core.numerals import SCALES, simplest
from workings.core.values import Value
from workings.strategies.lifting.notation import NUMERAL, without_markup

MAX_BARE_WORDS = 4
_ANNOUNCEMENT = re.compile(
    r"(?<!this )(?<!that )(?<!my )(?<!find the )(?<!get the )"
    r"\banswer(?: to [\w ]{1,30}?)?(?: is\b:?| would be\b| ?[:=])|^####(?= *-?\d)",
    re.I | re.M,
)
_SENTENCE_END = re.compile(r"(?<!\b[A-Z][rs])(?<![ap]\.m)[.!](?:\s|$)|\n")
_HEDGE = re.compile(r"^(?:(?:about|approximately|roughly|exactly|therefore|that|option),? )+", re.I)
_NUMBER = re.compile(
    r"(?P<minus>(?<![\w)])-)?(?:(?:(?P<whole>\d{1,9}) )?(?P<top>\d{1,99})/(?P<bottom>[1-9]\d{0,99})"
    rf"|(?P<digits>(?:{NUMERAL})(?:e[-+]?\d\d?\b)?)(?: (?P<scale>{'|'.join(SCALES)}))?)"
)
_QUALIFIES = re.compile(r"\b(?:for|in|after|per|over|the|all) $", re.I)
_LETTER = re.compile(r"\(([A-Za-z])\)(?:\s.*)?|([A-Z])(?:[):].*| \(.*)?")
_NOT_A_QUANTITY = re.compile(r"\d:\d|[√^π]|\d(?:st|nd|rd|th)\b|\d[xyn]\b|\b[xyn] ?[-+*/]")


def stated_answer(prose: str) -> Value | None:
    """What follows the last "The answer is": a number, an ISO date, an option's letter or words.

    A reply without that phrase gives what it boxed, or else the last number in its last sentence.
    """
    text = without_markup(prose.replace("\\boxed", " answer: \\boxed")).strip()
    for announcement in reversed(list(_ANNOUNCEMENT.finditer(text))):
        if phrase := _SENTENCE_END.split(text[announcement.end() :].strip(), maxsplit=1)[0]:
            return _read(phrase)
    if len(text.split()) <= MAX_BARE_WORDS:
        return _read(text.removesuffix(".")) if text else None
    sentences = [sentence for sentence in _SENTENCE_END.split(text) if sentence.strip()]
    numbers = list(_NUMBER.finditer(sentences[-1])) if sentences else []
    # In "they cost 42 for 6 pens", the last number only qualifies the answer.
    free = [n for n in numbers if not _QUALIFIES.search(n.string[: n.start()])]
    return _number((free or numbers)[-1]) if numbers else None


def _read(phrase: str) -> Value | None:
    phrase = _HEDGE.sub("", phrase.rpartition("=")[2].strip(" \"'“”"))
    if letter := _LETTER.fullmatch(phrase):
        return (letter[1] or letter[2]).upper()
    if re.fullmatch(r"\d{4}-\d\d-\d\d", phrase):
        with suppress(ValueError):
            return date.fromisoformat(phrase)
    # What follows a comma or a bracket explains the answer.
    head = re.split(r", (?=[a-z])| \(| because | since | for | after | in | per ", phrase)[0]
    numbers = list(_NUMBER.finditer(head))
    if len(numbers) > 1:
        numbers = [n for n in numbers if not _QUALIFIES.search(head[: n.start()])]
    if len(numbers) == 1 and not _NOT_A_QUANTITY.search(head):
        is_name = re.fullmatch(r"[A-Z]\w* ?", head[: numbers[0].start()])
        return phrase if is_name else _number(numbers[0])
    return phrase or None


def _number(match: re.Match[str]) -> Value:
    if match["top"]:
        size = int(match["whole"] or 0) + Fraction(int(match["top"]), int(match["bottom"]))
    else:
        size = Fraction(Decimal(match["digits"].replace(",", ""))) * SCALES.get(match["scale"], 1)
    return simplest(-size if match["minus"] else size)
