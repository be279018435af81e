"""What any document is made of: pages, which hold lines of text and tables."""

import re
from dataclasses import dataclass, field
from typing import TypeAlias

from workings.tables.readers.cells import Row, filled
from workings.tables.readers.grids import Place
from workings.tables.readers.header import kind_of

RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
CONTINUED = re.compile(
    r"(?i)\b(page|seite|blatt|p[aá]gina|blad) \d+|\bcont(inued|'?d)\b|\b(fortsetzung|suite)\b"
)


@dataclass
class Table:
    rows: list[Row]
    merged: list[tuple[Place, Place]] = field(default_factory=list)
    hidden: set[int] = field(default_factory=set)
    last_page: int | None = None
    """Counted from 0, if it is from a PDF."""

    def extend(self, other: "Table", start: int) -> None:
        """Add another's rows, from `start` on."""
        shift = len(self.rows) - start
        self.rows += other.rows[start:]
        self.hidden |= {row + shift for row in other.hidden if row >= start}
        self.merged += [
            ((top + shift, left), (bottom + shift, right))
            for (top, left), (bottom, right) in other.merged
            if top >= start
        ]


Block: TypeAlias = str | Table


@dataclass
class Document:
    kind: str
    """In words, for a message."""
    pages: list[list[Block]]
    is_paged: bool = False
    scanned: list[int] = field(default_factory=list)
    """The numbers of the pages that are only pictures."""

    def text(self) -> str:
        """A form feed ends each page, and a table has a line for each row."""
        pages = ("\n".join(map(_text_of, page)).strip("\n") for page in self.pages)
        return "".join(f"{page}\f" for page in pages) if self.is_paged else "\n".join(pages)


def _text_of(block: Block) -> str:
    if isinstance(block, str):
        return block
    return "\n".join(" | ".join(row) for row in block.rows if filled(row))


def one_line(text: str) -> str:
    # Parted only by a space, 150 above 120 would be read as 150,120.
    text = re.sub(r"(?<=\d) *\n\s*(?=\d{3}(?!\d))", "; ", text)
    return " ".join(re.sub("[\0-\x08\x0e-\x1b\xad\u200b\ufeff]", "", text).split())


def is_value(cell: str) -> bool:
    """A number or a date. A year by itself is as likely a heading."""
    return kind_of(cell) in ("number", "date")


def is_date(cell: str) -> bool:
    """Statements often leave the year out."""
    short = r"\d\d?[/-]\d\d?|\d\d?\.\d\d?\.|\d\d?[ -]?[^\W\d]{3,4}\.?|[^\W\d]{3,4}\.? \d\d?"
    return kind_of(cell) == "date" or bool(re.fullmatch(short, cell))
