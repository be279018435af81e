"""The forms that a file takes as it is read: a grid, then tables of text or typed tables."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from workings.core.notes import Note
from workings.core.quoting import counted
from workings.languages.formula.syntax import letters
from workings.tables.readers.aside import Aside
from workings.tables.readers.cells import (
    MARGIN,
    Batch,
    Batches,
    Row,
    filled,
    in_batches,
    numbered,
    rows_at,
)
from workings.tables.readers.header import value_kind
from workings.tables.readers.names import role_of
from workings.tables.readers.notes import Doubt, doubt_if, listed
from workings.tables.readers.numerals import is_currency, same_units
from workings.tables.readers.rules import Options

KEPT_BYTES = 128_000_000

Place: TypeAlias = tuple[int, int]
"""A cell's row and column in its sheet, from 0."""


@dataclass
class Markup:
    """What a sheet says about its cells besides their values."""

    merged: list[tuple[Place, Place]] = field(default_factory=list)
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    units: dict[int, dict[int, str]] = field(default_factory=dict)
    """By column and row, the currency or % that a number's format shows."""
    errors: set[Place] = field(default_factory=set)
    calculated: set[Place] = field(default_factory=set)
    """Formulas that were saved with no value, and have one now."""
    uncalculated: set[Place] = field(default_factory=set)
    totals: set[int] = field(default_factory=set)
    """Rows that the file itself marks as totals."""

    def __bool__(self) -> bool:
        return any(marks for name, marks in vars(self).items() if name != "totals")


@dataclass
class Grid:
    """A sheet or a delimited file, in which the tables are yet to be found."""

    name: str
    rows: list[Row] | Batches
    """Every row, with the blank ones. A reader that streams them gives batches."""
    markup: Markup = field(default_factory=Markup)
    notes: list[Note] = field(default_factory=list)
    delimiter: str | None = None
    _kept: list[Batch] | None = field(default=None, init=False)

    def batches(self) -> Iterator[Batch]:
        """Starts a pass. What fits in a little memory is kept, and not parsed for the next."""
        if self._kept is None and not callable(self.rows):
            self._kept = list(numbered(in_batches(self.rows)))
        if self._kept is not None or not callable(self.rows):
            yield from self._kept or ()
            return
        kept, size = list[Batch](), 0
        for batch in numbered(self.rows()):
            size += batch.cells.nbytes
            kept = [*kept, batch] if size <= KEPT_BYTES else []
            yield batch
        self._kept = kept if size <= KEPT_BYTES else None


class RaggedRows:
    """Finds the rows of a delimited file that may have gained or lost a cell in their middle."""

    def __init__(self, header: Row, head: list[Row], names: list[str]) -> None:
        self.long: dict[int, Row] = {}
        """The first few by their number, since some may prove to be small print."""
        self.short: dict[int, Row] = {}
        self._width, rows = len(names), list(filter(filled, head))
        self._expected = max(len(header), len(filled(names)))
        self._usual = max(self._expected, Counter(map(len, rows or [header])).most_common(1)[0][0])
        whole = [row for row in rows if len(row) == self._width > 2 and row[-2].strip()]
        endings = Counter(value_kind(row[-1]) for row in whole)
        self._ending = next(
            (kind for kind, count in endings.items() if 2 * count > len(rows)), None
        )

    def look_at(self, batch: Batch) -> None:
        lengths = np.full(len(batch), len(batch.filled))
        for column in batch.cells.columns:
            if column.null_count:
                lengths -= column.is_null().to_numpy()
        is_long = batch.filled[self._expected :].any(axis=0) | (lengths > self._usual)
        for number, row in self._rows(batch, is_long, self.long):
            # With its last column blank, a row can gain a cell and show none past the header.
            if filled(row[self._expected :]) or _splits_a_number(row):
                self.long[number] = row
        is_short = (self._width / 2 < lengths) & (lengths < self._width) & bool(self._ending)
        for number, row in self._rows(batch, is_short, self.short):
            if value_kind(row[-1]) == self._ending and not any(map(role_of, row)):
                self.short[number] = row

    @staticmethod
    def _rows(batch: Batch, wanted: np.ndarray, found: dict[int, Row]) -> Iterator[tuple[int, Row]]:
        places = np.flatnonzero(wanted).tolist() if len(found) <= MARGIN else []
        return zip(batch.numbers[places].tolist(), rows_at(places, batch.cells), strict=True)


def _splits_a_number(row: Row) -> bool:
    """Whether two cells look like the halves of 1,234.50, written without quotes."""
    return any(
        re.fullmatch(r"\W*[1-9]\d{0,2}", left) and re.fullmatch(r"\d{3}(\.\d+)?\W*", right)
        for left, right in pairwise(row)
    )


