"""Leaving out the rows that sum up others, where the arithmetic or the layout shows that they do.

A row that looks like one is held back while the columns are typed, since its label would turn a
column of dates into text. If it then proves to be data, the table is read again with it.
"""

from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from .balances import Balances
from .body import without_rows
from .cells import counted, quoted, row_of
from .grids import TextTable
from .names import names_balance
from .notes import Doubt, Note
from .reading import Reading
from .rules import Options
from .summary_rows import Suspect, labelled_rows, lacks_label, may_have_labels
from .sums import SUMMED, Sums, amounts

# More labels than this are a category called Total, not a report's totals.
MAX_LABELS = 5_000


class Totals:
    def __init__(self, table: TextTable, options: Options) -> None:
        self._table, self._options = table, options
        self._kept: dict[int, Suspect] = {}
        self._kept_doubts: list[Doubt] = []
        self._summed: tuple[int, ...] = ()
        self.start_pass()

    def start_pass(self) -> None:
        self.held: list[Suspect] = []
        self._remarks: list[Note] = []
        self._seen = self._labels = 0

    def hold_back(self, batch: pa.Table, is_last: bool) -> pa.Table:
        if self._options.totals == "keep" or not self._table.laid_out or not len(batch):
            return batch
        # Matching every cell of a long file is slow, so its middle gets a quicker look first.
        is_likely = is_last or not self._seen or self._labels or may_have_labels(batch)
        labels = labelled_rows(batch, is_last) if is_likely else {}
        self._labels += len(labels)
        if self._labels > MAX_LABELS:
            labels = {at: label for at, label in labels.items() if is_last and at == len(batch) - 1}
        if is_last and self._seen + len(batch) > 3 and lacks_label(batch):
            labels.setdefault(len(batch) - 1, "")
        rows = [at for at in sorted(labels) if self._seen + at not in self._kept]
        for at in rows:
            number, ends = self._seen + at, is_last and at == len(batch) - 1
            position = number - len(self.held)
            self.held.append(Suspect(number, position, row_of(batch, at), labels[at], ends))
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
        totals = self._true_totals(sums, self._extras(sums, columns))
        totals |= self._stale_totals(sums, totals, len(columns) - len(sums))
        left_out = totals | self._balances(sums, columns)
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

    def _true_totals(self, sums: list[Sums], extras: list[list[float]]) -> set[int]:
        totals: list[int] = []
        breaks: list[int] = []
        for index, suspect in enumerate(self.held):
            is_ordered = self._options.totals == "drop" and suspect.is_called_total
            if suspect.role != "total":
                breaks.append(index)
            elif is_ordered or any(self._adds_up(index, breaks, sums, extra) for extra in extras):
                totals.append(index)
                breaks.append(index)
            elif suspect.is_subtotal and _is_near(index, max(breaks, default=-1), sums):
                self._doubt_stale(index, sums)
                totals.append(index)
                breaks.append(index)
            else:
                for column in sums:
                    column.count_as_data(index)
        # Among many rows of a product called Total Care, one will add up by chance.
        rows = Counter(suspect.label for suspect in self.held)
        adding = Counter(self.held[index].label for index in totals)
        labels = {label for label in rows if 2 * adding[label] > rows[label]}
        return {at for at in totals if self.held[at].label in labels or self.held[at].is_last}

    def _adds_up(
        self, index: int, breaks: list[int], sums: list[Sums], extras: list[float]
    ) -> bool:
        suspect = self.held[index]
        # It may close the rows since a recent total or since the top, or stand over its rows.
        starts = [*breaks[-20:], -1] if suspect.label else [-1]
        spans = [(start, index) for start in starts]
        if suspect.label:
            spans += [(index, index + 1), (-1, len(self.held))]
        for start, end in spans:
            verdicts = [
                s.verdict(index, start, end, extra) for s, extra in zip(sums, extras, strict=True)
            ]
            agreeing, differing = verdicts.count("sum"), verdicts.count("other")
            # To equal a single row is weak evidence, so it needs a second column or a clear label.
            if verdicts.count("copy") > 1 or suspect.is_called_total:
                agreeing += verdicts.count("copy")
            if agreeing > differing or (agreeing == differing > 0 and suspect.is_plain):
                return True
            is_mean = suspect.label.lower().startswith(("average", "mean"))
            if is_mean and verdicts.count("mean") > differing:
                return True
        return False

    def _stale_totals(self, sums: list[Sums], true: set[int], text_columns: int) -> set[int]:
        """Rows that are totals by their label and their place, though they do not add up."""
        stale = set()
        data_rows = self._seen - len(self.held)
        true_labels = {self.held[index].label for index in true}
        last_true = max((index for index in true if self.held[index].says_total), default=-1)
        for index, row in enumerate(self.held):
            if index in true or not row.position or (row.label and not row.says_total):
                continue
            is_near = any(column.is_near(index) and column.is_beyond(index) for column in sums)
            if "date" in row.kinds or not row.label:
                # It may as well be a purchase from a firm called Total, or a row with no name.
                if is_near and row.is_last:
                    message = f"Kept {quoted(row.line)}, which may be a total (--footer-rows)."
                    self._kept_doubts.append(Doubt(message, self._summed))
                continue
            is_bare = row.kinds.count("text") == 1
            signs = [row.is_plain, is_bare, is_near or (is_bare and text_columns > 1)]
            has_figures = bool(sums) or "number" in row.kinds
            is_at_end = row.position == data_rows and index > last_true
            closes_table = is_at_end and sum(signs) >= 2 and has_figures
            is_one_of_many = is_bare and row.is_called_total and row.label in true_labels
            if closes_table or is_one_of_many:
                stale.add(index)
                self._doubt_stale(index, sums)
        return stale

    def _doubt_stale(self, index: int, sums: list[Sums]) -> None:
        columns = tuple(s.column for s in sums if s.claims[index] is not None)
        if columns and not self._remarks:
            message = (
                f"Left out {quoted(self.held[index].line)}, which the other rows do not add up "
                "to: it is out of date, or rows are missing (--totals)."
            )
            self._remarks.append(Doubt(message, columns))

    def _balances(self, sums: list[Sums], columns: dict[int, Reading]) -> set[int]:
        if self._options.totals == "drop":
            return {index for index, row in enumerate(self.held) if row.role != "total"}
        running = [at for at in columns if names_balance(self._table.columns[at])]
        is_dated = any(reading.kind.startswith("date") for reading in columns.values())
        balances = Balances(self.held, sums, running, is_dated=is_dated or bool(running))
        self._remarks += [d for at, d in balances.doubts.items() if at in balances.left_out][:1]
        self._kept_doubts += [d for at, d in balances.doubts.items() if at not in balances.left_out]
        return balances.left_out


def _is_near(index: int, start: int, sums: list[Sums]) -> bool:
    claiming = [column for column in sums if column.claims[index]]
    return 3 * sum(column.is_near(index, start) for column in claiming) > 2 * len(claiming)
