"""Writing one table as Parquet: choosing each column's type, converting it and profiling it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, nullcontext
from dataclasses import asdict, dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from workings.core.notes import Note
from workings.tables.readers.aside import TITLE, Aside, RowNumbers, Sections
from workings.tables.readers.body import Body
from workings.tables.readers.cells import one_array, read_ahead, shown
from workings.tables.readers.conversion import Conventions, Conversion, as_text, missing_notes
from workings.tables.readers.date_columns import (
    as_date,
    as_duration,
    as_months,
    holds_durations,
    shown_order,
)
from workings.tables.readers.directions import Direction, directions
from workings.tables.readers.evidence import Cells, Evidence
from workings.tables.readers.grids import TextTable, TypedTable
from workings.tables.readers.names import names_date
from workings.tables.readers.neighbours import FirstLines
from workings.tables.readers.notes import AS_TEXT, Doubt, cited, listed, quoted
from workings.tables.readers.number_columns import as_number, has_odd_cells, shown_mark
from workings.tables.readers.numerals import is_currency
from workings.tables.readers.opening import opening_of
from workings.tables.readers.rules import Options, check_width, unused_name
from workings.tables.readers.summaries import details_table, totals_table
from workings.tables.readers.totals import Totals

FIRST_ROWS = 3
# A table this short is reported whole.
WHOLE_ROWS = 20
MAX_CATEGORIES = 5_000
# The characters of category text that one table may report.
CATEGORY_BUDGET = 400_000
MAX_SHOWN = 200
# Enough rows to tell a key from a column whose values repeat.
KEY_ROWS = 20_000

MAX_CAPTIONS = 100
MAX_CAPTION = 1_000

_TYPES = {
    "integer": pa.types.is_integer,
    "number": lambda kind: pa.types.is_floating(kind) or pa.types.is_decimal(kind),
    "text": lambda kind: pa.types.is_string(kind) or pa.types.is_large_string(kind),
    "date": pa.types.is_date,
    "datetime": pa.types.is_timestamp,
    "time": pa.types.is_time,
    "duration": pa.types.is_duration,
    "boolean": pa.types.is_boolean,
}


def write_table(table: TextTable | TypedTable, path: Path, options: Options) -> dict[str, Any]:
    """Write one table as Parquet, and return the fields of its `TableProfile`."""
    writer = _Writer(path)
    if isinstance(table, TextTable):
        _TextWriter(table, writer, options).write()
    else:
        _write_typed(table, writer, options)
    return writer.report(table.name)


class _Writer:
    """Writes a table's batches, and gathers what its report says."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.facts: dict[str, dict[str, Any]] = {}
        """By column, what its values do not show: its remark and its unit."""
        self.inferred: dict[str, Any] = {}
        """The options that the cells showed to be right."""
        self.may_lack_header = False
        self.notes: list[Note] = []
        self.files: dict[str, str] = {}
        """The names of those beside the table's own."""
        self._look_ups: list[dict[str, Any]] = []
        self._captions: list[dict[str, str]] = []

    def beside(self, kind: str) -> Path:
        """The path for `rows-0-1.parquet` or its like, which the report then names."""
        path = self.path.with_name(f"{kind}-{self.path.name.removeprefix('table-')}")
        self.files[f"{kind.replace('-', '_')}_file"] = path.name
        return path

    def look_up(self, kind: str, rows: pa.Table | None) -> None:
        """Write a small table of what was set aside, whose first column holds its labels."""
        if rows:
            pyarrow.parquet.write_table(rows, self.beside(kind))
            labels = [label[:MAX_SHOWN] for label in rows[0].unique()[:MAX_CAPTIONS].to_pylist()]
            self._look_ups.append({"kind": kind, "columns": rows.column_names, "labels": labels})

    def write(self, batches: Iterator[pa.Table]) -> None:
        """Start afresh. There must be at least one batch, to give the types."""
        first = next(batches)
        self._columns = [_ColumnTally(field.name, field.type) for field in first.schema]
        self._rows = self._bytes = 0
        texts = [column.name for column in self._columns if column.type == "text"]
        with pyarrow.parquet.ParquetWriter(
            self.path, first.schema, use_dictionary=texts, write_statistics=False
        ) as writer:
            for batch in chain([first], batches):
                if not self._rows:
                    self._opening = opening_of(batch, [column.type for column in self._columns])
                writer.write_table(batch)
                self._rows += len(batch)
                self._bytes += batch.nbytes
                for column, values in zip(self._columns, batch.columns, strict=True):
                    column.add(one_array(values))

    def caption(self, kind: str, lines: Sequence[str]) -> None:
        kept = [*lines[: MAX_CAPTIONS - 1], *lines[MAX_CAPTIONS - 1 :][-1:]]
        self._captions += ({"kind": kind, "text": shown(line)[:MAX_CAPTION]} for line in kept)

    def report(self, part: str) -> dict[str, Any]:
        budget = CATEGORY_BUDGET // max(sum(column.type == "text" for column in self._columns), 1)
        spellings = chain.from_iterable(column.spelling_notes() for column in self._columns)
        return {
            "name": part,
            "file": self.path.name,
            **self.files,
            "rows": self._rows,
            "bytes": self._bytes,
            "columns": [c.report(budget) | self.facts.get(c.name, {}) for c in self._columns],
            "note_details": [asdict(note) for note in (*self.notes, *islice(spellings, 5))],
            "doubts": [asdict(note) for note in self.notes if isinstance(note, Doubt)],
            "opening": self._opening,
            "captions": self._captions,
            "look_ups": self._look_ups,
            "inferred": self.inferred,
            "may_lack_header": self.may_lack_header,
        }


