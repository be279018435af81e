"""The plain values in a Python program, which a recipe can name and replace."""

import ast
import json
import keyword
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import cached_property
from itertools import chain, repeat
from typing import Any

from workings.core.errors import InputError
from workings.languages.base import Filled, ParameterValue
from workings.languages.python.syntax import bound_names, free_names, parse, parses
from workings.languages.python.trees import ANSWER_NAMES, last_name, uncalled_solver

_RESERVED = {*ANSWER_NAMES, "df", "e", "pi", "tables", "tau", "today"}
# These make a value of the one thing that they are given.
_WRAPPERS = {"Fraction", "Period", "Timestamp", "fromisoformat", "to_datetime"}
_WRAPPERS |= {"DataFrame", "Series", "array"}
_GROWING = {"append", "extend", "insert", "update", "setdefault"}
_COMPARING = ("between", "eq", "ge", "gt", "isin", "le", "lt", "ne")


@dataclass(frozen=True)
class Constant:
    """A value that a program writes out. A recipe holds it in JSON's types."""

    node: ast.expr
    typed: Any
    """As the program holds it, with any tuples, dates and decimals."""

    @classmethod
    def at(cls, node: ast.expr | None) -> "Constant | None":
        match node:
            case ast.Call(callee, [inner], []) if last_name(callee) in _WRAPPERS:
                return cls.at(inner)
            case ast.expr():
                with suppress(ValueError, ArithmeticError):
                    return cls(node, _read(node))
        return None

    @property
    def value(self) -> ParameterValue:
        return _plain(self.typed)  # type: ignore[no-any-return]

    def like(self, value: ParameterValue) -> Any:
        """Another value, in the types that the program expects."""
        try:
            return _like(self.typed, value)
        except (ValueError, ArithmeticError, TypeError):
            raise InputError(f"{value!r:.80} cannot stand in for {self.value!r:.80}.") from None

    def written(self, value: Any) -> str:
        return _literal(value, self._callees)

    @cached_property
    def _callees(self) -> dict[type, str]:
        calls = (node for node in ast.walk(self.node) if isinstance(node, ast.Call))
        return {type(_read(call)): ast.unparse(call.func) for call in calls}


def constants(program: str) -> dict[str, Constant]:
    """The names that it gives a plain value once, and then only reads."""
    tree = parse(program) if parses(program) else ast.Module([], [])
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    bindings = Counter(node.id for node in names if not isinstance(node.ctx, ast.Load))
    read = {node.id for node in names if isinstance(node.ctx, ast.Load)} - set(_filled_in(tree))
    solver = uncalled_solver(tree)
    inside = (n.body for n in tree.body if isinstance(n, ast.FunctionDef) and n.name == solver)
    assigned = chain.from_iterable(map(_assigned, chain(tree.body, *inside)))
    found = [(name, node) for name, node in assigned if bindings[name] == 1]
    found += [(name, node) for name, node in _passed(tree) if not bindings[name]]
    counts = Counter(name for name, _ in found)
    return {
        name: constant
        for name, node in found
        if counts[name] == 1 and name in read and is_usable_name(name)
        if (constant := Constant.at(node))
    }


def filled(program: str, values: Mapping[str, ParameterValue], earlier: str) -> Filled:
    if not parses(program):
        return Filled(program)
    own = {name: one for name, one in constants(program).items() if name in values}
    typed = {name: one.like(values[name]) for name, one in own.items()}
    new = [name for name, one in own.items() if typed[name] != one.typed]
    defined = bound_names(earlier) if parses(earlier) else set()
    free = sorted(values.keys() & free_names(program) - defined)
    opening = "".join(f"{name} = {_literal(values[name], {})}\n" for name in free)
    program = replaced(program, ((own[name].node, own[name].written(typed[name])) for name in new))
    return Filled(opening + program, (*free, *own), (*free, *new))


def with_parameter(program: str, name: str, value: ParameterValue, cue: str | None) -> str:
    candidates = _candidates(parse(program), cue) if parses(program) else ()
    nodes = dict.fromkeys(node for node in candidates if _is(node, value))
    if nodes and name in bound_names(program):
        raise InputError(f"A program has a variable called {name}. Choose another name.")
    return replaced(program, ((node, name) for node in nodes))


def is_usable_name(name: str) -> bool:
    return name.isidentifier() and not keyword.iskeyword(name) and name not in _RESERVED


def replaced(program: str, changes: Iterable[tuple[ast.expr, str]]) -> str:
    """The program with each of these parts of it written anew."""
    lines = program.encode().splitlines(keepends=True)
    for node, text in sorted(changes, key=lambda c: (c[0].lineno, c[0].col_offset), reverse=True):
        first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
        before, after = lines[first][: node.col_offset], lines[last][node.end_col_offset :]
        lines[first : last + 1] = [before + text.encode() + after]
    return b"".join(lines).decode()


def _assigned(statement: ast.AST) -> Iterator[tuple[str, ast.expr | None]]:
    match statement:
        case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
            yield name, value
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if len(targets) == len(values):
            pairs = zip(targets, values, strict=True)
            yield from ((one.id, value) for one, value in pairs if isinstance(one, ast.Name))


