"""What a recipe expects of its tables, how new data differs, and which differences stop it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from workings.core.notes import advice, flag, sentences
from workings.core.quoting import counted, listed, literal, nearest
from workings.core.run import Run
from workings.core.sources import ColumnShape, DateOrder, TableShape, fingerprint
from workings.core.values import Table
from workings.languages import language_of
from workings.languages.base import Language
from workings.recipes.history import CategoryKey
from workings.recipes.layout import LayoutCheck, signs_as_text
from workings.recipes.recipe import Column, ExpectedTable, Input
from workings.recipes.result import Drift, DriftKind, InputRead
from workings.tables.profile import ColumnProfile, TableProfile

# In a table this short, a column may be free of repeats by chance.
FEW_ROWS = 20
FEW_CATEGORIES = 3

_EVERY_TABLE = re.compile(r"\btables\b(?!\[['\"])")
_KEY_NAME = re.compile(
    r"(?i)(^|[\W_])(id|no|nr|num|number|key|ref|reference|code|sku|#)\.?$|(?-i:[a-z]I[dD])$"
    r"|^(invoice|order|entry|voucher|transaction|txn)$"
)

# A count is very different once it has doubled or halved, and by at least this many rows.
NOTABLE_ROWS = 5
NAMES_BUDGET = 200

_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first", None: "unambiguous"}
_FAMILIES = {"integer": "number", "datetime": "date"}


@dataclass(frozen=True)
class Use:
    """A run's use of one table. In doubt it relies on more, which costs a stop and not a figure."""

    run: Run
    table: TableShape
    is_first: bool

    @property
    def as_df(self) -> bool:
        return self.is_first and self._mentions("df")

    @property
    def reads_it(self) -> bool:
        # A follow-up may reach it through a variable of an earlier turn.
        is_any = self.run.follows or _EVERY_TABLE.search(self._program)
        return bool(self.as_df or self._mentions(self.table.name) or is_any)

    @property
    def by_position(self) -> bool:
        return self._language.counts_columns(self._program)

    @property
    def takes_every_column(self) -> bool:
        return self._language.takes_every_column(self._program)

    @property
    def rows_taken(self) -> set[int]:
        return self._language.rows_taken(self._program)

    @cached_property
    def columns(self) -> set[str]:
        names = {column.name for column in self.table.columns}
        if self.takes_every_column or self.by_position:
            return names
        seen = {name for step in self.run.row_steps for name in step.columns}
        if self.run.answer and isinstance(self.run.answer.value, Table):
            seen.update(self.run.answer.value.columns)
        return {name for name in names if name in seen or self._mentions(name)}

    @property
    def _language(self) -> Language:
        return language_of(self.run.language)

    @property
    def _program(self) -> str:
        return self.run.program or ""

    def _mentions(self, name: str) -> bool:
        escaped = (
            repr(name)[1:-1],
            *(name.replace(q, w) for q in "'\"" for w in (q * 2, f"\\{q}")),
        )
        spellings = "|".join(map(re.escape, {name, *escaped}))
        flags = 0 if self._language.is_case_sensitive else re.IGNORECASE
        return bool(re.search(rf"(?<!\w)({spellings})(?!\w)", self._program, flags))


def expectation(uses: Sequence[Use], hashes: CategoryKey) -> ExpectedTable | None:
    """Of a table as the newest of these saw it. None if no program reads it."""
    table = max(uses, key=lambda use: use.run.created).table
    uses = [use for use in uses if use.reads_it]
    if not uses:
        return None
    relied_on = set[str]().union(*(use.columns for use in uses))
    key = next((column.name for column in table.columns if _is_key(column, table)), None)
    figures = [c.name for c in table.columns if c.type in ("integer", "number")]
    expected = ExpectedTable(
        name=table.name,
        rows=table.rows,
        is_df=any(use.as_df for use in uses),
        by_position=any(use.by_position for use in uses),
        every_column=any(use.takes_every_column for use in uses),
        other_figures=tuple(name for name in figures if name not in relied_on),
        keys=(key,) if key else (),
        columns={c.name: _column(c, table) for c in table.columns if c.name in relied_on},
        categories={
            # In their old order they would tell of the plain hashes.
            c.name: " ".join(sorted(map(hashes.hashed, c.categories)))
            for c in table.columns
            if c.name != key and _holds_categories(c, table, c.name in relied_on)
        },
    )
    if (layout := table.layout) is None:
        return expected
    signs = {n: signs_as_text(s, hashes) for n, s in layout.signs.items() if s and n in relied_on}
    expected = expected.but(stated_units=layout.units, signs=signs)
    if not (places := set[int]().union(*(use.rows_taken for use in uses))):
        return expected
    # Labels that repeat, or that run out before the last row, say little about a row's place.
    is_labelled = 2 * len(set(layout.labels)) > len(layout.labels)
    is_labelled = is_labelled and (min(places) >= 0 or len(layout.labels) == table.rows)
    return expected.but(
        rows_taken=tuple(sorted(places)),
        newest_first=layout.is_newest_first,
        row_labels=" ".join(map(hashes.hashed, layout.labels)) if is_labelled else "",
    )


