"""Whether the question's numbers and the program's numbers are the same numbers."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import combinations

from workings.core.bulk import cached_property
from workings.review.asked import Asked
from workings.review.literals import Literal
from workings.review.mentions import Mention, find_mentions, rounded
from workings.review.relevance import Relevance
from workings.review.units import Constants, conversions, is_known_constant, unit_of

# Formulas and lists of names supply whole numbers up to this, which no question spells out.
SMALL_NUMBER = 4
# Sums of more numbers than this would explain almost any literal.
MAX_FOLDED_MENTIONS = 10
MAX_FOLDED_VALUE = 100
# A long text, or one with a table, gives numbers to pick from, and a brief one only those to use.
MAX_EXPECTED_MENTIONS = 10
BRIEF_WORDS = 40
MAX_FORGOTTEN = 2
_GRID_ROW = re.compile(r"[|\t]|\d {2,}\S|\S {2,}\W?\d")
_LIST_ROW = re.compile(r".{1,30}[:,;] ?\S{1,15}")

# No such quantity is common knowledge, however round its value.
_PARTICULAR = re.compile(
    r"\b(?:price|cost|fee|fare|wage|salary|pay|tax|tip|discount|interest|budget|money|speed|age"
    r"|weight|height|width|length|distance|radius)s?\b"
)


class Givens:
    """The numbers that a text gives. It is read once, however many programs are held against it."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.constants = Constants(text)

    @cached_property
    def forms(self) -> dict[Mention, frozenset[float]]:
        return {mention: _forms(mention, self.text) for mention in find_mentions(self.text)}

    @cached_property
    def at_any_scale(self) -> set[float]:
        """A table gives its scale, or its per cent, in a heading."""
        known = set[float]().union(*self.forms.values())
        return known | {rounded(one * 10.0**power) for one in known for power in (-6, -3, -2, 3, 6)}


class Grounding:
    """Matches the numbers that a question mentions with those that reach a program's answer."""

    def __init__(
        self,
        givens: Givens,
        asked: Asked,
        literals: Sequence[Literal],
        lengths: Collection[int] = (),
    ) -> None:
        """`lengths` are those of the program's lists and sums."""
        self.literals = literals
        self._forms = givens.forms
        question, mentions = givens.text, list(givens.forms)
        self._folds = list(_folds(mentions))
        written = {literal.value for literal in literals}
        spare = written.difference(*(mention.forms for mention in mentions))
        folded = {mention for value, pair in self._folds if value in spare for mention in pair}
        self.used = [
            mention
            for mention, forms in self._forms.items()
            if mention.forms & written or forms & spare or mention in folded
        ]
        used = set(self.used)
        self.unused = [
            mention
            for mention in mentions
            if mention not in used
            and not (mention.value in lengths and mention.value > 2 and mention.kind != "share")
        ]
        missed: list[Mention] = []
        if len(mentions) <= MAX_EXPECTED_MENTIONS and not quotes_a_table(question):
            bears_on_answer = Relevance(question, asked, mentions, self.used).bears_on_answer
            missed = list({one.value: one for one in self.unused if bears_on_answer(one)}.values())
        self.missed = missed
        """The numbers that seem to bear on what was asked, and were left out."""
        self.is_brief = len(question.split()) <= BRIEF_WORDS
        self.forgotten = [
            one
            for one in missed
            if len(missed) <= MAX_FORGOTTEN and (self.is_brief or one.kind == "share")
        ]
        """Those of them that are likely to be mistakes."""
        self.beside_the_point = {
            form for one in self.unused if one not in missed for form in one.forms
        } - written

    def ungrounded(self, sources: Givens, *, strict: bool) -> list[Literal]:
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
        return [one for value, one in doubtful.items() if value not in sources.at_any_scale]


def quotes_a_table(text: str) -> bool:
    lines = text.strip().splitlines()
    grid, listed = (
        sum(map(bool, map(fits, lines))) for fits in (_GRID_ROW.search, _LIST_ROW.fullmatch)
    )
    return grid >= 2 or listed >= 3


def _goes_without_saying(literal: Literal, sources: Givens, strict: bool) -> bool:
    name = (literal.name or "").replace("_", " ")
    if strict and _PARTICULAR.search(name):
        return literal.value in (0, 1)
    is_small = literal.value <= SMALL_NUMBER and literal.value.is_integer()
    return is_small or is_known_constant(literal.value, sources.constants, Constants(name))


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
