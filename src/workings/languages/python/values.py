"""Converts any object to a value that the codec knows, importing no library to do so."""

import dataclasses
import math
import sys
from collections import deque
from collections.abc import Iterator, Mapping, MappingView
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from typing import Any

from workings.core.codec import MAX_DEPTH, CodecError, Opaque, Symbolic, Table, Value
from workings.languages.python.noise.scalars import meant

MAX_DESCRIPTION = 2000

_SCALARS = (bool, int, float, complex, str, bytes, Decimal, datetime, date, time, timedelta)
_AS_THEY_ARE = frozenset({type(None), Fraction, Symbolic, Table, Opaque, *_SCALARS})


class TooLarge(Exception):
    """A value has more parts than could be sent."""


def typed(value: Any, max_parts: int = sys.maxsize) -> Value:
    return value if type(value) in _AS_THEY_ARE else _Converter(max_parts).convert(value, 0)


def without_noise(value: Value) -> Value:
    """An answer, or what a tool is passed, with each float as the decimal that it stands for."""
    if type(value) is Table:
        return Table(value.columns, meant(value.rows))
    if type(value) in (list, tuple, set):
        return type(value)(map(without_noise, value))
    if type(value) is dict:
        return meant({key: without_noise(item) for key, item in value.items()})
    return meant(value)


