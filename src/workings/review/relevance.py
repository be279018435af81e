"""Whether a number that a program left out bears on what was asked.

Questions hold numbers that are rightly unused. Such a number names something, or counts things
that are then listed, or belongs to another subject than the one asked about.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from workings.core.bulk import cached_property
from workings.core.numerals import CURRENCY_SIGNS
from workings.review.asked import Asked
from workings.review.mentions import Mention
from workings.review.units import UNITS
from workings.review.words import stems

# A question lists no more things than this one by one.
LONGEST_LIST = 6
_NAME_BEFORE = re.compile(
    r"(?:\b(?:route|room|flight|number|no\.|grade|chapter|page|level|floor|model|platform|gate"
    r"|size|question|problem|step|version|option|id|aged|invoice|order|account|form)\s|#|[a-z]-?)$",
    re.IGNORECASE,
)
_NAME_AFTER = re.compile(
    r"[- ]years?[- ]old [a-z]{3}|-[a-z]+ed\b|\(\w\)| (?:decimal|significant|d\.?p\b|o['’]clock)"
    r"|(?: [A-Z][a-z]+){1,3} (?:Street|Road|Avenue|Lane|Drive|Way|Boulevard|St|Rd|Ave)\b"
)
_LEVEL_AFTER = re.compile(r" (?:confidence|significance|VaR|level)\b")
_AGE_AFTER = re.compile(r"[- ]years?[- ]old\b")
_ABOUT_TIME = re.compile(r"\b(?:old\w*|young\w*|ages?|years?|born|birth\w*)\b")
_LIST_MARKER = re.compile(r"(?m)^ *\(?\d\d?[.)]\s")
_YEAR = re.compile(r"(?:1[89]|20)\d\d(?![\d,]\d| [a-z]+s\b)")
_KNOWN_GROUP = re.compile(r"\b(?:the|all|these|those|other|both|their|his|her)\s$|['’]s\s$", re.I)
_KINDS = re.compile(r" (?:of (?:them|us)|kinds|types|sorts|different|separate)\b")
_SENTENCE_BREAK = re.compile(r"[.?!;](?:\s|$)|\n")
_ITEM_BREAK = re.compile(r",\s|\s(?:and|but|while|then|whereas)\s", re.IGNORECASE)
_NOUN = re.compile(r"(?:[- ][a-z]+){0,3}?[- ](?:[a-z]{2,}[^\Wsu]s|people|children|men|women)\b")
_PRONOUN = re.compile(r"\b(?:he|she|they|it|him|her|his|their)\b", re.IGNORECASE)
_BALANCE = re.compile(r"\b(?:total|altogether|in all|left|remain\w*|still|final|end|now|change)\b")


@dataclass(frozen=True)
class _Setting:
    """The words around one number."""

    sentence: int
    lead: frozenset[str]
    """The subject and verb that lead up to it."""
    own: frozenset[str]
    """From the number to the end of its phrase."""
    is_money: bool

    @property
    def words(self) -> frozenset[str]:
        return self.lead | self.own


class Relevance:
    def __init__(
        self, question: str, asked: Asked, mentions: Sequence[Mention], used: Sequence[Mention]
    ) -> None:
        self._question = question
        self._asked = asked
        self._facts = [one for one in mentions if one.kind != "label" and one.end <= asked.start]
        self._used = [one for one in used if one in self._facts]

    def bears_on_answer(self, mention: Mention) -> bool:
        if mention.kind == "share":
            # A level of confidence reaches a program as its z-score.
            return not _LEVEL_AFTER.match(self._question, mention.end)
        return not (
            self._is_name(mention)
            or self._is_an_idle_age(mention)
            or self._counts_a_list(mention)
            or self._is_another_subject(mention)
        )

    def _is_name(self, mention: Mention) -> bool:
        text = self._question
        line_start = text.rfind("\n", 0, mention.start) + 1
        return bool(
            mention.kind == "label"
            or mention.value in (0, 1)
            or (_YEAR.match(text, mention.start) and not self.is_money(mention))
            or (mention.start - line_start < 3 and _LIST_MARKER.match(text, line_start))
            or (mention.kind == "digits" and _NAME_BEFORE.search(self._before(mention)))
            or self._before(mention).endswith("nearest ")
            or _NAME_AFTER.match(text, mention.end)
        )

    def _is_an_idle_age(self, mention: Mention) -> bool:
        """An age, in a question that says nothing else about years."""
        if not (age := _AGE_AFTER.match(self._question, mention.end)):
            return False
        return not _ABOUT_TIME.search(self._question[: mention.start] + self._question[age.end() :])

    def _counts_a_list(self, mention: Mention) -> bool:
        """As in "the two trains" and "three kinds of flower"."""
        is_known = mention.start == 0 or _KNOWN_GROUP.search(self._before(mention))
        return mention.value <= LONGEST_LIST and bool(
            _KINDS.match(self._question, mention.end) or (mention.kind == "words" and is_known)
        )

    def _is_another_subject(self, mention: Mention) -> bool:
        if mention not in self._facts:
            return False
        wanted = stems(self._asked.text)
        it = self._settings[mention]
        used = [self._settings[one] for one in self._used]
        # "5 red and 6 green pears", where only the green are asked about.
        if any(
            (rival.sentence, rival.is_money) == (it.sentence, it.is_money)
            and wanted & it.own < wanted & rival.own
            and it.own - rival.own
            for rival in used
        ):
            return True
        # Whatever is of the right kind goes into a total or a remainder.
        is_same_kind = it.own & wanted or (it.is_money and any(one.is_money for one in used))
        if is_same_kind and _BALANCE.search(self._asked.text):
            return False
        return len(used) > 1 and all(wanted & one.words - it.words for one in used)

    @cached_property
    def _settings(self) -> dict[Mention, _Setting]:
        text = self._question[: self._asked.start]
        settings: dict[Mention, _Setting] = {}
        last = _Setting(-1, frozenset(), frozenset(), is_money=False)
        ends = [0, *(one.end for one in self._facts)]
        starts = [*(one.start for one in self._facts[1:]), len(text)]
        for mention, since, until in zip(self._facts, ends, starts, strict=False):
            *sentences, before = _SENTENCE_BREAK.split(text[since : mention.start])
            after, *rest = _SENTENCE_BREAK.split(text[mention.end : until])
            after = after if rest else _ITEM_BREAK.split(after)[0]
            is_new_sentence = bool(sentences) or not settings
            # "and Jason had" starts a new clause, and a bare "and" carries the old one on.
            *items, opening = _ITEM_BREAK.split(before)
            opening = before if is_new_sentence else opening if items else ""
            lead = stems(opening) or last.lead
            if _PRONOUN.search(opening):
                lead |= stems(" ".join(re.findall(r"\b[A-Z]\w+", text[: mention.start])))
            own = stems(after)
            # In "12 pens, and 3 are lost", the 3 are pens.
            is_money = self.is_money(mention)
            if not (is_money or _NOUN.match(after) or after.strip().partition(" ")[0] in UNITS):
                own |= last.own
            sentence = mention.start if is_new_sentence else last.sentence
            last = settings[mention] = _Setting(sentence, lead, own, is_money)
        return settings

    def _before(self, mention: Mention) -> str:
        return self._question[max(mention.start - 12, 0) : mention.start]

    def is_money(self, mention: Mention) -> bool:
        return self._before(mention).rstrip().endswith(tuple(CURRENCY_SIGNS))
