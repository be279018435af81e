"""Setting aside the rows of a table that are not its data: blanks, repeated headers, footnotes."""

import re
from collections.abc import Iterator
from itertools import takewhile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .cells import Row, TextTable, as_batch, counted, one_array, quoted, row_of, shown, trimmed
from .header import Sample, filled
from .rules import Options

MAX_FOOTER_ROWS = 100

_FOOTNOTE = re.compile(
    r"[*†‡#©]|`{3}|\(\d+ rows?|(notes?|sources?|quelle|generated|exported|printed|end of)\b",
    re.IGNORECASE,
)


class Body:
    """One pass over a table's rows. Its notes are complete once the pass is."""

    def __init__(self, table: TextTable, options: Options) -> None:
        self._table = table
        self._footer_rows = options.footer_rows
        self._blanks = self._headers = 0
        self._footer: list[Row] = []

    def __iter__(self) -> Iterator[tuple[pa.Table, bool]]:
        """Each batch, and whether it is the last."""
        held = None
        for batch in self._table.batches():
            if held is None:
                held = batch
            elif len(batch) <= MAX_FOOTER_ROWS + (self._footer_rows or 0):
                held = pa.concat_tables([held, batch])
            else:
                yield self._without_fillers(held), False
                held = batch
        last = as_batch([], len(self._table.columns)) if held is None else held
        yield self._without_fillers(self._without_footer(last)), True

    @property
    def notes(self) -> list[str]:
        notes = []
        if self._blanks:
            notes.append(f"Skipped {counted(self._blanks, 'empty row')} inside the table.")
        if self._headers:
            notes.append(f"Skipped {counted(self._headers, 'repeat')} of the header.")
        if self._footer:
            notes.append(
                f"Skipped {counted(len(self._footer), 'row')} under the table, starting with "
                f"{quoted(' '.join(self._footer[0]))} (--footer-rows)."
            )
        return notes

    def _without_fillers(self, batch: pa.Table) -> pa.Table:
        if not self._table.laid_out or not len(batch):
            return batch
        blanks = _rows_equal_to([""] * batch.num_columns, batch)
        names = self._table.columns
        headers = _rows_equal_to(names, batch) if len(filled(names)) > 1 else blanks[:0]
        self._blanks += len(blanks)
        self._headers += len(headers)
        return without_rows(batch, [*blanks, *headers])

    def _without_footer(self, batch: pa.Table) -> pa.Table:
        if not self._table.laid_out or not len(batch):
            return batch
        blanks = set(_rows_equal_to([""] * batch.num_columns, batch))
        present = [at for at in range(len(batch)) if at not in blanks]
        count = self._footer_rows
        if count is None:
            tail = present[-MAX_FOOTER_ROWS:]
            count = _footer_length(
                [row_of(batch, at) for at in tail], [at - 1 in blanks for at in tail]
            )
        kept = max(len(present) - count, 0)
        self._footer = [row_of(batch, at) for at in present[kept:]]
        return batch.slice(0, present[kept - 1] + 1 if kept else 0)


def without_rows(batch: pa.Table, rows: list[int]) -> pa.Table:
    if not rows:
        return batch
    keep = np.ones(len(batch), bool)
    keep[rows] = False
    return batch.filter(keep)


def _rows_equal_to(cells: Row, batch: pa.Table) -> list[int]:
    rows = None
    for cell, column in zip(cells, batch.columns, strict=True):
        candidates = one_array(column if rows is None else column.take(rows))
        matches = pc.indices_nonzero(pc.equal(trimmed(candidates), cell))
        rows = matches if rows is None else rows.take(matches)
        if not len(rows):
            break
    return [] if rows is None else list(rows.to_pylist())


def _footer_length(rows: list[Row], follows_blank: list[bool]) -> int:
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
        is_text = Sample.kind(text) == "text"
        is_misplaced = is_text and bool(above) and "text" not in map(Sample.kind, above)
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
    return is_labelled and not {"number", "year"} & {Sample.kind(row[at]) for at in cells}
