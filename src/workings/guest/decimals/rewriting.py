"""Sends a program's rounding, formatting and operators to `operations`. Its lines stay put."""

import ast
import copy
from collections.abc import Iterator
from typing import Any

from ..trees import children, is_part, placed, walk

ROUNDING_NAMES = frozenset({"round", "around", "format", "format_map"})
SETTLING_NAMES = frozenset(
    {"sum", "nansum", "fsum", "cumsum", "diff", "mean", "average", "dot", "prod", "cumprod"}
)
OPERATORS: dict[type[ast.operator], str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
}


class Rounding:
    """Halves go away from zero. It adds nothing to a loop that does not round."""

    def __init__(self, tree: ast.AST) -> None:
        self._templates = {
            target.id
            for node in walk(tree)
            if isinstance(node, ast.Assign) and _is_text(node.value)
            for target in node.targets
            if isinstance(target, ast.Name)
        }

    def rewrite(self, node: ast.AST) -> Any:
        # From the leaves up with no recursion, since a sum of 500 terms is 500 levels deep.
        for parent in reversed(list(_walk(node))):
            for field in parent._fields:
                if type(child := getattr(parent, field, None)) is list:
                    child[:] = map(self._replacement, child)
                elif is_part(child):
                    setattr(parent, field, self._replacement(child))
        return placed(self._replacement(node))

    def _replacement(self, node: Any) -> Any:
        visit = getattr(self, f"visit_{type(node).__name__}", None)
        return visit(node) if visit else node

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self._counterpart(node, node.id)

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        return self._counterpart(node, node.attr)

    def visit_FormattedValue(self, node: ast.FormattedValue) -> ast.expr:
        if node.format_spec and node.conversion == -1:
            node.value, node.format_spec = _call("format", node.value, node.format_spec), None
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        is_template = _is_text(node.left) or getattr(node.left, "id", "") in self._templates
        if is_template and isinstance(node.op, ast.Mod):
            return ast.copy_location(_call("interpolate", node.left, node.right), node)
        return node

    def _counterpart(self, node: ast.Name | ast.Attribute, name: str) -> ast.expr:
        """Only the run can tell whether `round` is still the builtin, or `x.sum` is numpy's."""
        is_read = isinstance(node.ctx, ast.Load)
        return _call("counterpart", node) if is_read and name in ROUNDING_NAMES else node


class Settling(Rounding):
    """Besides, each result that is within noise of a short decimal becomes that decimal."""

    def visit_Call(self, node: ast.Call) -> ast.expr:
        # Only where it is called: pandas knows the `sum` in `agg(sum)` by its identity.
        if getattr(node.func, "id", getattr(node.func, "attr", "")) in SETTLING_NAMES:
            node.func = _call("counterpart", node.func)
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        if name := OPERATORS.get(type(node.op)):
            return ast.copy_location(_call(name, node.left, node.right), node)
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        if not (name := OPERATORS.get(type(node.op))):
            return node
        before, target = copy.copy(node.target), node.target
        before.ctx = ast.Load()
        # The target's parts are worked out once, as the value is read.
        for part in ("value", "slice"):
            if (piece := getattr(target, part, None)) and not _is_repeatable(piece):
                held = f"__held_{part}__"
                setattr(before, part, ast.NamedExpr(ast.Name(held, ast.Store()), piece))
                setattr(target, part, ast.Name(held, ast.Load()))
        return ast.copy_location(ast.Assign([target], _call(f"i{name}", before, node.value)), node)


def _walk(root: ast.AST) -> Iterator[ast.AST]:
    """Parents before children, but not inside a `case` pattern, which can hold no call."""
    pending = [root]
    while pending:
        yield (node := pending.pop())
        pending += [n for n in children(node) if not isinstance(n, ast.pattern)]


def _is_text(node: ast.expr) -> bool:
    return isinstance(node, ast.JoinedStr) or isinstance(getattr(node, "value", None), str)


def _is_repeatable(node: ast.expr) -> bool:
    effects = (ast.Call, ast.NamedExpr, ast.Await, ast.Yield, ast.YieldFrom)
    return not any(isinstance(part, effects) for part in walk(node))


def helper_name(operation: str) -> str:
    return f"__decimal_{operation}__"


def _call(operation: str, *arguments: ast.expr) -> ast.expr:
    call = ast.Call(ast.Name(helper_name(operation), ast.Load()), list(arguments), [])
    return ast.copy_location(call, arguments[0])
