"""What pandas' methods do to rows: choosing them, calculating along them, and joining them."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from types import FunctionType
from typing import Any

import numpy as np
import pandas as pd

from workings.languages import trails
from workings.languages.python.following.seen import (
    VALUES,
    Operation,
    Seen,
    Through,
    Unknown,
    column_of,
    gated,
    grid_like,
    is_figure,
    lined_up,
    names_in,
    places_in,
    row_by_row,
    words,
)
from workings.languages.python.frames.calls import is_table
from workings.languages.trails import Grid, Places, Trail, together

TESTS = words("eq ne lt le gt ge between isin duplicated")
BY_CELL = words(
    """abs add sub mul div truediv floordiv mod pow radd rsub rmul rdiv rtruediv multiply subtract
    divide round astype fillna replace clip isna isnull notna notnull copy convert_dtypes
    infer_objects combine_first where mask rank"""
)
CHOICES = {
    **dict.fromkeys(words("query drop filter xs"), "filter"),
    **dict.fromkeys(words("head tail nlargest nsmallest sample nth"), "take"),
    **dict.fromkeys(words("sort_values sort_index reindex"), "sort"),
    "drop_duplicates": "deduplicate",
    "dropna": "drop-blanks",
}
_NAMES = {"deduplicate": "the removal of duplicates", "drop-blanks": "the removal of blanks"}
_NAMES |= {"filter": "the filter", "take": "the choice of rows", "sort": "the choice of rows"}


def taken(op: Operation, table: Seen, places: Places, operation: str = "filter") -> Grid:
    """A table's grid after a choice of rows, with the columns that the result has left."""
    grid, count = table.grid, len(table.value)
    why = f"Left out by {_NAMES[operation]} on line {op.line}"
    kept = np.arange(count) if places is None else places
    op.note(operation, count, len(kept), partial(trails.step_marks, grid.own, kept, why))
    if isinstance(op.result, pd.DataFrame):
        grid = Grid(grid.own, {name: grid.columns[name] for name in op.result.columns})
    return grid if places is None else grid.take(places, why)


def choose(op: Operation) -> Grid:
    """The result's labels say which rows it has. Where they cannot, it is made again with ours."""
    table, operation = op.subject.value, CHOICES[op.name]
    if table.index.is_unique and not op.option("ignore_index"):
        return taken(op, op.subject, places_in(table.index, op.result.index), operation)
    if op.name in ("sample", "sort_index", "reindex", "xs"):
        raise Unknown
    options = {k: v.value for k, v in op.kwargs.items() if k not in ("ignore_index", "inplace")}
    again = getattr(table.reset_index(drop=True), op.name)(*(a.value for a in op.args), **options)
    if not again.reset_index(drop=True).equals(op.result.reset_index(drop=True)):
        raise Unknown
    return taken(op, op.subject, again.index.to_numpy(), operation)


def subscript(op: Operation, table: Seen, how: str) -> Grid | Trail:
    """`table[key]`, or the same through `loc`, `iloc`, `at` or `iat`, which `how` names."""
    value, key, result = table.value, op.args[0].value, op.result
    grid, is_frame, names = table.grid, value.ndim == 2, None
    if is_frame and not how and not isinstance(key, slice) and not _is_mask(key):
        if result.ndim == 1:
            return column_of(grid, key)
        return Grid(grid.own, {name: grid.columns[name] for name in result.columns})
    if is_frame and how and isinstance(key, tuple):
        if value.index.nlevels > 1 and how == "loc" and not _is_mask(key[0]):
            raise Unknown
        key, names = key
        names = value.columns[names] if how.startswith("i") else names
    if _is_mask(key):
        mask = (
            key.reindex(value.index) if is_table(key) and not key.index.equals(value.index) else key
        )
        places = np.flatnonzero(pd.Series(mask, copy=False).to_numpy(bool, na_value=False))
    else:
        numbers = pd.Series(np.arange(len(value)), value.index)
        places = np.asarray((getattr(numbers, how) if how else numbers)[key])
    is_one_row, is_one_column = places.ndim == 0, not is_frame or (names and is_figure(names))
    if is_frame and is_one_column:
        table = Seen(value, column_of(grid, names))
    operation = "take" if how.startswith("i") or isinstance(key, slice) else "filter"
    chosen = taken(op, table, places.reshape(-1), operation)
    if not is_one_row:
        return chosen
    return chosen.across if is_one_column else by_label(result, chosen.columns)


def by_label(series: Any, figures: Any) -> Grid:
    """The grid of a series that has a figure for each of a frame's columns."""
    values = trails.stacked([figures[name] for name in series.index])
    return Grid.of(replace(values, is_stacked=False), [VALUES])


