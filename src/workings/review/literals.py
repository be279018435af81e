"""The numbers that a program writes down."""

import ast
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

from workings.analysis.flow import Flow, called_name
from workings.analysis.formulas import Formula
from workings.analysis.queries import Query
from workings.review.mentions import find_mentions, rounded

_NUMBER_TYPES = {"Decimal", "Fraction", "Rational"}


@dataclass(frozen=True)
class Literal:
    value: float
    """Without its sign."""
    line: int
    is_quantity: bool = False
    """It is computed with, as against an index, a bound, an exponent or part of a string."""
    name: str | None = None
    """The variable that is set to just this number."""


def python_literals(flow: Flow) -> list[Literal]:
    """The numbers that reach the answer."""
    return [
        literal
        for node in flow.live_nodes
        if isinstance(node, ast.Constant)
        for literal in _literals(node, flow)
    ]


def query_literals(query: Query | Formula) -> list[Literal]:
    return [one for constant in query.constants for one in _in_text(constant.text, constant.line)]


def _literals(node: ast.Constant, flow: Flow) -> Iterator[Literal]:
    value, user = node.value, flow.parents[node]
    is_wrapped = isinstance(user, ast.Call) and called_name(user) in _NUMBER_TYPES
    if isinstance(value, str) and is_wrapped and re.fullmatch(r"-?\d*\.?\d+", value):
        value = float(value)
    if isinstance(value, str) and not isinstance(user, ast.Expr):
        yield from _in_text(value, node.lineno)
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < 1e300:
        return
    operand: ast.AST = node
    if is_wrapped or isinstance(user, ast.UnaryOp):
        operand, user = user, flow.parents[user]
    match user:
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            yield Literal(rounded(value), node.lineno, True, name)
        case ast.Call() if called_name(user) in ("range", "arange"):
            # A range stops short of its bound, so 251 stands for 250.
            yield from (Literal(rounded(bound), node.lineno) for bound in (value, value - 1))
        case ast.BinOp(_, ast.Pow() | ast.Mod(), right) if right is operand:
            yield Literal(rounded(value), node.lineno)
        case _:
            yield Literal(rounded(value), node.lineno, isinstance(user, ast.BinOp | ast.AugAssign))


def _in_text(text: str, line: int) -> Iterator[Literal]:
    # Commas may separate thousands or items, so both readings count.
    values = {float(digits) for digits in re.findall(r"\d+(?:\.\d+)?", text)}
    values |= {float(mention.value) for mention in find_mentions(text)}
    return (Literal(rounded(value), line) for value in values if math.isfinite(value))
