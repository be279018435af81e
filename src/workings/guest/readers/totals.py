"""Leaving out the rows that sum up others, where the arithmetic or the layout shows that they do.

A row that looks like one is held back while the columns are typed, since its label would turn a
column of dates into text. If it then proves to be data, the table is read again with it.
"""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from .balances import Balances
from .cells import counted, quoted, rows_at, without_rows
from .grids import TextTable
from .names import names_balance
from .notes import Doubt, Note
from .reading import Reading
from .rules import Options
from .summary_rows import Suspect
from .sums import MIN_SUMMED, SUMMED, Sums, amounts, sums_the_others
from .suspect_search import SuspectSearch
from .total_rows import TotalRows

# Rows that prove to be data are slow to judge, so the rest are sought only if the first are totals.
FIRST_SUSPECTS, MAX_SUSPECTS = 5_000, 50_000
# A longer table is a listing, and not worth reading again for a total with no sign of one.
MAX_REREAD = 20_000


class Totals:
    def __init__(self, table: TextTable, options: Options) -> None:
        self._table, self._options = table, options
        self._kept: dict[int, Suspect] = {}
        self._kept_doubts: list[Doubt] = []
        self._summed: tuple[int, ...] = ()
        self._limit = FIRST_SUSPECTS
        self.start_pass()

    def start_pass(self) -> None:
        self.held: list[Suspect] = []
        self._remarks: list[Note] = []
        self._search, self._seen = SuspectSearch(self._limit), 0

    def hold_back(self, batch: pa.Table, is_last: bool) -> pa.Table:
        if self._options.totals == "keep" or not self._table.laid_out or not len(batch):
            return batch
        labels = self._search.labels_in(batch, is_last)
        rows = [at for at in labels if self._seen + at not in self._kept]
        for at, row in zip(rows, rows_at(rows, batch), strict=True):
            number, ends = self._seen + at, is_last and at == len(batch) - 1
            position, cells = number - len(self.held), [cell.strip() for cell in row]
            self.held.append(Suspect(number, position, cells, labels[at], ends))
        self._seen += len(batch)
        return without_rows(batch, rows)

    def confirm(self, data: Path, columns: dict[int, Reading]) -> bool:
        """Whether every held row sums up rows of `data`. Those that do not go back next time."""
        if not self.held:
            return True
        file, rows = pyarrow.parquet.ParquetFile(data), [suspect.cells for suspect in self.held]
        sums = [
            Sums(
                at,
                file.read([name], use_threads=False)[0],
                amounts(rows, at, how, self._options),
                self.held,
            )
            for name, (at, how) in zip(file.schema_arrow.names, columns.items(), strict=False)
            if how.kind in SUMMED
        ]
        self._summed = tuple(column.column for column in sums)
        totals = TotalRows(
            self.held,
            sums,
            self._extras(sums, columns),
            data_rows=self._seen - len(self.held),
            text_columns=len(columns) - len(sums),
            is_ordered=self._options.totals == "drop",
        )
        self._remarks += totals.stale
        self._kept_doubts += totals.kept
        left_out = totals.left_out | self._balances(sums, columns)
        among_cut = sum(self.held[at].is_known in self._search.cut for at in left_out)
        if 2 * among_cut > self._limit == FIRST_SUSPECTS:
            self._limit, self._kept_doubts = MAX_SUSPECTS, []
            return False
        if among_cut > 1:
            message = f"Checked only the first {self._limit:,} rows that may be totals (--totals)."
            self._remarks.append(Doubt(message, self._summed))
        others = (suspect for index, suspect in enumerate(self.held) if index not in left_out)
        self._kept.update((suspect.number, suspect) for suspect in others)
        return len(left_out) == len(self.held)

    @property
    def notes(self) -> list[Note]:
        notes: list[Note] = []
        for noun, is_total in (("total row", True), ("balance row", False)):
            if rows := [row for row in self.held if (row.role == "total") == is_total]:
                labels = list(dict.fromkeys(row.label or "no label" for row in rows))
                named = ", ".join(map(quoted, labels[:3])) + ", …" * (len(labels) > 3)
                notes.append(
                    f"Left out {counted(len(rows), noun)} ({named}); --totals keep keeps them."
                )
        kept = [row for row in self._kept.values() if row.role == "total" and row.is_called_total]
        if kept:
            message = (
                f"Kept {counted(len(kept), 'row')} such as {quoted(kept[0].label)}, which the "
                "other rows do not add up to; --totals drop leaves them out."
            )
            # With a date, it is a purchase from a firm of that name.
            is_doubt = any(row.says_total and "date" not in row.kinds for row in kept)
            notes.append(Doubt(message, self._summed) if is_doubt else message)
        return [*notes, *self._remarks, *self._kept_doubts[:1]]

    def end_doubts(self, data: Path, columns: dict[int, Reading]) -> list[Doubt]:
        """Where no label and no missing date showed a total, an end row may still be one."""
        is_dated = any(reading.kind.startswith("date") for reading in columns.values())
        is_open = self._table.laid_out and not (self.held or is_dated or self._options.totals)
        if not is_open or not MIN_SUMMED < self._seen <= MAX_REREAD:
            return []
        table = pyarrow.parquet.ParquetFile(data).read(use_threads=False)
        summed = {
            at: values
            for values, (at, how) in zip(table.columns, columns.items(), strict=False)
            if how.kind in SUMMED
        }
        return [
            Doubt(
                f"Kept the {end} row, though the others add up to it ({flag}).",
                tuple(summed),
            )
            for end, flag, row in (
                ("first", "--totals keep", 0),
                ("last", "--footer-rows 1, or --totals keep", -1),
            )
            if sums_the_others(row, list(summed.values()))
        ]

    def _extras(self, sums: list[Sums], columns: dict[int, Reading]) -> list[list[float]]:
        """What a total may count beyond the rows: nothing, an opening balance, or hidden rows."""
        extras = [[0.0] * len(sums)]
        if openings := [at for at, suspect in enumerate(self.held) if suspect.role == "opening"]:
            extras.append([sum(column.claims[at] or 0 for at in openings) for column in sums])
        if hidden := self._table.hidden:
            sign = 1 if self._options.hidden_rows == "drop" else -1
            cells = (amounts(hidden, s.column, columns[s.column], self._options) for s in sums)
            extras.append([sign * float(np.nansum(column)) for column in cells])
        return extras

    def _balances(self, sums: list[Sums], columns: dict[int, Reading]) -> set[int]:
        if self._options.totals == "drop":
            return {index for index, row in enumerate(self.held) if row.role != "total"}
        running = [at for at in columns if names_balance(self._table.columns[at])]
        is_dated = any(reading.kind.startswith("date") for reading in columns.values())
        balances = Balances(self.held, sums, running, is_dated=is_dated or bool(running))
        self._remarks += [d for at, d in balances.doubts.items() if at in balances.left_out][:1]
        self._kept_doubts += [d for at, d in balances.doubts.items() if at not in balances.left_out]
        return balances.left_out
