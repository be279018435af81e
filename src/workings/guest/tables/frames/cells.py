"""Calls that compare, convert or calculate with each cell of a column."""

from dataclasses import replace
from datetime import date
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd

from .. import texts
from ..ledger import MAX_ITEMS
from .calls import Call, Origin, text_sample, truths

RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_DAY = pd.Timedelta(days=1)


def compare(call: Call) -> None:
    other = call.argument(0, "other")
    if pd.api.types.is_scalar(other):
        _match(call, call.subject, RELATIONS[call.name.strip("_")], [other])
    else:
        call.gives(_combined(call, other))


def between(call: Call) -> None:
    ends = [call.argument(0, "left"), call.argument(1, "right")]
    is_closed = call.argument(2, "inclusive", "both") in ("both", "right")
    if all(map(pd.api.types.is_scalar, ends)):
        _match(call, call.subject, "<=" if is_closed else "<", ends)


def is_in(call: Call) -> None:
    values = call.argument(0, "values")
    is_written = isinstance(values, list | tuple | set) and len(values) <= MAX_ITEMS
    _match(call, call.subject, "==", sorted(values, key=str) if is_written else [])


def search(call: Call) -> None:
    """`.str.contains` and its kin."""
    pattern = call.argument(0, "pat")
    patterns = pattern if isinstance(pattern, tuple) else [getattr(pattern, "pattern", pattern)]
    words = [word for one in patterns for word in texts.search_words(one)]
    _match(call, call.subject._orig, "contains", words)


def coerce(call: Call) -> None:
    """`to_numeric` and `to_datetime`."""
    given, result = call.subject, call.result
    if not isinstance(given, pd.Series):
        return
    origin, filled, kept = call.origin(given), given.count(), result.count()
    lost = given[result.isna().to_numpy()].dropna().unique() if kept < filled else []
    columns, figures = call.sources(given), texts.with_digits(lost[: texts.MAX_SEARCHED])
    facts = {"columns": columns, "function": call.name, "missed": figures}
    call.gives(call.record("coerce", filled, kept, replace(origin, columns=columns), **facts))


def calculate(call: Call) -> None:
    subject, other, result = call.subject, call.argument(0, "other"), call.result
    origin, name = _combined(call, other), call.name.strip("_").removeprefix("r")
    adds_columns = name in ("add", "sub") and isinstance(other, pd.Series)
    operands = [subject, other] if adds_columns else [subject]
    as_text = (adds_columns or name == "mul") and all(
        texts.holds_figures(text_sample(operand)) for operand in operands
    )
    if as_text or (adds_columns and result.dtype.kind in "if"):
        blanks = 0
        if result.hasnans and "fill_value" not in call.kwargs and subject.index.equals(other.index):
            blanks = int((subject.isna() != other.isna()).sum())
        facts = {"columns": origin.columns, "function": name, "wrong_type": as_text}
        origin = call.record(
            "calculate", len(result), len(result) - blanks, origin, blanks=blanks, **facts
        )
    call.gives(origin)


def combine(call: Call) -> None:
    """`&` and `|`."""
    call.gives(_combined(call, call.argument(0, "other")))


def apply_to_rows(call: Call) -> None:
    frame, code = call.subject, getattr(call.argument(0, "func"), "__code__", None)
    if code and isinstance(call.result, pd.Series):
        named = [name for name in frame.columns if name in (*code.co_consts, *code.co_names)]
        steps = call.origin(frame).steps.union(*(call.column(frame, name).steps for name in named))
        columns = call.sources(frame, named)
        call.gives(replace(call.origin(frame), steps=steps, columns=columns, frame=frame))


def _combined(call: Call, other: Any) -> Origin:
    origin, columns = call.origin(call.subject), call.sources(call.subject)
    if isinstance(other, pd.Series):
        origin = replace(origin, steps=origin.steps | call.origin(other).steps)
        columns |= call.sources(other)
    return replace(origin, columns=columns)


def _match(call: Call, series: Any, relation: str, wanted: list[Any]) -> None:
    hits = truths(call.result)
    matched, columns = int(np.count_nonzero(hits)), call.sources(series)
    facts: dict[str, Any] = {"columns": columns, "function": relation, "wanted": wanted}
    words = [value for value in wanted if isinstance(value, str)]
    if series.dtype.kind == "M":
        facts["same_day"] = _on_the_day(series, relation, wanted[-1]) if wanted else 0
    elif relation in ("==", "!=", "contains"):
        hits = ~hits if relation == "!=" else hits
        facts["wrong_type"] = not hits.any() and _differ_in_type(series, wanted)
        if words and len(series) <= texts.MAX_SEARCHED:
            facts["missed"] = texts.other_spellings(series[~hits].unique(), words, relation)
    elif words:
        facts["wrong_type"] = texts.holds_figures(words) and texts.sorts_wrongly(
            [*text_sample(series), *words]
        )
    origin = replace(call.origin(series), columns=columns)
    call.gives(call.record("match", len(series), matched, origin, **facts))


def _differ_in_type(series: Any, wanted: list[Any]) -> bool:
    cells = series.iloc[: texts.SAMPLE].dropna()
    if cells.empty or not wanted:
        return False
    kinds = (str, Number | np.bool_, date)
    return not any(
        isinstance(cells.iloc[0], kind) and isinstance(value, kind)
        for kind in kinds
        for value in wanted
    )


def _on_the_day(series: Any, relation: str, bound: Any) -> int:
    """How many rows fall on a bound's day, and on the other side of it from the day's start."""
    start = pd.Timestamp(bound)
    if start.tz is None and series.dt.tz is not None:
        start = start.tz_localize(series.dt.tz)
    if relation in (">=", "!=") or start != start.normalize():
        return 0
    if relation == "<" and not start.is_month_end:
        return 0
    moments = series.values
    first, end = (np.datetime64(at.to_datetime64(), series.dt.unit) for at in (start, start + _DAY))
    ticks, least = moments.view("i8"), first.view("i8") + (relation != "<")
    return int(np.count_nonzero(ticks >= least) - np.count_nonzero(ticks >= end.view("i8")))
