"""The trail of what an attribute, a subscript, an operator or a call gives."""

from collections.abc import Iterable
from dataclasses import replace
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

from workings.languages import trails
from workings.languages.python.following import close, frames, groups
from workings.languages.python.following.seen import (
    VALUES,
    Operation,
    Seen,
    Through,
    Unknown,
    gated,
    grid_like,
    is_figure,
    row_by_row,
    words,
)
from workings.languages.python.frames.calls import is_table
from workings.languages.trails import Grid, Lost, Trail, together

_METHODS = frames.METHODS | groups.METHODS
_INDEXERS = words("loc iloc at iat")
_ACCESSORS = words("str dt cat")
# Their functions give what they do from their arguments alone, but for those that read.
_LIBRARIES = words(
    "builtins math cmath decimal fractions datetime calendar re statistics dateutil numpy pandas"
)
_READERS = ("eval", "exec", "globals", "locals", "vars", "open", "read_", "load", "__import__")
_BY_CELL = words("to_datetime to_numeric to_timedelta isna isnull notna notnull round abs cut clip")
_OF_FIGURES = words("min max sum fsum mean median join format str")


def figure_of(parts: Iterable[Seen]) -> Trail | None:
    """Of one value that was calculated from these."""
    found = [part.whole for part in parts if not part.is_constant]
    return together(found, 1) if found else None


def attribute(op: Operation) -> Any:
    subject, result = op.subject, op.result
    match subject.trail:
        case Through("groups"):
            return groups.picked(op)
        case Through(accessor, table) if accessor in _ACCESSORS and is_table(result):
            return row_by_row([table], result)
        case Trail() if is_figure(subject.value):
            return subject.trail
        case Grid() if is_table(subject.value):
            return _of_table(op)
        case Grid() if isinstance(subject.value, pd.Index) and isinstance(result, pd.Index):
            return subject.trail
    raise Unknown


def _of_table(op: Operation) -> Any:
    table, grid, name = op.subject, op.subject.grid, op.name
    if name in _INDEXERS | _ACCESSORS | {"values"}:
        return Through(name, table)
    if name in ("columns", "dtypes", "dtype", "ndim"):
        return None
    if name == "shape":
        return [Seen(op.result[0], grid.own.whole()), *map(Seen, op.result[1:])]
    if name in ("size", "empty", "name"):
        return grid.own.whole()
    if name == "index":
        return Grid.of(grid.own, [VALUES])
    if hasattr(type(table.value), name):
        raise Unknown
    return frames.subscript(replace(op, args=[Seen(name)]), table, "")


def subscript(op: Operation) -> Any:
    subject, key = op.subject, op.args[0].value
    match subject.trail:
        case Through("groups"):
            return groups.picked(op)
        case Through("values", table) if isinstance(key, int) and table.value.ndim == 1:
            return frames.subscript(op, table, "iloc")
        case Through("str", table):
            return row_by_row([table], op.result)
        case Through(indexer, table) if indexer in _INDEXERS:
            return frames.subscript(op, table, indexer)
        case Grid() if is_table(subject.value):
            return frames.subscript(op, subject, "")
        case Grid():
            places = np.arange(len(subject.value))[_place(subject.value, key)]
            chosen = frames.taken(op, subject, np.reshape(places, -1), "take")
            return chosen if np.ndim(places) else chosen.across
        case list(items) if op.args[0].is_constant or not subject.is_constant:
            return items[_place(subject.value, key)]
    # A name that is looked up by a figure comes from that figure's rows.
    if isinstance(subject.value, str) or (subject.is_constant and is_figure(key)):
        return figure_of([subject, op.args[0]])
    raise Unknown


def _place(items: Any, key: Any) -> Any:
    return list(items).index(key) if isinstance(items, dict) else key


def operator(op: Operation) -> Any:
    """Its name is `test` for a comparison."""
    parts = [op.subject, *op.args]
    if is_figure(op.result):
        return figure_of(parts)
    if not isinstance(op.result, pd.Series | pd.DataFrame | pd.Index | np.ndarray):
        raise Unknown
    if op.name == "test":
        return gated(row_by_row((one for one in parts if not is_figure(one.value)), op.result))
    return frames.by_cell(op)


def method(op: Operation) -> Any:
    subject, name, result = op.subject, op.name, op.result
    match subject.trail:
        case Through("groups"):
            return groups.of_groups(op)
        case Through(accessor, table) if accessor in _ACCESSORS and is_table(result):
            if result.index.equals(table.value.index) and all(x.is_constant for x in op.inputs):
                return replace(grid_like(result, table.grid.across), own=table.grid.own)
        case Grid() | None if is_table(subject.value) and name in _METHODS:
            return _METHODS[name](op)
        case Grid() if name in ("tolist", "to_list", "items", "keys", "values", "astype", "copy"):
            return subject.trail
        case Grid() if name in groups.TOTALS and isinstance(subject.value, np.ndarray | pd.Index):
            return groups.total(op)
        case Grid() if name == "get" and is_figure(op.args[0].value):
            return subscript(op) if op.args[0].value in subject.value else Trail(1)
        case Trail() | None if is_figure(subject.value) and is_figure(result):
            return figure_of([subject, *op.inputs])
    raise Unknown


