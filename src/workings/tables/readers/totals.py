"""Finding a table's total and balance rows, and leaving them out.

A row is a candidate if its label says so, or if it lacks the words and dates that records have.
Candidates are held back while the table is written, and then `total_checks` sets each against the
sums of the written rows. Those that prove to be data go back in, and the table is written again.
"""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from workings.core.notes import Note
from workings.core.quoting import counted
from workings.tables.readers.aside import BALANCE, HEADING, TOTAL, Aside, Sections
from workings.tables.readers.cells import (
    Batch,
    Row,
    bytes_of,
    filled,
    one_array,
    rows_at,
    trimmed,
    unguarded,
)
from workings.tables.readers.conversion import Conversion
from workings.tables.readers.grids import TextTable
from workings.tables.readers.header import kind_of
from workings.tables.readers.hierarchy import Hierarchy, Outline
from workings.tables.readers.names import (
    BALANCE_LABEL,
    DERIVED_LABEL,
    PLAIN_TOTAL,
    TOTAL_LABEL,
    names_balance,
    names_code,
)
from workings.tables.readers.notes import Doubt, quoted
from workings.tables.readers.rules import Options
from workings.tables.readers.summaries import converted
from workings.tables.readers.total_checks import (
    MIN_SUMMED,
    BalanceCheck,
    PossibleTotal,
    RunningSums,
    TotalCheck,
    as_floats,
    ends_that_sum,
)

SUMMED = ("integer", "number", "duration")
# Rows that prove to be data are slow to judge, so the rest are sought only if the first are totals.
FIRST_CANDIDATES, MAX_CANDIDATES = 5_000, 50_000

LABEL_COLUMNS = 3
BALANCE_LABEL_COLUMNS = 6
# In these last rows, a label may stand in any column.
LAST_ROWS = 10
# These rows show what a record holds, and at a long file's end they are all searched.
END_ROWS = 100


