"""Matches a question's numbers with its program's, to find those left out or made up."""

import ast
import math
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from workings.core.bulk import cached_property
from workings.core.numerals import CURRENCY_SIGNS
from workings.languages.formula.outline import Formula
from workings.languages.python.flow import Flow, called_name
from workings.languages.sql.outline import Query
from workings.review.asked import AskedFor
from workings.review.mentions import Mention, find_mentions, rounded, stems
from workings.review.units import UNITS, Constants, conversions, is_known_constant, unit_of

_NUMBER_TYPES = {"Decimal", "Fraction", "Rational"}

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


@dataclass(frozen=True)
class ProgramNumber:
    """A number that is written in a program."""

    value: float
    """Without its sign."""
    line: int
    is_quantity: bool = False
    """It is computed with, as against an index, a bound, an exponent or part of a string."""
    name: str | None = None
    """The variable that is set to just this number."""


class GivenNumbers:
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
        givens: GivenNumbers,
        asked: AskedFor,
        literals: Sequence[ProgramNumber],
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
        # The numbers that seem to bear on what was asked, and were left out.
        missed: list[Mention] = []
        if len(mentions) <= MAX_EXPECTED_MENTIONS and not quotes_a_table(question):
            bears_on_answer = _Relevance(question, asked, mentions, self.used).bears_on_answer
            missed = list({one.value: one for one in self.unused if bears_on_answer(one)}.values())
        self.is_brief = len(question.split()) <= BRIEF_WORDS
        self.forgotten = [
            one
            for one in missed
            if len(missed) <= MAX_FORGOTTEN and (self.is_brief or one.kind == "share")
        ]
        """The numbers whose leaving out is likely to be a mistake."""
        self.beside_the_point = {
            form for one in self.unused if one not in missed for form in one.forms
        } - written

    def ungrounded(self, sources: GivenNumbers, *, strict: bool) -> list[ProgramNumber]:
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


def python_literals(flow: Flow) -> list[ProgramNumber]:
    """The numbers that reach the answer."""
    return [
        literal
        for node in flow.live_nodes
        if isinstance(node, ast.Constant)
        for literal in _literals(node, flow)
    ]


def query_literals(query: Query | Formula) -> list[ProgramNumber]:
    return [one for constant in query.constants for one in _in_text(constant.text, constant.line)]


def _literals(node: ast.Constant, flow: Flow) -> Iterator[ProgramNumber]:
    value, user = node.value, flow.parents[node]
    is_wrapped = isinstance(user, ast.Call) and called_name(user) in _NUMBER_TYPES
    if isinstance(value, str) and is_wrapped and re.fullmatch(r"-?\d*\.?\d+", value):
        value = float(value)
    if isinstance(value, str) and not isinstance(user, ast.Expr):
        yield from _in_text(value, node.lineno)
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < 1e300:
        return
    operand: ast.AST = node
    if is_wrapped or isinstance(user, ast.UnaryOp):
        operand, user = user, flow.parents[user]
    match user:
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            yield ProgramNumber(rounded(value), node.lineno, True, name)
        case ast.Call() if called_name(user) in ("range", "arange"):
            # A range stops short of its bound, so 251 stands for 250.
            yield from (ProgramNumber(rounded(bound), node.lineno) for bound in (value, value - 1))
        case ast.BinOp(_, ast.Pow() | ast.Mod(), right) if right is operand:
            yield ProgramNumber(rounded(value), node.lineno)
        case _:
            yield ProgramNumber(
                rounded(value), node.lineno, isinstance(user, ast.BinOp | ast.AugAssign)
            )


def _in_text(text: str, line: int) -> Iterator[ProgramNumber]:
    # Commas may separate thousands or items, so both readings count.
    values = {float(digits) for digits in re.findall(r"\d+(?:\.\d+)?", text)}
    values |= {float(mention.value) for mention in find_mentions(text)}
    return (ProgramNumber(rounded(value), line) for value in values if math.isfinite(value))


@dataclass(frozen=True)
class _Surroundings:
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


class _Relevance:
    """Guesses from the wording whether a number that a program left out was needed."""

    def __init__(
        self, question: str, asked: AskedFor, mentions: Sequence[Mention], used: Sequence[Mention]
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
            or (_YEAR.match(text, mention.start) and not self._is_money(mention))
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
        it = self._surroundings[mention]
        used = [self._surroundings[one] for one in self._used]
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
    def _surroundings(self) -> dict[Mention, _Surroundings]:
        text = self._question[: self._asked.start]
        found: dict[Mention, _Surroundings] = {}
        last = _Surroundings(-1, frozenset(), frozenset(), is_money=False)
        ends = [0, *(one.end for one in self._facts)]
        starts = [*(one.start for one in self._facts[1:]), len(text)]
        for mention, since, until in zip(self._facts, ends, starts, strict=False):
            *sentences, before = _SENTENCE_BREAK.split(text[since : mention.start])
            after, *rest = _SENTENCE_BREAK.split(text[mention.end : until])
            after = after if rest else _ITEM_BREAK.split(after)[0]
            is_new_sentence = bool(sentences) or not found
            # "and Jason had" starts a new clause, and a bare "and" carries the old one on.
            *items, opening = _ITEM_BREAK.split(before)
            opening = before if is_new_sentence else opening if items else ""
            lead = stems(opening) or last.lead
            if _PRONOUN.search(opening):
                lead |= stems(" ".join(re.findall(r"\b[A-Z]\w+", text[: mention.start])))
            own = stems(after)
            # In "12 pens, and 3 are lost", the 3 are pens.
            is_money = self._is_money(mention)
            if not (is_money or _NOUN.match(after) or after.strip().partition(" ")[0] in UNITS):
                own |= last.own
            sentence = mention.start if is_new_sentence else last.sentence
            last = found[mention] = _Surroundings(sentence, lead, own, is_money)
        return found

    def _before(self, mention: Mention) -> str:
        return self._question[max(mention.start - 12, 0) : mention.start]

    def _is_money(self, mention: Mention) -> bool:
        return self._before(mention).rstrip().endswith(tuple(CURRENCY_SIGNS))


def quotes_a_table(text: str) -> bool:
    lines = text.strip().splitlines()
    grid, listed = (
        sum(map(bool, map(fits, lines))) for fits in (_GRID_ROW.search, _LIST_ROW.fullmatch)
    )
    return grid >= 2 or listed >= 3


def _goes_without_saying(literal: ProgramNumber, sources: GivenNumbers, strict: bool) -> bool:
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