def _is_mask(key: Any) -> bool:
    is_array = isinstance(key, pd.Series | np.ndarray | list | pd.api.extensions.ExtensionArray)
    return is_array and pd.api.types.infer_dtype(key) == "boolean"


def by_cell(op: Operation) -> Grid:
    if op.name in TESTS:
        # What a test compares with only chooses rows.
        others = [one for one in op.inputs if is_table(one.value) and op.name != "isin"]
        return gated(row_by_row([op.subject, *others], op.result))
    if any(callable(one.value) and not isinstance(one.value, type) for one in op.inputs):
        raise Unknown
    if op.name in ("where", "mask"):
        return gated(row_by_row([op.subject, op.given(1, "other")], op.result))
    grid = row_by_row([op.subject, *op.inputs], op.result)
    parts = (one.value for one in (op.subject, *op.inputs))
    return gated(grid) if any(map(_is_mask, parts)) else grid


def relabelled(op: Operation) -> Grid:
    """The same rows in the same order, under other labels."""
    table, grid, result = op.subject.value, op.subject.grid, op.result
    if result.ndim == 1:
        return grid
    if op.name in ("rename", "set_axis", "add_prefix", "add_suffix"):
        return Grid(grid.own, dict(zip(result.columns, grid.columns.values(), strict=True)))
    if op.name == "set_index":
        # The labels are one more way to read the columns that they were.
        moved = [grid.columns[name] for name in table.columns if name not in result.columns]
        grid = Grid(together([grid.own, *(t for t in moved if t.lost)], len(table)), grid.columns)
    known = {result.columns[-1]: grid.across} if table.ndim == 1 else grid.columns
    return Grid(grid.own, {name: known.get(name, grid.own) for name in result.columns})


def with_column(grid: Grid, frame: Any, name: Any, value: Seen, old: Trail | None = None) -> Grid:
    """The grid once a column is set. One that cannot be followed loses only its own trail."""
    try:
        parts = [row_by_row([value], frame.iloc[:, 0]).across] * (not value.is_constant)
    except trails.Lost as lost:
        parts = [Trail(len(frame), lost=str(lost))]
    is_gated = old is not None or any(part.is_gated for part in parts)
    trail = trails.paired([*parts, *filter(None, [old])], [grid.own], len(frame))
    return Grid(grid.own, {**grid.columns, name: trail.gated() if is_gated else trail})


def assign(op: Operation) -> Grid:
    grid = op.subject.grid
    for name, value in op.kwargs.items():
        if isinstance(function := value.value, FunctionType):
            known = BY_CELL | TESTS | words("dt year month pd to_datetime to_numeric")
            is_known = op.is_pure(function) and names_in(function) <= known | set(grid.columns)
            trail = _read_by(function, grid) if is_known else None
            lost = trails.Lost(f"the function on line {op.line}")
            value = Seen(op.result[name], gated(Grid.of(trail, [VALUES])) if trail else lost)
        grid = with_column(grid, op.result, name, value)
    return grid


def _read_by(function: FunctionType, grid: Grid) -> Trail:
    """The columns that a function of a row names, or all of them if it names none."""
    named = {*names_in(function), *function.__code__.co_consts}
    read = [trail for name, trail in grid.columns.items() if name in named]
    return together(read, grid.own.count) if read else grid.across


def apply(op: Operation) -> Grid:
    """`map` and `apply`, with a function of one cell or row, or with a table to look in."""
    given, table, grid = op.given(0, "func"), op.subject.value, op.subject.grid
    if callable(function := given.value):
        is_of_rows = table.ndim == 2 and op.name == "apply"
        is_known = op.is_pure(function) and all(one.is_constant for one in op.inputs)
        if not is_known or (is_of_rows and op.given(1, "axis").value not in (1, "columns")):
            raise Unknown
        if is_of_rows:
            grid = replace(grid_like(op.result, _read_by(function, grid)), own=grid.own)
        return gated(grid) if isinstance(function, FunctionType) else grid
    if not isinstance(function, dict | pd.Series):
        raise Unknown
    if given.is_constant:
        return gated(grid)
    keys = function.index if isinstance(function, pd.Series) else pd.Index(list(function))
    places, other, count = keys.get_indexer(table), given.grid.across, len(table)
    rows = np.arange(count)
    marks = partial(trails.join_marks, [(grid.own, rows)], (other, places), rows, count)
    op.note("join", count, count, lambda left_out: marks(is_left_join=True))
    found = other.take(places, f"Nothing looked it up on line {op.line}")
    return Grid(grid.own, {VALUES: trails.paired([found], [grid.across], count)})