class Totals:
    """Holds candidates back from each pass over a table, until all that it holds are totals."""

    def __init__(self, table: TextTable, options: Options) -> None:
        self._table, self._options = table, options
        self._kept: dict[int, PossibleTotal] = {}
        self._kept_doubts: list[Doubt] = []
        self._summed: tuple[int, ...] = ()
        self._limit = FIRST_CANDIDATES
        self._outline: Outline | None = None
        """Known once the totals are."""
        self._remarks: list[Note] = []
        self.start_pass(Aside())

    def start_pass(self, aside: Aside) -> None:
        self.held: list[PossibleTotal] = []
        self.sections = Sections()
        self._search, self._seen, self._aside = _Search(self._limit), 0, aside
        self._indents: dict[int, np.ndarray] = {}

    def hold_back(self, batch: Batch, is_last: bool) -> Batch:
        """The batch without its candidates."""
        if self._options.totals == "keep" or not self._table.laid_out or not len(batch):
            return batch
        labels = self._search.labels_in(batch, is_last)
        rows = [at for at in labels if self._seen + at not in self._kept]
        for at, row in zip(rows, rows_at(rows, batch.cells), strict=True):
            number, ends = self._seen + at, is_last and at == len(batch) - 1
            position, cells = number - len(self.held), [cell.strip() for cell in row]
            shown = int(batch.numbers[at])
            self.held.append(PossibleTotal(number, position, cells, labels[at], ends, shown))
        if (column := self._search.label_column) is not None:
            cells = one_array(batch.cells[column])
            if trimmed(cells) is not cells:
                bare = pc.utf8_length(pc.utf8_ltrim_whitespace(cells))
                self._indents[self._seen] = pc.subtract(pc.utf8_length(cells), bare).to_numpy()
        if self._outline:
            rows += self._follow(self._outline, batch, set(rows))
        self._seen += len(batch)
        return batch.without(rows)

    def put_aside(self) -> None:
        for reason, is_total in ((TOTAL, True), (BALANCE, False)):
            rows = (row for row in self.held if (row.role == "total") == is_total)
            self._aside.add(reason, ((row.row, row.cells) for row in rows))

    def _follow(self, outline: Outline, batch: Batch, held: set[int]) -> list[int]:
        """Note the sections that start in a batch, and set aside the rows that head them."""
        here = range(self._seen, self._seen + len(batch))
        for row in filter(here.__contains__, outline.sections):
            self.sections.start(int(batch.numbers[row - here.start]), outline.sections[row])
        gone = []
        for reason, rows in ((HEADING, outline.headings), (TOTAL, outline.totals)):
            places = sorted({row - here.start for row in rows if row in here} - held)
            self._aside.take(reason, batch, places)
            gone += places
        return gone

    def confirm(self, data: Path, columns: dict[int, Conversion], signed: dict[int, str]) -> bool:
        """Whether every held row sums up rows of `data`. The others are kept in the next pass.

        `signed` names the written columns that give a sign to others.
        """
        if self._outline or not (self.held or self._indents):
            return True
        self._remarks = []
        rows = [candidate.cells for candidate in self.held]

        def claims(at: int) -> np.ndarray:
            return _amounts(rows, at, columns[at], self._options)

        def figures() -> np.ndarray:
            places = [row.position for row in self.held]
            written = ((at, as_floats(one_array(c))) for at, c in _summed_columns(data, columns))
            return np.column_stack([np.insert(c, places, claims(at)) for at, c in written])

        written = chain(
            _summed_columns(data, columns),
            ((at, _column(data, name)) for at, name in signed.items()),
        )
        sums = [RunningSums(at, values, claims(at), self.held) for at, values in written]
        self._summed = tuple(dict.fromkeys(column.column for column in sums))
        hierarchy = Hierarchy(self._seen, figures, lambda: self._labels(data, columns))
        totals = TotalCheck(
            self.held,
            sums,
            self._extras(sums, columns),
            hierarchy,
            amounts={at for at in self._summed if columns[at].unit != "%"},
            data_rows=self._seen - len(self.held),
            text_columns=len(columns) - len(self._summed),
            is_ordered=self._options.totals == "drop",
        )
        self._remarks += totals.stale
        self._kept_doubts += totals.kept
        left_out = totals.left_out | self._balances(sums, columns)
        among_cut = sum(self.held[at].is_known in self._search.cut for at in left_out)
        if 2 * among_cut > self._limit == FIRST_CANDIDATES:
            self._limit, self._kept_doubts = MAX_CANDIDATES, []
            return False
        if among_cut > 1:
            message = f"Checked only the first {self._limit:,} rows that may be totals."
            self._remarks.append(Doubt("many-totals", message, "totals", places=self._summed))
        others = (candidate for index, candidate in enumerate(self.held) if index not in left_out)
        self._kept.update((candidate.number, candidate) for candidate in others)
        if len(left_out) < len(self.held):
            return False
        self._outline = self._outlined(hierarchy, columns)
        return self._outline == Outline()

    def _labels(self, data: Path, columns: dict[int, Conversion]) -> list[str]:
        """Every row's cell in the column of labels, or else in the first that holds text."""
        names = dict(zip(columns, pyarrow.parquet.read_schema(data).names, strict=False))
        texts = [
            at
            for at in (self._search.label_column, *columns)
            if at in columns and columns[at].kind == "text"
        ]
        cells = (
            _column(data, names[texts[0]]).fill_null("").to_pylist()
            if texts
            else [""] * (self._seen - len(self.held))
        )
        places, labels = [row.position for row in self.held], [row.label for row in self.held]
        return list(np.insert(np.array(cells, object), places, labels))

    def _outlined(self, hierarchy: Hierarchy, columns: dict[int, Conversion]) -> Outline:
        """The groups of a statement, whose rows have a label and figures and no other words."""
        at = self._search.label_column
        has_groups = self._indents or any(row.says_total and not row.is_plain for row in self.held)
        names = self._table.columns
        texts = {
            c
            for c in columns
            if columns[c].kind == "text" and (c == at or not names_code(names[c]))
        }
        if at is None or texts != {at} or not (has_groups and self._summed):
            return Outline()
        indents = np.zeros(self._seen, np.int32)
        for start, part in self._indents.items():
            indents[start : start + len(part)] = part
        return hierarchy.outline(indents, {row.number for row in self.held})

    @property
    def notes(self) -> list[Note]:
        notes: list[Note] = []
        for noun, is_total in (("total row", True), ("balance row", False)):
            if rows := [row for row in self.held if (row.role == "total") == is_total]:
                labels = list(dict.fromkeys(row.label or "no label" for row in rows))
                named = ", ".join(map(quoted, labels[:3])) + ", …" * (len(labels) > 3)
                text = f"Left out {counted(len(rows), noun)} ({named})."
                notes.append(Note("totals", text, "totals", "keep", "; {} keeps them"))
        if self._outline and (count := len(self._outline.totals)):
            text = f"Left out {counted(count, 'row')} that the rows indented under each add up to."
            notes.append(Note("totals", text, "totals", "keep", "; {} keeps them"))
        kept = [row for row in self._kept.values() if row.role == "total" and row.is_called_total]
        if kept:
            text = (
                f"Kept {counted(len(kept), 'row')} such as {quoted(kept[0].label)}, which the "
                "other rows do not add up to."
            )
            parts = "possible-total", text, "totals", "drop", "; {} leaves them out"
            # With a date, it is a purchase from a firm of that name.
            is_doubt = any(row.says_total and "date" not in row.kinds for row in kept)
            notes.append(Doubt(*parts, places=self._summed) if is_doubt else Note(*parts))
        return [*notes, *self._remarks, *self._kept_doubts[:1]]

    def end_doubts(self, data: Path, columns: dict[int, Conversion]) -> list[Doubt]:
        """Doubts on a first or last row that equals the sum of the others, with no other sign."""
        is_settled = self.held or _has_dates(columns) or self._options.totals
        if is_settled or not self._table.laid_out or self._seen <= MIN_SUMMED:
            return []
        summed = [at for at in columns if columns[at].kind in SUMMED]
        text = "Kept the {} row, though the others add up to it."
        ends = {
            0: (text.format("first"), "totals", "keep", " ({})"),
            -1: (text.format("last"), "footer_rows", "1", " ({}, or {--totals keep})"),
        }
        return [
            Doubt("possible-total", *parts, places=tuple(summed))
            for parts in map(
                ends.__getitem__, ends_that_sum(c for _, c in _summed_columns(data, columns))
            )
        ]

    def _extras(self, sums: list[RunningSums], columns: dict[int, Conversion]) -> list[list[float]]:
        """What a total may count beyond the rows: nothing, an opening balance, or hidden rows."""
        extras = [[0.0] * len(sums)]
        if openings := [
            at for at, candidate in enumerate(self.held) if candidate.role == "opening"
        ]:
            extras.append([sum(column.claims[at] or 0 for at in openings) for column in sums])
        if hidden := self._table.hidden:
            sign = 1 if self._options.hidden_rows == "drop" else -1
            cells = (_amounts(hidden, s.column, columns[s.column], self._options) for s in sums)
            extras.append([sign * float(np.nansum(column)) for column in cells])
        return extras

    def _balances(self, sums: list[RunningSums], columns: dict[int, Conversion]) -> set[int]:
        if self._options.totals == "drop":
            return {index for index, row in enumerate(self.held) if row.role != "total"}
        running = [at for at in columns if names_balance(self._table.columns[at])]
        balances = BalanceCheck(self.held, sums, running, has_dates=_has_dates(columns))
        self._remarks += [d for at, d in balances.doubts.items() if at in balances.left_out][:1]
        self._kept_doubts += [d for at, d in balances.doubts.items() if at not in balances.left_out]
        return balances.left_out


