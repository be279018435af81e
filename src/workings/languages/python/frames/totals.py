"""Aggregates and groupings, with what is known of the rows that went into them."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from workings.core.limits import MAX_ITEMS
from workings.languages import accounting
from workings.languages.accounting import SAMPLED_ROWS
from workings.languages.python.frames.calls import (
    Lineage,
    PandasCall,
    aligned,
    distinct,
    labels,
    text_sample,
    truths,
)

MAX_AGGREGATES = 12
_NAMES = {"__len__": "count", "len": "count", "shape": "count", "size": "count", "cumsum": "sum"}
_NAMES |= {"unique": "nunique", "average": "mean"}
_ORDERS = ("min", "max", "idxmin", "idxmax", "sorted")


def aggregate(call: PandasCall) -> None:
    subject, function = call.subject, _NAMES.get(call.name, call.name)
    origin = call.origin(subject)
    if subject.ndim == 2 and function == "count":
        _record(call, subject, origin, function, frozenset())
    elif subject.ndim == 2 and call.argument(0, "axis") in (1, "columns"):
        call.gives(replace(origin, columns=call.sources(subject), frame=subject))
    elif subject.ndim == 2 or call.name in ("agg", "aggregate"):
        steps = origin.steps
        for _, name, each in _requests(call, subject):
            column, source = _column(call, subject, name)
            steps |= _record(call, column, source, each, source.columns).steps
        call.gives(Lineage(call.ledger, origin.table, steps))
    else:
        has_blank = call.name == "unique" and pd.isna(call.result).any()
        facts = {"with_blank": len(call.result)} if has_blank else {}
        call.gives(_record(call, subject, origin, function, call.sources(subject), **facts))


def extract(call: PandasCall) -> None:
    """Rows leave pandas, as for a loop or an array. Nothing sees what is done with them after."""
    rows, origin = call.subject, call.origin(call.subject)
    if any(table.repeated for table in origin.joined):
        columns = call.sources(rows)
        joined = list(_joined(rows, origin, columns, "sum"))
        if any(table["repeated"] and table["columns"] for table in joined):
            call.record("extract", len(rows), len(rows), origin, columns=columns, joined=joined)


def iterate(call: PandasCall) -> None:
    (extract if call.name == "__iter__" else aggregate)(call)


def grouped(call: PandasCall) -> None:
    """An aggregate of a `groupby` or a `resample`."""
    groups = call.subject
    whole, selection = groups.obj, getattr(groups, "_selection", None)
    keys = [name for name in groups._grouper.names if name is not None]
    if whole.ndim == 2:
        values = labels(selection) or [name for name in whole.columns if name not in keys]
        _group(call, whole, keys, groups._grouper.ids, list(_requests(call, whole, values)))
    else:
        _group(call, whole, keys, groups._grouper.ids, list(_requests(call, whole)))


def pick_from_groups(call: PandasCall) -> None:
    """`groupby(...)[name]` and `groupby(...).name`."""
    whole, picked = call.subject.obj, getattr(call.result, "obj", None)
    if isinstance(picked, pd.Series) and whole.ndim == 2:
        replace(call, result=picked).gives(call.column(whole, picked.name))


def pivot(call: PandasCall) -> None:
    frame = call.subject
    keys = labels(call.argument(1, "index")) + labels(call.argument(2, "columns"))
    values = labels(call.argument(0, "values")) or [n for n in frame.columns if n not in keys]
    asked = replace(call, name="agg", args=[call.argument(3, "aggfunc", "mean")], kwargs={})
    numbers = call.inner._grouper.ids
    _group(call, frame, keys, numbers, list(_requests(asked, frame, values)))


def value_counts(call: PandasCall) -> None:
    subject, result = call.subject, call.result
    columns = call.sources(subject, call.argument(0, "subset") if subject.ndim == 2 else None)
    is_share = call.kwargs.get("normalize") or any(given is True for given in call.args[:1])
    filled = subject.count() if subject.ndim == 1 else len(subject) if is_share else result.sum()
    blanks = len(subject) - filled if call.kwargs.get("dropna", True) else 0
    origin = call.origin(subject)
    facts = {"columns": columns, "blanks": blanks, "function": "share" if is_share else "count"}
    origin = call.record("group", len(subject), len(result), origin, **facts)
    call.gives(Lineage(call.ledger, origin.table, origin.steps))


def _group(
    call: PandasCall,
    whole: Any,
    keys: list[Any],
    numbers: Any,
    requests: list[tuple[Any, Any, str]],
) -> None:
    """`numbers` has each row's group, and -1 for a row whose key is blank."""
    origin = call.origin(whole)
    frame = whole if whole.ndim == 2 else origin.frame
    by = frozenset(map(str, keys)) if frame is None else call.sources(frame, keys)
    steps = origin.steps.union(*(call.column(frame, key).steps for key in keys))
    blanks = int(np.count_nonzero(numbers < 0))
    groups = len(call.result) if call.name != "pivot_table" else distinct(numbers)
    origin = call.record(
        "group", len(whole), groups, replace(origin, steps=steps), columns=by, blanks=blanks
    )
    made = {}
    for label, name, function in requests:
        column, source = _column(call, whole, name)
        facts: dict[str, Any] = {"by": by}
        if function == "mean":
            sizes = np.bincount(numbers[numbers >= 0] if blanks else numbers)
            facts["uneven"] = len(set(sizes[sizes > 0][:SAMPLED_ROWS].tolist())) > 1
        source = replace(source, steps=source.steps | origin.steps)
        made[label] = _record(
            call, column, source, function, source.columns, numbers, groups, **facts
        )
    result = Lineage(call.ledger, origin.table, origin.steps, made=made)
    if len(made) == 1 and (
        call.result.ndim == 1 or not any(label in call.result for label in made)
    ):
        [only] = made.values()
        result = replace(result, steps=only.steps, columns=only.columns, made={})
    call.gives(result)