@dataclass
class TextTable:
    """A table whose header is known and whose cells are still text."""

    name: str
    columns: list[str]
    """An empty name is a column that the header left blank."""
    batches: Callable[[], Iterator[Batch]]
    notes: list[Note] = field(default_factory=list)
    remarks: dict[int, str] = field(default_factory=dict)
    """What else the header says about a column, such as its group."""
    units: dict[int, str] = field(default_factory=dict)
    """From the header, or from the cells' format."""
    titles: list[str] = field(default_factory=list)
    header: list[Row] = field(default_factory=list)
    """Its rows as they would be repeated on another page."""
    head: list[Row] = field(default_factory=list)
    """The first rows under the header."""
    hidden: list[Row] = field(default_factory=list)
    ragged: RaggedRows | None = None
    aside: Aside = field(default_factory=Aside)
    left_out: dict[str, list[int]] = field(default_factory=dict)
    """By reason, the numbers of the rows that the file itself marks as no data."""
    laid_out: bool = False
    """From a grid, which is made for people to read, and may hold totals and footnotes."""
    may_lack_header: bool = False
    delimiter: str | None = None

    @property
    def places(self) -> range:
        return range(len(self.columns))


@dataclass
class TypedTable:
    """A table from a format that has types of its own."""

    name: str
    schema: pa.Schema
    batches: Batches


def address(place: Place) -> str:
    """A cell's name in a spreadsheet, such as B3."""
    row, column = place
    return f"{letters(column + 1)}{row + 1}"


class TableMarkup:
    """The part of a sheet's markup that falls on a table's rows, from its first cell on."""

    def __init__(self, markup: Markup, corner: Place, rows: list[Row], names: list[str]) -> None:
        self._markup, self._rows, self._names = markup, rows, names
        self._top, self._left = corner
        hidden = (row - self._top for row in sorted(self._markup.hidden_rows))
        self.hidden = [at for at in hidden if 0 <= at < len(rows) and filled(rows[at])]

    def hidden_notes(self, options: Options) -> list[Note]:
        notes: list[Note] = []
        if self.hidden:
            first = self._top + self.hidden[0] + 1
            rows = f"{counted(len(self.hidden), 'hidden row')}, from row {first} on"
            if options.hidden_rows == "drop":
                notes.append(Note("hidden-rows", f"Left out {rows}."))
            else:
                kind, hint = (
                    doubt_if(not options.hidden_rows),
                    "; {} keep or drop says whether they count",
                )
                notes.append(kind("hidden-rows", f"Kept {rows}.", "hidden_rows", hint=hint))
        hidden = self._markup.hidden_columns
        if names := [
            name for at, name in enumerate(self._names, self._left) if name and at in hidden
        ]:
            text = f"Kept {counted(len(names), 'hidden column')}: {listed(names)}."
            notes.append(Note("hidden-columns", text))
        return notes

    def formula_notes(self) -> list[Note]:
        notes: list[Note] = []
        if places := self._within(self._markup.calculated):
            count, cell = counted(len(places), "formula"), address(places[0])
            notes.append(
                Note("formulas", f"Calculated {count} saved with no value, from {cell} on.")
            )
        unread = [
            (self._markup.errors, "error cell", ""),
            (self._markup.uncalculated, "formula", " that could not be calculated"),
        ]
        for cells, noun, why in unread:
            if places := self._within(cells):
                message = (
                    f"Read {counted(len(places), noun)}{why} as missing, from {address(places[0])} "
                    "on; mend or recalculate the workbook, and save it."
                )
                columns = tuple({column - self._left for _, column in places})
                notes.append(Doubt("unread-cells", message, places=columns))
        return notes

    def units(self) -> tuple[dict[int, str], dict[int, Row]]:
        """The unit of each column that has one, and each row's currency where a column has more."""
        single, mixed = {}, {}
        for at in range(len(self._names)):
            if not (formats := self._markup.units.get(self._left + at)):
                continue
            cells = [formats.get(self._top + row, "") for row in range(len(self._rows))]
            units = same_units(filter(None, cells))
            if sum(map(is_currency, units)) > 1:
                mixed[at] = cells
            # A statement shows its currency on the first and last lines only.
            elif len(units) == 1 and (units != ["%"] or self._covers(at, cells)):
                single[at] = units[0]
        return single, mixed

    def _covers(self, column: int, units: Row) -> bool:
        return all(unit or not row[column] for unit, row in zip(units, self._rows, strict=True))

    def _within(self, places: Iterable[Place]) -> list[Place]:
        rows = range(self._top, self._top + len(self._rows))
        columns = range(self._left, self._left + len(self._names))
        return sorted(place for place in places if place[0] in rows and place[1] in columns)
