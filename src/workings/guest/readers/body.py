"""Setting aside the rows of a table that are not its data: blanks, repeated headers, footnotes."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from .cells import (
    Row,
    as_batch,
    counted,
    line_of,
    one_array,
    quoted,
    rows_at,
    trimmed,
    without_rows,
)
from .footer import footer_length
from .grids import TextTable
from .notes import Doubt, Note
from .rules import Options

MAX_FOOTER_ROWS = 100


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
    def footnotes(self) -> list[str]:
        return list(map(line_of, self._footer))

    @property
    def notes(self) -> list[Note]:
        notes: list[Note] = []
        footnotes = set(self.footnotes)
        if overlong := [
            n for n, row in self._table.overlong.items() if line_of(row) not in footnotes
        ]:
            notes.append(
                Doubt(
                    f"Row {overlong[0]} has more cells than the header, so its values may be in "
                    "the wrong columns; put quotes around a cell that holds a separator, or name "
                    "the --delimiter."
                )
            )
        short = self._table.short and self._table.short.first
        if short and line_of(short[1]) not in footnotes:
            notes.append(
                Doubt(
                    f"Row {short[0]} has fewer cells than the header, so its values may be in the "
                    "wrong columns; put a separator in for the cell that it lacks."
                )
            )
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
        headers = _rows_equal_to(names, batch) if sum(map(bool, names)) > 1 else []
        self._blanks += len(blanks)
        self._headers += len(headers)
        return without_rows(batch, [*blanks, *headers])

    def _without_footer(self, batch: pa.Table) -> pa.Table:
        if not self._table.laid_out or not len(batch):
            return batch
        blanks = set(_rows_equal_to([""] * batch.num_columns, batch))
        count = self._footer_rows
        start = len(batch) - len(blanks) - MAX_FOOTER_ROWS - (count or 0) - 1
        present = [at for at in range(max(start, 0), len(batch)) if at not in blanks]
        if count is None:
            tail = present[-MAX_FOOTER_ROWS:]
            count = footer_length(rows_at(tail, batch), [at - 1 in blanks for at in tail])
        kept = max(len(present) - count, 0)
        self._footer = rows_at(present[kept:], batch)
        return batch.slice(0, present[kept - 1] + 1 if kept else 0)


def _rows_equal_to(cells: Row, batch: pa.Table) -> list[int]:
    rows = None
    for cell, column in zip(cells, batch.columns, strict=True):
        candidates = one_array(column if rows is None else column.take(rows))
        matches = pc.indices_nonzero(pc.equal(trimmed(candidates), cell))
        rows = matches if rows is None else rows.take(matches)
        if not len(rows):
            break
    return [] if rows is None else list(rows.to_pylist())
