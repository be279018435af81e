"""Walks of a program's syntax tree. Those of `ast` would take most of a short program's time.

They pass over operators and contexts, which hold nothing, and over statements of our own.
"""

import ast
from typing import TypeVar

Node = TypeVar("Node", bound=ast.AST)

_EMPTY = (ast.expr_context, ast.operator, ast.cmpop, ast.unaryop, ast.boolop)
_PARTS = frozenset(
    kind
    for kind in vars(ast).values()
    if isinstance(kind, type) and issubclass(kind, ast.AST) and not issubclass(kind, _EMPTY)
)
_START = {"lineno": 1, "col_offset": 0, "end_lineno": 1, "end_col_offset": 0}


class Finished(ast.Assign):
    """A statement that we added, whose nodes have their places and need no rewriting."""


def is_part(thing: object) -> bool:
    return type(thing) in _PARTS


def children(node: ast.AST) -> list[ast.AST]:
    found = []
    for name in node._fields:
        if type(value := getattr(node, name, None)) in _PARTS:
            found.append(value)
        elif type(value) is list:
            found += [item for item in value if type(item) in _PARTS]
    return found  # type: ignore[return-value]


def walk(root: ast.AST) -> list[ast.AST]:
    """Parents before their children."""
    nodes = [root]
    for node in nodes:
        nodes += children(node)
    return nodes


def placed(root: Node) -> Node:
    """Gives each new node its parent's place in the source, as `compile` requires."""
    pending: list[tuple[ast.AST, dict[str, int]]] = [(root, _START)]
    for node, place in pending:
        if "lineno" in node._attributes:
            if "lineno" not in vars(node):
                vars(node).update({name: place.get(name) for name in _START})
            place = vars(node)
        pending += [(child, place) for child in children(node)]
    return root
