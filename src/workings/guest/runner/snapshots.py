"""Small, unchanging copies of values, for a trace."""

from collections.abc import Callable, Hashable
from datetime import date, time, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any

from .. import wire
from ..codec import encode, is_plain_json
from ..limits import MAX_STEP_ITEMS, MAX_STEP_TEXT
from ..plain_values import typed
from ..values import Opaque

MAX_STEP_BYTES = 2000

NUMBERS = frozenset({int, float, bool, type(None)})
_CONTAINERS = (list, tuple, set, frozenset, dict)
_UNCHANGING = (int, float, complex, Decimal, Fraction, date, time, timedelta)


class _Summary:
    """Stands for a large value. It is worded only if it turns out to be the last."""

    __slots__ = ("kind", "size")

    def __init__(self, kind: type, size: tuple[int, ...] = ()) -> None:
        self.kind, self.size = kind, size

    def __repr__(self) -> str:
        name = self.kind.__name__
        if not self.size:
            return name
        unit = "characters" if self.kind is str else "items" if len(self.size) == 1 else "cells"
        return f"{name} of {' × '.join(f'{length:,}' for length in self.size)} {unit}"


def snapshot(value: Any, depth: int = 0) -> Any:
    """A value as it is now. It never keeps a large object alive, or calls a program's own code."""
    kind = type(value)
    if kind is str or kind is bytes:
        return value if len(value) <= MAX_STEP_TEXT else _Summary(kind, (len(value),))
    if kind in NUMBERS or issubclass(kind, _UNCHANGING):
        return value
    library = kind.__module__.partition(".")[0]
    if kind in _CONTAINERS or (library == "collections" and issubclass(kind, dict)):
        return _snapshot_container(value, depth)
    if library == "sympy" or (library == "numpy" and isinstance(value, Hashable)):
        return value
    if library in ("numpy", "pandas") and hasattr(kind, "shape"):
        return value.copy() if value.size <= MAX_STEP_ITEMS else _Summary(kind, value.shape)
    return _Summary(kind)


def _snapshot_container(value: Any, depth: int) -> Any:
    if len(value) > MAX_STEP_ITEMS >> depth or depth > 2:
        return _Summary(type(value), (len(value),))
    if isinstance(value, dict):
        return {key: snapshot(item, depth + 1) for key, item in value.items()}
    if NUMBERS.issuperset(map(type, value)) or isinstance(value, set | frozenset):
        return type(value)(value)
    return type(value)([snapshot(item, depth + 1) for item in value])


def encode_small(value: Any) -> Any:
    if type(value) in NUMBERS and is_plain_json(value):
        return value
    if isinstance(value, _Summary):
        return encode(Opaque(value.kind.__name__, repr(value)))
    forms: list[Callable[[Any], Any]] = [lambda whole: typed(whole, MAX_STEP_BYTES)]
    if isinstance(value, Fraction | float):
        forms.append(float)
    for form in forms:
        try:
            encoded = encode(form(value))
        except Exception:
            continue
        if len(wire.dump(encoded)) <= MAX_STEP_BYTES:
            return encoded
    return encode(Opaque(type(value).__name__, f"a large {type(value).__name__}"))