@dataclass(frozen=True)
class _Plan:
    """The columns to write: the table's own, and those that are added."""

    columns: dict[int, Conversion]
    directions: list[Direction]
    has_sections: bool


class _TextWriter:
    """Writes with what the first batch shows, and again if the rest shows otherwise."""

    def __init__(self, table: TextTable, writer: _Writer, options: Options) -> None:
        check_width(len(table.columns))
        self._table, self._writer, self._options = table, writer, options
        self._names, self._name_notes = _distinct(table.columns)
        self._section = unused_name("section", self._names)
        self._totals, self._first_lines = Totals(table, options), FirstLines(table, options)

    def write(self) -> None:
        plan = None
        while True:
            used, plan = self._write_once(plan), self._choose()
            signed = {direction.amount: direction.name for direction in plan.directions}
            if (
                used == plan
                and self._totals.confirm(self._writer.path, plan.columns, signed)
                and self._first_lines.confirm(plan.columns)
            ):
                break
        self._totals.put_aside()
        self._describe(plan)
        if self._table.laid_out:
            self._write_aside(plan)
        elif self._table.titles:
            # A bank's format states its balances, and its reader writes them with a point.
            stated = Aside()
            stated.add(TITLE, enumerate([line] for line in self._table.titles))
            self._writer.look_up("details", details_table(stated, ".", self._options))

    @property
    def _sections(self) -> Sections:
        return self._body.headings.added or self._totals.sections

    def _write_once(self, plan: _Plan | None) -> _Plan | None:
        self._body, self._evidence = (
            Body(self._table, self._options),
            list(map(Evidence, self._names)),
        )
        self._totals.start_pass(self._body.aside)
        self._first_lines.start_pass()

        def typed(numbers: RowNumbers | None) -> Iterator[pa.Table]:
            nonlocal plan
            for batch, is_last in read_ahead(iter(self._body)):
                data = self._first_lines.fill(self._totals.hold_back(batch, is_last))
                cells = [Cells(one_array(column), self._options) for column in data.cells.columns]
                for column, part in zip(self._evidence, cells, strict=True):
                    column.observe(part, self._options.types.get(column.name))
                plan = plan or self._choose()
                if numbers:
                    numbers.add(data.numbers)
                yield self._converted(cells, data.numbers, plan)

        is_numbered = self._table.laid_out
        with (
            closing(RowNumbers(self._writer.beside("rows")))
            if is_numbered
            else nullcontext() as numbers
        ):
            self._writer.write(read_ahead(typed(numbers)))
        return plan

    def _choose(self) -> _Plan:
        evidence = self._evidence
        conventions = _conventions(evidence, self._options, self._table.delimiter)
        self._writer.inferred = {
            "decimal": conventions.shown_mark,
            "date_order": conventions.shown_order,
        }
        self._mark = "," if conventions.is_continental else "."
        used = [
            at for at, column in enumerate(evidence) if self._table.columns[at] or column.counts
        ]
        columns = {at: _choose_conversion(evidence[at], conventions) for at in used or [0]}
        signs = directions(evidence, columns) if self._table.laid_out else []
        return _Plan(columns, signs, bool(self._sections))

    def _converted(self, cells: list[Cells], numbers: np.ndarray, plan: _Plan) -> pa.Table:
        names = self._names
        columns = {names[at]: how.convert(cells[at]) for at, how in plan.columns.items()}
        if plan.has_sections:
            columns[self._section] = self._sections.of(numbers)
        for at, how in plan.columns.items():
            if how.has_utc_copy and how.dates:
                in_utc = cells[at].moments(replace(how.dates, in_utc=True))
                columns[unused_name(f"{names[at]} UTC", columns)] = in_utc
        for one in plan.directions:
            columns[one.name] = one.signed(columns[names[one.amount]], cells[one.column])
        return pa.table(columns)

    def _describe(self, plan: _Plan) -> None:
        table, writer, names, chosen = self._table, self._writer, self._names, plan.columns
        notes = [*table.notes, *self._name_notes, *self._body.notes, *self._first_lines.notes]
        if plan.has_sections:
            notes.append(
                Note("sections", f"Put the heading over each row in {quoted(self._section)}.")
            )
        for note in [*notes, *self._totals.notes, *self._totals.end_doubts(writer.path, chosen)]:
            places = sorted(note.places) if isinstance(note, Doubt) else []
            signed = [one.name for one in plan.directions if one.amount in places]
            writer.notes.append(
                replace(note, columns=(*(names[at] for at in places if at in chosen), *signed))
            )
        writer.notes += _shared({names[at]: conversion.notes for at, conversion in chosen.items()})
        writer.facts = {
            names[at]: _facts(table, at, chosen[at], self._evidence[at]) for at in chosen
        }
        for one in plan.directions:
            amount = writer.facts[names[one.amount]]
            writer.notes += one.notes(self._evidence)
            writer.facts[one.name] = {
                "remark": "debits negative, credits positive; sum it for a net",
                "unit": amount["unit"],
            }
            amount["remark"] = "; ".join(filter(None, [amount["remark"], "unsigned"]))
            if one.has_both(self._evidence):
                amount |= {"direction": names[one.column], "signed": one.name}
        writer.inferred["column_type"] = [
            f"{names[at]}=text" for at in chosen if chosen[at].is_code
        ]
        writer.may_lack_header = table.may_lack_header
        writer.caption("title", table.titles)
        writer.caption("footnote", self._body.footnotes)
        writer.caption("summary", [row.line for row in self._totals.held])

    def _write_aside(self, plan: _Plan) -> None:
        aside, options = self._body.aside, self._options
        aside.write(self._writer.beside("set-aside"))
        sections = self._body.headings.sections or self._totals.sections
        self._writer.look_up(
            "totals", totals_table(aside, self._names, plan.columns, sections, options)
        )
        self._writer.look_up("details", details_table(aside, self._mark, options))