def _requests(
    call: PandasCall, subject: Any, names: Any = None
) -> Iterator[tuple[Hashable, Any, str]]:
    """The label in the result, the column and the function of each aggregate in a call."""
    if names is None:
        names = subject.columns if subject.ndim == 2 else [subject.name]
    if call.kwargs.get("numeric_only") and subject.ndim == 2:
        names = [name for name in names if subject[name].dtype.kind in "biuf"]
    given = call.argument(0, "func") if call.name in ("agg", "aggregate") else call.name
    asked: list[tuple[Any, Any, Any]]
    if call.name == "size":
        asked = [("size", name, "count") for name in names[:1]]
    elif code := getattr(call.argument(0, "func"), "__code__", None):
        # Of a function of the program's own, only a plain average of one column can be told.
        mentioned = (*code.co_consts, *code.co_names)
        chosen = [name for name in names if subject.ndim == 1 or name in mentioned]
        is_mean = "mean" in code.co_names and len(chosen) == 1
        asked = [(chosen[0], chosen[0], "mean")] if is_mean else [(n, n, given) for n in names]
    elif given is None:
        pairs = {k: (names[0], v) if subject.ndim == 1 else v for k, v in call.kwargs.items()}
        asked = [(label, pair[0], pair[1]) for label, pair in pairs.items()]
    else:
        each = given if isinstance(given, dict) else dict.fromkeys(names, given)
        asked = [
            (
                one if subject.ndim == 1 else (name, one) if isinstance(many, list) else name,
                name,
                one,
            )
            for name, many in each.items()
            for one in (many if isinstance(many, list) else [many])
        ]
    for label, name, function in asked[:MAX_AGGREGATES]:
        called = getattr(function, "__name__", function)
        if called not in ("apply", "<lambda>"):
            yield label, name, _NAMES.get(called, called)


def _column(call: PandasCall, subject: Any, name: Hashable) -> tuple[Any, Lineage]:
    if subject.ndim == 2:
        return subject[name], call.column(subject, name)
    return subject, replace(call.origin(subject), columns=call.sources(subject))


def _record(
    call: PandasCall,
    rows: Any,
    origin: Lineage,
    function: str,
    columns: frozenset[str],
    groups: Any = None,
    after: int = 1,
    **facts: Any,
) -> Lineage:
    count, counted = len(rows), slice(SAMPLED_ROWS)
    if function == "sum" and rows.dtype.kind == "b":
        hits = truths(rows)
        function, count = "count", int(np.count_nonzero(hits))
        counted = np.flatnonzero(hits[: accounting.MAX_SEARCHED])[:SAMPLED_ROWS]  # type: ignore[assignment]
    elif call.name == "count" and rows.ndim == 1 and groups is None:
        count = int(call.result)
    if function == "count" and groups is None:
        facts["repeating"] = _repeating(rows.iloc[counted], origin)
    if function in ("sum", "mean"):
        facts["units"] = _units(call, rows, origin, groups)
        if len(columns) > 1 and origin.steps:
            facts["blanks"] = count - rows.count()
    if function in ("sum", "mean", "count"):
        facts["joined"] = list(_joined(rows, origin, columns, function))
    if cells := text_sample(rows):
        is_ordered = function in _ORDERS and accounting.sorts_wrongly(cells)
        facts["wrong_type"] = is_ordered or (
            function == "sum" and bool(accounting.with_digits(cells))
        )
    origin = call.record(
        "aggregate", count, after, origin, columns=columns, function=function, **facts
    )
    return Lineage(call.ledger, origin.table, origin.steps, columns)


def _joined(rows: Any, origin: Lineage, columns: frozenset[str], function: str) -> Iterator[Any]:
    for table in origin.joined:
        repeated = table.repeated
        matters = repeated and (table.columns & columns or function == "count")
        if matters and (numbers := aligned(table.row_numbers, rows)) is not None:
            places = numbers.to_numpy()
            repeated = int(np.count_nonzero(places >= 0)) - distinct(places)
        yield table.facts(columns, repeated)


def _repeating(sample: Any, origin: Lineage) -> list[Hashable]:
    frame = sample if sample.ndim == 2 else aligned(origin.frame, sample)
    frame = sample.to_frame() if frame is None else frame
    columns = list(frame.iloc[:, :MAX_ITEMS].items())
    return [
        name for name, cells in columns if cells.dtype != object and cells.nunique() < cells.count()
    ]


def _units(call: PandasCall, rows: Any, origin: Lineage, groups: Any) -> list[object]:
    """A column of units, and its values, where rows with different ones were taken together."""
    for name in call.unit_columns:
        if name in rows.index.names:
            units = pd.Series(rows.index.get_level_values(name))
        elif origin.frame is not None and name in origin.frame:
            units = aligned(origin.frame[name], rows)
        else:
            continue
        if units is None or rows.dtype.kind not in "iuf":
            continue
        filled = truths(rows.notna() & (rows != 0))
        codes, names = pd.factorize(units)
        filled = filled & (codes >= 0)
        places = np.zeros(len(codes), int) if groups is None else groups
        pairs = pd.unique(places[filled] * len(names) + codes[filled])
        if len(pairs) > len(set((pairs // max(len(names), 1)).tolist())):
            return [name, *names[np.unique(pairs % len(names))]]
    return []