def function(op: Operation) -> Any:
    """`op.subject` is the function."""
    called, result, inputs = op.subject.value, op.result, op.inputs
    if isinstance(called, FunctionType) and called.__code__.co_filename.startswith("<program"):
        if op.is_pure(called) and all(x.is_constant or is_figure(x.value) for x in inputs):
            return _from_figures(inputs, result)
        raise Unknown
    name = getattr(called, "__name__", op.name)
    home = getattr(called, "__module__", None) or type(called).__module__
    if home.startswith(close.PACKAGE) and not all(one.is_constant for one in inputs):
        return close.helper(op)
    is_known = home.lstrip("_").partition(".")[0] in _LIBRARIES and not name.startswith(_READERS)
    if not (is_known and callable(called) and op.subject.is_constant):
        raise Unknown
    if not all(op.is_pure(one.value) for one in inputs):
        raise Unknown
    if all(one.is_constant for one in inputs):
        return None
    return _of_library(replace(op, name=name))


def _of_library(op: Operation) -> Any:
    name, result, inputs = op.name, op.result, op.inputs
    first = inputs[0]
    on_first = replace(op, subject=first, args=op.args[1:])
    if name == "len":
        return first.grid.own.whole() if isinstance(first.trail, Grid) else first.whole
    if name == "concat":
        return frames.concat(op)
    if name in ("merge", "pivot_table"):
        return _METHODS[name](on_first)
    if name in ("DataFrame", "Series"):
        return _built(first, result)
    if name == "dict" and not op.args:
        return list(op.kwargs.values())
    if name == "where" and len(op.args) == 3:
        parts = op.args[1:] if any(isinstance(x.trail, Grid) for x in op.args[1:]) else op.args
        return gated(row_by_row(parts, result))
    if isinstance(first.trail, Grid) and (name != "str" or not is_table(first.value)):
        return _of_rows(on_first, op.subject.value)
    if name in ("list", "tuple") and isinstance(first.value, list | tuple):
        return list(first.trail) if isinstance(first.trail, list) else first.trail
    if name in _OF_FIGURES or all(x.is_constant or is_figure(x.value) for x in inputs):
        return _from_figures(inputs, result)
    raise next((one.trail for one in inputs if isinstance(one.trail, Lost)), Unknown())


def _from_figures(inputs: list[Seen], result: Any) -> Trail | None:
    if not (is_figure(result) or all(one.is_constant for one in inputs)):
        raise Unknown
    return figure_of(inputs)


def _of_rows(op: Operation, called: Any) -> Any:
    """A function whose first argument has rows."""
    name, rows = op.name, op.subject
    if name in _BY_CELL or isinstance(called, np.ufunc):
        return row_by_row([rows, *op.inputs], op.result)
    if isinstance(rows.value, pd.DataFrame):
        raise Unknown
    if name == "zip":
        return row_by_row([rows, *op.args], np.empty(len(rows.value)))
    if name in ("list", "tuple", "dict") and not op.inputs:
        return rows.trail
    if name in ("set", "sorted", "float", "int", "str"):
        return rows.whole
    if name in groups.TOTALS and not isinstance(rows.value, dict):
        return groups.total(op)
    raise Unknown


def _built(data: Seen, result: Any) -> Grid:
    """A frame or a series, made of a dict of columns or of figures, or of a list of rows."""
    count = len(result)

    def figures(items: list[Seen]) -> Trail:
        if any(is_table(item.value) for item in items):
            raise Unknown
        return replace(trails.stacked([item.whole for item in items]), is_stacked=False)

    if isinstance(data.trail, Grid) and is_table(data.value) and result.ndim == data.value.ndim:
        return row_by_row([data], result)
    if not isinstance(data.trail, list):
        raise data.trail if isinstance(data.trail, Lost) else Unknown
    if result.ndim == 1 or not isinstance(data.value, dict):
        if isinstance(data.value, dict) and list(result.index) != list(data.value):
            raise Unknown
        return grid_like(result, figures(data.trail))
    columns: dict[Any, Trail] = {
        name: figures(one.trail)
        if isinstance(one.trail, list) and not isinstance(one.value, dict)
        else row_by_row([one], result.iloc[:, 0]).across
        for name, one in zip(data.value, data.trail, strict=True)
    }
    return Grid(together(columns.values(), count), columns)


def set_item(op: Operation) -> None:
    """`subject[key] = result`. Its arguments are the key and the value."""
    (key, value), target = op.args, op.subject
    indexer = target.trail.name if isinstance(target.trail, Through) else ""
    target = target.trail.table if indexer else target
    held, trail = target.value, target.trail
    target.become(Lost(f"the assignment on line {op.line}"))
    if isinstance(trail, Lost) or (trail is None and value.is_constant):
        target.become(trail)
    elif isinstance(held, dict) and isinstance(trail, list) and op.name != "update":
        place = _place(held, key.value)
        target.become([*trail[:place], value, *trail[place + 1 :]])
    elif (
        isinstance(held, pd.DataFrame) and isinstance(trail, Grid) and len(held) == trail.own.count
    ):
        name = key.value
        if indexer in ("loc", "at") and isinstance(name, tuple):
            name = name[1]
            # A list goes to the chosen rows by place.
            is_placed = not (is_figure(value.value) or is_table(value.value) or value.is_constant)
            value = Seen(None, Lost(f"the assignment on line {op.line}")) if is_placed else value
        elif indexer:
            return
        if isinstance(name, str | int):
            old = trail.columns.get(name, trail.own) if indexer or op.name == "update" else None
            target.become(frames.with_column(trail, held, name, value, old))


def is_code(value: Any) -> bool:
    return callable(value) or isinstance(value, ModuleType)
