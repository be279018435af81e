"""A fraction that stands in for a float, and the functions that keep it exact.

Where a result is irrational it is an ordinary float, and so is whatever is computed from it.
"""

import math
import re
from collections.abc import Callable
from datetime import timedelta
from decimal import Decimal
from fractions import Fraction
from operator import mul, truediv
from typing import Any

from ..codec import MAX_FRACTION_BITS
from ..roots import bits, exact_root

_FIXED_POINT = re.compile(r"(?P<layout>.*?)(\.(?P<places>\d+))?(?P<style>[f%])")


class Exact(Fraction):
    """Prints, formats and rounds as the float would have, had it held the true value."""

    __slots__ = ()

    def __repr__(self) -> str:
        return repr(float(self))

    __str__ = __repr__

    def __format__(self, spec: str) -> str:
        if not (fixed := _FIXED_POINT.fullmatch(spec)):
            return format(float(self), spec)
        places = int(fixed["places"] or 6)
        scale = places + 2 * (fixed["style"] == "%")
        digits = Decimal(f"{int(round(self, scale) * 10**scale)}e-{scale}")
        return format(digits, f"{fixed['layout']}.{places}{fixed['style']}")

    def __round__(self, places: int | None = None) -> Any:
        """A tie that a float holds exactly goes to even, as in Python. Any other goes up.

        Python rounds 2.675 down only because it stores 2.67499..., and people round it up.
        """
        unit = Fraction(10) ** -(places or 0)
        units = Fraction(self) / unit
        if self.denominator.bit_count() == 1:
            whole = round(units)
        else:
            whole = math.floor(abs(units) + Fraction(1, 2)) * (1 if units > 0 else -1)
        return whole if places is None else Exact(whole * unit)

    def __pow__(self, exponent: Any) -> Any:
        return power(self, exponent)

    def __divmod__(self, other: Any) -> Any:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> Any:
        return other // self, other % self

    def is_integer(self) -> bool:
        return self.denominator == 1


def _staying_exact(name: str) -> Callable[..., Any]:
    on_fractions = getattr(Fraction, name)

    def method(self: Exact, *others: Any) -> Any:
        # A duration can be scaled by a float and not by a fraction.
        if others and isinstance(others[0], timedelta):
            scale = {"__mul__": mul, "__rmul__": mul, "__rtruediv__": truediv}.get(name)
            return scale(others[0], float(self)) if scale else NotImplemented
        result = on_fractions(self, *others)
        return Exact(result) if isinstance(result, int | Fraction) else result

    return method


for _operation in ("add", "sub", "mul", "truediv", "floordiv", "mod"):
    for _name in (f"__{_operation}__", f"__r{_operation}__"):
        setattr(Exact, _name, _staying_exact(_name))
for _name in ("__neg__", "__pos__", "__abs__"):
    setattr(Exact, _name, _staying_exact(_name))


def as_written(number: float) -> Exact | float:
    """The decimal that a float was written as."""
    return Exact(repr(number)) if math.isfinite(number) else number


def divide(left: Any, right: Any) -> Any:
    return Exact(left, right) if isinstance(left, int) and isinstance(right, int) else left / right


def power(base: Any, exp: Any, mod: Any = None) -> Any:
    if mod is not None or not (
        isinstance(base, int | Fraction) and isinstance(exp, int | Fraction)
    ):
        return pow(float(base) if isinstance(base, Exact) else base, exp, mod)
    if not isinstance(base, Exact) and isinstance(exp, int) and exp >= 0:
        return base**exp
    # Python's root of a negative number is complex.
    root = None if base < 0 and exp.denominator > 1 else exact_root(Fraction(base), exp.denominator)
    if root is None or bits(root) * abs(exp.numerator) > MAX_FRACTION_BITS // 2:
        return float(base) ** float(exp)
    return Exact(root**exp.numerator)


def _as_exact(value: Any) -> Any:
    if isinstance(value, float) or not math.isfinite(float(value)):
        return float(value)
    return Exact(value)


class _FloatType(type):
    def __instancecheck__(cls, value: Any) -> bool:
        return isinstance(value, float | Exact)

    def __call__(cls, value: Any = 0) -> Any:
        return _as_exact(value)


class Float(metaclass=_FloatType):
    """Takes the place of `float`."""


def _logarithm(plain: Callable[..., float], *fixed_base: int) -> Callable[..., Any]:
    def logarithm(number: Any, *given_base: Any) -> Any:
        estimate, bases = plain(number, *given_base), fixed_base or given_base
        exact = (
            bases and not isinstance(number, float) and power(bases[0], round(estimate)) == number
        )
        return Exact(round(estimate)) if exact else estimate

    return logarithm


def _square_root(number: Any) -> Any:
    return math.sqrt(number) if number < 0 else power(_as_exact(number), Exact(1, 2))


MATH: dict[str, Callable[..., Any]] = {
    "sqrt": _square_root,
    "cbrt": lambda number: power(abs(_as_exact(number)), Exact(1, 3)) * (-1 if number < 0 else 1),
    "pow": lambda base, exponent: power(_as_exact(base), exponent),
    "hypot": lambda *sides: _square_root(sum(side * side for side in sides)),
    "fabs": lambda number: abs(_as_exact(number)),
    "fsum": lambda numbers: sum(numbers, Exact(0)),
    "fmod": lambda left, right: _as_exact(left) - right * int(divide(left, right)),
    "modf": lambda number: (_as_exact(number) - int(number), Exact(int(number))),
    "log": _logarithm(math.log),
    "log2": _logarithm(math.log2, 2),
    "log10": _logarithm(math.log10, 10),
}
