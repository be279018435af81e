"""An answer in words, in which every figure is one that the run has."""

import re
from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice

from workings.core.numerals import CURRENCY_SIGNS, grouped_text
from workings.core.quoting import counted
from workings.core.values import Table, Value, is_number, plain_form, text_form
from workings.core.working import Working
from workings.review.equality import cells_in
from workings.review.mentions import Mention, find_mentions
from workings.review.sources import YEAR

MAX_FIGURES = 120
MAX_CELLS = 20_000
MAX_LABEL, MAX_ANSWER = 60, 1_000
_LONGEST_SOURCE = 200_000
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+(?![a-z])|\n+")
_MINUS = re.compile(rf"(?:^|[^\w)\s]|(?<![\d)])\s)[-−][{CURRENCY_SIGNS}]?$")
_PLACE = re.compile(r"\{(f\d{1,4})(:size|:percent)?\}")
_LIST_MARK = re.compile(r"(?m)^\s*(?:\d\d?[.)]|[-*•])\s+")


@dataclass(frozen=True)
class Commentary:
    text: str | None
    notice: str | None
    """Says what was left out of it."""


def to_explain(question: str, working: Working) -> str:
    """The question, and the figures that a commentary on its answer may name."""
    figures = _figures(working).items()
    lines = [
        f"{{{name}}} {label} = {text_form(value)[:MAX_LABEL]}" for name, (label, value) in figures
    ]
    answer = working.answer
    said = f"\nAnswer: {answer.text[:MAX_ANSWER]}" if answer and not is_number(answer.value) else ""
    return "\n".join([f"{question}\n{said}", "Figures:", *lines])


def _figures(working: Working) -> dict[str, tuple[str, Value]]:
    """The answer's figures and then its steps', each with its labels, by its placeholder's name."""
    steps = {step.name: step.value for step in working.steps if is_number(step.value)}
    values = {"the answer": working.answer and working.answer.value} | steps
    found = (one for name, value in values.items() for one in _labelled(value, name))
    return {f"f{at}": one for at, one in enumerate(islice(found, MAX_FIGURES), 1)}


def _labelled(value: Value, label: str) -> Iterator[tuple[str, Value]]:
    match value := plain_form(value):
        case Table(columns, lines):
            for line in lines:
                names = [text_form(cell)[:MAX_LABEL] for cell in line if not is_number(cell)]
                for column, cell in zip(columns, line, strict=False):
                    yield from _labelled(cell, ", ".join([label, *names, str(column)]))
        case dict():
            for key, item in value.items():
                yield from _labelled(item, f"{label}, {text_form(key)[:MAX_LABEL]}")
        case list() | tuple():
            for at, item in enumerate(value, 1):
                yield from _labelled(item, f"{label}, item {at}")
        case _ if is_number(value) and value == value:
            yield label.removeprefix("the answer, "), value


def checked_commentary(text: str, question: str, working: Working) -> Commentary:
    """With its placeholders filled, and without each sentence that has a figure of its own.

    A figure that is written out stands only if it is the run's, perhaps rounded or in per cent.
    """
    figures, known = _figures(working), _known_numbers(question, working)
    sentences = list(filter(None, _SENTENCE_BREAK.split(_LIST_MARK.sub("", text).strip())))

    def holds(sentence: str) -> bool:
        bare = _PLACE.sub(lambda place: "…" if place[1] in figures else "{", sentence)
        return "{" not in bare and all(_is_known(one, bare, known) for one in find_mentions(bare))

    def filled(place: re.Match[str]) -> str:
        value = figures[place[1]][1]
        value = abs(value) if place[2] == ":size" else value * 100 if place[2] else value
        if abs(value) < 1:
            short = text_form(float(f"{float(value):.3g}"))
        elif YEAR.fullmatch(short := text_form(value)) and not place[2]:
            return short  # It may be a year.
        else:
            short = grouped_text(short, is_money=True)
        return re.sub(r"\.?0+$(?<=\.\d\d)", "", short) + "%" if place[2] == ":percent" else short

    kept = [_PLACE.sub(filled, sentence) for sentence in sentences if holds(sentence)]
    gone = len(sentences) - len(kept)
    notice = (
        f"Left {counted(gone, 'sentence')} out of the explanation, for a figure that the run lacks."
    )
    return Commentary(" ".join(kept) or None, notice if gone else None)


def _known_numbers(question: str, working: Working) -> list[Fraction]:
    values = [step.value for step in working.steps]
    if answer := working.answer:
        values += [answer.exact, *islice(cells_in(answer.value), MAX_CELLS)]
        values += answer.value.columns if isinstance(answer.value, Table) else ()
    # The program's own numbers count, but not the model's comments on them.
    sources = [question, *map(text_form, values), re.sub(r"#.*", "", working.program or "")]
    return sorted(
        {
            number
            for source in sources
            for mention in find_mentions(source[:_LONGEST_SOURCE])
            for number in (_numbers(mention, source) | {mention.value})
        }
    )


def _numbers(mention: Mention, text: str) -> set[Fraction]:
    """A mention with its sign, or each field of a date or a time."""
    if mention.kind == "label":
        return set(map(Fraction, re.findall(r"\d+", mention.text)))
    is_negative = _MINUS.search(text[max(mention.start - 4, 0) : mention.start])
    return {-mention.value if is_negative else mention.value}


def _is_known(mention: Mention, sentence: str, known: list[Fraction]) -> bool:
    if mention.text.lower() in ("one", "first", "second"):
        return True
    # 1.2 million is known to the nearest 100,000.
    digits = re.match(r"([\d,]+)(?:\.(\d+))?", mention.text) if mention.kind != "label" else None
    written = digits and Fraction(digits[0].replace(",", ""))
    unit = mention.value / written if written else 1
    half_place = unit * Fraction(1, 2 * 10 ** len((digits and digits[2]) or ""))
    scales = (1, 100) if mention.is_percent else (1,)
    return all(
        any(
            abs(source * scale - number) <= min(half_place, abs(number) / 20)
            for scale in scales
            for source in _either_side(number / scale, known)
        )
        for number in _numbers(mention, sentence)
    )


def _either_side(number: Fraction, known: list[Fraction]) -> list[Fraction]:
    place = bisect(known, number)
    return known[max(place - 1, 0) : place + 1]