def _passed(tree: ast.Module) -> Iterator[tuple[str, ast.expr | None]]:
    """The arguments of a closing `result = quote(12, price=19.99)`, to a function of its own."""
    own = {node.name: node.args for node in tree.body if isinstance(node, ast.FunctionDef)}
    match tree.body[-1:]:
        case [ast.Assign(value=call) | ast.Expr(call)] if isinstance(call, ast.Call):
            callee = last_name(call.func)
            uses = sum(isinstance(n, ast.Name) and n.id == callee for n in ast.walk(tree))
            if callee in own and uses == 1:
                names = (one.arg for one in (*own[callee].posonlyargs, *own[callee].args))
                yield from zip(names, call.args, strict=False)
                yield from ((one.arg, one.value) for one in call.keywords if one.arg)


def _filled_in(tree: ast.Module) -> Iterator[str]:
    """Lists and dicts that the program gathers its results in. A frame may well gain a column."""
    written_out = (pair for statement in ast.walk(tree) for pair in _assigned(statement))
    bare = {name for name, value in written_out if isinstance(value, ast.List | ast.Dict)}
    for node in ast.walk(tree):
        match node:
            case ast.Subscript(ast.Name(name), _, ast.Store()) if name in bare:
                yield name
            case ast.Attribute(ast.Name(name), method) if method in _GROWING:
                yield name


def _read(node: ast.expr | None) -> Any:
    """Raises `ValueError` for what a recipe's file could not hold."""
    match node:
        case ast.Constant(str(text)) if text.isprintable() and len(text) <= 200:
            return text
        case ast.Constant(int(number) | float(number)) if abs(number) < 1e18:
            return number
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float()) as number_node):
            return -_read(number_node)
        case ast.Call(callee, [inner], []) if last_name(callee) == "Decimal":
            exact = Decimal(str(_read(inner)))
            if exact.is_finite() and Decimal(repr(float(exact))) == exact:
                return exact
        case ast.Call(callee, [_, _, _] as fields, []) if last_name(callee) == "date":
            return date(*(int(str(_read(field))) for field in fields))
        case ast.List([_, *_] as items):
            return list(map(_read, items))
        case ast.Tuple([_, *_] as items):
            return tuple(map(_read, items))
        case ast.Dict([_, *_] as keys, items) if all(type(_read(key)) is str for key in keys):
            return dict(zip(map(_read, keys), map(_read, items), strict=True))
    raise ValueError


def _plain(typed: Any) -> Any:
    match typed:
        case Decimal():
            return float(typed)
        case date():
            return typed.isoformat()
        case list() | tuple():
            return list(map(_plain, typed))
        case dict():
            return {key: _plain(item) for key, item in typed.items()}
    return typed


def _like(old: Any, new: Any) -> Any:
    match old, new:
        case Decimal(), _:
            return Decimal(str(new))
        case date(), _:
            return date.fromisoformat(new)
        case tuple(), list():
            return tuple(map(_like, chain(old, repeat(old[-1])), new))
        case list(), list():
            # Rows are alike, while the cells of one row may each have a type of their own.
            kinds = old if len(old) == len(new) and len(set(map(type, old))) > 1 else repeat(old[0])
            return list(map(_like, kinds, new))
        case dict(), dict():
            usual = next(iter(old.values()))
            return {key: _like(old.get(key, usual), item) for key, item in new.items()}
    return new


def _literal(value: Any, callees: Mapping[type, str]) -> str:
    match value:
        case str():
            return json.dumps(value, ensure_ascii=False)
        case Decimal():
            return f'{callees[Decimal]}("{value}")'
        case date():
            return f"{callees[date]}({value.year}, {value.month}, {value.day})"
        case list() | tuple():
            items = ", ".join(_literal(item, callees) for item in value)
            return f"[{items}]" if type(value) is list else f"({items}{',' * (len(value) == 1)})"
        case dict():
            pairs = (
                f"{_literal(key, {})}: {_literal(item, callees)}" for key, item in value.items()
            )
            return f"{{{', '.join(pairs)}}}"
    return repr(value)


def _candidates(tree: ast.Module, cue: str | None) -> Iterator[ast.expr]:
    nodes = list(ast.walk(tree))
    in_formats = {part for n in nodes if isinstance(n, ast.JoinedStr) for part in ast.walk(n)}
    for node in nodes:
        match node:
            case _ if node in in_formats:
                continue
            case ast.Constant(str()):
                yield node
            case ast.Constant() | ast.UnaryOp() if cue is None:
                yield node
            case ast.Compare() | ast.Call() if (cue or "") not in ast.unparse(node).lower():
                continue
            case ast.Compare(left, _, others):
                yield from (item for operand in (left, *others) for item in _items(operand))
            case ast.Call(ast.Attribute(attr=method), arguments) if method in _COMPARING:
                yield from (item for operand in arguments for item in _items(operand))


def _items(node: ast.expr) -> list[ast.expr]:
    return node.elts if isinstance(node, ast.List | ast.Tuple | ast.Set) else [node]


def _is(node: ast.expr, value: ParameterValue) -> bool:
    match node:
        case ast.UnaryOp(ast.USub(), ast.Constant(int(number) | float(number))):
            return -number == value
        case ast.Constant(written):
            return written == value and isinstance(written, bool) == isinstance(value, bool)
    return False
