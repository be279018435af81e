"""Has a program report each value to its follower as it works it out.

Python runs the program. Each expression is only wrapped in a call that is shown its value.
"""

import ast
import builtins
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from workings.languages.python.following import values
from workings.languages.python.following.seen import (
    VALUES,
    Operation,
    Seen,
    Through,
    Unknown,
    is_figure,
    words,
)
from workings.languages.python.frames.calls import is_table
from workings.languages.python.trees import (
    LOAD,
    Finished,
    Rewriter,
    call,
    last_name,
    place_of,
    walk,
)
from workings.languages.trails import Grid, Lost, Trail

if TYPE_CHECKING:
    from workings.languages.python.following.follower import Follower

HOOK = "__followed__"
_CHANGING = words("append extend insert pop remove clear sort reverse update add setdefault fill")

Reader = Callable[[], Seen]
"""Gives what was seen of an expression that has just been worked out."""


class Reporting(Rewriter):
    def __init__(self, tree: ast.AST, follower: "Follower") -> None:
        self.has_changed, self._follower = True, follower
        self._tests: list[list[Seen]] = []
        """What was seen of the conditions around the statement that is being rewritten."""

    def rewrite(self, root: ast.AST) -> Any:
        if isinstance(root, ast.Module):
            root.body = self._block(root.body)
            return root
        assert isinstance(root, ast.expr)
        node, read = self._expression(root)
        return self._shown(node, lambda _: self._follower.given.append(read()))

    def _shown(self, node: ast.expr, rule: Callable[[Any], None]) -> ast.expr:
        self._follower.rules.append(rule)
        number = ast.Constant(len(self._follower.rules) - 1, **place_of(node))
        return call(HOOK, number, node, at=node)

    def _then(self, at: ast.stmt, rule: Callable[[Any], None], name: str = "") -> ast.stmt:
        place = place_of(at)
        shown = ast.Name(name, LOAD, **place) if name else ast.Constant(None, **place)
        return ast.Expr(self._shown(shown, rule), **place)

    def _part(self, owner: ast.AST, field: str) -> Reader:
        node, read = self._expression(getattr(owner, field))
        setattr(owner, field, node)
        return read

    def _parts(self, nodes: list[Any]) -> list[Reader]:
        pairs = list(map(self._expression, nodes))
        nodes[:] = [node for node, _ in pairs]
        return [read for _, read in pairs]

    # Statements.

    def _block(self, body: list[ast.stmt]) -> list[ast.stmt]:
        return [new for statement in body for new in self._statement(statement)]

    def _statement(self, node: ast.stmt) -> list[ast.stmt]:
        follower = self._follower
        match node:
            case Finished() | ast.Import() | ast.ImportFrom() | ast.Pass() | ast.Assert():
                return [node]
            case ast.Expr():
                self._part(node, "value")
                return [node]
            case ast.Return(value=ast.expr() as value):
                node.value, read = self._expression(value)
                node.value = self._shown(node.value, lambda _: follower.given.append(read()))
                return [node]
            case ast.Assign(targets=[target]) | ast.AnnAssign(target=target, value=ast.expr()):
                if isinstance(target, ast.Name | ast.Subscript | ast.Attribute) or (
                    isinstance(target, ast.Tuple) and all(type(t) is ast.Name for t in target.elts)
                ):
                    return [node, self._assignment(node, target)]
            case ast.AugAssign(target=ast.Name() | ast.Subscript() as target):
                return [node, self._assignment(node, target)]
            case ast.If():
                node.test, read = self._expression(node.test)
                self._tests.append(test := list[Seen]())
                node.test = self._shown(node.test, lambda _: test.append(read()))
                node.body, node.orelse = self._block(node.body), self._block(node.orelse)
                self._tests.pop()
                return [node]
            case ast.FunctionDef(args=arguments, decorator_list=[]) if len(walk(arguments)) == 1:
                node.body = self._block(node.body)
                return [node]
            case ast.FunctionDef() if not any(type(one) is ast.Global for one in walk(node)):
                return [node]
        return [self._then(node, self._not_followed(node)), node]

    def _assignment(self, node: Any, target: ast.expr) -> ast.stmt:
        follower, line, tests = self._follower, node.lineno, list(self._tests)
        given, is_update = self._part(node, "value"), isinstance(node, ast.AugAssign)

        def read() -> Seen:
            """A figure that is set under a condition comes from the rows of that condition."""
            seen = given()
            if tests and seen.is_constant and is_figure(seen.value):
                return Seen(seen.value, values.figure_of(test[-1] for test in tests if test))
            return seen

        def bind(value: Any) -> None:
            seen, name = read(), target.id  # type: ignore[attr-defined]
            if is_update:
                old = follower.names.get(name) or Seen(value, Lost(f"the variable {name}"))
                seen = self._made(node, "an operator", values.operator, "add", old, value, [seen])
                if old.value is value and not is_figure(value):
                    old.become(seen.trail)
                    seen = old
            follower.names[name] = seen

        def unpack(_: Any) -> None:
            seen, names = read(), [one.id for one in target.elts]  # type: ignore[attr-defined]
            is_listed = isinstance(seen.trail, list) and not isinstance(seen.value, dict)
            lost = [Seen(None, Lost(f"the unpacking on line {line}"))] * len(names)
            follower.names.update(zip(names, seen.trail if is_listed else lost, strict=True))

        if isinstance(target, ast.Name):
            return self._then(node, bind, target.id)
        if isinstance(target, ast.Tuple):
            return self._then(node, unpack)
        return self._then(node, self._storing(node, target, read))

    def _storing(self, node: ast.stmt, target: ast.expr, read: Reader) -> Callable[[Any], None]:
        """For an assignment to an item or an attribute."""
        is_update, owner = isinstance(node, ast.AugAssign), self._part(target, "value")
        key = self._part(target, "slice") if isinstance(target, ast.Subscript) else None

        def store(_: Any) -> None:
            held, value = owner(), read()
            name = key() if key else Seen(target.attr)  # type: ignore[attr-defined]
            if not key and name.value in ("columns", "index", "name"):
                if isinstance(grid := held.trail, Grid) and np.ndim(held.value) == 2:
                    labels = zip(held.value.columns, grid.columns.values(), strict=False)
                    held.become(Grid(grid.own, dict(labels)))
                return held.become(held.trail)
            kind = "update" if is_update else "set"
            self._made(node, "the assignment", values.set_item, kind, held, None, [name, value])
            return None

        return store

    def _not_followed(self, node: ast.AST) -> Callable[[Any], None]:
        """What loses the trail of all that a loop, or other code that is not followed, changes."""
        follower, nodes = self._follower, walk(node)
        calls = [getattr(n.func, "attr", "") for n in nodes if isinstance(n, ast.Call)]
        exits = [f".{name}()" for name in calls if name in ("iterrows", "itertuples", "to_numpy")]
        kind = "the loop" if isinstance(node, ast.For | ast.While) else "the statement"
        lost = Lost(f"{[*exits, kind][0]} on line {getattr(node, 'lineno', 1)}")
        stored = [n for n in nodes if not isinstance(getattr(n, "ctx", LOAD), ast.Load)]
        bound = {n.id for n in stored if isinstance(n, ast.Name)}
        changed = [n for n in stored if not isinstance(n, ast.Name | ast.Tuple | ast.List)]
        changed += [n.func for n in nodes if isinstance(n, ast.Call) and _changes(n)]
        roots = {_root(one) for one in changed}
        updated = {_root(n.target) for n in nodes if isinstance(n, ast.AugAssign)}
        prints = any(getattr(n, "id", "") == "print" for n in nodes)

        def lose(_: Any) -> None:
            # A name that the code binds may be another name for any table that it reads.
            read = {n.id for n in nodes if isinstance(n, ast.Name)} if roots & bound else roots
            for name in (read | updated) & follower.names.keys():
                _lose(follower.names[name], lost)
            follower.names.update(dict.fromkeys(bound, Seen(None, lost)))
            follower.printed += [[Seen(None, lost)]] * prints

        return lose

    # Expressions.

    def _expression(self, node: ast.expr) -> tuple[ast.expr, Reader]:
        # The treatment of noise knows constants, and the `int` of `map(int)`, as they are written.
        if isinstance(node, ast.Constant):
            return node, partial(Seen, node.value)
        if isinstance(node, ast.Name) and node.id == "int":
            return node, partial(Seen, int)
        if isinstance(node, ast.Starred):
            read = self._part(node, "value")
            lost = Lost(f"the * on line {node.lineno}")
            return node, lambda: Seen(None, None if read().is_constant else lost)
        see, latest = self._rule(node), list[Seen]()

        def keep(value: Any) -> None:
            latest[:] = [see(value)]

        # A part that was skipped, as after `and`, has nothing to read.
        return self._shown(node, keep), lambda: latest.pop() if latest else Seen(None)

    def _rule(self, node: ast.expr) -> Callable[[Any], Seen]:
        follower, made = self._follower, partial(self._made, node)
        match node:
            case ast.Name(id=name):
                return partial(follower.named, name)
            case ast.Attribute(attr=name):
                owner = self._part(node, "value")
                return lambda value: made(f".{name}", values.attribute, name, owner(), value)
            case ast.Subscript():
                owner, key = self._part(node, "value"), self._part(node, "slice")
                return lambda value: made("[]", values.subscript, "", owner(), value, [key()])
            case ast.Call():
                return self._call(node)
            case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Dict(values=items):
                if None not in getattr(node, "keys", ()):
                    parts = self._parts(items)
                    return lambda value: made("a list", _listed, "", Seen(value, []), value, parts)
            case ast.BinOp() | ast.UnaryOp() | ast.Compare() | ast.BoolOp() | ast.JoinedStr():
                first, *rest = self._operands(node) or [partial(Seen, "")]
                name = "test" if isinstance(node, ast.Compare) else "add"
                return lambda v: made("an operator", values.operator, name, first(), v, rest)
            case ast.IfExp():
                test, *branches = (self._part(node, one) for one in ("test", "body", "orelse"))
                return lambda value: _chosen(value, test(), [read() for read in branches])
            case ast.Lambda():
                return Seen
        return self._unopened(node)

    def _operands(self, node: Any) -> list[Reader]:
        if isinstance(node, ast.JoinedStr):
            return [
                self._part(one, "value") for one in node.values if type(one) is not ast.Constant
            ]
        fields = [name for name in ("left", "right", "operand") if hasattr(node, name)]
        many = getattr(node, "comparators", None) or getattr(node, "values", [])
        return [*(self._part(node, name) for name in fields), *self._parts(many)]

    def _unopened(self, node: ast.expr) -> Callable[[Any], Seen]:
        """A comprehension keeps the trail if it makes one item of each row, from that row alone."""
        follower, source, lose = self._follower, None, self._not_followed(node)
        exits = [f".{n.attr}()" for n in walk(node) if getattr(n, "attr", "").startswith("iter")]  # type: ignore[attr-defined]
        lost = Lost(f"{[*exits, 'the expression'][0]} on line {node.lineno}")
        loops: list[ast.comprehension] = getattr(node, "generators", [])
        is_plain = isinstance(node, ast.ListComp | ast.DictComp) and len(loops) == 1
        inner = set(walk(loops[0].iter)) if is_plain and not loops[0].ifs else set()
        names = [one for one in walk(node) if isinstance(one, ast.Name) and one not in inner]
        bound = {one.id for one in names if not isinstance(one.ctx, ast.Load)}
        free = {one.id for one in names} - bound
        changes = any(isinstance(n, ast.NamedExpr) or _changes(n) for n in walk(node))
        if inner:
            source = self._part(loops[0], "iter")

        def see(value: Any) -> Seen:
            rows = source() if source else Seen(None)
            if changes:
                lose(None)
            functions = filter(callable, map(follower.namespace.get, free))
            if not (follower.are_constant(free) and all(map(follower.is_pure, functions))):
                return Seen(value, lost)
            if isinstance(rows.trail, Grid) and not isinstance(rows.value, pd.DataFrame):
                is_each = len(value) == rows.trail.own.count
                return Seen(
                    value, Grid.of(rows.trail.across.gated(), [VALUES]) if is_each else lost
                )
            if isinstance(rows.trail, Lost):
                return Seen(value, rows.trail)
            return Seen(value, None if rows.is_constant else lost)

        return see

    def _call(self, node: ast.Call) -> Callable[[Any], Seen]:
        """The function itself is not wrapped, since the treatment of noise looks for its name."""
        follower, callee, changes = self._follower, node.func, _changes(node)
        name = last_name(callee)
        owner = self._part(callee, "value") if isinstance(callee, ast.Attribute) else None
        args = self._parts(node.args)
        kwargs = {one.arg or "**": self._part(one, "value") for one in node.keywords}
        before: list[Seen] = []
        if changes and isinstance(callee, ast.Attribute):

            def keep(value: Any) -> None:
                before[:] = [Seen(value.copy(deep=False))] if is_table(value) else []

            callee.value = self._shown(callee.value, keep)

        def see(value: Any) -> Seen:
            given, options = [read() for read in args], {k: read() for k, read in kwargs.items()}
            made = partial(self._made, node, f"{'.' * bool(owner)}{name}()", kwargs=options)
            if name in ("print", "__printing__"):
                follower.printed += [given] * all(one.value is not None for one in given)
                return Seen(value)
            subject = owner() if owner else None
            if subject and not isinstance(subject.value, ModuleType):
                if not changes or (is_table(subject.value) and name == "add"):
                    return made(values.method, name, subject, value, given)
                return _changed(subject, before, name, given, made, value)
            known = {**vars(builtins), **follower.namespace}
            function = getattr(subject.value, name) if subject else known.get(name)
            is_programs = getattr(function, "__globals__", None) is follower.namespace
            if is_programs and not given and follower.given and follower.given[-1].value is value:
                return follower.given.pop()
            seen = made(
                values.function,
                name,
                Seen(function) if subject else follower.named(name, function),
                value,
                given,
            )
            # The program's own function may have changed what it was given.
            for one in [*given, *options.values()] * (is_programs and isinstance(seen.trail, Lost)):
                _lose(one, seen.trail)
            return seen

        return see

    def _made(
        self,
        node: Any,
        what: str,
        rule: Callable[[Operation], Any],
        name: str,
        subject: Seen,
        value: Any,
        args: Sequence[Seen | Reader] = (),
        kwargs: Mapping[str, Seen] | None = None,
    ) -> Seen:
        """Apply a rule. Whatever goes wrong in it loses the trail, and never stops the program."""
        follower, lines = self._follower, range(node.lineno, node.end_lineno + 1)
        line = getattr(getattr(node, "func", None), "end_lineno", node.lineno)

        def note(operation: str, before: int, after: int, marks: Callable[..., Any]) -> None:
            follower.steps.append((lines, operation, before, after, marks))

        given = [one if isinstance(one, Seen) else one() for one in args]
        pairing, follower.pairing = follower.pairing, None
        op = Operation(
            name, line, subject, value, given, kwargs or {}, follower.is_pure, note, pairing
        )
        parts = [subject, *op.inputs]
        is_plain = rule not in (values.function, values.set_item, _listed)
        is_plain = is_plain and not isinstance(subject.trail, list)
        is_constant = all(one.is_constant for one in parts)
        is_constant = is_constant and all(follower.is_pure(one.value) for one in op.inputs)
        if is_plain and is_constant:
            return Seen(value)
        try:
            trail = rule(op)
            return (
                trail.checked() if isinstance(trail, Seen) else Seen(value, _fitting(trail, value))
            )
        except Lost as lost:
            return Seen(value, lost)
        except Exception:
            if is_constant and isinstance(subject.trail, list):
                return Seen(value)
            earlier = [one.trail for one in parts if isinstance(one.trail, Lost)]
            if isinstance(subject.trail, Through) and subject.trail.name == "values":
                what = ".values"
            return Seen(value, [*earlier, Lost(f"{what} on line {line}")][0])


