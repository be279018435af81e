"""The parts of the answer rule that every back end shares."""

import ast
import re
from decimal import Decimal

from .values import Value

ANSWER_NAMES = ("result", "answer", "ans")
SOLVER_NAMES = ("solution", "solve")
NO_RESULT = {
    "kind": "no-result",
    "message": "The program gave no answer. Assign the answer to `result`.",
}

_NUMBER = re.compile(r"[+-]?(0|[1-9]\d*|[1-9]\d{0,2}(,\d{3})+)(\.\d+)?(e[+-]?\d{1,3})?", re.ASCII)
_MAX_DIGITS = 4000


def uncalled_solver(tree: ast.Module) -> str | None:
    """A `solution` or `solve` that needs no arguments, and that nothing else refers to."""
    functions = {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}
    for name in SOLVER_NAMES:
        if (function := functions.get(name)) and not _needs_arguments(function.args):
            rest = (node for part in tree.body if part is not function for node in ast.walk(part))
            if not any(isinstance(node, ast.Name) and node.id == name for node in rest):
                return name
    return None


def printed_answer(output: str) -> Value:
    """The last printed line, as a number where it is one."""
    line = output.rstrip().rpartition("\n")[2].strip()
    if len(line) > _MAX_DIGITS or not (number := _NUMBER.fullmatch(line)):
        return line or None
    digits = line.replace(",", "")
    if not (number[3] or number[4]):
        return int(digits)
    return float(digits) if Decimal(repr(float(digits))) == Decimal(digits) else Decimal(digits)


def _needs_arguments(arguments: ast.arguments) -> bool:
    positional = len(arguments.posonlyargs) + len(arguments.args)
    return positional > len(arguments.defaults) or None in arguments.kw_defaults
