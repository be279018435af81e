"""How new data differs from what a recipe expects, and which differences stop it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from workings.core.quoting import listed, literal, nearest
from workings.core.row_steps import rows
from workings.core.table_profile import ColumnProfile, DateOrder, TableProfile
from workings.core.table_shape import fingerprint
from workings.recipes.recipe import Column, ExpectedTable, Input
from workings.recipes.result import Drift, DriftKind, InputRead

# A count is very different once it has doubled or halved, and by at least this many rows.
NOTABLE_ROWS = 5
NAMES_BUDGET = 200

_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first", None: "unambiguous"}
_FAMILIES = {"integer": "number", "datetime": "date"}


def drift_in(expected: Input, read: InputRead, tables: Sequence[TableProfile]) -> Iterator[Drift]:
    """`tables` are the profiles of those that were read."""
    found = {table.name: table for table in tables}
    for wanted in expected.tables:
        name = literal(wanted.name)
        if wanted.name not in found:
            others = listed(found, NAMES_BUDGET)
            message = f"The table {name} is missing. {read.given} has {others} (--sheet)."
            yield Drift(kind="missing-table", message=message, stops=True, table=wanted.name)
        elif wanted.is_df and tables[0].name != wanted.name:
            message = f"The programs take {name} for the first table of {read.given}. It is not."
            yield Drift(kind="missing-table", message=message, stops=True, table=wanted.name)
        else:
            yield from _Comparison(expected, read, wanted, found[wanted.name]).drift()


def repeated_keys(read: InputRead, table: str, column: str, repeats: int | None) -> Drift:
    """`repeats` is None where they could not be counted."""
    change = f"has a duplicate key in {rows(repeats)}." if repeats else "could not be checked."
    return _drift("duplicate-keys", read, table, column, change)


def _drift(kind: DriftKind, read: InputRead, table: str, column: str | None, change: str) -> Drift:
    place = read.given + f", table {literal(table)}" * (len(read.tables) > 1)
    subject = "" if column is None else f"the column {literal(column)} "
    return Drift(kind=kind, message=f"In {place}, {subject}{change}", table=table, column=column)


@dataclass(frozen=True)
class _Comparison:
    expected: Input
    read: InputRead
    wanted: ExpectedTable
    table: TableProfile

    def drift(self) -> Iterator[Drift]:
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
            if name in found:
                yield from self._new_categories(found[name], set(known.split()))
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
        return self._stop("date-order", found.name, f"{change} If so, pass --date-order {now}.")

    def _retyped(self, column: Column, found: ColumnProfile) -> Drift | None:
        if column.type is None or not self.table.rows:
            return None
        if _FAMILIES.get(column.type, column.type) != _FAMILIES.get(found.type, found.type):
            kind = "empty" if found.missing == self.table.rows else found.type
            # The reader's note names the cell at fault, and the flag that reads it.
            why = next((note for note in self.table.notes if f'"{found.name}"' in note), "")
            change = f"is {kind}, where its type was {column.type}. {why}"
            return self._stop("retyped-column", found.name, change.strip())
        units = column.unit, found.unit
        if column.unit != found.unit and (all(units) or "%" in units):
            before, now = (unit or "plain numbers" for unit in units)
            return self._stop("retyped-column", found.name, f"is in {now}, and was in {before}.")
        return None

    def _blanks(self, column: Column, found: ColumnProfile) -> Iterator[Drift]:
        usual = column.blanks / (self.wanted.rows or 1)
        # A column that is often blank, as debits are, has room to vary.
        if found.missing > self.table.rows * min(2 * usual, (1 + usual) / 2):
            now = f"is blank in {found.missing:,} of {rows(self.table.rows)}"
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
            change = f"the decimal mark is now {literal(shown)}. If so, pass --decimal {shown}"
            yield self._stop("decimal-mark", None, change)

    def _new_categories(self, column: ColumnProfile, known: set[str]) -> Iterator[Drift]:
        if column.type == "text" and column.values is None:
            change = f"has too many categories to list. It had {len(known)}."
            yield self._note("new-category", column.name, change)
        elif new := [value for value in column.values or () if fingerprint(value) not in known]:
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
