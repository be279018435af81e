"""Sends a program's rounding, formatting and operators to `operations`. Its lines stay put."""

import ast
import copy
from functools import cached_property

from ..trees import LOAD, STORE, Rewriter, place_of, walk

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


class Rounding(Rewriter):
    """Halves go away from zero. It adds nothing to a loop that does not round."""

    def __init__(self, tree: ast.AST) -> None:
        super().__init__(tree)
        self._tree = tree

    @cached_property
    def _templates(self) -> set[str]:
        return {
            target.id
            for node in walk(self._tree)
            if isinstance(node, ast.Assign) and _is_text(node.value)
            for target in node.targets
            if isinstance(target, ast.Name)
        }

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self._counterpart(node, node.id)

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        return self._counterpart(node, node.attr)

    def visit_FormattedValue(self, node: ast.FormattedValue) -> ast.expr:
        if node.format_spec and node.conversion == -1:
            node.value = self._helper("format", node.value, node.format_spec, at=node.value)
            node.format_spec = None
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        if not isinstance(node.op, ast.Mod):
            return node
        if _is_text(node.left) or getattr(node.left, "id", "") in self._templates:
            return self._helper("interpolate", node.left, node.right, at=node)
        return node

    def _counterpart(self, node: ast.Name | ast.Attribute, name: str) -> ast.expr:
        """Only the run can tell whether `round` is still the builtin, or `x.sum` is numpy's."""
        is_ours = name in ROUNDING_NAMES and isinstance(node.ctx, ast.Load)
        return self._helper("counterpart", node, at=node) if is_ours else node

    def _helper(self, operation: str, *arguments: ast.expr, at: ast.AST) -> ast.expr:
        return self.call(helper_name(operation), *arguments, at=at)


class Settling(Rounding):
    """Besides, each result that is within noise of a short decimal becomes that decimal."""

    def visit_Call(self, node: ast.Call) -> ast.expr:
        # Only where it is called: pandas knows the `sum` in `agg(sum)` by its identity.
        if getattr(node.func, "id", getattr(node.func, "attr", "")) in SETTLING_NAMES:
            node.func = self._helper("counterpart", node.func, at=node.func)
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        if name := OPERATORS.get(type(node.op)):
            return self._helper(name, node.left, node.right, at=node)
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        if not (name := OPERATORS.get(type(node.op))):
            return node
        before, target, place = copy.copy(node.target), node.target, place_of(node.target)
        before.ctx = LOAD
        # The target's parts are worked out once, as the value is read.
        for part in ("value", "slice"):
            if (piece := getattr(target, part, None)) and not _is_repeatable(piece):
                held = f"__held_{part}__"
                setattr(before, part, ast.NamedExpr(ast.Name(held, STORE, **place), piece, **place))
                setattr(target, part, ast.Name(held, LOAD, **place))
        value = self._helper(f"i{name}", before, node.value, at=before)
        return ast.Assign([target], value, **place_of(node))


def _is_text(node: ast.expr) -> bool:
    return isinstance(node, ast.JoinedStr) or isinstance(getattr(node, "value", None), str)


def _is_repeatable(node: ast.expr) -> bool:
    effects = (ast.Call, ast.NamedExpr, ast.Await, ast.Yield, ast.YieldFrom)
    return not any(isinstance(part, effects) for part in walk(node))


def helper_name(operation: str) -> str:
    return f"__decimal_{operation}__"
