"""Runs a plain-arithmetic program a second time, with each float's true value beside it."""

import ast
import builtins
import sys
from collections.abc import Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from fractions import Fraction
from io import StringIO
from types import ModuleType
from typing import Any

from ..decimals.mode import decimal_arithmetic
from ..decimals.rewriting import Rounding
from ..trees import placed, walk
from .program import run_program
from .rationals import EXACT_FUNCTIONS, Float, as_written, divide, power, rounded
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

_raised: set[tuple[int, object]] = set()
vars(builtins)["__raised__"] = lambda line: _raised.add((line, type(sys.exception()).__name__))


class NotPlain(Exception):
    """The program is more than arithmetic."""


class Diverged(Exception):
    """The second run caught an exception that the first did not, so its answer may be that."""


class ExactRerun:
    """Made before the plain run, which may change the variables that the program starts from."""

    def __init__(self, code: str, namespace: Mapping[str, Any], known: Mapping[str, Any]) -> None:
        """`known` has the exact values of those variables whose history is known."""
        self._tree = ast.parse(code)
        self._output = StringIO()
        names = _check_plain(self._tree) & namespace.keys() - {"__name__"}
        self.variables = {
            name: known[name] if name in known else _copy_plain(namespace[name]) for name in names
        }

    def watch(self, tree: ast.Module) -> None:
        """Have the plain run's tree note each exception that reaches a `try`."""
        _raised.clear()
        _note_exceptions(tree)

    def run(self, tracer: Tracer) -> Any:
        replacements = {
            "float": Float,
            "pow": power,
            "round": rounded,
            "print": self._print,
            "__import__": _import,
            "__literal__": as_written,
            "__divide__": divide,
            "__power__": power,
            "__operand__": _Operand,
        }
        self.variables.update(__name__="__main__", __builtins__=vars(builtins) | replacements)
        raised_in_plain_run = set(_raised)
        self.watch(self._tree)
        with decimal_arithmetic(self._tree, has_exact_run=True):
            answer = run_program(
                self._tree, "<exact>", self.variables, tracer, self._output.getvalue, _OverFractions
            )
        if _raised - raised_in_plain_run:
            raise Diverged
        return answer

    def _print(self, *parts: Any, file: Any = None, **options: Any) -> None:
        print(*parts, file=self._output, **options)


def _note_exceptions(tree: ast.Module) -> None:
    for node in walk(tree):
        if isinstance(node, ast.Try | ast.TryStar):
            note = ast.Expr(_call("__raised__", ast.copy_location(ast.Constant(node.lineno), node)))
            handler = ast.ExceptHandler(None, None, [note, ast.Raise()])
            node.body = [ast.copy_location(ast.Try(node.body, [handler], [], []), node)]
            placed(node)


def _copy_plain(value: Any) -> Any:
    """A copy of plain data, with each float as it was written."""
    kind = type(value)
    if kind is float:
        return as_written(value)
    if isinstance(value, _PLAIN_DATA):
        return value
    if kind is ModuleType and value.__name__ in PLAIN_MODULES:
        return _import(value.__name__)
    if kind not in (dict, list, tuple, set) or len(value) > _MAX_ITEMS:
        raise NotPlain
    return kind(_copy_plain(item) for item in (value.items() if kind is dict else value))


def _check_plain(tree: ast.Module) -> set[str]:
    """The names that a program uses."""
    read, bound, modules = set[str](), set[str](), set[str]()
    for node in walk(tree):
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
    module = __import__(name, *args, **kwargs)
    if name not in EXACT_FUNCTIONS:
        return module
    twin = ModuleType(name)
    vars(twin).update(vars(module), **EXACT_FUNCTIONS[name])
    return twin


class _Operand:
    """The right side of `/=` or `**=`, which takes over the operation from any left side."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def __rtruediv__(self, left: Any) -> Any:
        return divide(left, self._value)

    def __rlshift__(self, left: Any) -> Any:
        return power(left, self._value)


class _OverFractions(Rounding):
    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        return _call("__literal__", node) if isinstance(node.value, float) else node

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        function = {ast.Div: "__divide__", ast.Pow: "__power__"}.get(type(node.op))
        if function is None:
            return super().visit_BinOp(node)
        return _call(function, node.left, node.right)

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        if isinstance(node.op, ast.Div | ast.Pow):
            node.value = _call("__operand__", node.value)
            # No number shifts by an unknown object, while a fraction would try to raise itself.
            node.op = ast.LShift() if isinstance(node.op, ast.Pow) else node.op
        return node


def _call(function: str, *arguments: ast.expr) -> ast.expr:
    call = ast.Call(ast.Name(function, ast.Load()), list(arguments), [])
    return ast.copy_location(call, arguments[0])