def _fitting(trail: Any, value: Any) -> Any:
    """A last guard: a trail must have the shape of its value."""
    if isinstance(trail, Trail) and (trail.count != 1 or is_table(value)):
        raise Unknown
    if isinstance(trail, Grid):
        counts = {one.count for one in (trail.own, *trail.columns.values())}
        labels = list(value.columns) if isinstance(value, pd.DataFrame) else [VALUES]
        if counts != {len(value) if hasattr(value, "__len__") else trail.own.count}:
            raise Unknown
        if is_figure(value) or len(set(labels)) < len(labels):
            raise Unknown
        return Grid(trail.own, {label: trail.columns[label] for label in labels})
    return trail


def _listed(op: Operation) -> list[Seen]:
    items = op.result.values() if isinstance(op.result, dict) else op.result
    if not all(seen.is_of(item) for seen, item in zip(op.args, items, strict=True)):
        raise Unknown
    return list(op.args)


def _unknown(op: Operation) -> None:
    raise Unknown


def _chosen(value: Any, test: Seen, branches: list[Seen]) -> Seen:
    seen = branches[0] if test.value else branches[1]
    return Seen(value, values.figure_of([test])) if seen.is_constant and is_figure(value) else seen


def _changed(
    subject: Seen, before: list[Seen], name: str, args: list[Seen], made: Any, value: Any
) -> Seen:
    """Follow a method that changes its object. `before` has a table as it was."""
    if name == "append" and isinstance(subject.trail, list):
        subject.become([*subject.trail, *args])
        return Seen(value)
    old = Seen(before.pop().value, subject.trail) if before else subject
    rule = values.method if is_table(old.value) else _unknown
    subject.become(made(rule, name, old, subject.value, args).trail)
    return Seen(value, subject.trail and Lost(f".{name}()"))


def _lose(seen: Seen, lost: Lost) -> None:
    """A figure cannot be changed, only replaced."""
    for item in seen.trail if isinstance(seen.trail, list) else ():
        _lose(item, lost)
    if not is_figure(seen.value):
        seen.become(lost)


def _changes(node: ast.AST) -> bool:
    """Whether it is a call of a method that may change its object."""
    if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)):
        return False
    is_in_place = (
        one.arg == "inplace" and getattr(one.value, "value", True) for one in node.keywords
    )
    return node.func.attr in _CHANGING or any(is_in_place)


def _root(node: ast.AST) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return getattr(node, "id", "")
