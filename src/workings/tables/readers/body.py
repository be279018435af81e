"""Setting aside the rows of a table that are not its data: blanks, repeats and small print."""

import re
from collections.abc import Iterator
from itertools import takewhile

import numpy as np

from workings.core.notes import Note
from workings.core.quoting import counted
from workings.tables.readers.aside import FOOTNOTE, Aside
from workings.tables.readers.cells import (
    MARGIN,
    Batch,
    Row,
    as_batch,
    filled,
    line_of,
    rows_at,
    shown,
)
from workings.tables.readers.grids import TextTable
from workings.tables.readers.header import kind_of, value_kind
from workings.tables.readers.names import role_of
from workings.tables.readers.neighbours import Columns, Headings, RunOnLines
from workings.tables.readers.notes import Doubt, quoted
from workings.tables.readers.rules import Options

# This many words make a sentence.
SENTENCE = 6
MAX_FOOTER_ROWS = 100

_FOOTNOTE = re.compile(
    r"[*†‡#©]|`{3}|\(\d+ rows?|(notes?|sources?|quelle|generated|exported|printed|end of)\b",
    re.IGNORECASE,
)


class Body:
    """One pass over a table's data rows. Its notes are complete once the pass is."""

    def __init__(self, table: TextTable, options: Options) -> None:
        self._table, self._footer_rows = table, options.footer_rows
        self._blanks = 0
        self.aside = Aside(table.aside)
        columns = Columns(table)
        self.headings = Headings(table, columns, self.aside)
        self._run_on = RunOnLines(table, columns, self.aside, options)

    def __iter__(self) -> Iterator[tuple[Batch, bool]]:
        """Each batch, and whether it is the last."""
        batches, width = self._table.batches(), len(self._table.columns)
        if self._table.laid_out:
            batches = self._run_on(self.headings(map(self._without_marked, batches)))
        held = Batch.of(as_batch([], width), 1)
        for batch in batches:
            # The first batch shows the types, and the last must hold all of the footer.
            if min(len(held), len(batch)) <= MARGIN + (self._footer_rows or 0):
                held = held + batch if held else batch
            else:
                yield self._without_blanks(held), False
                held = batch
        yield self._without_blanks(self._without_footer(held)), True

    @property
    def footnotes(self) -> list[str]:
        return list(map(line_of, self.aside.of(FOOTNOTE).values()))

    @property
    def notes(self) -> list[Note]:
        notes: list[Note] = []
        footer, ragged = self.aside.of(FOOTNOTE), self._table.ragged
        if ragged and (number := min(ragged.long.keys() - footer.keys(), default=0)):
            text = (
                f"Row {number} has more cells than the header, so its values may be in the "
                "wrong columns; put quotes around a cell that holds a separator."
            )
            notes.append(Doubt("long-row", text, "delimiter", hint=", or name the {}"))
        if ragged and (number := min(ragged.short.keys() - footer.keys(), default=0)):
            text = (
                f"Row {number} has fewer cells than the header, so its values may be in the "
                "wrong columns; put a separator in for the cell that it lacks."
            )
            notes.append(Doubt("short-row", text))
        if self._blanks:
            text = f"Skipped {counted(self._blanks, 'empty row')} inside the table."
            notes.append(Note("empty-rows", text))
        notes += [*self.headings.notes, *self._run_on.notes]
        if footer:
            first = quoted(self.footnotes[0])
            text = f"Skipped {counted(len(footer), 'row')} under the table, starting with {first}."
            notes.append(Note("footer", text, "footer_rows"))
        return notes

    def _without_marked(self, batch: Batch) -> Batch:
        for reason, numbers in self._table.left_out.items():
            places = np.flatnonzero(np.isin(batch.numbers, numbers)).tolist()
            batch = self.aside.take(reason, batch, places)
        return batch

    def _without_blanks(self, batch: Batch) -> Batch:
        if not self._table.laid_out:
            return batch
        blanks = np.flatnonzero(~batch.fills()).tolist()
        self._blanks += len(blanks)
        return batch.without(blanks)

    def _without_footer(self, batch: Batch) -> Batch:
        if not self._table.laid_out or not len(batch):
            return batch
        count, is_filled = self._footer_rows, batch.fills()
        present = np.flatnonzero(is_filled)[-MAX_FOOTER_ROWS - (count or 0) - 1 :].tolist()
        if count is None:
            tail = present[-MAX_FOOTER_ROWS:]
            follows_blank = [at > 0 and not is_filled[at - 1] for at in tail]
            count = _footer_length(rows_at(tail, batch.cells), follows_blank)
        kept = max(len(present) - count, 0)
        self.aside.take(FOOTNOTE, batch, present[kept:])
        return batch[: present[kept - 1] + 1 if kept else 0]