def _column(column: ColumnShape, table: TableShape) -> Column:
    return Column(
        type=column.type if column.blanks < table.rows else None,
        date_order=column.date_order,
        unit=column.unit,
        blanks=column.blanks,
    )


def _is_key(column: ColumnShape, table: TableShape) -> bool:
    leads = column is table.columns[0] and column.type == "text" and table.rows > FEW_ROWS
    return column.is_unique and bool(leads or _KEY_NAME.search(column.name))


def _holds_categories(column: ColumnShape, table: TableShape, is_relied_on: bool) -> bool:
    distinct, filled = len(column.categories), table.rows - column.blanks
    repeats = distinct < filled if table.rows <= FEW_ROWS else 2 * distinct <= filled
    return distinct > 0 and (repeats or is_relied_on)


def drift_in(
    expected: Input,
    read: InputRead,
    tables: Sequence[TableProfile],
    hashes: CategoryKey | None,
    programs: Sequence[str] = (),
    questions: Sequence[str] = (),
) -> Iterator[Drift]:
    """`tables` are the profiles of those that were read. With no key, no label is checked."""
    found = {table.name: table for table in tables}
    for wanted in expected.tables:
        name = literal(wanted.name)
        if wanted.name not in found:
            others = listed(found, NAMES_BUDGET)
            message = advice(
                "The table {} is missing. {} has {} ({--sheet}).", name, read.given, others
            )
            yield Drift(kind="missing-table", message=message, stops=True, table=wanted.name)
        elif wanted.is_df and tables[0].name != wanted.name:
            message = f"The programs take {name} for the first table of {read.given}. It is not."
            yield Drift(kind="missing-table", message=message, stops=True, table=wanted.name)
        else:
            table = found[wanted.name]
            yield from _Comparison(expected, read, wanted, table).drift(hashes)
            for change in LayoutCheck(wanted, table, hashes, programs, questions).changes():
                drift = _drift(change.kind, read, table.name, change.column, change.text)
                yield drift.but(stops=change.stops)


def repeated_keys(read: InputRead, table: str, column: str, repeats: int | None) -> Drift:
    """`repeats` is None where they could not be counted."""
    change = f"has a duplicate key in {counted(repeats)}." if repeats else "could not be checked."
    return _drift("duplicate-keys", read, table, column, change)


def _drift(kind: DriftKind, read: InputRead, table: str, column: str | None, change: str) -> Drift:
    place = read.given + f", table {literal(table)}" * (len(read.tables) > 1)
    subject = "" if column is None else f"the column {literal(column)} "
    message = advice("In {}, {}{}", place, subject, change)
    return Drift(kind=kind, message=message, table=table, column=column)