def _write_typed(table: TypedTable, writer: _Writer, options: Options) -> None:
    check_width(len(table.schema))
    names, notes = _distinct(table.schema.names)
    kinds = [_ordinary(kind) for kind in table.schema.types]
    schema = pa.schema(list(zip(names, kinds, strict=True)))
    batches = (_widened(batch.rename_columns(names)).cast(schema) for batch in table.batches())
    writer.write(chain([schema.empty_table()], batches))
    as_floats = "Python sees the decimals in {} as floats, or Decimal if long. SQL keeps them."
    decimals = (field.name for field in schema if pa.types.is_decimal(field.type))
    writer.notes += notes + _shared({name: [Note("decimals", as_floats)] for name in decimals})
    own = "The file gives {} a type of its own, which was kept."
    retyped = (name for name in names if name in options.types)
    writer.notes += _shared({name: [Note("own-type", own)] for name in retyped})


def _conventions(
    columns: Sequence[Evidence], options: Options, delimiter: str | None
) -> Conventions:
    """What the columns that are clear show, for those that could go either way to follow."""
    typed = [column for column in columns if not column.counts["stray"] or has_odd_cells(column)]
    offsets = frozenset(offset for column in typed for offset in column.dates.offsets)
    return Conventions(options, delimiter, shown_mark(typed), shown_order(typed), offsets)


