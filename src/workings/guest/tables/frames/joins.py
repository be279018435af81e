"""Joins and look-ups: which rows they repeated, and which found no partner."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..joined import Joined
from .calls import Call, Origin, aligned, labels


@dataclass
class Side:
    frame: Any
    places: Any
    """Its row in each row of the result, and -1 where it has none. None if they line up."""

    @cached_property
    def paired(self) -> int:
        return len(self.frame) if self.places is None else int(np.count_nonzero(self.places >= 0))

    @cached_property
    def kept(self) -> int:
        return len(self.frame) if self.places is None else distinct(self.places)


def distinct(row_numbers: Any) -> int:
    """How many different rows these are. -1 is no row."""
    seen = np.zeros(row_numbers.max(initial=-1) + 2, dtype=bool)
    seen[row_numbers] = True
    return int(np.count_nonzero(seen[:-1]))


def join(call: Call) -> None:
    if call.inner is None:
        return
    merge, left_places, right_places = call.inner
    left, right = Side(merge.orig_left, left_places), Side(merge.orig_right, right_places)
    first, second = call.origin(left.frame), call.origin(right.frame)
    joined = [*_follow(call, left, right, merge, 0), *_follow(call, right, left, merge, 1)]
    made = {**second.made, **first.made}
    origin = Origin(call.ledger, first.table, first.steps | second.steps, made=made)
    facts = {
        "columns": labels(merge.left_on),
        "function": merge.how,
        "repeated": left.paired - left.kept,
        "dropped": len(left.frame) - left.kept,
        "blanks": len(call.result) - right.paired,
    }
    origin = call.record("join", len(left.frame), len(call.result), origin, **facts)
    call.gives(replace(origin, joined=tuple(joined)))


def look_up(call: Call) -> None:
    """`map` with a dictionary or a series is a left join that cannot repeat."""
    keys, table = call.subject, call.argument(0, "func", call.kwargs.get("arg"))
    if isinstance(table, Mapping | pd.Series):
        columns = call.sources(keys)
        facts = {
            "columns": columns,
            "function": "map",
            "blanks": max(keys.count() - call.result.count(), 0),
        }
        origin = replace(call.origin(keys), columns=columns | call.sources(table))
        call.gives(call.record("join", len(keys), len(keys), origin, **facts))


def _follow(call: Call, side: Side, other: Side, merge: Any, which: int) -> Iterator[Joined]:
    """The tables in one side of a join, as they are after it."""
    origin, partner, result = call.origin(side.frame), call.origin(other.frame), call.result
    is_cross = any(str(key).startswith("_cross") for key in labels(merge.left_on))
    is_choice = call.ledger.narrowed(partner.steps) or "anti" in merge.how or merge.anti_join
    dropped = 0 if is_choice else len(side.frame) - side.kept
    repeated = 0 if is_cross else side.paired - side.kept
    if not origin.joined:
        names = {str(name) for name in side.frame.columns}
        suffixed = {f"{name}{merge.suffixes[which] or ''}" for name in names} & set(result.columns)
        own = [n for n in side.frame.columns if n in result and (not which or n not in other.frame)]
        columns = call.sources(side.frame, own) | suffixed
        numbers = pd.Series(side.places, result.index, copy=False) if repeated else None
        yield Joined(
            origin.table, call.line, columns, numbers, repeated, dropped, partner.table, not which
        )
    for table in origin.joined:
        earlier = aligned(table.row_numbers, side.frame)
        places = np.arange(len(result)) if side.places is None else side.places
        if earlier is not None:
            places = np.where(places < 0, -1, earlier.to_numpy()[places])
        is_known = earlier is not None or not table.repeated
        changes = {"line": call.line, "other": partner.table} if repeated or dropped else {}
        yield replace(
            table,
            row_numbers=pd.Series(places, result.index, copy=False) if is_known else None,
            repeated=table.repeated + repeated,
            dropped=table.dropped + dropped,
            is_first=table.is_first and not which,
            **changes,  # type: ignore[arg-type]
        )
