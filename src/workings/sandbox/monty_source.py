"""The source that Monty runs around a program, and the notes added to the program's own lines."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from workings.core.execution import Step
from workings.guest import codec
from workings.guest.answers import ANSWER_NAMES, assigned_names
from workings.guest.limits import MAX_STEP_ITEMS, MAX_STEP_TEXT, MAX_STEPS
from workings.guest.plain_values import TooLarge, typed

_LOOK_UPS = "".join(
    f"""
    try:
        found["{name}"] = {name}
    except NameError:
        pass"""
    for name in ANSWER_NAMES
)

PRELUDE = f"""
import random as __random__
__random__.seed(__seed__)
ToolError = RuntimeError

def __answers__():
    found = {{}}{_LOOK_UPS}
    return found

def __note__(line, name, value, top_level):
    if top_level:
        __earlier__.pop(name, None)
    if isinstance(value, (str, bytes, list, tuple, set, dict)):
        size = len(value)
        if size > ({MAX_STEP_TEXT} if isinstance(value, str) else {MAX_STEP_ITEMS}):
            value = type(value).__name__ + " of " + str(size) + " items"
        elif isinstance(value, (list, set, dict)):
            value = value.copy()
    __steps__[(line, name)] = value

def __named__():
    for name, value in __answers__().items():
        is_function = type(value) is type(__named__)
        if value is not None and value is not __earlier__.get(name) and not is_function:
            return value
"""
BEFORE_PROGRAM = "__steps__ = {}\n__earlier__ = __answers__()"

_MAX_STEP_PARTS = 500


def noted(code: str, tree: ast.Module, *, trace: bool) -> str:
    """The program with a note after each assignment, on the same line, so numbers stay true."""
    lines = code.encode(errors="replace").splitlines(keepends=True)
    notes = [
        (statement.end_lineno or 1, statement.end_col_offset or 0, name, top_level)
        for statement, top_level in _statements(tree)
        for name in assigned_names(statement)
        if trace or name.id in ANSWER_NAMES
    ]
    notes.sort(key=lambda note: note[:2])
    for line, column, name, top_level in reversed(notes):
        note = f"; __note__({name.lineno}, {name.id!r}, {name.id}, {top_level})".encode()
        lines[line - 1] = lines[line - 1][:column] + note + lines[line - 1][column:]
    return b"".join(lines).decode()


def read_steps(recorded: Any) -> tuple[Step, ...]:
    """The program can rebind the record, so whatever does not fit is left out."""
    steps = []
    for place, value in list(recorded.items())[:MAX_STEPS] if isinstance(recorded, dict) else ():
        with suppress(TooLarge, LookupError, TypeError, ValueError):
            small = codec.decode(codec.encode(typed(value, _MAX_STEP_PARTS)))
            steps.append(Step(line=place[0], name=place[1], value=small))
    return tuple(steps)


def _statements(node: ast.AST, top_level: bool = True) -> Iterator[tuple[ast.stmt, bool]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt) and not isinstance(node, ast.ClassDef):
            yield child, top_level
        if not isinstance(child, ast.expr):
            is_scope = isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef)
            yield from _statements(child, top_level and not is_scope)
