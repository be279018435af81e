"""Text in cells: when two spellings are one value, and when text holds figures."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

SAMPLE = 200
"""How many cells are enough to tell what a column of text holds."""
MAX_SEARCHED = 50_000
"""The most rows, or distinct values, that are searched for other spellings."""
MAX_QUOTED = 5

# A sign at either end is part of a value, as in the grade A-, and so is a point between digits.
_LOOSE = re.compile(r"[\s'’\u0300-\u036f]|(?<!\d)[.,]|[.,](?!\d)|(?<=[^\W\d])[-_](?=\w)")
_FIGURE = re.compile(r"\s*[-+(]?[^\w\s]?\s?(\d[\d,]*\.?\d*|\.\d+)\s?[^\d\s]{0,4}\s*")
_WILDCARDS = re.compile(r"\\b|^[%^]|[%$]$")


def spelling_key(text: str) -> str:
    """What is left of a value without its case, accents, spaces and light punctuation."""
    return _LOOSE.sub("", unicodedata.normalize("NFKD", text).casefold()) or text


def other_spellings(unmatched: Iterable[object], wanted: Sequence[str], relation: str) -> list[str]:
    """The values that a match passed over, and that a person would have counted."""
    texts = (text for text in unmatched if isinstance(text, str))
    if relation != "contains":
        keys = set(map(spelling_key, wanted))
        return [text for text in texts if spelling_key(text) in keys][:MAX_QUOTED]
    words = "|".join(re.escape(word) for word in wanted if len(word) > 1)
    # Whole words only, since a search for "IT" is right to pass over "kitchen".
    loosely, strictly = re.compile(rf"(?i)\b(?:{words})(?:s|ing|ed)?\b"), re.compile(words)
    return [text for text in texts if loosely.search(text) and not strictly.search(text)][
        :MAX_QUOTED
    ]


def search_words(pattern: str) -> list[str]:
    """The alternatives of a regular expression or a LIKE pattern, without their anchors."""
    return [_WILDCARDS.sub("", part) for part in pattern.split("|")]


def holds_figures(cells: Sequence[object]) -> bool:
    return bool(cells) and 2 * len(_figures(cells)) >= len(cells)


def sorts_wrongly(cells: Sequence[object]) -> bool:
    """Whether these are figures whose order as text is not their order as numbers."""
    if not holds_figures(cells):
        return False
    figures = _figures(cells)
    numbers = [figures[text] for text in sorted(figures)]
    return numbers != sorted(numbers) or any(cell not in figures for cell in cells)


def with_digits(cells: Iterable[object]) -> list[str]:
    return [cell for cell in map(str, cells) if any(map(str.isdigit, cell))][:MAX_QUOTED]


def _figures(cells: Sequence[object]) -> dict[str, float]:
    found = (_FIGURE.fullmatch(cell) for cell in cells if isinstance(cell, str))
    return {
        one[0]: float(one[1].replace(",", "")) * (-1 if one[0].lstrip()[0] in "-(" else 1)
        for one in found
        if one
    }
