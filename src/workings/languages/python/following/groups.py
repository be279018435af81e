"""Aggregates, of a whole table or of its groups, and the rows that go into each figure."""

import dis
from collections.abc import Callable, Iterator
from functools import cache
from types import FunctionType
from typing import Any

import numpy as np
import pandas as pd

from workings.languages.python.following import frames
from workings.languages.python.following.seen import (
    VALUES,
    Operation,
    Seen,
    Through,
    Unknown,
    column_of,
    counted,
    grid_like,
    is_figure,
    lined_up,
    names_in,
    places_in,
    words,
)
from workings.languages.python.frames.calls import is_table
from workings.languages.trails import Grid, Link, Places, Trail, together

TOTALS = words(
    """sum mean median min max count nunique std var sem prod quantile any all size len skew
    average nansum nanmean"""
)
_SAME_AS = {"nansum": "sum", "nanmean": "mean", "average": "mean"}


def total(op: Operation) -> Grid | Trail:
    table, grid = op.subject.value, op.subject.grid
    function = op.given(0, "func").value if op.name in ("agg", "aggregate") else op.name
    if not all(one.is_constant for one in op.inputs):
        raise Unknown
    if isinstance(function, list) and np.ndim(table) == 1:
        figures = (_figure(grid.across, table, _named(op, one), op.line) for one in function)
        return frames.by_label(op.result, dict(zip(op.result.index, figures, strict=True)))
    if not isinstance(table, pd.DataFrame):
        figure = _figure(grid.across, table, _named(op, function), op.line)
        return (
            figure if is_figure(op.result) else grid_like(op.result, figure.shared(len(op.result)))
        )
    if op.result.ndim != 1:
        raise Unknown
    if op.option("axis") in (1, "columns") or any(one.value in (1, "columns") for one in op.args):
        return Grid(grid.own, {VALUES: grid.across})
    each = function if isinstance(function, dict) else dict.fromkeys(op.result.index, function)
    by_name = {
        n: _figure(grid.columns[n], table[n], _named(op, f), op.line) for n, f in each.items()
    }
    return frames.by_label(op.result, by_name)


def _figure(trail: Trail, cells: Any, function: str, line: int) -> Trail:
    return counted(trail, cells, function, line).whole()


def _named(op: Operation, function: Any, columns: Any = ()) -> str:
    """An aggregate's name. A function of the program's must take all the rows that it is given."""
    if isinstance(function, FunctionType) and function.__code__.co_filename.startswith("<program"):
        known = TOTALS | frames.BY_CELL - {"where", "mask"} | {"np", *columns}
        steps = {step.opname for step in dis.get_instructions(function)}
        chooses = steps & {"COMPARE_OP", "BUILD_SLICE", "BINARY_SLICE"}
        if op.is_pure(function) and names_in(function) <= known and not chooses:
            return "function"
    elif (name := getattr(function, "__name__", function)) in TOTALS | {"first", "last"}:
        return _SAME_AS.get(name, str(name))
    raise Unknown


def extreme(op: Operation) -> Trail:
    """`idxmax` and `idxmin` name one row."""
    place = op.subject.value.index.get_loc(op.result)
    if not isinstance(place, int | np.integer):
        raise Unknown
    why = f"Another was chosen by {op.name} on line {op.line}"
    return op.subject.grid.across.take(np.array([place]), why)


def only(op: Operation) -> Trail:
    """`item` and `squeeze`."""
    if not is_figure(op.result):
        raise Unknown
    return op.subject.whole


def related(op: Operation) -> Trail:
    """`corr`, `cov` and `dot`, between two series."""
    if not (is_figure(op.result) and op.subject.value.index.equals(op.args[0].value.index)):
        raise Unknown
    return together([op.subject.whole, op.args[0].whole], 1)


def by_value(op: Operation) -> Grid:
    """`value_counts`, `unique` and `mode`: each value has the rows that hold it."""
    table, result, trail = op.subject.value, op.result, op.subject.grid.across
    if op.option("bins"):
        raise Unknown
    values = result.index if op.name == "value_counts" else pd.Index(result)
    cells = pd.MultiIndex.from_frame(table[values.names]) if table.ndim == 2 else table
    if table.ndim == 2 and values.nlevels == 1:
        values = pd.MultiIndex.from_arrays([values.get_level_values(0)])
    why = f"Its value is not among those of {op.name} on line {op.line}"
    own = trail.grouped(values.get_indexer(cells), len(values), why)
    is_share = op.given(table.ndim - 1, "normalize").value
    return Grid(
        own, {VALUES: together([own, own.shared(own.count)], own.count) if is_share else own}
    )


def picked(op: Operation) -> Through:
    """`groups[name]` and `groups.name`."""
    table, chosen = op.subject.trail.table, getattr(op.result, "obj", None)
    if isinstance(chosen, pd.Series) and table.value.ndim == 2:
        return Through("groups", Seen(table.value[chosen.name], column_of(table.grid, chosen.name)))
    return Through("groups", table)


