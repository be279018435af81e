"""Wording a reader's notes, and marking those that are doubts."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from workings.core.notes import Note
from workings.tables.readers.cells import shown

NAMES_IN_A_NOTE = 4
# A note's setting and value, where the remedy is to give the column a type.
AS_TEXT, AS_NUMBER, AS_DATE = (("column_type", f"NAME={to}") for to in ("text", "number", "date"))


@dataclass(frozen=True)
class Doubt(Note):
    """A note on something that the file leaves open, and that would change an answer."""

    places: tuple[int, ...] = ()
    """Its columns by position, until they have names. A column's own notes need none."""


def doubt_if(is_open: bool) -> type[Note]:
    """The class for a note that is a doubt only in some cases."""
    return Doubt if is_open else Note


def quoted(text: str) -> str:
    """A cell or a row, short and on one line, for a note."""
    line = shown(" ".join(text.split()))
    return json.dumps(line if len(line) <= 48 else f"{line[:47]}…", ensure_ascii=False)


def listed(names: Sequence[str]) -> str:
    more = len(names) - NAMES_IN_A_NOTE
    return ", ".join(map(quoted, names[:NAMES_IN_A_NOTE])) + (f" and {more} more" * (more > 0))


def cited(cell: str) -> str:
    """A cell, for a note in which `{}` stands for the column's name."""
    return quoted(cell).replace("{}", "{ }")
