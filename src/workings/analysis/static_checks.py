"""Static checks, worded as advice for a model. They are early feedback: the sandbox isolates."""

import ast
import re
from collections.abc import Iterator, Set
from difflib import get_close_matches

from workings.analysis.mending import USUAL_IMPORTS
from workings.analysis.names import bound_names, free_names
from workings.analysis.syntax import MAX_PROGRAM_CHARACTERS, shared_tree
from workings.core.execution import Failure
from workings.guest.trees import walk

DEFAULT_IMPORTS = frozenset(
    """
    __future__ abc array base64 bisect calendar cmath collections copy csv dataclasses datetime
    decimal difflib enum fractions functools graphlib hashlib heapq io itertools json math numbers
    operator pprint random re statistics string textwrap time typing unicodedata warnings zoneinfo
    dateutil duckdb matplotlib mpmath numpy pandas pyxirr scipy seaborn sklearn statsmodels sympy
    """.split()  # noqa: SIM905
)
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f]")


def check_program(program: str, *, imports: Set[str], defined: Set[str]) -> Failure | None:
    """The first fault that can be seen without running the program."""
    if len(program) > MAX_PROGRAM_CHARACTERS:
        message = f"The program is over {MAX_PROGRAM_CHARACTERS:,} characters. Write a shorter one."
        return Failure(kind="rejected", message=message)
    if control := _CONTROL_CHARACTER.search(program):
        message = f"The program holds the control character {control[0]!r}. Use plain text."
        line = program.count("\n", 0, control.start()) + 1
        return Failure(kind="syntax", message=message, line=line)
    try:
        tree = shared_tree(program)
    except SyntaxError as error:
        return Failure(kind="syntax", message=f"SyntaxError: {error.msg}", line=error.lineno)
    return _check_imports(tree, imports) or _check_names(program, tree, imports, defined)


def _check_imports(tree: ast.Module, allowed: Set[str]) -> Failure | None:
    for module, line in _imported_modules(tree):
        if module not in allowed:
            choices = ", ".join(sorted(allowed - {"__future__"}))
            message = f"The module {module!r} is not allowed. Do without it, or use: {choices}."
            return Failure(kind="rejected", message=message, line=line)
    return None


def _imported_modules(tree: ast.Module) -> Iterator[tuple[str, int]]:
    for node in walk(tree):
        match node:
            case ast.Import(names):
                yield from ((alias.name.partition(".")[0], node.lineno) for alias in names)
            case ast.ImportFrom(module, level=level):
                yield "." * level + (module or "").partition(".")[0], node.lineno
            case ast.Call(ast.Name("__import__"), [ast.Constant(str(module)), *_]):
                yield module.partition(".")[0], node.lineno


def _check_names(
    program: str, tree: ast.Module, imports: Set[str], defined: Set[str]
) -> Failure | None:
    missing = free_names(program) - defined
    if not missing or "*" in defined | bound_names(program):
        return None
    names = [node for node in walk(tree) if isinstance(node, ast.Name)]
    uses = [node for node in names if node.id in missing and isinstance(node.ctx, ast.Load)]
    if not uses:
        return None
    first = min(uses, key=lambda node: (node.lineno, node.col_offset))
    known = {node.id for node in names if isinstance(node.ctx, ast.Store)} | set(defined)
    if first.id in imports or first.id in USUAL_IMPORTS:
        remedy = f"Add `{USUAL_IMPORTS.get(first.id, f'import {first.id}')}`."
    elif near := get_close_matches(first.id, sorted(known - missing), n=3):
        remedy = f"Did you mean {' or '.join(map(repr, near))}?"
    else:
        remedy = "Give it a value before using it."
    message = f"The name {first.id!r} is not defined. {remedy}"
    return Failure(kind="rejected", message=message, line=first.lineno)
