"""Calls that choose, order or relabel rows and columns."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..texts import sorts_wrongly
from .calls import Call, Origin, aligned, is_table, labels, text_sample


def subscript(call: Call) -> None:
    """`df[...]`, `df.name`, `.loc[...]` and `.iloc[...]`."""
    key, is_indexer = call.args[0], not is_table(call.subject)
    subject = call.subject.obj if is_indexer else call.subject
    if not is_table(result := call.result):
        return
    key = key[0] if is_indexer and isinstance(key, tuple) else key
    origin = call.origin(subject)
    if isinstance(subject, pd.DataFrame) and isinstance(result, pd.Series):
        if is_indexer and pd.api.types.is_scalar(key):
            return
        origin = call.column(subject, result.name)
    elif isinstance(subject, pd.DataFrame) and result.shape[1] < subject.shape[1]:
        origin = replace(origin, frame=subject)
    is_fewer = len(result) < len(subject)
    if isinstance(key, slice) and is_fewer:
        by_place = all(isinstance(end, int | None) for end in (key.start, key.stop))
        operation = "take" if by_place else "filter"
        origin = call.record(operation, len(subject), len(result), origin, function="slice")
    elif _is_mask(key) or is_fewer:
        test = call.origin(key).steps
        origin = _filtered(
            call, subject, replace(origin, steps=origin.steps | test), call.sources(key)
        )
    call.gives(origin)


def query(call: Call) -> None:
    text, frame = call.argument(0, "expr"), call.subject
    named = [name for name in frame.columns if str(name) in text]
    call.gives(_filtered(call, frame, call.origin(frame), call.sources(frame, named)))


def drop(call: Call) -> None:
    if len(call.result) < len(call.subject):
        call.gives(_filtered(call, call.subject, call.origin(call.subject), frozenset()))


def take(call: Call) -> None:
    """`head`, `tail`, `sample`, `nlargest` and `nsmallest`."""
    is_ranked = call.name in ("nlargest", "nsmallest")
    columns = call.sources(call.subject, call.argument(1, "columns")) if is_ranked else ()
    _narrow(call, "take", function=call.name, columns=columns)


def deduplicate(call: Call) -> None:
    _narrow(call, "deduplicate", columns=call.sources(call.subject, call.argument(0, "subset")))


def drop_blanks(call: Call) -> None:
    subject = call.subject
    if call.kwargs.get("axis") in (1, "columns"):
        return
    names = None
    if isinstance(subject, pd.DataFrame):
        tested = labels(call.kwargs.get("subset")) or subject.columns
        lost_values = len(call.result) < len(subject) and call.kwargs.get("how") != "all"
        names = [name for name in tested if lost_values and subject[name].hasnans]
    _narrow(call, "drop-blanks", columns=call.sources(subject, names))


def sort(call: Call) -> None:
    subject = call.subject
    names = labels(call.argument(0, "by")) if call.name == "sort_values" else []
    keys = [subject] if subject.ndim == 1 else [subject[name] for name in names if name in subject]
    by_value = call.name != "sort_index" and not call.kwargs.get("key")
    as_text = by_value and any(sorts_wrongly(text_sample(key)) for key in keys[:1])
    _narrow(call, "sort", columns=call.sources(subject, names), wrong_type=as_text)


def relabel(call: Call) -> None:
    """`reset_index` and `set_index` keep the rows' order, so what is known of each moves over."""
    origin, index = call.origin(call.subject), call.result.index
    joined = []
    for table in origin.joined:
        numbers = aligned(table.row_numbers, call.subject)
        joined.append(
            replace(table, row_numbers=None if numbers is None else numbers.set_axis(index))
        )
    call.gives(replace(origin, frame=None, joined=tuple(joined)))


def rename(call: Call) -> None:
    pairs = list(zip(call.subject.columns, call.result.columns, strict=True))
    origin = call.origin(call.subject)
    made = {
        new: origin.made.get(old) or Origin(columns=frozenset([str(old)]))
        for old, new in pairs
        if old != new or old in origin.made
    }
    call.gives(replace(origin, made=made))


def _filtered(call: Call, subject: Any, origin: Origin, columns: frozenset[str]) -> Origin:
    origin = replace(origin, joined=tuple(table.filtered_by(columns) for table in origin.joined))
    return call.record("filter", len(subject), len(call.result), origin, columns=columns)


def _narrow(call: Call, operation: str, **facts: Any) -> None:
    origin = call.origin(call.subject)
    if call.kwargs.get("ignore_index"):
        # Which rows are left can no longer be told, and a de-duplication is there to end repeats.
        repeats = operation != "deduplicate"
        joined = (
            replace(t, row_numbers=None, repeated=t.repeated * repeats) for t in origin.joined
        )
        origin = replace(origin, frame=None, joined=tuple(joined))
    call.gives(call.record(operation, len(call.subject), len(call.result), origin, **facts))


def _is_mask(key: Any) -> bool:
    return isinstance(key, pd.Series | np.ndarray) and pd.api.types.is_bool_dtype(key.dtype)
