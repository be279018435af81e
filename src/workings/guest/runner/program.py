"""Runs a program's syntax tree, and finds its answer."""

import ast
import builtins
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

from ..answers import ANSWER_NAMES, uncalled_solver
from ..decimals.mode import Rewriter
from ..printed import Printing
from .figures import take_drawing
from .tracing import Tracer

_last_printed: list[Any] = []


def run_program(
    tree: ast.Module,
    filename: str,
    namespace: dict[str, Any],
    tracer: Tracer,
    output: Callable[[], str],
    rewriter: Rewriter | None = None,
) -> Any:
    """The program's answer, or None if it gave none."""
    earlier = {name: namespace[name] for name in ANSWER_NAMES if name in namespace}
    solver = uncalled_solver(tree)
    printing = _watch_printing(tree)
    ending = None
    if tree.body and isinstance(last := tree.body[-1], ast.Expr):
        ending = last.value
        tree.body.pop()
    ends_in_call = isinstance(ending, ast.Call)
    tracer.instrument(tree, watched=earlier)
    if rewriter:
        rewrite = rewriter(tree).rewrite
        tree, ending = rewrite(tree), ending and rewrite(ending)
    last_value = _execute(tree, ending, filename, namespace)

    def named() -> Any:
        for name in ANSWER_NAMES:
            value = namespace.get(name)
            is_new = value is not earlier.get(name) or tracer.assigned(name)
            if is_new and _is_answer(value):
                return value
        return None

    def solved() -> Any:
        return namespace[solver]() if solver and solver in namespace else None

    def ended() -> Any:
        # A last call such as hist() returns numbers beside its bars, and was made for the bars.
        drew = ends_in_call and take_drawing(last_value, quorum=any)
        return None if drew else last_value

    # A solution() may set a global result instead of returning one.
    for source in (named, solved, named, ended, lambda: printing.answer(output(), _last_printed)):
        if _is_answer(value := source()):
            return value
    return None


def _watch_printing(tree: ast.Module) -> Printing:
    """Have the program note the arguments of its last print."""
    printing = Printing(tree)
    _last_printed.clear()
    if call := printing.last_call:
        noted = ast.Call(ast.Name("__printing__", ast.Load()), call.args, [])
        call.args = [ast.Starred(noted, ast.Load())]
        ast.fix_missing_locations(call)
    return printing


def _note_printed(*arguments: Any) -> tuple[Any, ...]:
    _last_printed[:] = arguments
    return arguments


vars(builtins)["__printing__"] = _note_printed


def _execute(
    tree: ast.Module, ending: ast.expr | None, filename: str, namespace: dict[str, Any]
) -> Any:
    body = compile(tree, filename, "exec", dont_inherit=True)
    last = ending and compile(ast.Expression(ending), filename, "eval", dont_inherit=True)
    try:
        exec(body, namespace)
        return eval(last, namespace) if last else None
    except SystemExit as request:
        if request.code:
            raise
        return None


def _is_answer(value: Any) -> bool:
    is_code = isinstance(value, FunctionType | ModuleType)
    return not (value is None or is_code or take_drawing(value))