@dataclass(frozen=True)
class _Comparison:
    expected: Input
    read: InputRead
    wanted: ExpectedTable
    table: TableProfile

    def drift(self, hashes: CategoryKey | None) -> Iterator[Drift]:
        if not self.table.rows and self.wanted.rows:
            yield self._stop("no-rows", None, f"there are no rows. It had {self.wanted.rows:,}.")
            return
        found = {column.name: column for column in self.table.columns}
        for name, column in self.wanted.columns.items():
            if name not in found:
                yield self._missing(name, [one for one in found if one not in self.wanted.columns])
            elif stop := self._reordered(column, found[name]) or self._retyped(column, found[name]):
                yield stop
            else:
                yield from self._blanks(column, found[name])
        yield from self._layout(list(found))
        for name, known in self.wanted.categories.items():
            if name in found and hashes:
                yield from self._new_categories(found[name], set(known.split()), hashes)
        for name in self.wanted.keys:
            if name not in found and name not in self.wanted.columns:
                yield self._note("missing-column", name, "is missing, so no key was checked.")
        yield from self._row_count()

    def _missing(self, name: str, others: list[str]) -> Drift:
        near = f" The nearest is {literal(nearest(name, others)[0])}." if others else ""
        return self._stop("missing-column", name, f"is missing.{near}")

    def _reordered(self, column: Column, found: ColumnProfile) -> Drift | None:
        if column.type not in ("date", "datetime"):
            return None
        asked, shown = self.read.source.options.date_order, self.table.inferred.date_order
        before: DateOrder | None
        if asked and shown and shown != asked and (found.date_order or found.type == "text"):
            before, now = asked, shown
        elif found.date_order in (None, column.date_order):
            return None
        elif asked == found.date_order != self.expected.options.date_order:
            # The user has said so, for this run.
            return None
        else:
            before, now = column.date_order, found.date_order
        change = f"has another date order: {_ORDERS[now]}, where it was {_ORDERS[before]}."
        remedy = advice("If so, {}.", flag("date_order", now, "pass"))
        return self._stop("date-order", found.name, sentences(change, remedy))

    def _retyped(self, column: Column, found: ColumnProfile) -> Drift | None:
        if column.type is None or not self.table.rows:
            return None
        if _FAMILIES.get(column.type, column.type) != _FAMILIES.get(found.type, found.type):
            kind = "empty" if found.missing == self.table.rows else found.type
            # The reader's note names the cell at fault, and the flag that reads it.
            why = next((note for note in self.table.notes if f'"{found.name}"' in note), "")
            change = sentences(f"is {kind}, where its type was {column.type}.", why)
            return self._stop("retyped-column", found.name, change)
        for doubt in self.table.doubts:
            if doubt.code == "odd-cell" and found.name in doubt.columns:
                remedy = advice(
                    "If that is right, {}.", flag("column_type", f"{found.name}=number", "pass")
                )
                change = sentences("has text among its figures.", doubt.text, remedy)
                return self._stop("retyped-column", found.name, change)
        units = column.unit, found.unit
        if column.unit != found.unit and (all(units) or "%" in units):
            before, now = (unit or "plain numbers" for unit in units)
            return self._stop("retyped-column", found.name, f"is in {now}, and was in {before}.")
        return None

    def _blanks(self, column: Column, found: ColumnProfile) -> Iterator[Drift]:
        usual = column.blanks / (self.wanted.rows or 1)
        # A column that is often blank, as debits are, has room to vary.
        if found.missing > self.table.rows * min(2 * usual, (1 + usual) / 2):
            now = f"is blank in {found.missing:,} of {counted(self.table.rows)}"
            before = f"{column.blanks:,} of {self.wanted.rows or 0:,}" if column.blanks else "none"
            yield self._note("new-blanks", found.name, f"{now}. Before, it was in {before}.")

    def _layout(self, names: list[str]) -> Iterator[Drift]:
        wanted = list(self.wanted.columns)
        if self.wanted.by_position and set(wanted) <= set(names) and names != wanted:
            moved = next(name for at, name in enumerate(names) if [name] != wanted[at : at + 1])
            change = "is new or has moved, and a program takes the columns by position."
            yield self._stop("moved-column", moved, change)
        asked, shown = self.read.source.options.decimal, self.table.inferred.decimal
        if asked and shown and shown != asked:
            remedy = flag("decimal", shown, "pass")
            change = advice("the decimal mark is now {}. If so, {}.", literal(shown), remedy)
            yield self._stop("decimal-mark", None, change)

    def _new_categories(
        self, column: ColumnProfile, known: set[str], hashes: CategoryKey
    ) -> Iterator[Drift]:
        values, filled = column.values or (), self.table.rows - column.missing
        new = [value for value in values if hashes.hashed(fingerprint(value)) not in known]
        # A category comes back, within a file or in the next. A bank's descriptions do neither.
        is_free_text = len(new) > FEW_CATEGORIES and 2 * len(new) > len(values) > filled / 4
        if column.type == "text" and column.values is None:
            if 2 * len(known) <= (self.wanted.rows or 0):
                change = f"has too many categories to list. It had {len(known)}."
                yield self._note("new-category", column.name, change)
        elif new and not is_free_text:
            what = "a new category" if len(new) == 1 else f"{len(new):,} new categories"
            change = f"has {what}: {listed(new, NAMES_BUDGET)}."
            yield self._note("new-category", column.name, change)

    def _row_count(self) -> Iterator[Drift]:
        if (before := self.wanted.rows) is not None:
            fewer, more = sorted((before, self.table.rows))
            if more >= max(2 * fewer, fewer + NOTABLE_ROWS):
                change = f"the count of rows is {self.table.rows:,}, where it was {before:,}."
                yield self._note("row-count", None, change)

    def _stop(self, kind: DriftKind, column: str | None, change: str) -> Drift:
        return self._note(kind, column, change).but(stops=True)

    def _note(self, kind: DriftKind, column: str | None, change: str) -> Drift:
        return _drift(kind, self.read, self.table.name, column, change)
