"""Any result as tables, with nothing left out."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import NamedTuple

from workings.core.values import Table, Value, plain_form, text_form
from workings.spreadsheets.cells import Formula

FIGURES = ("name", "value")
"""The columns of a mapping's single values."""


class Part(NamedTuple):
    name: str
    """The keys that lead to it. Empty for the result itself."""
    table: Table


def tables_in(result: Value) -> list[Part]:
    """None, which is the result of a program that only draws, has no table."""
    return [] if result is None else list(_parts("", result))


def _parts(name: str, value: Value) -> Iterator[Part]:
    value = _plain(value)
    if table := _as_table(value):
        yield Part(name, table)
        return
    if not isinstance(value, dict):
        value = {f"Part {number}": item for number, item in enumerate(value, 1)}
    if figures := tuple((key, item) for key, item in value.items() if _is_single(item)):
        yield Part(name, Table(FIGURES, figures))
    for key, item in value.items():
        if not _is_single(item):
            yield from _parts(f"{name} {text_form(key)}".strip(), item)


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


def _plain(value: Value) -> Value:
    match value:
        case dict():
            return {key: _plain(item) for key, item in value.items()}
        case set() | frozenset():
            return _plain(sorted(value, key=text_form))
        case list() | tuple():
            return list(map(_plain, value))
    return value if isinstance(value, Formula) else plain_form(value)


def _is_single(value: Value) -> bool:
    return not isinstance(value, Table | dict | list)
