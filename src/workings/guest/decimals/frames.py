"""pandas' own sums, differences and rounding, made exact for as long as a program runs.

These are wrapped where they are defined, since `agg("sum")` and `pivot_table` reach them by name.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from typing import Any

import numpy as np
from pandas import DataFrame, Series
from pandas.api.typing import DataFrameGroupBy, Expanding, Rolling, SeriesGroupBy

from .arrays import holds_floats, round_array, settle, settle_total

Method = Callable[..., Any]

_TABLES = (Series, DataFrame)
_GROUPS = (SeriesGroupBy, DataFrameGroupBy, Rolling, Expanding)


def _totalling(method: Method) -> Method:
    def total(self: Any, *args: Any, **options: Any) -> Any:
        terms = self if isinstance(self, _TABLES) else self.obj
        return settle_total(method(self, *args, **options), terms)

    return total


def _settling(method: Method) -> Method:
    return lambda *args, **options: settle(method(*args, **options))


def _adding(method: Method) -> Method:
    def add(self: Any, other: Any, *args: Any, **options: Any) -> Any:
        result, size = method(self, other, *args, **options), None
        if holds_floats(result):
            # Subtracting a negative adds the sizes, lined up just as the operands were.
            sign = -1 if "sub" in method.__name__ else 1
            with suppress(TypeError):
                size = method(abs(self), sign * np.abs(other), *args, **options)
        return settle(result, size)

    return add


def _rounding(method: Method) -> Method:
    def rounded(self: Any, decimals: Any = 0, *args: Any, **options: Any) -> Any:
        return round_array(self, method(self, decimals, *args, **options), decimals)

    return rounded


_WRAPPED: tuple[tuple[Callable[[Method], Method], tuple[type, ...], str], ...] = (
    (_totalling, _TABLES + _GROUPS, "sum cumsum diff"),
    (_settling, _TABLES + _GROUPS, "mean median"),
    (_settling, _TABLES, "mul multiply rmul div divide truediv rdiv dot prod"),
    (_adding, _TABLES, "add radd sub subtract rsub"),
    (_rounding, _TABLES, "round"),
)


@contextmanager
def exact_frames() -> Iterator[None]:
    wrappers = [
        (kind, name, vars(kind).get(name), wraps(method)(wrap(method)))
        for wrap, kinds, names in _WRAPPED
        for kind in kinds
        for name in names.split()
        if (method := getattr(kind, name, None))
    ]
    for kind, name, _, wrapper in wrappers:
        setattr(kind, name, wrapper)
    try:
        yield
    finally:
        for kind, name, own, _ in wrappers:
            if own:
                setattr(kind, name, own)
            else:
                delattr(kind, name)