def merge(op: Operation) -> Grid:
    left, right = op.subject, op.given(0, "other" if op.name == "join" else "right")
    if not (op.pairing and is_table(right.value)):
        raise Unknown
    merging, *found = op.pairing
    count, why = len(op.result), f"It had no partner in the join on line {op.line}"
    places = [np.arange(count) if one is None else one for one in found]
    sides = [left.grid.take(places[0], why), right.grid.take(places[1], why)]
    rows = np.arange(len(left.value))
    pairs = [(left.grid.own, rows)], (right.grid.own, places[1]), places[0], len(rows)
    is_left = merging.how == "left"
    op.note(
        "join", len(rows), count, lambda left_out: trails.join_marks(*pairs, is_left_join=is_left)
    )

    @cache
    def with_partner(trail: Trail, side: int) -> Trail:
        return trails.paired([trail], [sides[1 - side].own], count)

    own, columns = with_partner(sides[0].own, 0), {}
    for side, table in ((1, right.value), (0, left.value)):
        for name, trail in sides[side].columns.items():
            label = table.name if table.ndim == 1 else name
            suffixed = f"{label}{merging.suffixes[side] or ''}"
            is_suffixed = merging.suffixes[side] and label in merging.orig_left
            is_suffixed = is_suffixed and label in merging.orig_right and suffixed in op.result
            columns[suffixed if is_suffixed else label] = with_partner(trail, side)
    return Grid(own, {name: columns.get(name, own) for name in op.result.columns})


def concat(op: Operation) -> Grid:
    parts, result = op.given(0, "objs").trail, op.result
    if not isinstance(parts, list):
        raise parts if isinstance(parts, trails.Lost) else Unknown
    if op.option("axis") in (1, "columns"):
        grids = [lined_up(part.checked(), result) for part in parts]
        columns = (trail for grid in grids for trail in grid.columns.values())
        own = together((grid.own for grid in grids), len(result))
        return Grid(own, dict(zip(result.columns, columns, strict=True)))
    if any(part.value.ndim != result.ndim for part in parts):
        raise Unknown
    grids, stack = [part.checked().grid for part in parts], cache(lambda *t: trails.stacked(t))
    names = result.columns if result.ndim == 2 else [VALUES]
    stacks = {name: stack(*(g.columns.get(name, g.own) for g in grids)) for name in names}
    return Grid(stack(*(grid.own for grid in grids)), stacks)


def listed(op: Operation) -> Grid:
    """`tolist`, `items` and `to_dict`, where each item is one row."""
    table, grid = op.subject.value, op.subject.grid
    if table.ndim == 2 and op.given(0, "orient").value != "records":
        raise Unknown
    return Grid(grid.own, {VALUES: grid.across})


def evaluated(op: Operation) -> Grid:
    """`eval` of arithmetic on a frame's columns."""
    text, grid = op.given(0, "expr").value, op.subject.grid
    if op.result.ndim == 2 or re.search(r"@|\w\(", text):
        raise Unknown
    read = (trail for name, trail in grid.columns.items() if str(name) in text)
    return Grid(grid.own, {VALUES: together(read, grid.own.count)})


def melted(op: Operation) -> Grid:
    """The table's rows, once for each column that was turned into rows."""
    grid, result = op.subject.grid, op.result
    times = len(result) // max(grid.own.count, 1)
    turned = (trail for name, trail in grid.columns.items() if name not in result.columns)

    @cache
    def again(trail: Trail) -> Trail:
        # A row's months are different figures, so it is not counted several times.
        return replace(trails.stacked([trail] * times), is_stacked=False)

    values = together(turned, grid.own.count)
    return Grid(again(grid.own), {name: again(grid.columns.get(name, values)) for name in result})


def grouping(op: Operation) -> Through:
    return Through("groups", op.subject)


METHODS: dict[str, Callable[[Operation], Any]] = {
    **dict.fromkeys(CHOICES, choose),
    **dict.fromkeys(BY_CELL | TESTS, by_cell),
    **dict.fromkeys(words("reset_index set_index rename rename_axis to_frame"), relabelled),
    **dict.fromkeys(words("set_axis add_prefix add_suffix select_dtypes"), relabelled),
    **dict.fromkeys(words("tolist to_list to_dict items"), listed),
    **dict.fromkeys(("map", "apply"), apply),
    **dict.fromkeys(("merge", "join"), merge),
    **dict.fromkeys(("groupby", "resample"), grouping),
    "assign": assign,
    "eval": evaluated,
    "melt": melted,
}
