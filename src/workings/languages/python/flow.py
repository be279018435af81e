"""Which of a program's assignments and numbers reach its answer, read from its syntax tree."""

import ast
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from workings.core.bulk import cached_property
from workings.languages.python.syntax import MAX_PROGRAM_CHARACTERS, shared_tree
from workings.languages.python.trees import ANSWER_NAMES, last_name

_CONVERSIONS = {"int", "float", "str", "Fraction", "Decimal", "Rational", "Integer", "print"}
_PURE = _CONVERSIONS - {"print"} | {
    "round",
    "abs",
    "min",
    "max",
    "sum",
    "len",
    "ceil",
    "floor",
    "sqrt",
}
_MAX_ALIASES = 30
_SEES_EVERY_NAME = {"eval", "exec", "locals", "globals", "vars"}

# Each name that is used twice doubles the walk.
MAX_TERMS = 200


@dataclass(frozen=True)
class Assignment:
    """A statement that does nothing but give one variable a value."""

    name: str
    value: ast.expr
    statement: ast.stmt

    @property
    def line(self) -> int:
        return self.statement.lineno


class Flow:
    """Errs toward "it reaches the answer": whatever is not a plain assignment is taken to."""

    def __init__(self, tree: ast.Module) -> None:
        self.tree = tree
        self.nodes: list[ast.AST] = [tree]
        self.parents: dict[ast.AST, ast.AST] = {}
        for node in self.nodes:
            children = list(ast.iter_child_nodes(node))
            self.nodes += children
            self.parents.update(dict.fromkeys(children, node))
        self.assignments = sorted(
            (
                assignment
                for node in self.nodes
                if (assignment := _as_assignment(node))
                and not isinstance(self.parents[node], ast.ClassDef)
            ),
            key=lambda assignment: assignment.line,
        )
        self._stores: dict[str, list[ast.Name]] = defaultdict(list)
        for node in self.nodes:
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                self._stores[node.id].append(node)
        self.answer_name = next((name for name in ANSWER_NAMES if name in self._stores), None)

    @cached_property
    def dead(self) -> list[Assignment]:
        """The assignments whose values never reach the answer."""
        overwritten = set(self._overwritten())
        feeds: dict[str | None, set[str]] = defaultdict(set)
        owners = {assignment.statement: assignment for assignment in self.assignments}
        for node in self.nodes:
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                owner = owners.get(self.statement_of(node))
                if owner not in overwritten:
                    feeds[owner.name if owner else None].add(node.id)
        live: set[str | None] = set()
        waiting: set[str | None] = {None, self.answer_name}
        while waiting:
            live |= waiting
            waiting = {read for name in waiting for read in feeds[name] if read not in live}
        if live & _SEES_EVERY_NAME:
            return []
        return [one for one in self.assignments if one.name not in live or one in overwritten]

    @cached_property
    def live_nodes(self) -> list[ast.AST]:
        unread = {node for assignment in self.dead for node in ast.walk(assignment.value)}
        return [node for node in self.nodes if node not in unread]

    @cached_property
    def is_plain_arithmetic(self) -> bool:
        """Whether each number in the program is a quantity, with no loop, index or library."""
        machinery = ast.For | ast.While | ast.If | ast.IfExp | ast.comprehension | ast.Subscript
        own = {node.name for node in self.nodes if isinstance(node, ast.FunctionDef)}
        calls = {called_name(node) for node in self.nodes if isinstance(node, ast.Call)}
        return calls <= _PURE | _CONVERSIONS | own and not any(
            isinstance(node, machinery) for node in self.nodes
        )

    @cached_property
    def answer(self) -> ast.expr | None:
        """The expression that gives the answer, where there is just one."""
        if self.answer_name:
            return self._definition(self.answer_name)
        match self.tree.body[-1:]:
            case [ast.Expr(value)]:
                return value
            case [ast.FunctionDef(name)]:
                return self._returned_by(name)
        return None

    def resolve(self, node: ast.expr) -> ast.expr:
        """What `node` stands for, past names, conversions and the program's own functions."""
        for _ in range(_MAX_ALIASES):
            match node:
                case ast.Name(name):
                    inner = self._definition(name)
                case ast.Call(args=[argument]) if called_name(node) in _CONVERSIONS:
                    inner = argument
                case ast.Call(ast.Name("round"), [argument, *_]):
                    inner = argument
                case ast.Call(ast.Name(name), args=[]):
                    inner = self._returned_by(name)
                case _:
                    inner = None
            if inner is None:
                break
            node = inner
        return node

    def sources(self, node: ast.expr) -> list[ast.AST]:
        """Every node of `node`, and of the statements that set the names which it reads."""
        found, followed = list(ast.walk(node)), set[str]()
        for part in found:
            if isinstance(part, ast.Name) and part.id not in followed:
                followed.add(part.id)
                for store in self._stores.get(part.id, []):
                    found += ast.walk(self.statement_of(store))
        return found

    def statement_of(self, node: ast.AST) -> ast.stmt:
        while not isinstance(node, ast.stmt):
            node = self.parents[node]
        return node

    def _definition(self, name: str) -> ast.expr | None:
        match [self.parents[store] for store in self._stores.get(name, [])[:2]]:
            case [ast.Assign(value=value) | ast.AnnAssign(value=value) as statement]:
                is_certain = isinstance(self.parents[statement], ast.Module | ast.FunctionDef)
                return value if is_certain else None
        return None

    def _returned_by(self, name: str) -> ast.expr | None:
        returns = [
            inner.value
            for node in self.tree.body
            if isinstance(node, ast.FunctionDef) and node.name == name
            for inner in ast.walk(node)
            if isinstance(inner, ast.Return)
        ]
        return returns[0] if len(returns) == 1 else None

    def _overwritten(self) -> Iterator[Assignment]:
        """Assignments that are replaced, within a run of plain assignments, before any read."""
        unread: dict[str, Assignment] = {}
        plain = {assignment.statement: assignment for assignment in self.assignments}
        for node in self.nodes:
            for statement in node.body if isinstance(node, ast.Module | ast.FunctionDef) else []:
                if (assignment := plain.get(statement)) is None:
                    unread.clear()
                    continue
                for read in ast.walk(assignment.value):
                    unread.pop(getattr(read, "id", ""), None)
                if assignment.name in unread and not isinstance(statement, ast.AugAssign):
                    yield unread[assignment.name]
                unread[assignment.name] = assignment
            unread.clear()


