"""Any result laid out as tables, and tables as text in the formats that a workbook gives them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Literal

from workings.core.record import Record
from workings.core.values import Table, Value, is_number, plain_form, text_form
from workings.render.figures import Figures
from workings.render.formats import Formats, formatted

FIGURES = ("name", "value")
"""The columns of a mapping's single values."""

_TOO_LARGE = 10**15


class ColumnView(Record):
    name: str
    is_numeric: bool
    cells: tuple[str, ...]
    """As a workbook shows them, such as `$1,200.50`."""
    in_full: tuple[str, ...]
    """The same cells with all their digits, and no unit."""
    compares: Literal["was", "change"] | None = None
    """In a recipe's result: how it sets the column before it beside the previous period's."""


class TableView(Record):
    name: str
    """The keys that lead to it, where the answer has several."""
    columns: tuple[ColumnView, ...]
    left_out: str | None
    """Says how many rows there are, where the columns hold only the first."""

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*(column.cells for column in self.columns), strict=True))


def table_view(
    name: str, table: Table, formats: Formats, max_rows: int, figures: Figures
) -> TableView:
    shown = table.rows[:max_rows]
    named = [(text_form(head), [row[at] for row in shown]) for at, head in enumerate(table.columns)]
    numeric = [head for head, values in named if any(map(is_number, values))]

    def column(head: str, values: Sequence[Value]) -> ColumnView:
        others = [other for other in numeric if other != head]
        pattern = formats.number_format(head, list(filter(_is_ordinary, values)), others)
        texts = ["" if value is None else text_form(value) for value in values]
        each = zip(values, texts, figures.dates(values, head), strict=True)
        cells = [
            figures.number(formatted(text, pattern)) if _is_ordinary(value) else written
            for value, text, written in each
        ]
        return ColumnView(name=head, is_numeric=head in numeric, cells=cells, in_full=texts)

    first = f"The first {len(shown):,} of {len(table.rows):,} rows."
    return TableView(
        name=name,
        columns=[column(head, values) for head, values in named],
        left_out=first if len(table.rows) > max_rows else None,
    )


def _is_ordinary(value: Value) -> bool:
    return is_number(value) and value == value and -_TOO_LARGE < value < _TOO_LARGE


def tables_in(
    result: Value, plain: Callable[[Value], Value] = plain_form
) -> list[tuple[str, Table]]:
    """All of a result, each table with the keys that lead to it.

    `plain` takes apart an object that is no container. None, the result of a program that only
    draws, has no table.
    """
    return [] if result is None else list(_tables("", _as_lists(result, plain)))


def _tables(name: str, value: Value) -> Iterator[tuple[str, Table]]:
    if table := _as_table(value):
        yield name, table
        return
    if not isinstance(value, dict):
        value = {f"Part {number}": item for number, item in enumerate(value, 1)}
    if figures := tuple((key, item) for key, item in value.items() if _is_single(item)):
        yield name, Table(FIGURES, figures)
    for key, item in value.items():
        if not _is_single(item):
            yield from _tables(f"{name} {text_form(key)}".strip(), item)


def _as_table(value: Value) -> Table | None:
    if isinstance(value, Table):
        return value
    if _is_single(value):
        return Table(("answer",), ((value,),))
    items = list(value.values() if isinstance(value, dict) else value)
    if all(map(_is_single, items)):
        is_named = isinstance(value, dict)
        rows = tuple(zip(items, strict=True))
        return _keyed(value, Table(("value" if is_named else "answer",), rows))
    if all(isinstance(item, dict) and all(map(_is_single, item.values())) for item in items):
        return _keyed(value, _records(items))
    if not all(isinstance(item, list) and all(map(_is_single, item)) for item in items):
        return None
    columns = items if isinstance(value, dict) else list(zip_longest(*items))
    names = value if isinstance(value, dict) else range(1, len(columns) + 1)
    return Table(tuple(map(text_form, names)), tuple(zip_longest(*columns)))


def _records(records: Sequence[Mapping[Value, Value]]) -> Table:
    keys = dict.fromkeys(key for record in records for key in record)
    rows = tuple(tuple(map(record.get, keys)) for record in records)
    return Table(tuple(map(text_form, keys)), rows)


def _keyed(value: Value, table: Table) -> Table:
    """The table, after a column of the mapping's keys, or one for each part of a tuple key."""
    if not isinstance(value, dict):
        return table
    widths = {len(key) if isinstance(key, tuple) else 0 for key in value}
    width = widths.pop() if len(widths) == 1 else 0
    names = tuple(f"name {number}" for number in range(1, width + 1)) or ("name",)
    keys = (key if width else (key,) for key in value)
    rows = tuple((*key, *row) for key, row in zip(keys, table.rows, strict=True))
    return Table((*names, *table.columns), rows)


def _as_lists(value: Value, plain: Callable[[Value], Value]) -> Value:
    """The value with no containers but lists, mappings and tables."""
    if not isinstance(value, dict | set | frozenset | list | tuple):
        value = plain(value)
    match value:
        case dict():
            return {key: _as_lists(item, plain) for key, item in value.items()}
        case set() | frozenset():
            return _as_lists(sorted(value, key=text_form), plain)
        case list() | tuple():
            return [_as_lists(item, plain) for item in value]
    return value


def _is_single(value: Value) -> bool:
    return not isinstance(value, Table | dict | list)