def _footer_length(rows: list[Row], follows_blank: list[bool]) -> int:
    """How many of a table's last rows are small print. The cells must not have been trimmed."""
    starts = (at for at in range(1, len(rows)) if _starts_small_print(rows, at, follows_blank[at]))
    start = next(starts, len(rows))
    above = [[cell.strip() for cell in row] for row in rows[:start]]
    return len(rows) - start + _notes_length(above, follows_blank)


def _starts_small_print(rows: list[Row], start: int, follows_blank: bool) -> bool:
    """Whether all from here on is prose, whose commas may have cut it into cells."""
    first = rows[start]
    is_wordy = len(line_of(first).split()) >= SENTENCE
    if not (follows_blank or (is_wordy and _runs_on(first))):
        return False
    records = [row for row in rows[:start] if len(filled(row)) > 1]
    if not records:
        return False
    kinds = _value_kinds(records)
    is_prose_spaced = not any(map(_runs_on, records))

    def is_prose(row: Row) -> bool:
        fits = {at: value_kind(row[at]) == kinds[at] for at in filled(row) if at in kinds}
        if is_prose_spaced and _runs_on(row) and len(line_of(row).split()) >= SENTENCE:
            return not fits or not all(fits.values())
        is_familiar = any(row[at] == record[at] for at in filled(row)[1:] for record in records)
        is_lone = len(filled(row)) == 1 and kind_of(line_of(row)) == "text"
        return is_lone or (bool(fits) and not any(fits.values()) and not is_familiar)

    # A record that has "pending" for its one amount is short, and starts with no misplaced word.
    is_misplaced = kinds.get(filled(first)[0]) == "date" or len(filled(first)) == 1
    is_summary = any(map(role_of, first))
    return (
        (is_wordy or is_misplaced or _runs_on(first))
        and not is_summary
        and all(map(is_prose, rows[start:]))
    )


def _runs_on(row: Row) -> bool:
    """Whether a space follows each separator, as in a sentence."""
    cells = filled(row)[1:]
    return bool(cells) and all(row[at].startswith(" ") for at in cells)


def _value_kinds(records: list[Row]) -> dict[int, str]:
    kinds = {}
    for at in range(len(records[0])):
        found = [value_kind(row[at]) for row in records if row[at].strip()]
        for kind in ("number", "date"):
            if 2 * found.count(kind) > len(found):
                kinds[at] = kind
    return kinds


def _notes_length(rows: list[Row], follows_blank: list[bool]) -> int:
    """How many of the last rows are notes. A name with no values beside it is still data."""
    start = len(rows)
    while start and _may_be_note(rows[start - 1]):
        start -= 1
    data = rows[:start]
    # In a sparse table, a row of two cells is nothing unusual.
    if any(len(filled(row)) > 1 and _may_be_note(row) for row in data):
        lone = takewhile(lambda row: len(filled(row)) == 1, reversed(rows[start:]))
        start = len(rows) - len(list(lone))
    for at in range(start, len(rows)) if data else ():
        column, *others = filled(rows[at])
        # A value that its column has had before marks a record, however its first cell looks.
        if any(rows[at][other] == row[other] for other in others for row in data):
            continue
        text = shown(rows[at][column])
        above = [row[column] for row in data if row[column]]
        is_text = kind_of(text) == "text"
        is_misplaced = is_text and bool(above) and "text" not in map(kind_of, above)
        words = max((len(cell.split()) for cell in above), default=0)
        is_sentence = len(text.split()) > max(words + 2, 3)
        is_marked = _FOOTNOTE.match(text) and not (above and all(map(_FOOTNOTE.match, above)))
        if (follows_blank[at] and is_text) or is_marked or is_misplaced or is_sentence:
            return len(rows) - at
    return 0


def _may_be_note(row: Row) -> bool:
    """One cell by itself, or a label and some words, as in `Prepared by,Ann`."""
    cells = filled(row)
    label = row[cells[0]]
    is_marked = bool(_FOOTNOTE.match(label))
    if len(cells) == 1:
        return len(row) > 1 or is_marked
    is_labelled = len(cells) == 2 < len(row) or (is_marked and ":" in label)
    return is_labelled and not {"number", "year"} & {kind_of(row[at]) for at in cells}