def called_name(call: ast.Call) -> str:
    return last_name(call.func)


def is_literal(node: ast.expr) -> bool:
    return isinstance(node.operand if isinstance(node, ast.UnaryOp) else node, ast.Constant)


def is_written_in(answer: ast.expr) -> bool:
    """A literal, or a date that is made of literals."""
    match answer:
        case ast.Call(args=[_, *_] as fields) if called_name(answer) in ("date", "datetime"):
            return all(map(is_literal, fields))
    return is_literal(answer)


def _as_assignment(node: ast.AST) -> Assignment | None:
    match node:
        case (
            ast.Assign([ast.Name(name)], value)
            | ast.AugAssign(ast.Name(name), _, value)
            | ast.AnnAssign(ast.Name(name), _, ast.expr() as value)
        ):
            calls = (inner for inner in ast.walk(value) if isinstance(inner, ast.Call))
            if all(called_name(call) in _PURE for call in calls):
                return Assignment(name, value, node)
    return None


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


def flow_of(program: str) -> Flow | None:
    """None for what is too long, or is no Python."""
    try:
        is_short = len(program) <= MAX_PROGRAM_CHARACTERS
        return Flow(shared_tree(program.lstrip(" "))) if is_short else None
    except (SyntaxError, RecursionError):
        return None
