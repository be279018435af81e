"""What one cell looks like by itself, for finding a table's layout."""

import re
from functools import lru_cache
from typing import Literal, TypeAlias

from .cells import MISSING, unguarded
from .dates import date_parts
from .durations import is_plainly_duration
from .numerals import is_numeral

Kind: TypeAlias = Literal["missing", "number", "year", "date", "text"]

VALUES: tuple[Kind, ...] = ("number", "year", "date")
YEAR = re.compile(r"(19|20)\d\d")

_ONE_DIGIT = str.maketrans("12345678", "9" * 8)


def kind_of(cell: str) -> Kind:
    cell = unguarded(cell.strip())
    if cell.lower() in MISSING:
        return "missing"
    return "year" if YEAR.fullmatch(cell) else _kind_of_shape(cell.translate(_ONE_DIGIT))


@lru_cache(maxsize=10_000)
def _kind_of_shape(shape: str) -> Kind:
    if is_numeral(shape):
        return "number"
    return "date" if date_parts(shape) else "number" if is_plainly_duration(shape) else "text"
