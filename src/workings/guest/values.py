"""The values that can leave the sandbox: Python's own, and three stand-ins for libraries' types."""

from dataclasses import dataclass
from typing import Any, TypeAlias

# None, bool, int, float, complex, Decimal, Fraction, str, bytes, date, time, datetime, timedelta,
# the classes below, and lists, tuples, sets and dicts of these.
Value: TypeAlias = Any


@dataclass(frozen=True)
class Symbolic:
    """A sympy expression. The host treats it as text and never parses it."""

    text: str
    latex: str
    approximation: float | None = None
    """Its value, where it is a real number."""


@dataclass(frozen=True)
class Table:
    """A data frame, a series or a query's result. A missing cell is None."""

    columns: tuple[str, ...]
    rows: tuple[tuple[Value, ...], ...]


@dataclass(frozen=True)
class Opaque:
    """An object with no typed form, or one too large to trace, known by its description."""

    type: str
    text: str
