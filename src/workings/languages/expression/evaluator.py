"""From an expression's text to its exact value, in bounded time."""

import ast
import math
import operator
import re
from collections.abc import Callable
from datetime import date
from decimal import Decimal
from fractions import Fraction
from itertools import zip_longest

from workings.core.execution import ErrorKind, Failure, Outcome
from workings.core.numerals import bits
from workings.core.values import simplified
from workings.languages.expression.functions import (
    CONSTANTS,
    FUNCTIONS,
    MAX_BITS,
    SIGNATURES,
    TAKE_LISTS,
    Real,
    RefusedError,
    finance_function,
    power,
    require_within_limit,
)
from workings.languages.python.syntax import parsing
from workings.languages.rates import SeveralRatesError

MAX_CHARACTERS = 4_000
# One step on the largest numbers is quick, but hundreds of them are not.
MAX_TOTAL_BITS = 12 * MAX_BITS

_OPERATORS: dict[type[ast.AST], Callable[..., Real | int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: power,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_SIGNS = str.maketrans({"×": "*", "·": "*", "÷": "/", "−": "-", "^": "**", "π": "pi"})
# `35%` before an operator or the end is a percentage; `7 % 3` and `7%3` are remainders.
_PERCENTAGE = re.compile(r"(?<![\w.])(\d+\.?\d*|\.\d+)%(?=\s*(?:$|[)\],*/+]|-(?:\s|[\d.]+%)))")
_EITHER = re.compile(r"(?<=\d)%\s*-")
_GROUPED_DIGITS = re.compile(r"\d,\d")
# Among a function's arguments, such a comma would silently make two numbers of one.
_PLAINLY_GROUPED = re.compile(r"\d,0\d\d(?!\d)")
_MAYBE_GROUPED = re.compile(r"(?<![\d.])\d{1,3},\d{3}(?!\d)")
_NO_SEPARATORS = "Write numbers with no separators and a decimal point: 1200.5."

Step = tuple[Callable[..., Real | int], list[ast.expr]]


def evaluate(expression: str) -> Outcome:
    """The value as an integer, a decimal or a fraction, or as a float where it is irrational."""
    if _EITHER.search(as_python(expression)):
        either = "Write 25% - 10 for a percentage less a number, or 25 % -10 for a remainder."
        return _failed("rejected", either)
    try:
        return Outcome(value=simplified(_compute(_plan(expression))))
    except RefusedError as error:
        return _failed("rejected", str(error))
    except SyntaxError as error:
        return _failed("syntax", f"This is not an arithmetic expression: {error.msg}.")
    except ZeroDivisionError:
        return _failed("runtime", "The expression divides by zero.")
    except OverflowError:
        return _failed("rejected", "An inexact number in it is past the limit of about 1e308.")
    except TypeError:
        return _failed("runtime", "A function in it has the wrong number of arguments.")
    except SeveralRatesError as error:
        return _failed("runtime", str(error))
    except ValueError as error:
        return _failed("runtime", f"A function in it has no value for its argument: {error}.")


def as_python(expression: str) -> str:
    """With its signs and percentages as Python writes them."""
    plain = " ".join(expression.translate(_SIGNS).split()).replace("% of ", "% * ")
    return _PERCENTAGE.sub(r"(\1/100)", plain)


def doubtful_comma(expression: str) -> str | None:
    """A warning where other commas have a space after them, so that one may be part of a number."""
    if ", " in expression and (found := _MAYBE_GROUPED.search(expression)):
        return f"{found[0]} was read as two numbers. {_NO_SEPARATORS}"
    return None


def _failed(kind: ErrorKind, message: str) -> Outcome:
    return Outcome(error=Failure(kind=kind, message=message))


def _plan(expression: str) -> dict[ast.expr, Step]:
    """Each node's operation and operands, parents first. Nothing is computed until all pass."""
    if len(expression) > MAX_CHARACTERS:
        raise RefusedError(f"An expression is limited to {MAX_CHARACTERS:,} characters.")
    source = as_python(expression)
    if _PLAINLY_GROUPED.search(source):
        raise RefusedError(_NO_SEPARATORS)
    try:
        with parsing():
            pending = [ast.parse(source, mode="eval").body]
    except (RecursionError, MemoryError):
        raise RefusedError("The expression is nested too deeply.") from None
    except ValueError:
        raise SyntaxError("it holds a character that is not text") from None
    plan: dict[ast.expr, Step] = {}
    while pending:
        node = pending.pop()
        plan[node] = _step(node, source.encode())
        pending += plan[node][1]
    return plan


def _step(node: ast.expr, source: bytes) -> Step:
    written = source[node.col_offset : node.end_col_offset].decode()
    match node:
        case ast.Constant(value=int(whole)) if not isinstance(whole, bool):
            return lambda: whole, []
        case ast.Constant(value=float()):
            return lambda: _decimal_literal(written), []
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)], [left, right]
        case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)], [operand]
        case ast.Call(function, arguments, []) if (name := _name(function)) in SIGNATURES:
            return _finance_step(name, arguments)
        case ast.Call(function, arguments, []) if (name := _name(function)) in FUNCTIONS:
            match arguments:
                case [ast.List(items) | ast.Tuple(items)] if name in TAKE_LISTS:
                    return FUNCTIONS[name], items
            return FUNCTIONS[name], arguments
        case _ if (name := _name(node)) in CONSTANTS:
            return lambda: CONSTANTS[name], []
        case ast.Tuple() if _GROUPED_DIGITS.search(written):
            raise RefusedError(_NO_SEPARATORS)
    raise RefusedError(
        f"{written[:60]!r} is not arithmetic. Use numbers, + - * / // % **, parentheses, "
        f"pi, e and these functions: {', '.join(sorted([*FUNCTIONS, *SIGNATURES]))}."
    )


def _finance_step(name: str, arguments: list[ast.expr]) -> Step:
    shape, operands = list[int | None](), list[ast.expr]()
    for argument, parameter in zip_longest(
        arguments, SIGNATURES[name].split(", ")[: len(arguments)]
    ):
        items = argument.elts if isinstance(argument, ast.List | ast.Tuple) else None
        shape.append(None if items is None else len(items))
        if items and parameter == "[dates]":
            items = list(map(_day, items))
        operands += [argument] if items is None else items
    return finance_function(name, shape), operands


def _day(node: ast.expr) -> ast.expr:
    """A date in quotes, as its number."""
    if not (isinstance(node, ast.Constant) and isinstance(node.value, str)):
        raise RefusedError('Write each date in quotes, as "2031-01-31".')
    return ast.copy_location(ast.Constant(date.fromisoformat(node.value).toordinal()), node)


def _name(node: ast.expr) -> str:
    match node:
        case ast.Name(name) | ast.Attribute(ast.Name("math"), name):
            return name
    return ""


def _decimal_literal(written: str) -> Fraction:
    digits, _, exponent = written.lower().partition("e")
    return Fraction(Decimal(digits)) * Fraction(power(Fraction(10), Fraction(int(exponent or 0))))


def _compute(plan: dict[ast.expr, Step]) -> Real:
    values: dict[ast.expr, Real] = {}
    total_bits = 0
    for node, (operation, operands) in reversed(plan.items()):
        result = operation(*(values[operand] for operand in operands))
        if isinstance(result, float) and not math.isfinite(result):
            raise OverflowError
        values[node] = result if isinstance(result, float) else Fraction(result)
        require_within_limit(bits(values[node]))
        total_bits += bits(values[node])
        if total_bits > MAX_TOTAL_BITS:
            raise RefusedError("The expression has too many very large numbers.")
    return values[next(iter(plan))]
