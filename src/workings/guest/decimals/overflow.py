"""numpy's integers wrap round without a word. Here that is an error, which a repair can mend."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

_QUICK = (operator.add, operator.sub, operator.mul)


def refuse_overflow(result: Any, operation: Callable[..., Any], *operands: Any) -> None:
    """`result` holds signed integers. Unsigned ones are left to wrap, as hashes need."""
    if _has_wrapped(result, operation, operands):
        raise OverflowError(
            f"the result is too large for {result.dtype}. Compute with floats or Python's integers"
        )


def _has_wrapped(result: Any, operation: Callable[..., Any], operands: tuple[Any, ...]) -> bool:
    # A loop over an array's items spends its time here.
    if isinstance(result, np.integer) and operation in _QUICK:
        return bool(operation(*map(int, operands)) != int(result))
    is_known = (
        type(result) is np.ndarray or isinstance(result, np.integer) or hasattr(result, "iloc")
    )
    if not (is_known and hasattr(result.dtype, "itemsize")):
        return False
    with np.errstate(all="ignore"):
        gap = abs(operation(*map(_in_floats, operands)) - result)
    # Wrapping moves a number by twice this, and a float's error by far less.
    return bool((gap > 2.0 ** (8 * result.dtype.itemsize - 1)).any())


def _in_floats(operand: Any) -> Any:
    if isinstance(operand, list | tuple | range):
        return np.asarray(operand, float)
    return operand.astype(float) if hasattr(type(operand), "astype") else operand