def _summed_columns(
    data: Path, columns: dict[int, Conversion]
) -> Iterator[tuple[int, pa.ChunkedArray]]:
    """Each written column that a total could add up, with its place."""
    file = pyarrow.parquet.ParquetFile(data)
    for name, (at, conversion) in zip(file.schema_arrow.names, columns.items(), strict=False):
        if conversion.kind in SUMMED:
            yield at, file.read([name], use_threads=False)[0]


def _column(data: Path, name: str) -> pa.ChunkedArray:
    return pyarrow.parquet.ParquetFile(data).read([name], use_threads=False)[0]


def _has_dates(columns: dict[int, Conversion]) -> bool:
    return any(conversion.kind.startswith("date") for conversion in columns.values())


def _amounts(
    rows: Sequence[Row], column: int, conversion: Conversion, options: Options
) -> np.ndarray:
    """Some rows' cells in one column, as numbers or NaN."""
    return as_floats(converted([row[column] for row in rows], conversion, options))


class _Search:
    """Finds the candidates in one pass: at most `limit` with a known label, and as many without."""

    def __init__(self, limit: int) -> None:
        self.cut: set[bool] = set()
        """Whether the rows that passed the limit are those with a known label, or the others."""
        self._room, self._seen = {True: limit, False: limit}, 0
        self._is_dated = False
        self.label_column: int | None = None
        """The only column with words, if there is one such and no dates, as in a statement."""
        self._keys: list[int] = []
        """The columns in which a record has words or a date."""

    def labels_in(self, rows: Batch, is_last: bool) -> dict[int, str]:
        """Each candidate's label by its place, in order. A row of only figures has an empty one."""
        batch = rows.cells
        if not self._seen:
            self._learn(batch)
        labels = (
            {} if True in self.cut else self._search(batch, rows.filled[self._keys].sum(axis=0))
        )
        self._seen += len(batch)
        return dict(sorted((self._at_the_end(batch) | labels if is_last else labels).items()))

    def _learn(self, batch: pa.Table) -> None:
        for at, cells in enumerate(batch.slice(0, END_ROWS).to_pydict().values()):
            kinds = [kind_of(cell) for cell in cells if cell.strip()]
            if 2 * (kinds.count("text") + kinds.count("date")) >= len(cells):
                self._keys.append(at)
                self._is_dated |= kinds.count("date") > kinds.count("text")
        if len(self._keys) == 1 and not self._is_dated:
            self.label_column = self._keys[0]

    def _search(self, batch: pa.Table, keys: np.ndarray) -> dict[int, str]:
        # In a row that lacks much of what a record has, a label may stand in any column.
        sparse = np.flatnonzero(keys <= (len(self._keys) // 2 if self._keys else -1))
        columns = batch.take(sparse).columns if len(sparse) else []
        found = _matches(columns, f"{TOTAL_LABEL}|{BALANCE_LABEL}")
        labels = {int(sparse[at]): label for at, label in found.items()}
        labels |= _labelled(batch)
        if not self._is_dated and len(self._keys) <= 2:
            labels = _matches([batch[at] for at in self._keys], DERIVED_LABEL) | labels
        others = np.setdiff1d(sparse, list(labels), assume_unique=True)
        unlabelled = {} if self.cut else self._unlabelled(batch, keys[others], others)
        return self._limited(unlabelled, is_known=False) | self._limited(labels, is_known=True)

    def _limited(self, labels: dict[int, str], *, is_known: bool) -> dict[int, str]:
        places = sorted(labels)[: self._room[is_known]]
        self._room[is_known] -= len(places)
        if len(places) < len(labels):
            self.cut.add(is_known)
        return {at: labels[at] for at in places}

    def _unlabelled(self, batch: pa.Table, keys: np.ndarray, sparse: np.ndarray) -> dict[int, str]:
        """Rows of only figures, and in a dated table those with words in place of a date."""
        # A journal may give the date on only the first line of each entry.
        takes_words = self._is_dated and 3 * np.count_nonzero(keys == 1) <= len(batch)
        places = sparse[keys <= takes_words][: 2 * self._room[False] + 1].tolist()
        labels = zip(places, map(_lone_label, rows_at(places, batch)), strict=True)
        return {at: text for at, text in labels if text == "" or (text and takes_words)}

    def _at_the_end(self, batch: pa.Table) -> dict[int, str]:
        labels = {}
        if self._seen > 3 and len(batch) > 1:
            before, last = rows_at([len(batch) - 2, len(batch) - 1], batch)
            if before[0].strip() and _lone_label(last) == "":
                labels[len(batch) - 1] = ""
        start = max(len(batch) - LAST_ROWS, 0)
        found = _matches(batch.slice(start).columns, PLAIN_TOTAL)
        labels |= {start + at: label for at, label in found.items()}
        start = max(len(batch) - END_ROWS, 0)
        return labels | {start + at: label for at, label in _labelled(batch.slice(start)).items()}


def _lone_label(row: Row) -> str | None:
    """The words of a row of figures, if it has them in at most one cell and starts with no id."""
    kinds = {at: kind_of(row[at]) for at in filled(row)}
    words = [at for at, kind in kinds.items() if kind == "text"]
    figures = [at for at, kind in kinds.items() if kind in ("number", "year")]
    if not figures or figures[0] == 0 or len(words) > 1 or "date" in kinds.values():
        return None
    return row[words[0]].strip() if words else ""


def _labelled(batch: pa.Table) -> dict[int, str]:
    """The labels of totals and balances, by row, in the columns where labels usually are."""
    totals = _matches(_label_columns(batch, LABEL_COLUMNS), TOTAL_LABEL)
    return totals | _matches(_label_columns(batch, BALANCE_LABEL_COLUMNS), BALANCE_LABEL)


def _label_columns(batch: pa.Table, count: int) -> list[pa.ChunkedArray]:
    return [*batch.columns[:count], *batch.columns[count:][-1:]]


def _has_words(column: pa.ChunkedArray) -> bool:
    return any(bytes_of(chunk)[0].max(initial=0) >= ord("A") for chunk in column.chunks)


def _matches(columns: list[pa.ChunkedArray], pattern: str) -> dict[int, str]:
    """Each row's first cell that matches. The columns go as one, since compiling is slow."""
    chunks = [chunk for column in filter(_has_words, columns) for chunk in column.chunks]
    if not chunks:
        return {}
    cells, labels = pa.concat_arrays(chunks), dict[int, str]()
    distinct = cells.dictionary_encode()
    hits = pc.match_substring_regex(distinct.dictionary, pattern, ignore_case=True)
    found = pc.indices_nonzero(hits.take(distinct.indices))
    for at, label in zip(found.to_pylist(), cells.take(found).to_pylist(), strict=True):
        labels.setdefault(at % len(columns[0]), unguarded(label.strip()))
    return labels
