"""Runs a plain-arithmetic program a second time, with fractions in place of floats."""

import ast
import builtins
import math
from collections.abc import Callable, Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from fractions import Fraction
from io import StringIO
from types import ModuleType
from typing import Any

from ..answers import printed_answer
from .program import run_program
from .rationals import MATH, Exact, Float, as_written, divide, power
from .tracing import Tracer

PLAIN_MODULES = frozenset(
    [
        "__future__",
        "bisect",
        "calendar",
        "collections",
        "dataclasses",
        "datetime",
        "dateutil",
        "decimal",
        "fractions",
        "functools",
        "heapq",
        "itertools",
        "math",
        "operator",
        "re",
        "statistics",
        "string",
        "typing",
    ]
)
# These reach outside the program, differ between two runs, or would notice the fractions.
_IMPURE_BUILTINS = frozenset(
    {"open", "input", "eval", "exec", "globals", "locals", "vars", "id", "type", "__import__"}
)
_IMPURE_ATTRIBUTES = frozenset({"now", "utcnow"})
_PLAIN_DATA = (type(None), int, float, str, Decimal, Fraction, date, time, timedelta)
_MAX_ITEMS = 10_000

_exact_math = ModuleType("math")
vars(_exact_math).update(vars(math), **MATH)


class NotPlain(Exception):
    """The program is more than arithmetic."""


class ExactRerun:
    """Made before the plain run, which may change the variables that the program starts from."""

    def __init__(self, code: str, namespace: Mapping[str, Any], known: Mapping[str, Any]) -> None:
        """`known` has the exact values of those variables whose history is known."""
        self._tree = ast.parse(code)
        self._output = StringIO()
        self._last_printed: Any = None
        names = _check_plain(self._tree) & namespace.keys() - {"__name__"}
        self.variables = {
            name: known[name] if name in known else copy_plain(namespace[name]) for name in names
        }

    def run(self, tracer: Tracer) -> Any:
        replacements = {
            "float": Float,
            "pow": power,
            "print": self._print,
            "__import__": _import,
            "__literal__": as_written,
            "__divide__": divide,
            "__power__": power,
            "__operand__": _Operand,
        }
        self.variables.update(__name__="__main__", __builtins__=vars(builtins) | replacements)
        tree = ast.fix_missing_locations(_OverFractions().visit(self._tree))
        return run_program(tree, "<exact>", self.variables, tracer, self._printed)

    def _print(self, *parts: Any, file: Any = None, **options: Any) -> None:
        print(*parts, file=self._output, **options)
        if parts:
            self._last_printed = parts[-1]

    def _printed(self) -> Any:
        answer = printed_answer(self._output.getvalue())
        if isinstance(self._last_printed, Exact) and answer == float(self._last_printed):
            return self._last_printed
        return answer


def copy_plain(value: Any, convert: Callable[[float], Any] = float) -> Any:
    """A copy of plain data, with each float converted."""
    kind = type(value)
    if kind is float:
        return convert(value)
    if isinstance(value, _PLAIN_DATA):
        return value
    if kind is ModuleType and value.__name__ in PLAIN_MODULES:
        return _import(value.__name__)
    if kind not in (dict, list, tuple, set) or len(value) > _MAX_ITEMS:
        raise NotPlain
    return kind(copy_plain(item, convert) for item in (value.items() if kind is dict else value))


def _check_plain(tree: ast.Module) -> set[str]:
    """The names that a program uses."""
    read, bound, modules = set[str](), set[str](), set[str]()
    for node in ast.walk(tree):
        match node:
            case ast.Name(id=name, ctx=context):
                (read if isinstance(context, ast.Load) else bound).add(name)
            case ast.arg(arg=name):
                bound.add(name)
            case ast.Import(names=aliases):
                modules.update(alias.name.partition(".")[0] for alias in aliases)
            case ast.ImportFrom(module=module):
                modules.add((module or "").partition(".")[0])
            case ast.Attribute(attr=name) if name in _IMPURE_ATTRIBUTES:
                raise NotPlain
            case ast.AugAssign(target=ast.Name(id=name)):
                read.add(name)
    if modules - PLAIN_MODULES or (read - bound) & _IMPURE_BUILTINS:
        raise NotPlain
    return read


def _import(name: str, *args: Any, **kwargs: Any) -> ModuleType:
    return _exact_math if name == "math" else __import__(name, *args, **kwargs)


class _Operand:
    """The right side of `/=` or `**=`, which takes over the operation from any left side."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def __rtruediv__(self, left: Any) -> Any:
        return divide(left, self._value)

    def __rlshift__(self, left: Any) -> Any:
        return power(left, self._value)


class _OverFractions(ast.NodeTransformer):
    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        return _call("__literal__", node) if isinstance(node.value, float) else node

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        function = {ast.Div: "__divide__", ast.Pow: "__power__"}.get(type(node.op))
        return _call(function, node.left, node.right) if function else node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        self.generic_visit(node)
        if isinstance(node.op, ast.Div | ast.Pow):
            node.value = _call("__operand__", node.value)
            # No number shifts by an unknown object, while a fraction would try to raise itself.
            node.op = ast.LShift() if isinstance(node.op, ast.Pow) else node.op
        return node


def _call(function: str, *arguments: ast.expr) -> ast.expr:
    call = ast.Call(ast.Name(function, ast.Load()), list(arguments), [])
    return ast.copy_location(call, arguments[0])
