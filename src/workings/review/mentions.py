"""The numbers in a text, however they are written: `1,200`, `5%`, `two and a half`, `twice`."""

import re
import unicodedata
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from workings.core.numerals import SCALES

_SCALES = {"dozen": 12, "hundred": 100} | SCALES
_SUFFIXES = {"k": 10**3, "K": 10**3, "M": 10**6, "bn": 10**9}
_MULTIPLES = {"twice": 2, "doubl": 2, "thrice": 3, "tripl": 3, "quadrupl": 4}
_SCALE = "|".join(_SCALES)
_GROUPED = r"\d{1,3}(?:(?:,\d{2,3}){0,12},\d{3}|(?:\ \d00){1,4})(?!\d)"
_DECIMAL_COMMA = r"(?<![\d,.])(?:\d{1,3}(?:\.\d{3}){1,6}|\d{1,30}),\d\d?(?![.,]?\d)"
_DIGITS = rf"(?:{_GROUPED}|\d{{1,60}})(?:\.\d{{1,60}})?|(?<![a-z.])\.\d{{1,60}}"
_AND_A_HALF = re.compile(r"[- ]and[- ]a[- ]half\b")
_PERCENT = re.compile(r" ?(?:%|per ?cent\b)")

_BASIS_POINTS = re.compile(r"[- ]?(?:basis[- ]points?|bps?)\b")

Kind = Literal["digits", "words", "share", "label"]

_FILLER = re.compile(
    "an|the|of|in|on|at|to|for|from|by|with|and|or|but|if|as|so|not|out|up|into|about|than|then"
    "|is|are|was|were|be|been|being|has|have|had|having|do|does|did|will|would|can|could|should"
    "|it|its|he|she|they|them|his|her|him|their|we|you|your|my|our|us|this|that|these|those|there"
    "|how|many|much|what|which|who|more|each|every|some|all|also|num|number|total|amount"
)
_IRREGULAR = dict(
    re.findall(
        r"(\w+):(\w+)",
        "ate:eat eaten:eat bought:buy sold:sell made:make gave:give given:give found:find got:get "
        "spent:spend paid:pay lost:lose won:win took:take threw:throw ran:run grew:grow left:leave "
        "drove:drive wrote:write children:child people:person men:man women:woman",
    )
)
_ENDING = re.compile(r"(?<=...)(?:ing|ie[sd]?|e[sd]?|(?<!s)s|y)$")


def _counted(words: str, start: int, step: int = 1) -> dict[str, int]:
    return {word: start + step * place for place, word in enumerate(words.split())}


_SMALL = (
    _counted("zero one two three four five six seven eight nine ten eleven twelve", 0)
    | _counted("thirteen fourteen fifteen sixteen seventeen eighteen nineteen", 13)
    | _counted("twenty thirty forty fifty sixty seventy eighty ninety", 20, 10)
)
# A pattern that ignores case takes the Turkish forms for an i, but `lower` does not.
_PLAIN_I = str.maketrans("İı", "ii")
_ORDINALS = _counted("first second third fourth fifth sixth seventh eighth ninth tenth", 1)
_PARTS = {"half": 2, "halve": 2, "quarter": 4, "twelfth": 12, "hundredth": 100} | {
    word: place for word, place in _ORDINALS.items() if place > 2
}

_ONE_WORD = "|".join(sorted(_SMALL, key=len, reverse=True))
_PART = rf"(?:{'|'.join(_PARTS)})[sd]?"
_UNDER_100 = rf"(?:[a-z]{{3,5}}ty[- ](?=(?:{_ONE_WORD})\b))?(?:{_ONE_WORD})\b"
_NUMBER = re.compile(
    rf"""
    (?P<label>\d{{4}}-\d\d-\d\d | \d\d?/\d\d?/\d{{2,4}} | \d\d?:\d\d(?::\d\d)?(?!\d)
        | \d{{1,9}}(?:st|nd|rd|th)\b | \d\d?\ ?[ap]\.?m\b)
    | (?:(?P<whole>\d{{1,9}})[ -])?(?P<top>\d{{1,30}})/(?P<bottom>[1-9]\d{{0,30}})(?!\d|[.,]\d)
        (?:(?:rd|th)s?\b)?
    | (?P<units>\d{{1,9}})?\ ?(?P<vulgar>[¼-¾⅐-⅞])
    | (?P<parts>[1-9])\ (?P<named>(?:third|quarter|fourth|fifth|eighth|tenth)s?)(?=\ of\b)
    | (?P<comma>{_DECIMAL_COMMA})
    | (?P<digits>(?:{_DIGITS})(?:e[-+]?\d{{1,2}}\b)?)(?-i:(?P<suffix>k|K|M|bn)\b)?
        (?:\ (?P<scale>{_SCALE})\b)?
    | \b(?P<count>an?|{_ONE_WORD})[- ](?P<part>{_PART})\b
    | \b(?P<words>(?:{_UNDER_100}|(?:{_SCALE})\b)
        (?:[- ](?:{_SCALE})\b(?:\ (?:and\ )?{_UNDER_100})?){{0,6}})
    | \b(?P<half>half|halve[sd]?)\b
    | \b(?P<multiple>{"|".join(_MULTIPLES)})(?:e[sd]?|ing)?\b
    | \b(?P<ordinal>{"|".join(_ORDINALS)})\b
    """,
    re.VERBOSE | re.IGNORECASE,
)


