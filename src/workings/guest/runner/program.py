"""Runs a program's syntax tree, and finds its answer."""

import ast
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

from ..answers import ANSWER_NAMES, uncalled_solver
from .figures import take_drawing
from .tracing import Tracer


def run_program(
    tree: ast.Module,
    filename: str,
    namespace: dict[str, Any],
    tracer: Tracer,
    printed: Callable[[], Any],
) -> Any:
    """The program's answer, or None if it gave none."""
    earlier = {name: namespace[name] for name in ANSWER_NAMES if name in namespace}
    solver = uncalled_solver(tree)
    last = tree.body[-1] if tree.body else None
    expression = None
    if isinstance(last, ast.Expr):
        expression = ast.Expression(last.value)
        tree.body.pop()
    tracer.instrument(tree, watched=earlier)

    body = compile(tree, filename, "exec", dont_inherit=True)
    ending = expression and compile(expression, filename, "eval", dont_inherit=True)
    last_value = None
    try:
        exec(body, namespace)
        last_value = eval(ending, namespace) if ending else None
    except SystemExit as request:
        if request.code:
            raise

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
        is_call = isinstance(last, ast.Expr) and isinstance(last.value, ast.Call)
        return None if is_call and take_drawing(last_value, quorum=any) else last_value

    # A solution() may set a global result instead of returning one.
    for source in (named, solved, named, ended, printed):
        if _is_answer(value := source()):
            return value
    return None


def _is_answer(value: Any) -> bool:
    is_code = isinstance(value, FunctionType | ModuleType)
    return not (value is None or is_code or take_drawing(value))
