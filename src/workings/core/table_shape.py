"""What a table is like, with none of its cells: what a later file of its kind is held against."""

import hashlib
from typing import Self

from workings.core.record import Record
from workings.core.table_profile import ColumnProfile, ColumnType, DateOrder, TableProfile

MAX_CATEGORIES = 100


def fingerprint(text: str) -> str:
    """Tells a category that was seen before from a new one, without holding its text."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]


class ColumnShape(Record):
    name: str
    type: ColumnType
    blanks: int = 0
    unit: str | None = None
    date_order: DateOrder | None = None
    is_unique: bool = False
    categories: tuple[str, ...] = ()
    """The fingerprints of its texts, where they are few."""

    @classmethod
    def of(cls, column: ColumnProfile) -> Self:
        texts = column.values or ()
        return cls(
            name=column.name,
            type=column.type,
            blanks=column.missing,
            unit=column.unit,
            date_order=column.date_order,
            is_unique=column.is_unique,
            categories=tuple(sorted(map(fingerprint, texts * (len(texts) <= MAX_CATEGORIES)))),
        )


class TableShape(Record):
    name: str
    source: int
    """Which of the run's inputs it came from, counted from 0."""
    rows: int
    columns: tuple[ColumnShape, ...]

    @classmethod
    def of(cls, table: TableProfile) -> Self:
        columns = tuple(map(ColumnShape.of, table.columns))
        return cls(name=table.name, source=table.source, rows=table.rows, columns=columns)
