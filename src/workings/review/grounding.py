"""Whether the question's numbers and the program's numbers are the same numbers."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import combinations

from workings.review.asked import Asked
from workings.review.literals import Literal
from workings.review.mentions import Mention, find_mentions, rounded
from workings.review.relevance import Relevance
from workings.review.units import conversions, is_known_constant, unit_of

# Formulas and lists of names supply whole numbers up to this, which no question spells out.
SMALL_NUMBER = 4
# Sums of more numbers than this would explain almost any literal.
MAX_FOLDED_MENTIONS = 10
MAX_FOLDED_VALUE = 100
# A text with more numbers than this is a table or a report, from which a program picks.
MAX_EXPECTED_MENTIONS = 25
# No such quantity is common knowledge, however round its value.
_PARTICULAR = re.compile(
    r"\b(?:price|cost|fee|fare|wage|salary|pay|tax|tip|discount|interest|budget|money|speed|age"
    r"|weight|height|width|length|distance|radius)s?\b"
)


class Grounding:
    """Matches the numbers that a question mentions with those that reach a program's answer."""

    def __init__(
        self,
        question: str,
        asked: Asked,
        literals: Sequence[Literal],
        lengths: Collection[int] = (),
    ) -> None:
        """`lengths` are those of the program's lists and sums."""
        self.literals = literals
        mentions = find_mentions(question)
        self._forms = {mention: _forms(mention, question) for mention in mentions}
        self._folds = list(_folds(mentions))
        written = {literal.value for literal in literals}
        spare = written.difference(*(mention.forms for mention in mentions))
        folded = {mention for value, pair in self._folds if value in spare for mention in pair}
        self.used = [
            mention
            for mention, forms in self._forms.items()
            if mention.forms & written or forms & spare or mention in folded
        ]
        relevance = Relevance(question, asked, mentions, self.used)
        unused = [
            mention
            for mention in mentions
            if mention not in self.used
            and not (mention.value in lengths and mention.value > 2 and mention.kind != "share")
        ]
        self.missed = []
        if len(mentions) <= MAX_EXPECTED_MENTIONS:
            self.missed = list(filter(relevance.bears_on_answer, unused))
        self.beside_the_point = {
            form for one in unused if one not in self.missed for form in one.forms
        } - written

    def ungrounded(self, sources: str, *, strict: bool) -> list[Literal]:
        """`sources` is the whole question with its documents.

        `strict` is for plain arithmetic, where a named number is a fact and not a setting.
        """
        known = {value for value, _ in self._folds}.union(*self._forms.values())
        doubtful = {
            literal.value: literal
            for literal in reversed(self.literals)
            if literal.is_quantity
            and literal.value not in known
            and not _goes_without_saying(literal, sources, strict)
        }
        if doubtful:
            known = {form for one in find_mentions(sources) for form in _forms(one, sources)}
        return [literal for value, literal in doubtful.items() if value not in known]


def _goes_without_saying(literal: Literal, sources: str, strict: bool) -> bool:
    name = (literal.name or "").replace("_", " ")
    if strict and _PARTICULAR.search(name):
        return literal.value in (0, 1)
    is_small = literal.value <= SMALL_NUMBER and literal.value.is_integer()
    return is_small or is_known_constant(literal.value, f"{name} {sources}")


def _forms(mention: Mention, text: str) -> frozenset[float]:
    """With the same quantity in other units: 25 cents is 0.25."""
    unit = unit_of(text, mention)
    factors = conversions(unit) if unit else ()
    forms = {rounded(float(mention.value) * factor) for factor in factors}
    # A thing and three times as much come to four parts.
    if mention.text.lower() == "twice" or text.startswith(" times as", mention.end):
        forms.add(rounded(mention.value + 1))
    return mention.forms | forms


def _folds(mentions: Sequence[Mention]) -> Iterator[tuple[float, tuple[Mention, ...]]]:
    """Sums and differences that are safe to do in one's head, such as the years between dates."""
    if len(mentions) <= MAX_FOLDED_MENTIONS:
        for pair in combinations([one for one in mentions if one.kind != "share"], 2):
            for value in (pair[0].value + pair[1].value, pair[0].value - pair[1].value):
                if 1 < abs(value) < MAX_FOLDED_VALUE:
                    yield rounded(value), pair