def calendar_span(months: int, rest: timedelta) -> Value:
    """Months have no fixed length, so a span that has any is given in words."""
    if not months:
        return rest
    sign, onward = (-1 if months < 0 else 1), (-1 if rest < timedelta() else 1)
    rest = abs(rest)
    counts = {"year": sign * (abs(months) // 12), "month": sign * (abs(months) % 12)}
    counts["day"] = onward * rest.days
    words = [f"{n} {unit}{'s' * (abs(n) != 1)}" for unit, n in counts.items() if n]
    clock = rest - timedelta(rest.days)
    return " ".join([*words, *[f"{'-' * (onward < 0)}{clock}"] * bool(clock)])


class _Converter:
    def __init__(self, max_parts: int) -> None:
        self._room = max_parts

    def convert(self, value: Any, depth: int) -> Value:
        if type(value) in _AS_THEY_ARE:
            return value
        if depth > MAX_DEPTH:
            raise CodecError(f"the value is nested more than {MAX_DEPTH} levels deep")
        if type(value) is list and _AS_THEY_ARE.issuperset(map(type, value)):
            self._spend(len(value))
            return list(value)
        for kind in type(value).__mro__:
            # pyarrow's interval does not say whose it is.
            home = "pyarrow" if kind.__name__ == "MonthDayNano" else kind.__module__
            library = home.partition(".")[0].lstrip("_")
            if library in ("numpy", "pandas", "sympy", "mpmath", "duckdb", "pyarrow", "dateutil"):
                converted = getattr(self, f"_from_{library}")(value, depth + 1)
                if converted is not NotImplemented:
                    return converted
                break
        return self._from_python(value, depth + 1)

    def _spend(self, parts: int) -> None:
        self._room -= parts
        if self._room < 0:
            raise TooLarge

    def _each(self, items: Any, depth: int) -> Iterator[Value]:
        for item in items:
            self._spend(1)
            yield self.convert(item, depth)

    def _keys(self, items: Any, depth: int) -> Iterator[Value]:
        return map(_hashable, self._each(items, depth))

    def _from_python(self, value: Any, depth: int) -> Value:
        match value:
            case Enum():
                return self.convert(value.value, depth)
            # A float from the exact run carries its true value.
            case (Fraction() as ratio) | float(ratio=Fraction() as ratio):  # type: ignore[misc]
                return Fraction(ratio)
            # Keys that differ may convert alike. A list then keeps every entry.
            case Mapping():
                items = self._each(value.values(), depth)
                pairs = list(zip(self._keys(value, depth), items, strict=True))
                return mapping if len(mapping := dict(pairs)) == len(pairs) else pairs
            case tuple():
                return tuple(self._each(value, depth))
            case set() | frozenset():
                keys = list(self._keys(value, depth))
                members = set(keys) if isinstance(value, set) else frozenset(keys)
                return members if len(members) == len(keys) else keys
            case list() | deque() | range() | MappingView():
                return list(self._each(value, depth))
            case bytearray():
                return bytes(value)
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
            return self.convert(fields, depth)
        if isinstance(value, _SCALARS):
            return value
        return Opaque(type(value).__name__, repr(value)[:MAX_DESCRIPTION])

    def _from_numpy(self, value: Any, depth: int) -> Value:
        numpy = sys.modules["numpy"]
        if not isinstance(value, numpy.ndarray | numpy.generic):
            return NotImplemented
        if value.size > self._room:
            raise TooLarge
        if value.dtype.kind == "m" and numpy.datetime_data(value.dtype)[0] in "YM":
            if value.ndim:
                return list(self._each(value, depth))
            months = value.astype("m8[M]").tolist()
            return None if months is None else calendar_span(months, timedelta())
        # In nanoseconds these would come out as integers.
        if value.dtype.kind in "mM" and numpy.datetime_data(value.dtype)[0] == "ns":
            value = value.astype(f"{value.dtype.kind}8[us]")
        # By way of text, so that a float32's 0.1 stays 0.1.
        if value.dtype.kind == "f" and value.dtype != float:
            value = numpy.asarray(value).astype(str).astype(float)
        return self.convert(value.tolist(), depth)

    def _from_pandas(self, value: Any, depth: int) -> Value:
        pandas = sys.modules["pandas"]
        if value is pandas.NaT or value is pandas.NA:
            return None
        if isinstance(value, pandas.Timestamp):
            # pandas has no type for a bare date, and uses midnight for one.
            is_date = value.tz is None and value == value.normalize()
            return value.date() if is_date else value.to_pydatetime(warn=False)
        if isinstance(value, pandas.Timedelta):
            return value.to_pytimedelta()
        if type(value) is pandas.DateOffset and value.kwds:
            from dateutil.relativedelta import relativedelta  # type: ignore[import-untyped]

            with suppress(TypeError):
                return self._from_dateutil(relativedelta(**value.kwds) * value.n, depth)
        if isinstance(value, pandas.Period | pandas.Interval):
            return str(value)
        if isinstance(value, pandas.Series):
            # A series with no name was made from a dict more often than cut from a table.
            if value.name is None and not value.index.equals(pandas.RangeIndex(len(value))):
                value = value.rename_axis([name or "index" for name in value.index.names])
            value = value.to_frame("value" if value.name is None else value.name)
        if isinstance(value, pandas.DataFrame):
            return self._from_frame(value, depth)
        if isinstance(value, pandas.Index | pandas.api.extensions.ExtensionArray):
            return self._cells(value.tolist(), depth)
        return NotImplemented

    def _from_frame(self, frame: Any, depth: int) -> Table:
        if frame.size > self._room:
            raise TooLarge
        index = frame.index
        levels = (
            [] if numbers_rows(index) else list(map(index.get_level_values, range(index.nlevels)))
        )
        columns = [(level.name or "index", level) for level in levels] + list(frame.items())
        cells = [self._cells(column.tolist(), depth) for _, column in columns]
        names = tuple(_column_name(name) for name, _ in columns)
        return Table(names, tuple(zip(*cells, strict=True)))

    def _cells(self, column: Any, depth: int) -> list[Value]:
        cells = [
            None if isinstance(cell, float) and math.isnan(cell) else cell
            for cell in self._each(column, depth)
        ]
        kinds = set(map(type, cells))
        if date in kinds and datetime in kinds:
            return [
                datetime.combine(cell, time()) if type(cell) is date else cell for cell in cells
            ]
        return cells

    def _from_dateutil(self, value: Any, depth: int) -> Value:
        units = ("days", "hours", "minutes", "seconds", "microseconds")
        if not hasattr(value, "leapdays"):
            return NotImplemented
        months, rest = 12 * value.years + value.months, {n: getattr(value, n) for n in units}
        # One that names a day or a weekday is no span.
        is_span = value == type(value)(months=months, **rest)
        return calendar_span(months, timedelta(**rest)) if is_span else NotImplemented

    def _from_duckdb(self, value: Any, depth: int) -> Value:
        if not getattr(value, "description", None):
            return NotImplemented
        names = tuple(column[0] for column in value.description)
        if hasattr(value, "limit"):
            value = value.limit(min(self._room // len(names) + 1, 2**53))
        if any("INTERVAL" in str(column[1]) for column in value.description):
            # `fetchall` would take each month as 30 days.
            rows = zip(*(one.to_pylist() for one in value.to_arrow_table().columns), strict=True)
            return Table(names, tuple(tuple(self._each(row, depth)) for row in rows))
        return Table(names, tuple(tuple(self._each(row, depth)) for row in value.fetchall()))

    def _from_pyarrow(self, value: Any, depth: int) -> Value:
        if isinstance(value, sys.modules["pyarrow"].MonthDayNano):
            return calendar_span(value.months, timedelta(value.days, 0, value.nanoseconds // 1000))
        if hasattr(value, "as_py"):
            return self.convert(value.as_py(), depth)
        if hasattr(value, "to_pandas"):
            return self.convert(value.to_pandas(), depth)
        return NotImplemented

    def _from_mpmath(self, value: Any, depth: int) -> Value:
        return Decimal(str(value)) if hasattr(value, "_mpf_") else NotImplemented

    def _from_sympy(self, value: Any, depth: int) -> Value:
        sympy = sys.modules["sympy"]
        if isinstance(value, sympy.Rational):
            return int(value) if value.q == 1 else Fraction(int(value.p), int(value.q))
        if isinstance(value, sympy.Float):
            return float(value) if value._prec <= sys.float_info.mant_dig else Decimal(str(value))
        if isinstance(value, sympy.logic.boolalg.BooleanAtom):
            return bool(value)
        for kind, plain in ((sympy.Tuple, tuple), (sympy.FiniteSet, set), (sympy.Dict, dict)):
            if isinstance(value, kind):
                return self.convert(plain(value), depth)
        if not isinstance(value, sympy.Basic | sympy.MatrixBase):
            return NotImplemented
        return Symbolic(str(value), sympy.latex(value), _approximation(value))


def _approximation(expression: Any) -> float | None:
    try:
        number = float(expression) if getattr(expression, "is_number", False) else math.nan
    except (ArithmeticError, TypeError, ValueError):
        return None
    return number if math.isfinite(number) else None


def _column_name(label: Any) -> str:
    parts = label if isinstance(label, tuple) else (label,)
    return " ".join(str(part) for part in parts if part != "")


def _hashable(key: Value) -> Value:
    match key:
        case list() | tuple():
            return tuple(map(_hashable, key))
        case set():
            return frozenset(key)
        case dict():
            return _hashable(list(key.items()))
    return key


def numbers_rows(index: Any) -> bool:
    """Unnamed integers are row numbers, perhaps filtered or sorted, unless they look like years."""
    if list(index.names) != [None] or index.empty:
        return list(index.names) == [None]
    return index.dtype.kind in "iu" and not 1900 <= index.min() <= index.max() <= 2100
