"""A program's additions and subtractions, multiplied out through its variables."""

import ast
from collections import Counter
from collections.abc import Iterator

from workings.analysis.flow import Flow, is_literal

# Each name that is used twice doubles the walk.
MAX_TERMS = 200


def terms(node: ast.expr, flow: Flow) -> list[tuple[ast.expr, int]]:
    """What `node` adds up, each with its sign. Empty where there are too many to follow."""
    found: list[tuple[ast.expr, int]] = []
    waiting = [(node, 1)]
    for _ in range(MAX_TERMS):
        if not waiting:
            return found
        node, sign = waiting.pop()
        match flow.resolve(node):
            case ast.BinOp(left, ast.Add() | ast.Sub() as operation, right):
                waiting += [
                    (right, sign if isinstance(operation, ast.Add) else -sign),
                    (left, sign),
                ]
            case term:
                found.append((term, sign))
    return []


def cancelled(flow: Flow) -> Iterator[ast.expr]:
    """Numbers that are added to the answer and taken away again, and have no other use."""
    found = terms(flow.answer, flow) if flow.answer else []
    net: Counter[ast.expr] = Counter()
    for term, sign in found:
        net[term] += sign
    if all(map(is_literal, net)):
        yield from (term for term, count in net.items() if not count)


def sums(flow: Flow) -> Iterator[ast.BinOp]:
    """Each whole run of additions and subtractions that reaches the answer."""
    for node in flow.live_nodes:
        if isinstance(node, ast.BinOp) and _is_sum(node) and not _is_sum(flow.parents[node]):
            yield node


def list_lengths(flow: Flow) -> Iterator[int]:
    """How many things each list or sum has: "three days" is used by adding up three."""
    yield from (
        len(node.elts) for node in flow.live_nodes if isinstance(node, ast.List | ast.Tuple)
    )
    for node in sums(flow):
        length = 2
        while isinstance(node.left, ast.BinOp) and _is_sum(node.left):
            node, length = node.left, length + 1
        yield length


def _is_sum(node: ast.AST) -> bool:
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub)
