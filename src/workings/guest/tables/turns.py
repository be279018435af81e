"""Keeps a session's tables whole from one turn to the next."""

from typing import Any

import pandas as pd

_WHOLE = "__whole_tables__"


def keep_tables_whole(namespace: dict[str, Any]) -> list[str]:
    """Put back each table that has lost rows or columns since the last call, and name them.

    A column that a turn added or corrected stays.
    """
    before: dict[str | None, pd.DataFrame] = namespace.get(_WHOLE, {})
    tables = namespace.get("tables")
    tables = namespace["tables"] = tables if isinstance(tables, dict) else {}
    now = {None: namespace.get("df"), **tables}
    changed = [name for name, frame in before.items() if not _is_whole(now.get(name), frame)]
    for name in changed:
        now[name] = before[name].copy(deep=False)
    namespace["df"] = now[None]
    tables.update({name: now[name] for name in changed if name is not None})
    # pandas copies on writing, so these cost no memory until a turn changes a cell.
    namespace[_WHOLE] = {name: now[name].copy(deep=False) for name in before or now}
    return ["df" if name is None else f"tables[{name!r}]" for name in changed]


def _is_whole(frame: object, before: pd.DataFrame) -> bool:
    is_as_long = isinstance(frame, pd.DataFrame) and len(frame) == len(before)
    return is_as_long and set(before.columns) <= set(frame.columns)  # type: ignore[attr-defined]