@dataclass(frozen=True, eq=False)
class Mention:
    """One number in a text."""

    value: Fraction
    """Without its sign. For a percentage, the number before the sign."""
    kind: Kind
    """A label, such as a date or an ordinal, names something and measures nothing."""
    text: str
    start: int
    end: int
    forms: frozenset[float]
    """The literals with which a program might write it: 5% is 5, 0.05, 0.95 or 1.05."""

    @property
    def is_percent(self) -> bool:
        return self.text.endswith(("%", "cent"))


def rounded(number: Fraction | float) -> float:
    """A number as a key, under which 1 - 0.07 and 0.93 meet."""
    return float(f"{abs(float(number)):.12g}")


def find_mentions(text: str) -> list[Mention]:
    mentions: list[Mention] = []
    for match in _NUMBER.finditer(text):
        if mentions and match.start() < mentions[-1].end:
            continue
        value, kind, parts = _read(match)
        end = match.end()
        if half := _AND_A_HALF.match(text, end):
            value, parts, end = value + Fraction(1, 2), [value], half.end()
        if percent := _PERCENT.match(text, end):
            kind, end = "share", percent.end()
            parts += [100 - value, 100 + value, *_as_share(value / 100)]
        elif _BASIS_POINTS.match(text, end):
            parts += [value / 100, *_as_share(value / 10_000)]
        elif kind == "share":
            parts += [*_as_share(value), value * 100]
        forms = frozenset(map(rounded, [value, *parts]))
        mentions.append(Mention(value, kind, text[match.start() : end], match.start(), end, forms))
    return mentions


def _as_share(share: Fraction) -> list[Fraction]:
    forms = [share, 1 - share, 1 + share]
    return [*forms, 1 / share] if share.numerator == 1 else forms


def _read(match: re.Match[str]) -> tuple[Fraction, Kind, list[Fraction]]:
    """A match's value, its kind, and the pieces that it is written with."""
    found = {
        name: text.translate(_PLAIN_I).lower() for name, text in match.groupdict().items() if text
    }
    if "comma" in found:
        # It may also be a list of two numbers.
        whole, part = found["comma"].replace(".", "").split(",")
        return Fraction(f"{whole}.{part}"), "digits", [Fraction(whole), Fraction(part)]
    if "digits" in found:
        number = Fraction(re.sub("[, ]", "", found["digits"]))
        scale = _SCALES.get(found.get("scale", "")) or _SUFFIXES.get(match["suffix"], 1)
        return number * scale, "digits", [number]
    if "words" in found:
        words = re.findall("[a-z]+", found["words"])
        lead = [_spelled(words[:-1])] if words[-1] in _SCALES and words[:-1] else []
        return _spelled(words), "words", lead
    if "label" in found:
        fields = [Fraction(field) for field in re.findall(r"\d+", found["label"])]
        return fields[0], "label", [*fields, fields[0] + 12]
    if "ordinal" in found:
        return Fraction(_ORDINALS[found["ordinal"]]), "label", []
    if "multiple" in found:
        return Fraction(_MULTIPLES[found["multiple"]]), "words", []
    units, top, bottom = _fraction_terms(found)
    terms = [Fraction(term) for term in (units, top, bottom) if term > 1]
    return units + Fraction(top, bottom), "share", terms


def _fraction_terms(found: dict[str, str]) -> tuple[int, int, int]:
    if "top" in found:
        return int(found.get("whole", 0)), int(found["top"]), int(found["bottom"])
    if "vulgar" in found:
        share = Fraction(unicodedata.numeric(found["vulgar"])).limit_denominator(10)
        return int(found.get("units", 0)), share.numerator, share.denominator
    if "named" in found:
        return 0, int(found["parts"]), _PARTS[found["named"].removesuffix("s")]
    if "part" in found:
        return (
            0,
            _SMALL.get(found["count"], 1),
            _PARTS.get(found["part"]) or _PARTS[found["part"][:-1]],
        )
    return 0, 1, 2


def _spelled(words: list[str]) -> Fraction:
    total = group = 0
    for word in words:
        if word not in _SCALES:
            group += _SMALL.get(word, 0)
        elif _SCALES[word] < 1000:
            group = (group or 1) * _SCALES[word]
        else:
            total, group = total + (group or 1) * _SCALES[word], 0
    return Fraction(total + group)


def stems(text: str) -> frozenset[str]:
    """The words that carry meaning, without their endings: "bought apples" is buy and appl."""
    words = (
        word for word in re.findall(r"[^\W\d_]{2,}", text.lower()) if not _FILLER.fullmatch(word)
    )
    return frozenset(_ENDING.sub("", _IRREGULAR.get(word, word)) for word in words)
