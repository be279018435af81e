"""Stand-ins for pandas' methods, since `query`, `agg("sum")` and the like reach them by name."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from workings.languages.python.noise.arrays import (
    comparable,
    converted,
    divided,
    has_kind,
    is_frame,
    meant,
    merged_keys,
    note_terms,
    round_like,
    watched,
)
from workings.languages.python.patches import around

Method = Callable[..., Any]


def _watch_groups(
    method: Method, grouper: Any, values: Any, how: str, *args: Any, **more: Any
) -> Any:
    def calculate(terms: Any) -> Any:
        return method(grouper, terms, how, *args, **more)

    calculate.__name__ = how
    return watched(calculate, values) if how in _TOTALS.split() else calculate(values)


def _compare(method: Method, table: Any, other: Any, *args: Any, **more: Any) -> Any:
    return method(*comparable(table, other), *args, **more)


def _divide(method: Method, table: Any, other: Any, *args: Any, **more: Any) -> Any:
    result, name = method(table, other, *args, **more), method.__name__.strip("_")
    if not has_kind(result, "f") or has_kind(result, "mO"):
        return result
    note_terms(table)
    divide = meant(table).rtruediv if name[0] == "r" else meant(table).truediv
    return divided(result, divide(meant(other), *args, **more), "mod" in name)


def _round(method: Method, table: Any, decimals: Any = 0, *args: Any, **more: Any) -> Any:
    usual = method(table, decimals, *args, **more)
    for at, (name, column) in enumerate(table.items() if is_frame(table) else ()):
        if (places := decimals.get(name) if hasattr(decimals, "get") else decimals) is not None:
            usual.isetitem(at, column.round(places))
    return usual if is_frame(table) else round_like(usual, table, decimals)


def _on(change: Method, count: int, method: Method, /, *args: Any, **more: Any) -> Any:
    return method(*map(change, args[:count]), *args[count:], **more)


def _look_up(method: Method, keys: Any, *args: Any, **more: Any) -> Any:
    """A key that was merged with another must still find its group."""
    if keys.dtype == float and args and hasattr(args[0], "keys"):
        known = [key for key in args[0].keys() if isinstance(key, float | int)]  # noqa: SIM118
        is_merged = np.isin(cleaned := meant(np.asarray(keys)), known) & ~np.isin(keys, known)
        if more.get("inplace"):
            keys[is_merged] = cleaned[is_merged]
        else:
            keys = keys.where(~is_merged, cleaned)
    return method(keys, *args, **more)


def _operators(names: str) -> str:
    return " ".join(f"{name} r{name} __{name}__ __r{name}__" for name in names.split())


_TABLES = "pandas:Series pandas:DataFrame"
_TOTALS = "sum mean prod product cumsum cumprod diff dot subtract multiply div"
_on_keys, _on_both = partial(_on, merged_keys, 1), partial(_on, meant, 2)
_on_all_keys = partial(_on, lambda keys: list(map(meant, keys)), 2)
HOOKS = [
    around(_TABLES, f"{_operators('add sub mul truediv pow')} {_TOTALS} abs __neg__", watched),
    around("pandas.core.groupby.ops:BaseGrouper", "_cython_operation", _watch_groups),
    around(_TABLES, "eq ne lt le gt ge __eq__ __ne__ __lt__ __le__ __gt__ __ge__", _compare),
    around(_TABLES, _operators("floordiv mod"), _divide),
    around(_TABLES, "round", _round),
    around(_TABLES, "astype", converted),
    around(_TABLES, "isin equals any all", _on_both),
    around("pandas", "cut", _on_both),
    around(_TABLES, "duplicated rank idxmax idxmin nlargest nsmallest mode", _on_keys),
    around("pandas:Series", "unique value_counts", _on_keys),
    around("pandas.core.algorithms pandas.core.arrays.categorical", "factorize", _on_keys),
    around("pandas.core.reshape.merge", "get_join_indexers", _on_all_keys),
    around("pandas:Series", "map replace", _look_up),
    around("pandas:Index", "map", _look_up),
]