def _choose_conversion(column: Evidence, conventions: Conventions) -> Conversion:
    asked = conventions.options.types.get(column.name)
    match asked or _sort(column):
        case "number":
            conversion = as_number(column, conventions, bool(asked))
        case "month" | "date" if column.dates.months and not column.dates.shapes:
            conversion = as_months(column, conventions, bool(asked))
        case "date":
            conversion = as_date(column, conventions, bool(asked))
        case "duration":
            conversion = as_duration(column, bool(asked))
        case "boolean":
            conversion = Conversion("boolean", notes=missing_notes(column, "boolean"))
        case _ if asked:
            return Conversion("verbatim")
        case _:
            conversion = _as_mixed(column)
    if not column.guarded:
        return conversion
    unwrapped = f"Unwrapped cells such as {cited(column.guarded)} in {{}}."
    return replace(conversion, notes=[*conversion.notes, Note("unwrapped", unwrapped, *AS_TEXT)])


def _sort(column: Evidence) -> str:
    sorts = set(column.counts) - {"marker"}
    if sorts == {"number"} and column.may_be_serial and names_date(column.name):
        return "date"
    if "duration" in sorts:
        return "duration" if holds_durations(column) else "text"
    if has_odd_cells(column):
        return "number"
    return sorts.pop() if len(sorts) == 1 else "text"


def _as_mixed(column: Evidence) -> Conversion:
    """Text, with a warning where a few cells are all that keep it from being something else."""
    counts = column.counts
    for sort in ("number", "date"):
        others = sorted(set(counts) - {sort, "marker"})
        if counts[sort] >= sum(counts[other] for other in others) > 0:
            why = f"Kept {{}} as text: {cited(column.examples[others[-1]])} is not a {sort}."
            hint = ". To read such cells as missing, {pass --missing TEXT} or {}"
            text = as_text(column, Note("mixed", why, "column_type", f"NAME={sort}", hint))
            return replace(text, remark=f"mostly {sort}s, stored as text")
    return as_text(column)


def _facts(
    table: TextTable, at: int, conversion: Conversion, column: Evidence
) -> dict[str, str | None]:
    """What a column's profile says that its values do not show."""
    remarks, unit = [table.remarks.get(at), conversion.remark], conversion.unit
    if conversion.kind in ("integer", "number") and not unit:
        if unit := table.units.get(at):
            remarks.append("a fraction: 0.05 means 5%" if unit == "%" else unit)
        unit = unit or _currency_in(f"{table.columns[at]} {table.remarks.get(at, '')}")
    order = conversion.dates.order if conversion.dates and column.dates.is_numeric else None
    return {"remark": "; ".join(filter(None, remarks)), "unit": unit, "date_order": order}


def _currency_in(heading: str) -> str | None:
    """The currency of "Amount (EUR)". A heading with a scale or a rate has none."""
    if re.search(r"(?i)\d|/|thousand|illion|\b(k|m|mm|mn|bn|per|rate|mio|tsd)\b", heading):
        return None
    found = set(filter(is_currency, re.split(r"[\s()\[\],_]+", heading)))
    return found.pop() if len(found) == 1 else None


