"""Which names a program binds, and which it needs from elsewhere."""

import ast
import builtins
import symtable
from collections.abc import Iterator

from workings.analysis.syntax import parse
from workings.core.parsing import parsing

_ALWAYS_DEFINED = {*dir(builtins), "__file__", "__builtins__", "__annotations__"}


def bound_names(program: str) -> set[str]:
    """The names that a program leaves at its top level. `*` stands for a star import's."""
    nodes = ast.walk(parse(program)) if "*" in program else ()
    return {node.name for node in nodes if isinstance(node, ast.alias) and node.name == "*"} | {
        symbol.get_name()
        for symbol in _global_symbols(program)
        if symbol.is_assigned() or symbol.is_imported()
    }


def free_names(program: str) -> set[str]:
    """The names that a program reads and never binds."""
    read = {symbol.get_name() for symbol in _global_symbols(program) if symbol.is_referenced()}
    return read - bound_names(program) - _ALWAYS_DEFINED


def _global_symbols(program: str) -> Iterator[symtable.Symbol]:
    with parsing():
        scopes = [symtable.symtable(program, "program", "exec")]
    for scope in scopes:
        scopes += scope.get_children()
        yield from (s for s in scope.get_symbols() if scope is scopes[0] or s.is_global())
