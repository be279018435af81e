"""Compares expressions with sympy. Parsing one runs it, so this runs only inside the sandbox.

It travels as source text, and so imports nothing from its own package.
"""

import re
from typing import Any

import sympy
from sympy.parsing import sympy_parser

_SIGNS = str.maketrans(
    {"×": "*", "·": "*", "÷": "/", "−": "-", "–": "-", "π": " pi ", "²": "**2", "³": "**3"}
)
_NOTATION = (
    *sympy_parser.standard_transformations,
    sympy_parser.convert_xor,
    sympy_parser.implicit_multiplication_application,
    sympy_parser.rationalize,
)
# sympy would read these as its own functions and registries.
_LETTERS = {letter: sympy.Symbol(letter) for letter in "NOQS"}


def first_equivalent(text: str, others: list[str]) -> int | None:
    expression = _parse(text)
    matches = (place for place, other in enumerate(others) if _equal(expression, _parse(other)))
    return next(matches, None)


def real_value(text: str) -> float | None:
    try:
        return float(_parse(text))
    except (TypeError, ValueError, OverflowError):
        return None


def _parse(text: str) -> Any:
    """The expression in sympy's notation or a textbook's, or None."""
    text = re.sub(r"√\s*([\d.]+|\w)", r"√(\1)", text.translate(_SIGNS)).replace("√", " sqrt")
    if equation := re.fullmatch(r"([^=<>!]+)=([^=]+)", text):
        text = f"Eq({equation[1]}, {equation[2]})"
    try:
        return sympy_parser.parse_expr(text.strip(), dict(_LETTERS), _NOTATION)
    except Exception:  # The text is run as code, so it can raise anything.
        return None


def _equal(a: Any, b: Any) -> bool:
    if isinstance(a, sympy.Eq) and isinstance(b, sympy.Eq):
        ratio = sympy.simplify((a.lhs - a.rhs) / (b.lhs - b.rhs))
        return bool(ratio.is_number and ratio.is_nonzero)
    if isinstance(a, sympy.Expr) and isinstance(b, sympy.Expr):
        return bool(a == b or a.equals(b))
    return a is not None and bool(sympy.simplify(a) == sympy.simplify(b))
