"""Rows that parse without an error, and are not what their writer meant."""

import re
from itertools import pairwise

from .cells import Row
from .kinds import VALUES, kind_of


def splits_a_number(row: Row) -> bool:
    """Whether two cells look like the halves of 1,234.50, written without quotes."""
    return any(
        re.fullmatch(r"\W*[1-9]\d{0,2}", left) and re.fullmatch(r"\d{3}(\.\d+)?\W*", right)
        for left, right in pairwise(row)
    )


def holds_rows(cell: str, delimiter: str, width: int) -> bool:
    """Whether a cell runs from a stray quote, such as a ditto mark, to one in a later row."""
    parts = re.split(rf"{re.escape(delimiter)}|\r\n?|\n", cell)
    breaks = len(re.findall(r"\r\n?|\n", cell))
    is_even = breaks > 0 and width > 1 and len(parts) - 1 == breaks * width
    return is_even and any(kind_of(part) in VALUES for part in parts[1:-1])
