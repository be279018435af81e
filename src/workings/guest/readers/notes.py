"""What the reader tells of its work: notes on what it settled, and doubts on what it could not."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from .cells import quoted

NAMES_IN_A_NOTE = 4


@dataclass(frozen=True)
class Doubt:
    """A note on something that the file leaves open, and that would change an answer."""

    message: str
    columns: tuple[int, ...] = ()
    """Empty for the whole table. In a column's own notes, that column is meant."""


Note: TypeAlias = str | Doubt


def note(message: str, *, is_doubt: bool) -> Note:
    return Doubt(message) if is_doubt else message


def listed(names: Sequence[str]) -> str:
    more = len(names) - NAMES_IN_A_NOTE
    return ", ".join(map(quoted, names[:NAMES_IN_A_NOTE])) + (f" and {more} more" * (more > 0))


def cited(cell: str) -> str:
    """A cell, for a note in which `{}` stands for the column's name."""
    return quoted(cell).replace("{}", "{ }")
