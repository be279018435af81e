"""Rows that take their meaning from others: under a heading, run on, or after a first line."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workings.core.notes import Note
from workings.core.quoting import counted
from workings.tables.readers.aside import HEADING, REPEAT, RUN_ON, Aside, Sections
from workings.tables.readers.cells import (
    Batch,
    Row,
    filled,
    line_of,
    one_array,
    rows_at,
    trimmed,
    with_margins,
)
from workings.tables.readers.conversion import Conversion
from workings.tables.readers.grids import TextTable
from workings.tables.readers.header import SAMPLE_ROWS, kind_of
from workings.tables.readers.names import (
    is_summary,
    names_balance,
    names_code,
    names_description,
    names_document,
    names_text,
    role_of,
)
from workings.tables.readers.notes import Doubt, listed
from workings.tables.readers.regions import is_page_title
from workings.tables.readers.rules import Options

MAX_HEADING = 200

_ACCOUNT = re.compile(r"\d[\d.-]{3,}\W+[^\W\d]")


class Columns:
    """What each column holds, as a table's first rows show."""

    def __init__(self, table: TextTable) -> None:
        names = table.columns
        self.rows = [row for row in table.head if filled(row) and row not in table.header]
        records = [row for row in self.rows if len(filled(row)) > 1 and not is_summary(row)]
        kinds = [Counter(kind_of(r[at]) for r in records if r[at].strip()) for at in table.places]
        self.dates = [at for at, n in enumerate(kinds) if 2 * n["date"] > n.total()]
        self.balances = [at for at, name in enumerate(names) if names_balance(name)]
        self.texts = [
            at
            for at, n in enumerate(kinds)
            if at not in self.dates and (2 * n["text"] > n.total() or names_description(names[at]))
        ]
        self.figures = [at for at in table.places if at not in (*self.dates, *self.texts)]
        self.first = next((at for at, n in enumerate(kinds) if n), 0)