def _ordinary(kind: pa.DataType) -> pa.DataType:
    """The plain type for a category or a narrow number, which would surprise a program."""
    if pa.types.is_dictionary(kind):
        return _ordinary(kind.value_type)
    if pa.types.is_integer(kind) and kind != pa.uint64():
        return pa.int64()
    if pa.types.is_floating(kind):
        return pa.float64()
    return pa.string() if pa.types.is_string_view(kind) or pa.types.is_null(kind) else kind


def _widened(batch: pa.Table) -> pa.Table:
    """Turn float32 into text, so that 19.99 stays that and does not become 19.989999771."""
    fields = [f.with_type(pa.string()) if f.type == pa.float32() else f for f in batch.schema]
    return batch.cast(pa.schema(fields))


def _distinct(written: Sequence[str]) -> tuple[list[str], list[Note]]:
    """Column names that are neither blank nor repeated, and a note on any that were numbered."""
    names: list[str] = []
    renamed = []
    for number, name in enumerate(written, 1):
        names.append(unused_name(name or f"column_{number}", names))
        if name and names[-1] != name:
            renamed.append(names[-1])
    text = f"Numbered repeated column names: {listed(renamed)}."
    return names, [Note("repeated-names", text)] if renamed else []


def _shared(notes: Mapping[str, Sequence[Note]]) -> list[Note]:
    """One note for all the columns that were read in the same way."""
    columns: dict[Note, list[str]] = {}
    for name, own in notes.items():
        for note in own:
            columns.setdefault(note, []).append(name)
    return [
        replace(note, text=note.text.replace("{}", listed(names)), columns=tuple(names))
        for note, names in columns.items()
    ]


class _ColumnTally:
    """Counts what a column's profile needs, a batch at a time."""

    def __init__(self, name: str, kind: pa.DataType) -> None:
        self.name = name
        self.type = next((word for word, fits in _TYPES.items() if fits(kind)), "object")
        self._missing = 0
        self._is_unique = False
        self._extremes: list[Any] = []
        self._first: list[Any] = []
        self._categories: Counter[str] | None = Counter() if self.type == "text" else None

    def add(self, values: pa.Array) -> None:
        if not self._first and self.type in ("text", "integer"):
            opening = values[:KEY_ROWS]
            self._is_unique = pc.count_distinct(opening).as_py() == len(opening) > 1
        self._missing += values.null_count
        self._first += values[: WHOLE_ROWS + 1 - len(self._first)].to_pylist()
        if self.type in ("integer", "number", "date", "datetime"):
            ends = [end for end in pc.min_max(values).as_py().values() if end is not None]
            self._extremes = sorted([*self._extremes, *ends])
            del self._extremes[1:-1]
        elif self._categories is not None:
            tally = values.drop_null().value_counts()
            if len(tally) <= MAX_CATEGORIES:
                words, counts = (part.to_pylist() for part in tally.flatten())
                self._categories.update(dict(zip(words, counts, strict=True)))
            if max(len(tally), len(self._categories)) > MAX_CATEGORIES:
                self._categories = None

    def report(self, budget: int) -> dict[str, Any]:
        words = [word for word, _ in (self._categories or Counter()).most_common()]
        is_complete = self._categories is not None and sum(map(len, words)) <= max(budget, 200)
        first = self._first if len(self._first) <= WHOLE_ROWS else self._first[:FIRST_ROWS]
        return {
            "name": self.name,
            "type": self.type,
            "missing": self._missing,
            "extremes": [str(end) for end in self._extremes],
            "first": [None if cell is None else str(cell)[:MAX_SHOWN] for cell in first],
            "values": words if is_complete else None,
            "is_unique": self._is_unique,
        }

    def spelling_notes(self) -> list[Note]:
        """A warning where one category seems to be spelled in two ways."""
        spellings: dict[str, str] = {}
        for word in self._categories or ():
            key = re.sub(r"\s+|\.$", "", unicodedata.normalize("NFKC", word)).casefold()
            if len(key) > 1 and (other := spellings.setdefault(key, word)) != word:
                text = (
                    f"{quoted(self.name)} has both {quoted(other)} and {quoted(word)}, "
                    "which were left as different values."
                )
                return [Note("spellings", text, columns=(self.name,))]
        return []
