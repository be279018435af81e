"""What every back end shares: the answer rule, and the form of a traceback."""

import ast
import re
from typing import Any

ANSWER_NAMES = ("result", "answer", "ans")
SOLVER_NAMES = ("solution", "solve")
NO_RESULT = {
    "kind": "no-result",
    "message": "The program gave no answer. Assign the answer to `result`.",
}

_MAX_FRAMES = 8


def uncalled_solver(tree: ast.Module) -> str | None:
    """A `solution` or `solve` that needs no arguments, and that nothing else refers to."""
    functions = {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}
    for name in SOLVER_NAMES:
        if (function := functions.get(name)) and not _needs_arguments(function.args):
            rest = (node for part in tree.body if part is not function for node in ast.walk(part))
            if not any(isinstance(node, ast.Name) and node.id == name for node in rest):
                return name
    return None


def assigned_names(node: ast.AST) -> list[ast.Name]:
    """The names that an assignment, or the target of one, binds."""
    match node:
        case ast.Name():
            return [node]
        case ast.Assign(targets=parts) | ast.Tuple(elts=parts) | ast.List(elts=parts):
            return [name for part in parts for name in assigned_names(part)]
        case ast.AugAssign(target=target) | ast.AnnAssign(target=target) if node.value:
            return assigned_names(target)
        case ast.Starred(value=inner):
            return assigned_names(inner)
    return []


def located(failure: dict[str, Any], frames: list[tuple[int, str]], code: str) -> dict[str, Any]:
    """A failure's fields with its line and traceback. Each frame is a line and a function."""
    if not frames:
        return failure
    lines = re.split(r"\r\n?|\n", code)
    entries = [
        f"  line {line}, in {function}\n    {''.join(lines[line - 1 : line]).strip()[:200]}"
        for line, function in frames
    ]
    if len(entries) > _MAX_FRAMES:
        entries[2 : 2 - _MAX_FRAMES] = [f"  ... {len(entries) - _MAX_FRAMES} more calls"]
    traceback = "\n".join(["Traceback (most recent call last):", *entries, failure["message"]])
    return {**failure, "line": frames[-1][0], "traceback": traceback}


def _needs_arguments(arguments: ast.arguments) -> bool:
    positional = len(arguments.posonlyargs) + len(arguments.args)
    return positional > len(arguments.defaults) or None in arguments.kw_defaults
