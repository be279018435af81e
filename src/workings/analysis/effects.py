"""Finds where a program counts on the result of a call that is only made after it ends.

Such a call gives a placeholder. Passing that on is safe, since it is filled in afterwards.
Computing with it, or choosing by it, is not.
"""

import ast
from collections.abc import Set
from dataclasses import dataclass, field

from workings.analysis.syntax import shared_tree
from workings.core.execution import Failure


def awaited_result(program: str, deferred: Set[str], shapes: Set[str]) -> Failure | None:
    """`deferred` names the tools that have effects, and `shapes` the types that are dicts."""
    if not deferred:
        return None
    nodes = list(ast.walk(shared_tree(program)))
    parents = {child: node for node in nodes for child in ast.iter_child_nodes(node)}
    flow = _Flow(parents, {*deferred, *shapes, "dict", "print", "str"})
    waiting = sorted(deferred)
    for name in waiting:
        for read in (node for node in nodes if _reads(node, name)):
            source = parents[read] if name in deferred else read
            is_called = source is read or (isinstance(source, ast.Call) and source.func is read)
            if not (is_called and flow.is_passed_on(source)):
                message = (
                    f"{' or '.join(sorted(deferred))} is only called after the program ends. Its "
                    "result can go into the answer or a later such call as it is, and no more."
                )
                return Failure(kind="rejected", message=message, line=getattr(read, "lineno", None))
        waiting += sorted(flow.holders - set(waiting))
    return None


def _reads(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Load)


@dataclass
class _Flow:
    parents: dict[ast.AST, ast.AST]
    carriers: Set[str]
    """Functions that keep an argument as it is."""
    holders: set[str] = field(default_factory=set)
    """The variables that have been given a placeholder."""

    def is_passed_on(self, node: ast.AST) -> bool:
        while self._carries(parent := self.parents[node], node):
            node = parent
        match parent:
            case ast.Assign([target]) | ast.AnnAssign(target):
                holder = target.value if isinstance(target, ast.Subscript) else target
                if isinstance(holder, ast.Name):
                    self.holders.add(holder.id)
                return isinstance(holder, ast.Name)
            case ast.Subscript(value, ctx=ast.Store()):
                return value is node
        return isinstance(parent, ast.Expr)

    def _carries(self, parent: ast.AST, node: ast.AST) -> bool:
        match parent:
            case ast.Dict() | ast.List() | ast.Tuple() | ast.JoinedStr() | ast.keyword():
                return True
            case ast.FormattedValue(conversion=-1, format_spec=None):
                return True
            case ast.BinOp(left, ast.Add(), right):
                return _is_text(left) or _is_text(right)
            case ast.ListComp(element):
                return element is node
            case ast.Call(ast.Name(name)):
                return name in self.carriers
        return False


def _is_text(node: ast.expr) -> bool:
    match node:
        case ast.Constant(str()) | ast.JoinedStr():
            return True
        case ast.BinOp(left, ast.Add(), right):
            return _is_text(right) or _is_text(left)
    return False