class Headings:
    """Takes headings and repeats of the header out of the rows, and notes the sections."""

    def __init__(self, table: TextTable, columns: Columns, aside: Aside) -> None:
        self._table, self._columns, self._aside = table, columns, aside
        self.sections = Sections()
        self._is_outline = self._has_outline()

    def __call__(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        for batch, own in with_margins(batches):
            repeats = {at for row in self._table.header for at in batch.places_of(row)}
            headings = self._headings(batch, repeats, own)
            for at, name in headings.items():
                self._start_section(int(batch.numbers[at]), name, at, repeats)
            repeats = {at for at in repeats if at in own}
            self._aside.take(HEADING, batch, list(headings))
            self._aside.take(REPEAT, batch, sorted(repeats))
            gone = [at - own.start for at in (*headings, *repeats)]
            rows = batch[own.start : own.stop].without(gone)
            yield self._with_outline(rows) if self._is_outline else rows

    @property
    def added(self) -> Sections:
        """The sections that need a column. An outline has one already."""
        return Sections() if self._is_outline else self.sections

    @property
    def notes(self) -> list[Note]:
        notes = []
        if count := self._aside.count(REPEAT):
            notes.append(
                Note("repeated-header", f"Skipped {counted(count, 'repeat')} of the header.")
            )
        if self._is_outline:
            headings = counted(self._aside.count(HEADING), "heading")
            notes.append(Note("outline", f"Put {headings} beside the rows under each."))
        return notes

    def _has_outline(self) -> bool:
        """Whether the first column holds only headings and totals."""
        rows = self._columns.rows
        last = max((at for at, row in enumerate(rows) if not row[0].strip()), default=0)
        labelled = [row for row in rows[:last] if row[0].strip()]
        is_headed = bool(labelled) and labelled[0] is rows[0] and self._is_alone(rows[0])
        rest = (row for row in rows if row[0].strip())
        return is_headed and all(self._is_alone(row) or role_of(row[0]) for row in rest)

    def _is_alone(self, row: Row) -> bool:
        """A ledger may give an account's opening balance beside its name."""
        return len(set(filled(row)) - set(self._columns.balances)) == 1

    def _headings(self, batch: Batch, repeats: set[int], own: range) -> dict[int, str]:
        columns, sizes = self._columns, batch.filled.sum(axis=0)
        cells = sizes - batch.filled[columns.balances].sum(axis=0)
        keys = [0] if self._is_outline else columns.dates[:1]
        may_be = (cells == 1) & (
            bool(repeats) | batch.fills([*keys, columns.first] if keys else [])
        )
        if keys and not self._is_outline and keys[0] + 2 < len(batch.filled):
            may_be |= (cells == 2) & batch.filled[keys[0]] & batch.filled[keys[0] + 1]
        places = np.flatnonzero(may_be & (len(batch.filled) > 1))
        rows = dict(zip(places.tolist(), rows_at(places.tolist(), batch.cells), strict=True))
        rows = {at: row for at, row in rows.items() if at not in repeats and self._names_rows(row)}
        records = np.setdiff1d(np.flatnonzero(sizes > 1), list(rows))
        under = {
            at: records[np.searchsorted(records, at) :][:1].tolist() for at in rows if at in own
        }
        under = {at: below for at, below in under.items() if below}
        belows = rows_at([below[0] for below in under.values()], batch.cells)
        return {
            at: line_of([cell for c, cell in enumerate(rows[at]) if c not in columns.balances])[
                :MAX_HEADING
            ]
            for at, below in zip(under, belows, strict=True)
            if (under[at][0] in repeats and not self._runs_on(rows[at], sizes[at - 1]))
            or self._heads(rows[at], below, keys)
        }

    def _runs_on(self, row: Row, cells_above: int) -> bool:
        """Whether it is rather the end of a description, at the foot of a page."""
        at = filled(row)[0]
        is_placed = at > self._columns.first and names_description(self._table.columns[at])
        return bool(cells_above and is_placed) and not is_page_title(
            line_of(row), self._table.titles
        )

    def _names_rows(self, row: Row) -> bool:
        first, *others = (row[at] for at in filled(row) if at not in self._columns.balances)
        if kind_of(first) in ("date", "missing") or role_of(first):
            return False
        # An account's number and its name. "Pending" and a shop's name are a record.
        is_account = any(map(str.isdigit, first)) or first.strip().endswith(":")
        return all(is_account and kind_of(other) == "text" for other in others)

    def _heads(self, row: Row, below: Row, keys: list[int]) -> bool:
        """Whether words stand where a record has its date, or an outline its label."""
        if filled(row)[:1] != keys:
            # Elsewhere it may be a record with only a name, unless it plainly opens an account.
            return bool(keys) and (bool(_ACCOUNT.match(line_of(row))) or _opens_account(below))
        is_record = not below[0].strip() if self._is_outline else kind_of(below[keys[0]]) == "date"
        return is_record or is_summary(below)

    def _start_section(self, number: int, name: str, at: int, repeats: set[int]) -> None:
        titles = self._table.titles
        if is_page_title(name, titles):
            return
        # Where each section repeats the header, the first one's name stands above the table.
        if not self.sections and titles and any(at < repeat <= at + 3 for repeat in repeats):
            self.sections.start(1, titles[-1])
        self.sections.start(number, name)

    def _with_outline(self, batch: Batch) -> Batch:
        is_record = ~batch.filled[0] & batch.fills()
        names = self.sections.of(batch.numbers).fill_null("")
        return batch.with_columns({0: pc.if_else(is_record, names, batch.cells[0])})


def _opens_account(row: Row) -> bool:
    return any(role_of(cell) == "opening" for cell in row)


class RunOnLines:
    """Joins a transaction whose description runs over several lines of a dated table."""

    def __init__(self, table: TextTable, columns: Columns, aside: Aside, options: Options) -> None:
        self._columns, self._aside, names = columns, aside, table.columns
        texts = [at for at in columns.texts if at > columns.first]
        self._named = [at for at in texts if names_description(names[at])]
        others = [at for at in texts if not (names_text(names[at]) or names_code(names[at]))]
        is_statement = columns.dates and columns.figures and options.merged != "leave"
        self._texts = (self._named or others) if is_statement else []
        self._names = listed([names[at] or f"column_{at + 1}" for at in self._texts])
        # Some banks put the amount on a transaction's last line.
        dated = [
            row for row in columns.rows if any(kind_of(row[at]) == "date" for at in columns.dates)
        ]
        bare = sum(not any(row[at].strip() for at in columns.figures) for row in dated)
        self._ends_with_amount = 3 * bare > len(dated)

    def __call__(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        if not self._texts:
            yield from batches
            return
        for batch, own in with_margins(batches):
            starts, rows = self._runs(batch)
            joined: dict[int, Row] = {}
            for at, start in starts.items():
                pairs = zip(joined.get(start, rows[start]), rows[at], strict=True)
                joined[start] = [" ".join(dict.fromkeys(map(str.strip, p))).strip() for p in pairs]
            gone = [at - own.start for at in starts if at in own]
            yield self._aside.take(RUN_ON, batch.with_rows(joined)[own.start : own.stop], gone)

    @property
    def notes(self) -> list[Note]:
        if not (count := self._aside.count(RUN_ON)):
            return []
        text = f"Joined {counted(count, 'line')} to the row above, as the rest of {self._names}."
        parts = "run-on", text, "merged", "leave"
        is_clear = self._named or self._columns.balances
        return [Note(*parts) if is_clear else Doubt(*parts, places=tuple(self._texts))]

    def _runs(self, batch: Batch) -> tuple[dict[int, int], dict[int, Row]]:
        """The first line of each later line's transaction, and the cells of all those lines."""
        columns = self._columns
        has_words, has_amount = batch.fills(self._texts), batch.fills(columns.figures)
        is_dated = batch.fills([columns.first, *columns.dates])
        may_follow = has_words & ~is_dated & np.roll(batch.fills(), 1)
        if not (has_words & ~has_amount).any():
            return {}, {}
        later = np.flatnonzero(may_follow[1:]) + 1
        places = np.union1d(later - 1, later).tolist()
        rows = dict(zip(places, rows_at(places, batch.cells), strict=True))
        starts: dict[int, int] = {}
        for at in later.tolist():
            start = starts.get(at - 1, at - 1)
            is_paid = has_amount[start] or has_amount[at - 1]
            joins = (
                not (has_amount[at] or self._ends_with_amount)
                if is_paid
                else is_dated[start] or self._ends_with_amount
            )
            if joins and not is_summary(rows[at]) and not is_summary(rows[start]):
                starts[at] = start
        return starts, rows


@dataclass
class _Lines:
    """Tallies a table's first lines, and the later ones whose key is blank or as above."""

    key: int
    in_first: np.ndarray
    """By column, how many first lines fill it."""
    in_later: np.ndarray
    firsts: int = 0
    laters: int = 0
    groups: int = 0
    """First lines that later ones follow."""
    opens_blank: bool = False
    keys: list[str] = field(default_factory=list)
    _last: str = ""
    _was_later: bool = False

    def later_lines(self, batch: Batch) -> np.ndarray:
        keys, has = trimmed(one_array(batch.cells[self.key])), batch.filled
        before = pa.concat_arrays([pa.array([self._last]), keys[:-1]])
        is_later: np.ndarray = pc.equal(keys, before).to_numpy(zero_copy_only=False)
        is_later |= ~has[self.key]
        in_later = has[:, is_later].sum(axis=1)
        self.opens_blank |= not self.firsts and bool(is_later[0])
        self.in_first += np.count_nonzero(has, axis=1) - in_later
        self.in_later += in_later
        self.laters += int(is_later.sum())
        self.firsts += int((~is_later).sum())
        self.groups += int((is_later & ~np.append(self._was_later, is_later[:-1])).sum())
        if len(self.keys) < SAMPLE_ROWS:
            self.keys += keys.filter(~is_later)[: SAMPLE_ROWS - len(self.keys)].to_pylist()
        self._last, self._was_later = keys[-1].as_py(), bool(is_later[-1])
        return is_later


class FirstLines:
    """Repeats the labels of an order or an entry, where only its first line has them.

    Its amounts are never repeated, since they would then be counted twice.
    """

    def __init__(self, table: TextTable, options: Options) -> None:
        self._table, self._options = table, options
        named = [at for at, name in enumerate(table.columns) if names_document(name)]
        self._keys = sorted({0, *named[:1]}) if table.laid_out and options.merged != "leave" else []
        self._filling: tuple[int, list[int]] = 0, []
        self.notes: list[Note] = []
        self.start_pass()

    def start_pass(self) -> None:
        zeros = np.zeros(len(self._table.columns), np.int64)
        self._tallies = [_Lines(key, zeros.copy(), zeros.copy()) for key in self._keys]
        self._labels: dict[int, str] = {}

    def fill(self, batch: Batch) -> Batch:
        later = {lines.key: lines.later_lines(batch) for lines in self._tallies if len(batch)}
        key, columns = self._filling
        if not (columns and later):
            return batch
        firsts = np.maximum.accumulate(np.where(later[key], 0, np.arange(1, len(batch) + 1)))
        labels = {}
        for at in columns:
            cells = one_array(batch.cells[at])
            above = pa.concat_arrays([pa.array([self._labels.get(at, "")]), cells]).take(firsts)
            labels[at] = pc.if_else(batch.filled[at], cells, above)
            self._labels[at] = above[-1].as_py()
        return batch.with_columns(labels)

    def confirm(self, plan: dict[int, Conversion]) -> bool:
        """Whether this pass filled what the whole table shows that it should."""
        before, self._filling, self.notes = self._filling, (0, []), []
        found = [(*self._implied(lines, plan), lines.key) for lines in self._tallies]
        is_sure, columns, key = max(found, key=lambda f: (f[0], len(f[1])), default=(False, [], 0))
        names = listed([self._table.columns[at] or f"column_{at + 1}" for at in columns])
        if columns and (is_sure or self._options.merged == "fill"):
            self._filling = key, columns
            text = f"Repeated each label of {names} in the blanks under it."
            self.notes.append(Note("implied-labels", text, "merged", "leave"))
        elif columns:
            text, hint = f"Blanks in {names} may stand for the label above them.", " ({} or leave)"
            self.notes.append(
                Doubt("implied-labels", text, "merged", "fill", hint, places=(*columns,))
            )
        return self._filling == before

    def _implied(self, lines: _Lines, plan: dict[int, Conversion]) -> tuple[bool, list[int]]:
        """Whether it is sure that blanks mean "as above", and the columns in which they may."""
        names, key = self._table.columns, lines.key
        if not lines.laters or lines.firsts < 2 or lines.opens_blank or key not in plan:
            return False, []
        only_first = [at for at in plan if lines.in_first[at] and not lines.in_later[at]]
        always = [at for at in only_first if lines.in_first[at] == lines.firsts and at != key]
        labels = [
            at
            for at in only_first
            if plan[at].kind in ("text", "verbatim", "date", "datetime", "boolean")
            or (plan[at].kind == "integer" and (names_code(names[at]) or names_document(names[at])))
        ]
        shared, is_dated = [at for at in labels if at in always], plan[key].kind.startswith("date")
        if lines.in_later[key] == lines.laters:
            if is_dated or not shared:
                return False, []
            return (True, labels) if len(always) > 1 else (False, shared * (lines.groups > 1))
        # An optional column, such as a status, has the same few words again and again.
        is_optional = not is_dated and 2 * len(set(lines.keys)) <= len(lines.keys)
        is_label = plan[key].kind not in ("integer", "number") or key in labels
        has_words = any(lines.in_later[at] for at in plan if plan[at].kind == "text")
        if not has_words and len(always) < 2:
            return False, []
        if key or is_optional or not is_label or 2 * lines.in_later[key] > lines.laters > 20:
            return False, []
        is_sure = (names_document(names[key]) and len(always) > 1) or (
            is_dated and any(map(names_balance, names))
        )
        is_likely = is_sure or shared or 2 * lines.laters > lines.firsts + 3 * lines.in_later[key]
        columns = labels if is_sure and not is_dated else shared
        return is_sure, sorted({key, *columns}) if is_likely else []
