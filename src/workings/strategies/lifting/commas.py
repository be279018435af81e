"""Numbers as other countries write them, such as `1.234,50`, in the one form that lifting reads."""

import re

# Three digits after a comma may be thousands. `1,2,3` is a list, and `(3,4)` a point.
_PLAINLY_DECIMAL = re.compile(
    r"(?<![\d,.])(?!(?<=[(\[])\d+,\d+[)\]])(?:"
    r"(?:\d{1,3}(?:[. ]\d{3})+|\d+),(?:\d\d?|\d{4,})|(?:0|\d{1,3}(?:\.\d{3})+|\d{4,}),\d{3}"
    r")(?![,.]?\d)"
)
_ANY_DECIMAL = re.compile(r"(?<![\d,.])(?:\d{1,3}(?:\.\d{3})+(?:,\d+)?|\d+,\d+)(?![,.]?\d)")
_PLAINLY_POINTED = re.compile(r"\d\.(?:\d\d?|\d{4,})(?![.\d])|\b0\.\d|\d,\d{3}[,.]\d")
_GROUPED = re.compile(r"(?<![\d.,])\d{1,3}(?:['’\u00a0\u2009\u202f]\d{3})+(?!\d)")
_SPACED = re.compile(r"(?<![\d.,/])\d{1,3}(?: \d{3})+(?![\d/]|-[a-z])")


def with_decimal_points(text: str, question: str = "") -> str:
    """`1,250` is a decimal only where the text or its question has other decimal commas."""
    text = _GROUPED.sub(lambda number: re.sub(r"\D", "", number[0]), text)
    uses_commas = _PLAINLY_DECIMAL.search(text) or _PLAINLY_DECIMAL.search(question)
    if uses_commas:
        text = _SPACED.sub(lambda number: number[0].replace(" ", ""), text)
    is_consistent = uses_commas and not _PLAINLY_POINTED.search(text)
    decimals = _ANY_DECIMAL if is_consistent else _PLAINLY_DECIMAL
    return decimals.sub(lambda number: re.sub("[. ]", "", number[0]).replace(",", "."), text)
