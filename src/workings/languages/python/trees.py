"""Walking and rewriting a program's tree, and finding its answer there, for every back end."""

import ast
import re
from typing import Any, ClassVar

LOAD, STORE = ast.Load(), ast.Store()

_EMPTY = (ast.expr_context, ast.operator, ast.cmpop, ast.unaryop, ast.boolop)
_PLAIN_FIELDS = frozenset({"id", "attr", "ctx", "op", "ops", "type_comment", "type_ignores"})
# Each kind of node that is walked, with those of its fields that may hold others.
_FIELDS: dict[type, tuple[str, ...]] = {
    kind: tuple(name for name in kind._fields if name not in _PLAIN_FIELDS)
    for kind in vars(ast).values()
    if isinstance(kind, type) and issubclass(kind, ast.AST) and not issubclass(kind, _EMPTY)
} | {ast.Constant: ()}
# A `case` pattern can hold no call.
_REWRITTEN_INSIDE = {
    kind for kind, fields in _FIELDS.items() if fields and not issubclass(kind, ast.pattern)
}

ANSWER_NAMES = ("result", "answer", "ans")
SOLVER_NAMES = ("solution", "solve")
NO_RESULT = {
    "kind": "no-result",
    "message": "The program gave no answer. Assign the answer to `result`.",
}

_MAX_FRAMES = 8


class Finished(ast.Assign):
    """A statement that we added, which needs no rewriting."""


class Rewriter:
    """Replaces each node by what `visit_KIND` gives for it, from the leaves up.

    Unlike `ast.NodeTransformer` it does not recurse, since a sum of 500 terms is 500 levels deep.
    """

    _visits: ClassVar[dict[type, Any]]

    def __init__(self, tree: ast.AST) -> None:
        self.has_changed = False

    def __init_subclass__(cls) -> None:
        visits = {kind: getattr(cls, f"visit_{kind.__name__}", None) for kind in _FIELDS}
        cls._visits = {kind: visit for kind, visit in visits.items() if visit}

    def rewrite(self, root: ast.AST) -> Any:
        parents = [root]
        for parent in parents:
            parents += [node for node in children(parent) if type(node) in _REWRITTEN_INSIDE]
        for parent in reversed(parents):
            for name in _FIELDS[type(parent)]:
                if type(child := getattr(parent, name, None)) is list:
                    child[:] = map(self._replacement, child)
                elif visit := self._visits.get(type(child)):
                    setattr(parent, name, visit(self, child))
        return self._replacement(root)

    def call(self, function: str, *arguments: ast.expr, at: ast.AST) -> ast.expr:
        """Every change is made with one of these."""
        self.has_changed = True
        return call(function, *arguments, at=at)

    def _replacement(self, node: Any) -> Any:
        visit = self._visits.get(type(node))
        return visit(self, node) if visit else node


def children(node: ast.AST) -> list[ast.AST]:
    found: list[Any] = []
    for name in _FIELDS.get(type(node), ()):
        if type(value := getattr(node, name, None)) in _FIELDS:
            found.append(value)
        elif type(value) is list:
            found += [item for item in value if type(item) in _FIELDS]
    return found


def walk(root: ast.AST) -> list[ast.AST]:
    """Parents before their children."""
    nodes = [root]
    for node in nodes:
        if _FIELDS.get(type(node)):
            nodes += children(node)
    return nodes


def place_of(node: Any) -> dict[str, Any]:
    """Where a node is in the source, which `compile` requires of each new one too."""
    return {
        "lineno": node.lineno,
        "col_offset": node.col_offset,
        "end_lineno": node.end_lineno,
        "end_col_offset": node.end_col_offset,
    }


def call(function: str, *arguments: ast.expr, at: ast.AST) -> ast.expr:
    place = place_of(at)
    return ast.Call(ast.Name(function, LOAD, **place), list(arguments), [], **place)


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


def last_name(node: ast.AST) -> str:
    """`sum`, of both `sum` and `np.sum`."""
    return getattr(node, "id", "") or getattr(node, "attr", "")
