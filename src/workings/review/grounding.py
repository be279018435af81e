"""Whether the question's numbers and the program's numbers are the same numbers."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from workings.core.run import Finding
from workings.review.literals import Literal
from workings.review.mentions import Mention, find_mentions, rounded
from workings.review.relevance import bears_on_answer
from workings.review.units import is_known_constant

# Formulas and lists of names supply numbers up to this, which no question spells out.
SMALL_NUMBER = 4
# Sums of more numbers than this would explain almost any literal.
MAX_FOLDED_MENTIONS = 10


def unused_numbers(
    question: str, mentions: Sequence[Mention], literals: Sequence[Literal]
) -> Iterator[Finding]:
    written = {literal.value for literal in literals}
    used = [mention for mention in mentions if mention.forms & written]
    spare = written.difference(*(mention.forms for mention in mentions))
    folded = {mention for value, pair in _folds(mentions) if value in spare for mention in pair}
    unused = {
        mention.value: mention
        for mention in mentions
        if mention not in used
        and mention not in folded
        and bears_on_answer(mention, used, question)
    }
    for mention in unused.values():
        message = f"The question's “{mention.text.strip()}” does not reach the answer."
        yield Finding(code="unused-number", message=message)


def ungrounded_numbers(
    sources: str, mentions: Sequence[Mention], literals: Sequence[Literal]
) -> Iterator[Finding]:
    """`sources` is the question with its documents, and `mentions` are the question's own."""
    known = {form for mention in mentions for form in mention.forms}
    known |= {value for value, _ in _folds(mentions)}
    doubtful = {
        literal.value: literal
        for literal in reversed(literals)
        if literal.is_quantity
        and literal.value not in known
        and not (literal.value <= SMALL_NUMBER and literal.value.is_integer())
        and not is_known_constant(literal.value, f"{sources} {literal.name or ''}")
    }
    if doubtful:
        known = {form for mention in find_mentions(sources) for form in mention.forms}
    for value, literal in doubtful.items():
        if value not in known:
            message = f"{value:.12g} is neither in the question nor a well-known constant."
            yield Finding(code="ungrounded-number", message=message, line=literal.line)


def _folds(mentions: Sequence[Mention]) -> Iterator[tuple[float, tuple[Mention, ...]]]:
    """Sums and differences that are safe to do in one's head, such as the years between dates."""
    if len(mentions) <= MAX_FOLDED_MENTIONS:
        for pair in combinations([one for one in mentions if one.kind != "share"], 2):
            for value in (pair[0].value + pair[1].value, pair[0].value - pair[1].value):
                if SMALL_NUMBER < abs(value) < 100:
                    yield rounded(value), pair