def of_groups(op: Operation) -> Grid:
    groups, table, result = op.subject.value, op.subject.trail.table, op.result
    if op.name in ("head", "tail", "nth", "filter"):
        places = places_in(table.value.index, result.index)
        if result.ndim == 1 and table.value.ndim == 2:
            table = Seen(table.value, column_of(table.grid, result.name))
        return frames.taken(op, table, places, frames.CHOICES[op.name])
    if op.name in ("rank", "cumcount", "ngroup"):
        return grid_like(result, lined_up(table, result).own)
    rows, keys, selected = groups.obj, groups._grouper.result_index, groups._selected_obj
    grid, figures = _figures(op)
    own, alone = figures(VALUES, "size"), selected.name if selected.ndim == 1 else VALUES
    if op.name == "transform" and result.ndim == 1 and result.index.equals(rows.index):
        figure = figures(alone, _named(op, op.given(0, "func").value))
        link = Link(figure, groups._grouper.ids, is_shared=True)
        return Grid(grid.own, {VALUES: Trail(len(rows), (link,))})
    if len(result) != len(keys) or (groups.as_index and not result.index.equals(keys)):
        raise Unknown
    if op.name in ("idxmax", "idxmin") and result.ndim == 1:
        return grid_like(result, grid.own.take(rows.index.get_indexer(result)))
    labels = [VALUES] if result.ndim == 1 else list(result.columns)
    made = labels if groups.as_index else [one for one in labels if one not in keys.names]
    asked = zip(made, _requests(op, made, alone, selected), strict=True)
    columns = {label: figures(name, _named(op, f, grid.columns)) for label, (name, f) in asked}
    return Grid(own, {label: columns.get(label, own) for label in labels})


def _figures(op: Operation) -> tuple[Grid, Callable[[Any, str], Trail]]:
    """The grid of the rows that are grouped, and what gives the trail of a column's aggregate."""
    groups, table = op.subject.value, op.subject.trail.table
    rows, numbers, count = groups.obj, groups._grouper.ids, len(groups._grouper.result_index)
    # Grouping by time sorts the rows first, and labels that repeat would not show it.
    if rows.index is not table.value.index and not rows.index.is_unique:
        was = table.value if rows.ndim == table.value.ndim else table.value[rows.name]
        if not rows.equals(was):
            raise Unknown
    grid, why = lined_up(table, rows), f"Its key was blank in the grouping on line {op.line}"

    @cache
    def figures(name: Any, function: str) -> Trail:
        if function in ("size", "len"):
            return grid.own.grouped(numbers, count, why)
        if name is VALUES and rows.ndim == 2:
            return grid.across.grouped(numbers, count, why)
        trail = grid.columns[name if table.value.ndim == 2 else VALUES]
        cells = rows[name] if rows.ndim == 2 else rows
        if function in ("first", "last"):
            ends = pd.Series(np.arange(len(rows)))[cells.notna().to_numpy() & (numbers >= 0)]
            ends = ends.groupby(numbers[ends]).agg(function).reindex(range(count), fill_value=-1)
            return trail.take(ends.to_numpy(), f"It was not the {function} on line {op.line}")
        return counted(trail, cells, function, op.line).grouped(numbers, count, why)

    return grid, figures


def _requests(op: Operation, labels: list[Any], alone: Any, selected: Any) -> Iterator[Any]:
    """The column and the function of each aggregate, in the order of the result's labels."""
    given = op.given(0, "func").value if op.name in ("agg", "aggregate", "apply") else op.name
    if given is None:
        for one in op.kwargs.values():
            pair = one.value
            is_named = isinstance(pair, pd.NamedAgg)
            yield (
                (pair.column, pair.aggfunc)
                if is_named
                else pair
                if alone is VALUES
                else (alone, pair)
            )
    elif isinstance(given, dict):
        for name, many in given.items():
            yield from ((name, one) for one in (many if isinstance(many, list) else [many]))
    elif isinstance(given, list):
        names = [alone] if selected.ndim == 1 else dict.fromkeys(label[0] for label in labels)
        yield from ((name, one) for name in names for one in given)
    else:
        is_alone = selected.ndim == 1 or op.name == "apply"
        yield from ((alone if is_alone else label, given) for label in labels)


def pivot(op: Operation) -> Grid:
    """`pivot_table` of one column, with no margins."""
    table, grid, result = op.subject.value, op.subject.grid, op.result
    values, function = op.given(0, "values").value, _named(op, op.given(3, "aggfunc", "mean").value)
    if op.option("margins") or not isinstance(values, str) or function in ("first", "last"):
        raise Unknown

    def keys(names: Any) -> Any:
        return table.set_index(names).index

    trail = counted(grid.columns[values], table[values], function, op.line)
    across = op.given(2, "columns").value
    columns = result.columns.get_indexer(keys(across)) if across else np.zeros(len(table))
    return _spread(
        trail, result, result.index.get_indexer(keys(op.given(1, "index").value)), columns
    )


def unstack(op: Operation) -> Grid:
    series, result, level = op.subject.value, op.result, op.given(0, "level", -1).value
    if series.ndim == 2:
        raise Unknown
    rows = result.index.get_indexer(series.index.droplevel(level))
    columns = result.columns.get_indexer(series.index.get_level_values(level))
    return _spread(op.subject.grid.across, result, rows, columns)


def _spread(trail: Trail, result: Any, rows: Places, columns: Places) -> Grid:
    """Each row of the trail goes to one cell of the result."""
    cells: dict[Any, Trail] = {
        name: trail.grouped(np.where(columns == at, rows, -1).astype(np.int32), len(result))
        for at, name in enumerate(result.columns if is_table(result) else ())
    }
    return Grid(trail.grouped(np.where(columns < 0, -1, rows), len(result)), cells)


METHODS: dict[str, Callable[[Operation], Any]] = {
    **dict.fromkeys(TOTALS | {"agg", "aggregate"}, total),
    **dict.fromkeys(("idxmax", "idxmin"), extreme),
    **dict.fromkeys(("item", "squeeze"), only),
    **dict.fromkeys(("corr", "cov", "dot"), related),
    **dict.fromkeys(("value_counts", "unique", "mode"), by_value),
    "pivot_table": pivot,
    "unstack": unstack,
}
