"""What a rewritten program calls in place of its operators and of some functions."""

import builtins
import math
import operator
import statistics
import string
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from types import ModuleType
from typing import Any

from .rewriting import OPERATORS, ROUNDING_NAMES, SETTLING_NAMES, helper_name
from .scalars import formatted, half_away, interpolated, settled, settled_division, total

Operation = Callable[[Any, Any], Any]


@cache
def _arrays() -> ModuleType:
    """Loaded only once a program has made an array, since it imports numpy."""
    from . import arrays

    return arrays


@cache
def _overflow() -> ModuleType:
    from . import overflow

    return overflow


def _is_float_array(value: Any) -> bool:
    return hasattr(value, "ndim") and "numpy" in sys.modules and _arrays().holds_floats(value)


def _unwrapped(result: Any, operation: Callable[..., Any], *operands: Any) -> Any:
    """The result, unless it is of numpy's integers and has overflowed them."""
    if getattr(getattr(result, "dtype", None), "kind", None) == "i":
        _overflow().refuse_overflow(result, operation, *operands)
    return result


def _settle(name: str, result: Any, left: Any, right: Any) -> Any:
    is_float = isinstance(result, float)
    if not (is_float or _is_float_array(result)):
        # An operation in place has lost its operand, so it cannot be done again.
        can_grow = name in ("add", "sub", "mul", "pow") and result is not left
        return _unwrapped(result, getattr(operator, name), left, right) if can_grow else result
    if name in ("floordiv", "mod"):
        return _settle_division(result, left, right, is_remainder=name == "mod")
    can_cancel = name in ("add", "sub")
    if is_float:
        return settled(result, abs(left) + abs(right) if can_cancel else abs(result))
    size = None
    if can_cancel:
        with suppress(TypeError):
            size = sys.modules["numpy"].abs(left) + sys.modules["numpy"].abs(right)
    return _arrays().settle(result, size)


def _settle_division(result: Any, left: Any, right: Any, *, is_remainder: bool) -> Any:
    if isinstance(result, float):
        return settled_division(result, left, right, is_remainder=is_remainder)
    size = sys.modules["numpy"].abs(left) + abs(result) if is_remainder else None
    return _arrays().settle_division(result, _operate("truediv", left, right), size)


def _operate(name: str, left: Any, right: Any) -> Any:
    return _settle(name, getattr(operator, name)(left, right), left, right)


def _settling(name: str, plain: Operation) -> Operation:
    can_cancel, is_division = name in ("add", "sub"), name in ("floordiv", "mod")

    def operate(left: Any, right: Any) -> Any:
        result = plain(left, right)
        # A loop over a million rows spends its time in these two cases.
        kind = type(result)
        if kind is float and not is_division:
            return settled(result, abs(left) + abs(right) if can_cancel else abs(result))
        return result if kind is int else _settle(name, result, left, right)

    return operate


def _settling_in_place(name: str) -> Operation:
    plain = getattr(operator, f"i{name}")
    operate = _settling(name, plain)

    def operate_in_place(left: Any, right: Any) -> Any:
        if isinstance(left, (float, int)) or not _is_float_array(left):
            return operate(left, right)
        # Other names for the array must see the change.
        exact = _operate(name, left, right)
        result = plain(left, right)
        if exact.shape == result.shape and hasattr(result, "iloc"):
            result.iloc[:] = exact if exact.index.equals(result.index) else exact.loc[result.index]
        elif exact.shape == result.shape:
            result[...] = exact
        return result

    return operate_in_place


class _Formatter(string.Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        return formatted(value, format_spec)


def _round(number: Any, ndigits: Any = None) -> Any:
    """The builtin leaves a series or a frame to its own method, which `frames` has wrapped."""
    return round(number, ndigits or 0) if hasattr(number, "iloc") else half_away(number, ndigits)


def _numpy_round(a: Any, decimals: int = 0, out: Any = None) -> Any:
    numpy = sys.modules["numpy"]
    usual = numpy.round(a, decimals, out)
    if out is not None or not (type(usual) is numpy.ndarray or isinstance(usual, numpy.generic)):
        return usual
    return _arrays().round_array(numpy.asarray(a)[()], usual, decimals)


# pandas names a column after the function that made it.
_round.__name__ = _numpy_round.__name__ = "round"


def _numpy_total(function: Callable[..., Any], a: Any, *args: Any, **options: Any) -> Any:
    result = function(a, *args, **options)
    is_float = isinstance(result, float) or _is_float_array(result)
    if not is_float or not hasattr(a, "__len__") or options.keys() - {"axis"}:
        return result
    return _arrays().settle_total(result, sys.modules["numpy"].asarray(a))


def _settled_result(function: Callable[..., Any], *args: Any, **options: Any) -> Any:
    result = function(*args, **options)
    if isinstance(result, float) or _is_float_array(result):
        return _settle("mul", result, None, None)
    return (
        result
        if options.keys() - {"axis"}
        else _unwrapped(result, partial(function, **options), *args)
    )


_COUNTERPARTS: dict[int, Callable[..., Any]] = {
    id(round): _round,
    id(format): formatted,
    id(sum): total,
    id(math.fsum): lambda numbers: total(map(float, numbers), 0.0),
    id(statistics.mean): partial(_settled_result, statistics.mean),
}


def _counterpart(function: Any) -> Any:
    """Our version of a function of Python's or numpy's. Anything else is itself."""
    if known := _COUNTERPARTS.get(id(function)):
        return known
    if not callable(function):
        return function
    owner, name = getattr(function, "__self__", None), getattr(function, "__name__", "")
    if type(owner) is str and name == "format":
        return partial(_Formatter().format, owner)
    if type(owner) is str and name == "format_map":
        return partial(_Formatter().vformat, owner, ())
    numpy = sys.modules.get("numpy")
    if numpy is None:
        return function
    is_method = type(owner) is numpy.ndarray or isinstance(owner, numpy.generic)
    is_numpys = is_method or function is vars(numpy).get(name)
    if not is_numpys or name not in ROUNDING_NAMES | SETTLING_NAMES:
        return function
    ours: Callable[..., Any] = _numpy_round
    if name not in ("round", "around"):
        wrapper = _numpy_total if "sum" in name or name == "diff" else _settled_result
        ours = partial(wrapper, getattr(numpy, name))
    return partial(ours, owner) if is_method else ours


_HELPERS = {
    "counterpart": _counterpart,
    "format": formatted,
    "interpolate": interpolated,
    **{name: _settling(name, getattr(operator, name)) for name in OPERATORS.values()},
    "mod": _settling("mod", interpolated),
    **{f"i{name}": _settling_in_place(name) for name in OPERATORS.values()},
}
# Among the builtins, these stay out of the program's globals() and dir().
vars(builtins).update({helper_name(name): helper for name, helper in _HELPERS.items()})
